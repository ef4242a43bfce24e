package native

import (
	"cmp"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

func (d *draft) readSnapshot() {
	s := &d.Snapshot
	d.UniqueKey = d.columnList("unique_key")
	switch strategy := d.snapshotStrategy(); strategy {
	case "timestamp":
		d.dropForStrategy("check_columns", strategy)
		if s.UpdatedAt = d.column("updated_at"); !d.has("updated_at") {
			d.needs("snapshot_strategy", "snapshot_strategy timestamp needs updated_at",
				"Add updated_at with the column that says when a row last changed.")
		}
	case "check":
		if d.sets("updated_at") {
			s.UpdatedAt = d.column("updated_at")
		}
		if !d.has("check_columns") {
			d.needs("snapshot_strategy", "snapshot_strategy check needs check_columns",
				"Add check_columns with a list of columns, or [*] for all.")
		} else if values := leaves(d.keys["check_columns"].Value); len(values) == 1 && values[0].Text == "*" {
			s.CheckAll = true
		} else {
			s.CheckColumns = d.columnList("check_columns")
		}
	}
	s.HardDeletes = d.Bool(d.keys["invalidate_hard_deletes"], false)
	s.ValidToCurrent = d.validToCurrent()
	s.ValidFrom = cmp.Or(d.column("valid_from_column"), d.loader.syntax.Stored("valid_from", false))
	s.ValidTo = cmp.Or(d.column("valid_to_column"), d.loader.syntax.Stored("valid_to", false))
}

func (d *draft) validToCurrent() string {
	const what = "a quoted time in the future, such as '9999-12-31'"
	key := d.keys["valid_to_current"]
	value, ok := d.Scalar(key, what)
	if !ok {
		return ""
	}
	if strings.EqualFold(value.Text, "infinity") {
		return "infinity"
	}
	at, ok := parseTime(value.Text)
	if !ok || at.Before(time.Now()) {
		d.Expected(key, what)
	}
	return at.Format("2006-01-02 15:04:05.999999999")
}

// snapshotStrategy follows from the model's other keys if snapshot_strategy is not set.
func (d *draft) snapshotStrategy() string {
	isSet := d.sets
	if !d.sets("updated_at") && !d.sets("check_columns") {
		isSet = d.has
	}
	switch timestamp, check := isSet("updated_at"), isSet("check_columns"); {
	case isSet("snapshot_strategy") || timestamp == check && d.has("snapshot_strategy"):
		return d.Choice(d.keys["snapshot_strategy"], "timestamp", "check")
	case timestamp && !check:
		return "timestamp"
	case check && !timestamp:
		return "check"
	}
	d.needs("materialized", "the snapshot "+d.Name+" needs a snapshot_strategy",
		"Use timestamp with updated_at, or check with check_columns.")
	return ""
}

func (d *draft) dropForStrategy(name, strategy string) {
	d.drop(name, diag.IgnoredKey.Warnf("%s has no effect with snapshot_strategy %s", name, strategy).
		WithHint("Remove it, or change the strategy."))
}

// readEvolution reads the keys that incremental models and snapshots share.
func (d *draft) readEvolution() {
	policy := d.Choice(d.keys["on_schema_change"], string(model.AppendNewColumns), string(model.SyncAllColumns),
		string(model.IgnoreChanges), string(model.FailOnChange))
	d.OnSchemaChange, d.SetsSchemaPolicy = cmp.Or(model.SchemaPolicy(policy), model.AppendNewColumns), policy != ""
	d.RenameWithDelta = d.Bool(d.keys["rename_with_delta"], false)
	for _, key := range d.placesOf("history_from") {
		d.readHistoryFrom(key)
	}
}

// readHistoryFrom outlives the older version, which is disabled and removed in time.
func (d *draft) readHistoryFrom(key header.Entry) {
	name := d.Word(key)
	if name == "" {
		return
	}
	p := d.loader.Project
	from := cmp.Or(p.Find(name), p.Find(d.qualified(name)))
	family, number := splitVersion(name)
	switch {
	case from == d.Model:
		d.Diags.Add(diag.BadVersion.Errorf("history_from names %s itself", d.Name).At(key.ValuePos()).
			WithHint("Name the version whose rows it starts with, with its number, as in orders_v1."))
	case from != nil && from.Materialized == model.View:
		d.Diags.Add(diag.BadVersion.Errorf("history_from names %s, a view, which stores no rows", from.Name).
			At(key.ValuePos()).WithHint("Remove the key."))
	case from != nil:
		d.HistoryFrom, d.HistoryRelation = from.Name, from.Relation
		d.mention(Mention{Entry: key.With(key.Value), Kind: ModelMention, Under: "history_from", Model: from.Name})
	case d.Version != nil && number > 0 && number < d.Version.Number &&
		(fold(family) == fold(d.Version.Family) || fold(d.qualified(family)) == fold(d.Version.Family)):
		d.HistoryFrom = versionName(d.Version.Family, number)
		d.HistoryRelation = d.Relation.Sibling(p.syntax.Stored(versionName(d.Version.Alias.Name, number), false))
		d.Diags.Add(diag.OrphanEntry.Noticef("history_from names %s, whose file is gone", name).At(key.ValuePos()).
			WithHint("Remove the key once every target has built %s.", d.Name))
	default:
		d.Diags.Add(diag.UnknownReference.Errorf("history_from names %s, and there is no such model", name).
			At(key.ValuePos()).WithHint("%s", p.ModelHint(name)))
	}
}
