package dbt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
)

// mergeOptions are dbt-duckdb's and dbt-databricks' own ways to shape a merge.
var mergeOptions = []string{
	"merge_clauses", "merge_on_using_columns", "merge_update_condition", "merge_insert_condition",
	"merge_update_set_expressions", "matched_condition", "not_matched_condition", "not_matched_by_source_action",
	"not_matched_by_source_condition", "skip_matched_step", "skip_not_matched_step",
}

func (c configurer) readIncremental() {
	m := c.m
	c.readKey()
	keyless := len(m.UniqueKey)+len(m.KeySQL) == 0
	switch strategy := cmp.Or(manifest.Text(c.get("incremental_strategy")), "default"); {
	case strategy == "append", keyless && slices.Contains([]string{"default", "merge", "delete+insert"}, strategy):
		m.Strategy, m.UniqueKey, m.KeySQL = model.Append, nil, nil
	case strategy == "delete+insert",
		strategy == "default" && slices.Contains([]string{"duckdb", "postgres"}, c.Adapter.Type()):
		m.Strategy = model.DeleteInsert
		// Names with commas in one string are compared as a row, in which DuckDB takes NULLs for equal.
		_, isText := c.get("unique_key").(jinja.Str)
		m.Conventions.NullKeysMatch = isText && len(m.UniqueKey) > 1 && c.Adapter.Type() == "duckdb"
	case strategy == "merge", strategy == "default":
		m.Strategy = model.Merge
		c.readMerge()
	default:
		c.refuse("incremental_strategy", "%s has the incremental_strategy %s, which moult does not have", m.Name, strategy)
	}
	m.Predicates = textsOf(cmp.Or(c.get("predicates"), c.get("incremental_predicates")))
	if m.Strategy == model.Append && !c.Config.Warehouse.Transactions {
		m.Messages.Add(m.Check(&c.Config.Settings)...)
	}

	m.OnSchemaChange = model.AppendNewColumns
	_, m.SetsSchemaPolicy = c.n.ConfigPlaces["on_schema_change"]
	if !m.SetsSchemaPolicy || c.get("on_schema_change") == nil {
		m.SetsSchemaPolicy = false
		return
	}
	m.OnSchemaChange, m.NoRefill = model.SchemaPolicy(manifest.Text(c.get("on_schema_change"))), true
	policies := []model.SchemaPolicy{model.AppendNewColumns, model.SyncAllColumns, model.IgnoreChanges, model.FailOnChange}
	if !slices.Contains(policies, m.OnSchemaChange) {
		// dbt only logs such a value, and goes on as if it were not set.
		m.Messages.Add(diag.BadValue.Warnf("on_schema_change cannot be %s, so it counts as not set", m.OnSchemaChange).
			At(m.Place("on_schema_change")).WithHint("Write ignore, fail, append_new_columns or sync_all_columns."))
		m.OnSchemaChange, m.SetsSchemaPolicy = model.AppendNewColumns, false
	}
}

// readKey reads a unique_key, which may be made of expressions.
func (c configurer) readKey() {
	m, key := c.m, c.get("unique_key")
	m.Conventions.LooseKeys = true
	if !jinja.Truth(key) {
		return
	}
	var plain bool
	if m.UniqueKey, plain = c.namesIn(key); !plain {
		m.UniqueKey, m.KeySQL = nil, textsOf(key)
	}
}

// nullKeysMatch reports whether the project's flag makes NULL equal NULL in a key that is, or is not, a list. dbt
// heeds the flag for only one spelling of the key in each kind of write.
func (c configurer) nullKeysMatch(asList bool) bool {
	_, isText := c.get("unique_key").(jinja.Str)
	return isText != asList &&
		jinja.Truth(manifest.Lookup(c.Manifest.Root().Project, "flags", "enable_truthy_nulls_equals_macro"))
}

func (c configurer) readMerge() {
	m := c.m
	m.Conventions.NullKeysMatch = c.Adapter.Type() != "duckdb" && c.nullKeysMatch(false)
	m.UpdateColumns, _ = c.namesIn(c.get("merge_update_columns"))
	m.KeptColumns, _ = c.namesIn(c.get("merge_exclude_columns"))
	if len(m.UpdateColumns) > 0 && len(m.KeptColumns) > 0 {
		c.wrong("merge_exclude_columns", "%s has both merge_update_columns and merge_exclude_columns, and can have one",
			m.Name)
	}
	for _, key := range mergeOptions {
		if jinja.Truth(c.get(key)) {
			c.refuse(key, "%s shapes its merge with %s, which moult does not have", m.Name, key)
		}
	}
}

func (c configurer) readSnapshot(ctx context.Context) {
	m, s := c.m, &c.m.Snapshot
	c.readKey()
	m.Conventions.NullKeysMatch = c.nullKeysMatch(true)
	// --full-refresh passes a snapshot by.
	m.FullRefresh, m.OnSchemaChange = new(false), model.AppendNewColumns
	named := func(name string) string {
		stored, _ := c.nameIn(cmp.Or(textAt(c.n.Config, "snapshot_meta_column_names", name), name))
		return stored
	}
	macro := func(name string, args ...jinja.Value) string {
		value, err := c.Renderer.Macro(ctx, c.n, name, args, nil, render.Run{Catalog: &offline{}})
		if err != nil {
			m.Messages.Add(render.Diagnose(err, c.Manifest.Files, c.n.Pos))
		}
		return strings.TrimSpace(manifest.Text(value))
	}
	stamps := &model.VersionStamps{
		ID: named("dbt_scd_id"), Updated: named("dbt_updated_at"), NowSQL: macro("snapshot_get_time"),
		OpenEndSQL: manifest.Text(c.get("dbt_valid_to_current")),
	}
	s.Stamps, s.ValidFrom, s.ValidTo = stamps, named("dbt_valid_from"), named("dbt_valid_to")
	stamps.UpdatedSQL = cmp.Or(manifest.Text(c.get("updated_at")), stamps.NowSQL)
	hashed := append(textsOf(c.get("unique_key")), stamps.UpdatedSQL)
	stamps.IDSQL = macro("snapshot_hash_arguments", jinja.ValueOf(hashed))

	switch strategy, checked := manifest.Text(c.get("strategy")), c.get("check_cols"); {
	case strategy == "timestamp":
	case strategy == "check" && manifest.Text(checked) == "all":
		s.CheckAll = true
	case strategy == "check":
		s.CheckColumns, _ = c.namesIn(checked)
	default:
		c.refuse("strategy", "%s has the snapshot strategy %s, which moult does not have", m.Name, strategy)
	}
	switch deletes := manifest.Text(c.get("hard_deletes")); deletes {
	case "", "ignore":
		s.HardDeletes = deletes == "" && jinja.Truth(c.get("invalidate_hard_deletes"))
	case "invalidate":
		s.HardDeletes = true
	case "new_record":
		s.HardDeletes, stamps.Deleted = true, named("dbt_is_deleted")
		stamps.DeletedIDSQL = macro("snapshot_hash_arguments",
			jinja.ValueOf([]string{c.Syntax().Quote(stamps.ID), stamps.NowSQL}))
	default:
		c.wrong("hard_deletes", "hard_deletes must be ignore, invalidate or new_record, and not %s", deletes)
	}
}
