package refactor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
)

// columnSettings are the keys of a config that name the node's own columns, as names or in SQL.
var columnSettings = strings.Fields(`unique_key check_cols updated_at event_time merge_update_columns
	merge_exclude_columns incremental_predicates predicates partition_by partitioned_by cluster_by clustered_by
	liquid_clustered_by zorder indexes sort dist sorted_by`)

// followConfig renames the column in a node's settings. A hook and a test's where are rendered instead.
func (r *dbtRenaming) followConfig(n *manifest.Node) {
	if r.w.ModelOf(n) == nil {
		return
	}
	for key := range n.Config.All() {
		if name := manifest.Text(key); name != "pre-hook" && name != "post-hook" && name != "column_types" {
			r.followSetting(n, name, r.isRenamed(n) && slices.Contains(columnSettings, name))
		}
	}
}

func (r *dbtRenaming) followSetting(n *manifest.Node, key string, namesColumns bool) {
	pos := n.ConfigPlaces[key]
	for _, m := range r.mentionsIn(n.Setting(key), func() (*document, *pyyaml.Node) {
		if d := r.w.document(pos.Path); d != nil {
			return d, d.at(pos)
		}
		return nil, nil
	}) {
		renames := namesColumns && !m.isKey && slices.Contains([]string{"", "field", "columns"}, m.under) &&
			r.isColumn(m)
		if renames && !r.isOwn(n, m.at) {
			r.block(TemplateText, n, pos, "the %s of %s has %s from a variable, a shared macro or a package. Write "+
				"it out",
				key, n.Name, r.from)
		} else if renames || key != "meta" {
			r.settle(n, m.at, renames, key)
		}
	}
}

// followValue settles the columns that a YAML value names, as names or in SQL.
func (r *dbtRenaming) followValue(n *manifest.Node, d *document, value *pyyaml.Node, renames bool, clause string) {
	for _, m := range r.mentionsIn(value.Value(), func() (*document, *pyyaml.Node) { return d, value }) {
		switch isColumn := r.isColumn(m) && (clause != "columns" || !isField(m)); {
		case renames && isColumn && m.at.file == nil:
			r.block(YAMLMention, n, value.Pos, "an escape hides where this has %s. Write it without", r.from)
		default:
			r.settle(n, m.at, renames && isColumn, clause)
		}
	}
}

// isField reports whether a mention is the city of address.city.
func isField(m mention) bool { return strings.HasSuffix(m.in.String()[:m.span.Start], ".") }

// renamedColumn gives the name of a column's entry as followEntry leaves it.
func (r *dbtRenaming) renamedColumn(name string) string {
	var chosen []bool
	for _, m := range r.mentionsIn(jinja.ValueOf(name), nil) {
		chosen = append(chosen, r.isColumn(m) && !isField(m))
	}
	return manifest.Text(r.withRenamed(jinja.ValueOf(name), chosen))
}

// followEntry renames the column in a node's YAML entry, and declares the rename there.
func (r *dbtRenaming) followEntry(n *manifest.Node) {
	m := r.w.ModelOf(n)
	if m == nil {
		return
	}
	d, entry := r.w.entryOf(n)
	renames, version := r.isRenamed(n), versionOf(entry, n)
	var own *pyyaml.Node
	for _, owner := range []*pyyaml.Node{entry, version} {
		for _, column := range itemsOf(owner, "columns") {
			name := textOf(column.Get("name"))
			if !slices.ContainsFunc(n.Columns, func(c *manifest.Column) bool { return c.Name == name }) {
				r.followFilter(n, d, entry, column)
				continue
			}
			if r.renamedColumn(name) != name && r.from.is(r.storedFor(name)) {
				own = column
			}
			r.followValue(n, d, column.Get("name"), renames, "columns")
			r.followConstraints(n, d, column)
		}
		r.followConstraints(n, d, owner)
		r.followValue(n, d, owner.Get("time_spine").Get("standard_granularity_column"), renames, "time_spine")
	}
	if renames && m.Materialized.KeepsHistory() {
		r.declareColumn(n, d, entry, own)
	} else if renames && d == nil && r.w.Installed(n.Pos.Path) && slices.ContainsFunc(n.Columns, r.describesColumn) {
		r.block(InPackage, n, n.Pos, "the package describes %s.%s, and moult does not edit a package", m.Name, r.from)
	}
}

