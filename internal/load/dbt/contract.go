package dbt

import (
	"context"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// readContract gives a model with an enforced contract its shape and its constraints.
func (c configurer) readContract(ctx context.Context) {
	m := c.m
	if c.n.Type != manifest.Model || !jinja.Truth(c.get("contract", "enforced")) {
		return
	}
	m.Shape = []model.Column{}
	for _, column := range c.n.Columns {
		name, typ := c.columnName(column), column.DataType
		if typ == "" {
			m.Messages.Add(diag.ContractBreach.Errorf("%s has a contract, and its column %s has no data_type",
				m.Name, column.Name).
				At(column.Pos))
		}
		if strings.EqualFold(typ, "string") && c.get("contract", "alias_types") != false {
			typ = c.Config.Adapter.Dialect.SpellType(schema.Type{Kind: schema.Text})
		}
		m.Shape = append(m.Shape, model.Column{Name: name, Type: typ, Pos: column.Pos})
		for _, written := range column.Constraints {
			constraint := c.constraint(ctx, written)
			constraint.Columns, constraint.OfColumn = []string{name}, true
			m.Storage.Constraints = append(m.Storage.Constraints, constraint)
		}
	}
	for _, written := range c.n.Constraints {
		// dbt takes not_null only from a column.
		if constraint := c.constraint(ctx, written); constraint.Kind != schema.NotNull {
			m.Storage.Constraints = append(m.Storage.Constraints, constraint)
		}
	}
	if m.Materialized == model.View {
		m.Storage.Constraints = nil
	}
}

func (c configurer) constraint(ctx context.Context, written *jinja.Dict) schema.Constraint {
	constraint := schema.Constraint{
		Kind: schema.ConstraintKind(textAt(written, "type")), Name: textAt(written, "name"),
		Expression: textAt(written, "expression"),
	}
	constraint.Columns, _ = c.namesIn(manifest.Lookup(written, "columns"))
	constraint.ToColumns, _ = c.namesIn(manifest.Lookup(written, "to_columns"))
	to := textAt(written, "to")
	if to == "" {
		return constraint
	}
	if strings.HasSuffix(strings.TrimSpace(to), ")") {
		compiled, err := c.Renderer.Inline(ctx, "{{ "+to+" }}", render.Run{Catalog: &offline{}})
		if err != nil {
			c.m.Messages.Add(render.Diagnose(err, c.Manifest.Files, c.m.Place("contract")))
		}
		to = compiled.SQL.String()
	}
	if uses, _ := parse.Tables("SELECT 1 FROM "+to, c.Syntax()); len(uses) == 1 {
		relation, _ := model.RelationOf(uses[0].Name, c.Syntax())
		constraint.To = c.local(relation)
	}
	return constraint
}
