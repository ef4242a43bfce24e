package native

import (
	"maps"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// auditForms holds, for each audit, the keys that it needs and an example.
var auditForms = map[model.AuditKind]struct {
	keys    []string
	example string
}{
	model.NotNull:        {nil, "not_null"},
	model.Unique:         {nil, "unique"},
	model.AcceptedValues: {[]string{"values"}, "accepted_values (values ['a', 'b'])"},
	model.Relationships:  {[]string{"to", "field"}, "relationships (to customers, field id)"},
	model.Expression:     {[]string{"sql"}, `expression (sql "total >= 0")`},
}

// audits reads the audits of a column, or with column "" the model's own.
func (d *draft) audits(key header.Entry, column string) []model.Audit {
	if key.Value == nil {
		d.Expected(key, "a list of audits")
	}
	var audits []model.Audit
	for _, item := range flatten(key.Value) {
		if audit, ok := d.audit(key.With(item), column); ok {
			audits = append(audits, audit)
		}
	}
	return audits
}

func (d *draft) audit(item header.Entry, column string) (model.Audit, bool) {
	audit := model.Audit{Kind: model.AuditKind(item.Key()), Column: column, Pos: item.Pos()}
	form, known := auditForms[audit.Kind]
	if !known {
		var names []string
		for _, kind := range slices.Sorted(maps.Keys(auditForms)) {
			names = append(names, string(kind))
		}
		d.Diags.Add(diag.BadValue.Errorf("unknown audit %s", item.Text).At(audit.Pos).
			WithHint("%s", suggest.Hint(item.Text, names, "An audit is "+suggest.Choices(names)+".")))
		return audit, false
	}
	if column == "" && audit.Kind != model.Expression {
		d.Diags.Add(diag.BadValue.Errorf("%s is an audit of a column", audit.Kind).At(audit.Pos).
			WithHint("Write columns (name (audits [%s])).", form.example))
		return audit, false
	}
	keys := d.Known(d.Items(item), append([]string{"severity"}, form.keys...)...)
	for _, needed := range form.keys {
		if keys[needed].Node == nil || keys[needed].Value == nil {
			d.Diags.Add(diag.BadValue.Errorf("the audit %s needs `%s`", audit.Kind, needed).At(audit.Pos).
				WithHint("Write it as in %s.", form.example))
			return audit, false
		}
	}
	audit.Warn = d.Choice(keys["severity"], "error", "warn") == "warn"
	switch audit.Kind {
	case model.AcceptedValues:
		audit.Values, audit.Written = d.acceptedValues(keys["values"])
	case model.Relationships:
		d.relate(&audit, keys["to"], keys["field"])
	case model.Expression:
		d.readCondition(&audit, keys["sql"])
	}
	return audit, true
}

func (d *draft) acceptedValues(key header.Entry) (literals, written []string) {
	const what = "a list of at least one value"
	for _, item := range d.List(key, what) {
		var value any = item.Text
		if item.Kind == header.Word {
			value = settings.ParseScalar(item.Text)
		}
		// The audit ignores NULLs, and one in NOT IN would pass every row.
		if item.Kind != header.Word || item.Key() != "null" {
			literals, written = append(literals, d.loader.literal(value)), append(written, item.Text)
		}
	}
	if literals == nil {
		d.Expected(key, what)
	}
	return literals, written
}

// relate resolves `to` as a query would: a plain name, or ref('m') and the like.
func (d *draft) relate(audit *model.Audit, to, field header.Entry) {
	name, text := to.With(to.Value), to.Value.Text
	if to.Value.Value != nil {
		text = to.Value.Whole().Text(to.File.Text)
		name = to.With(append(leaves(to.Value.Value), to.Value)[0])
	} else if m := d.loader.Find(text); m != nil {
		text = "ref(" + d.loader.syntax.QuoteString(text) + ")"
	} else if d.loader.Source(text) != nil {
		text = "__source(" + d.loader.syntax.QuoteString(text) + ")"
	}
	query := d.fragment("SELECT 1 FROM "+text, func(parse.Span) diag.Pos { return to.ValuePos() })
	if query == nil {
		return
	}
	value, ok := d.Scalar(field, "a column's name")
	if len(query.Inputs) != 1 || query.Unparsed || len(query.Parts) != 2 {
		d.Expected(to, "the name of a model, a seed, a source or a table")
	} else if ok {
		input := query.Inputs[0]
		audit.Query, audit.To, audit.ToRelation, audit.Field = *query, input.SQL, input.Relation, d.columnName(value)
		mention := Mention{Entry: value, Under: string(model.Relationships), Column: audit.Field}
		if input.Kind == model.ModelInput {
			mention.Model = input.Name
			d.mention(Mention{Entry: name, Kind: ModelMention, Under: string(model.Relationships), Model: input.Name})
		}
		d.mention(mention)
	}
}

// readCondition reads text that is spliced into statements, and so must be one expression.
func (d *draft) readCondition(audit *model.Audit, key header.Entry) {
	value, ok := d.Scalar(key, `a condition in quotes, such as "total >= 0"`)
	if !ok {
		return
	}
	d.mention(Mention{Entry: value, Kind: ConditionMention, Under: string(model.Expression), Model: d.Name})
	condition, ok := parse.OnlyCondition(value.Text, d.loader.syntax)
	if !ok {
		d.Diags.Add(diag.BadValue.Errorf("the sql of an expression audit must be one condition").At(value.Pos()).
			WithHint("Write what would follow WHERE, with its brackets and quotes closed and no semicolon."))
		return
	}
	const prefix = "SELECT "
	query := d.fragment(prefix+condition, func(parse.Span) diag.Pos { return value.Pos() })
	if query != nil {
		audit.Query, audit.SQL = *query, query.SQL()[len(prefix):]
	}
}

// fragment resolves the references in an audit's SQL, or gives nil if one is wrong.
func (d *draft) fragment(sql string, place func(parse.Span) diag.Pos) *model.Query {
	r := resolver{project: d.loader.Project, sql: sql, reader: "an audit of " + d.Name, place: place}
	query := r.resolve()
	d.Diags.Add(r.diags...)
	d.literals = append(d.literals, r.literals...)
	if r.diags.HasErrors() {
		return nil
	}
	return &query
}