func (r *dbtRenaming) describesColumn(c *manifest.Column) bool { return r.from.is(r.storedFor(c.Name)) }

// storedFor gives the stored name that a column's entry means, with or without `quote`.
func (r *dbtRenaming) storedFor(name string) string {
	if r.from.is(name) {
		return name
	}
	return typedName(name, r.dialect).stored
}

// followFilter settles a version's include list, which names entries of the model's own columns.
func (r *dbtRenaming) followFilter(n *manifest.Node, d *document, entry, filter *pyyaml.Node) {
	r.followValue(n, d, filter.Get("include"), r.isRenamed(n), "include")
	if filter.Get("exclude") == nil {
		return
	}
	// An exclude list follows the entry, whichever version has that renamed.
	isShared := func(c *manifest.Column) bool {
		return r.describesColumn(c) && slices.ContainsFunc(itemsOf(entry, "columns"), func(column *pyyaml.Node) bool {
			return column.Get("name").Pos == c.Pos
		})
	}
	renames := slices.ContainsFunc(r.w.Loaded.Manifest.Nodes, func(other *manifest.Node) bool {
		return other.Name == n.Name && r.isRenamed(other) && slices.ContainsFunc(other.Columns, isShared)
	})
	r.followValue(n, d, filter.Get("exclude"), renames, "exclude")
}

func (r *dbtRenaming) followConstraints(n *manifest.Node, d *document, owner *pyyaml.Node) {
	for _, constraint := range itemsOf(owner, "constraints") {
		r.followValue(n, d, constraint.Get("columns"), r.isRenamed(n), "constraints")
		target := r.w.referenced(n, textOf(constraint.Get("to")))
		r.followValue(n, d, constraint.Get("to_columns"), r.isRenamed(target), "constraints")
		expression, renames := constraint.Get("expression"), r.isRenamed(n)
		if textOf(constraint.Get("type")) == "foreign_key" { // its expression is the other table, with its columns
			table, _, _ := strings.Cut(textOf(expression), "(")
			table = strings.Trim(table[strings.LastIndexByte(table, '.')+1:], " \"`")
			renames = slices.ContainsFunc(r.w.Models, func(m *model.Model) bool {
				return r.renamed[m.Name] && strings.EqualFold(m.Relation.Name, table)
			})
		}
		r.followValue(n, d, expression, renames, "constraints")
	}
}

// refCall matches ref with its package, its name and its version. The quotes may be doubled or escaped.
var refCall = regexp.MustCompile(
	`\bref\s*\(\s*(?:['"\\]+([^'"\\]+)['"\\]+\s*,\s*)?['"\\]+([^'"\\]+)['"\\]+\s*` +
		`(?:,\s*v(?:ersion)?\s*=\s*([^)]*?)\s*)?,?\s*\)`)

// referenced gives the node that a call of ref in YAML names, or nil.
func (w *Dbt) referenced(from *manifest.Node, call string) *manifest.Node {
	match := refCall.FindStringSubmatch(call)
	if match == nil {
		return nil
	}
	ref := manifest.Ref{Package: match[1], Name: match[2]}
	ref.Version, _ = jinja.ParseLiteral(match[3])
	return w.Loaded.Manifest.ResolveRef(from, ref)
}

// followSemanticModels keeps the names of entities, dimensions and measures, and has each read the new column.
func (r *dbtRenaming) followSemanticModels() {
	for _, n := range r.w.Loaded.Manifest.Nodes {
		if n.Type != manifest.SemanticModel {
			continue
		}
		d, entry := r.w.entryOf(n)
		renames := r.isRenamed(r.w.referenced(n, textOf(entry.Get("model"))))
		for _, kind := range []string{"entities", "dimensions", "measures"} {
			for _, item := range itemsOf(entry, kind) {
				r.followValue(n, d, item.Get("expr"), renames, kind)
				if name := item.Get("name"); renames && item.Get("expr") == nil &&
					r.from.is(r.storedFor(textOf(name))) {
					r.draft.add(d.File, d.addKey(item, nested(yamlScalar(r.to.String()), "expr")))
					r.addSite(r.modelFor(n), d.File, scalarSpan(name), Site{Clause: kind, Kind: YAML, Resolved: true})
				}
			}
		}
	}
}
