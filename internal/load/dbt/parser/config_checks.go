package parser

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// checkSetting reports whether a setting's value has the type that its key needs.
func (p *parser) checkSetting(s setting) bool {
	_, isBool := s.value.(bool)
	_, isDict := s.value.(*jinja.Dict)
	var ok bool
	var want string
	hint := "Correct the value."
	switch s.key {
	case "enabled", "full_refresh", "store_failures", "quote_columns":
		ok, want = isBool || s.value == nil && s.key != "enabled", "true or false"
		hint = "Write it without quotes. In YAML, end a Jinja expression with `| as_bool`."
	case "tags":
		ok = !slices.ContainsFunc(listOf(s.value), func(tag jinja.Value) bool { return !isText(tag) })
		want = "text or a list of texts"
	case "meta", "column_types", "quoting", "docs", "contract", "grants", "persist_docs", "snapshot_meta_column_names":
		ok, want = isDict || s.value == nil, "keys with values"
	case "materialized":
		ok, want = isText(s.value), "text"
	case "alias", "schema", "database", "group":
		ok, want = isText(s.value) || s.value == nil, "text"
	default:
		return true
	}
	if !ok {
		shown, _ := jinja.Repr(s.value)
		p.report(diag.BadValue.Errorf("%s must be %s, not %.60s", s.key, want, shown).At(s.pos).WithHint("%s", hint))
	}
	return ok
}

// checkConfig refuses the final configs that dbt refuses while it parses.
func (p *parser) checkConfig(n *manifest.Node) {
	switch n.Type {
	case manifest.Model:
		p.checkChoice(n, "access", "private", "protected", "public")
		policy := textOf(lookup(n.Config, "on_schema_change"))
		if jinja.Truth(lookup(lookup(n.Config, "contract"), "enforced")) && policy != "append_new_columns" &&
			policy != "fail" && textOf(lookup(n.Config, "materialized")) == "incremental" {
			p.report(diag.BadKeyCombination.Errorf("%s has a contract, so on_schema_change cannot be %s",
				n.Name, policy).At(placeOf(n, "on_schema_change")).WithHint("Set it to append_new_columns or fail."))
		}
	case manifest.Seed:
		p.checkChoice(n, "materialized", "seed")
	case manifest.Test:
		p.checkChoice(n, "severity", "error", "warn")
	case manifest.Snapshot:
		p.checkSnapshot(n)
	}
}

func (p *parser) checkChoice(n *manifest.Node, key string, choices ...string) {
	if value := printed(lookup(n.Config, key)); !slices.Contains(choices, strings.ToLower(value)) {
		p.report(diag.BadValue.Errorf("the %s of a %s cannot be %q", key, n.Type, value).At(placeOf(n, key)).
			WithHint("Write %s.", strings.Join(choices, " or ")))
	}
}

func (p *parser) checkSnapshot(n *manifest.Node) {
	needed := []string{"strategy", "unique_key"}
	switch textOf(lookup(n.Config, "strategy")) {
	case "timestamp":
		needed = append(needed, "updated_at")
	case "check":
		needed = append(needed, "check_cols")
		if columns := lookup(n.Config, "check_cols"); isText(columns) && textOf(columns) != "all" {
			p.report(diag.BadValue.Errorf("check_cols must be all or a list of columns").At(placeOf(n, "check_cols")).
				WithHint("Write ['%s'].", textOf(columns)))
		}
	}
	needed = slices.DeleteFunc(needed, func(key string) bool { return jinja.Truth(lookup(n.Config, key)) })
	if len(needed) > 0 {
		p.report(diag.BadValue.Errorf("the snapshot %s has no %s", n.Name, strings.Join(needed, " and no ")).
			At(n.Pos).WithHint("Add what is missing to its config."))
	}
}

// settleStoredFailures makes a test's store_failures and store_failures_as agree. The second decides if both are set.
func settleStoredFailures(config *jinja.Dict) {
	switch kind, store := lookup(config, "store_failures_as"), lookup(config, "store_failures"); {
	case kind != nil:
		config.Set("store_failures", textOf(kind) != "ephemeral")
	case store == true:
		config.Set("store_failures_as", "table")
	case store == false:
		config.Set("store_failures_as", "ephemeral")
	}
}
