package standard

import (
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// KeepsConstraints reports whether a new table takes over the constraints of the one that it replaces. Those that
// Storage lists stand in their place, or the second build would have each twice.
func KeepsConstraints(s schema.Storage) bool { return !s.Exact && len(s.Constraints) == 0 }

// KeepsIndexes is KeepsConstraints for indexes.
func KeepsIndexes(s schema.Storage) bool { return !s.Exact && len(s.IndexSpecs) == 0 }

// Prepared leaves out of a replacement what its kind of relation does not get. A Private table is constrained when it
// takes its model's name: until then the model's table holds the constraints' names.
func Prepared(r adapters.Replacement) adapters.Replacement {
	if r.Private || r.View {
		r.Storage.Constraints = nil
	}
	if r.Private || r.View && !r.Materialized {
		r.Storage.IndexSpecs = nil
	}
	return r
}

// CheckPlain refuses constraints, index specifications and materialized views, for an adapter that makes none.
func CheckPlain(r adapters.Replacement) error {
	switch r = Prepared(r); {
	case r.Materialized:
		return NoMaterializedViews(r.Relation)
	case len(r.Storage.Constraints) > 0:
		return diag.Unsupported.Errorf("moult cannot give %s its %s constraint on this warehouse", r.Relation,
			r.Storage.Constraints[0].Kind).
			WithHint("Remove the model's constraints. A test can check the rows, and a post-hook can add a constraint.")
	case len(r.Storage.IndexSpecs) > 0:
		return diag.Unsupported.Errorf("moult cannot give %s its indexes on this warehouse", r.Relation).
			WithHint("Remove the model's indexes, or create them in a post-hook.")
	}
	return nil
}

// NoMaterializedViews refuses to make one.
func NoMaterializedViews(r schema.Relation) error {
	return diag.Unsupported.Errorf("moult cannot make %s a materialized view on this warehouse", r).
		WithHint("Make the model a table or a view.")
}

var constraintKeywords = map[schema.ConstraintKind]string{
	schema.NotNull: "NOT NULL", schema.PrimaryKey: "PRIMARY KEY", schema.Unique: "UNIQUE",
}

// CheckConstraints fails for a constraint that lacks a part, or names a column that is not among columns. Those are
// nil if unknown.
func (d Dialect) CheckConstraints(
	table schema.Relation, constraints []schema.Constraint, columns []schema.Column,
) error {
	for _, k := range constraints {
		var problem string
		isFree := k.Kind == schema.Check || k.Kind == schema.Custom
		missing := slices.IndexFunc(k.Columns, func(name string) bool {
			_, found := d.Find(columns, name)
			return !found
		})
		switch {
		case !isFree && k.Kind != schema.ForeignKey && constraintKeywords[k.Kind] == "":
			problem = "is of no kind that moult knows"
		case isFree && k.Expression == "":
			problem = "has no expression"
		case k.Kind == schema.ForeignKey && k.To.IsZero() && k.Expression == "":
			problem = "refers to no table"
		case len(k.Columns) == 0 && (k.OfColumn || !isFree):
			problem = "names no column"
		case missing >= 0 && len(columns) > 0:
			problem = "names the column " + k.Columns[missing] + ", which the table does not have"
		default:
			continue
		}
		return diag.BadValue.Errorf("a %s constraint of %s %s", k.Kind, table, problem).
			WithHint("Correct the model's constraints.")
	}
	return nil
}

// userSQL ends a comment that a user's piece of SQL may close with.
func userSQL(sql string) string {
	if strings.Contains(sql, "--") {
		return sql + "\n"
	}
	return sql
}

func (d Dialect) references(k schema.Constraint) string {
	switch {
	case k.To.IsZero():
		return "REFERENCES " + userSQL(k.Expression)
	case len(k.ToColumns) == 0:
		return "REFERENCES " + d.Self.Name(k.To)
	}
	return "REFERENCES " + d.Self.Name(k.To) + " (" + d.List("", k.ToColumns) + ")"
}

// ColumnConstraint spells a constraint as it follows a column's type.
func (d Dialect) ColumnConstraint(k schema.Constraint) string {
	switch k.Kind {
	case schema.Check:
		return "CHECK (" + userSQL(k.Expression) + ")"
	case schema.ForeignKey:
		return d.references(k)
	}
	return strings.Trim(constraintKeywords[k.Kind]+" "+userSQL(k.Expression), " ")
}

// TableConstraint spells any constraint but a NotNull as an item of a table. As in dbt, a column's has no name.
func (d Dialect) TableConstraint(k schema.Constraint) string {
	spelled, columns := d.ColumnConstraint(k), " ("+d.List("", k.Columns)+")"
	switch k.Kind {
	case schema.PrimaryKey, schema.Unique:
		spelled += columns
	case schema.ForeignKey:
		spelled = "FOREIGN KEY" + columns + " " + spelled
	}
	if k.Name == "" || k.OfColumn {
		return spelled
	}
	return "CONSTRAINT " + k.Name + " " + spelled
}

// ConstrainedDefinitions is Definitions with constraints.
func (d Dialect) ConstrainedDefinitions(columns []schema.Column, constraints []schema.Constraint) string {
	var items []string
	inline := func(k schema.Constraint) bool { return k.OfColumn || k.Kind == schema.NotNull }
	for _, column := range columns {
		item := d.Grammar.Quote(column.Name) + " " + column.Type
		for _, k := range constraints {
			if inline(k) && (schema.Naming{Syntax: d.Grammar}).Has(k.Columns, column.Name) {
				item += " " + d.ColumnConstraint(k)
			}
		}
		items = append(items, item)
	}
	for _, k := range constraints {
		if !inline(k) {
			items = append(items, d.TableConstraint(k))
		}
	}
	return strings.Join(items, ", ")
}

// IndexList spells the columns and expressions of an index, in parentheses.
func IndexList(index schema.Index) string {
	return "(" + strings.Join(Map(index.Columns, userSQL), ", ") + ")"
}

// IndexKind is INDEX or UNIQUE INDEX.
func IndexKind(index schema.Index) string {
	if index.Unique {
		return "UNIQUE INDEX"
	}
	return "INDEX"
}
