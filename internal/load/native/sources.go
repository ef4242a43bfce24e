package native

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

func (l *loader) readSource(entry header.Entry) {
	keys := l.Keys(entry.File, entry.Items, "name", "description", "database", "schema", "table", "expression", "columns")
	source := &model.Source{Name: l.entryName(entry), Description: l.Text(keys["description"])}
	if source.Name == "" {
		return
	}
	source.Pos = keys["name"].ValuePos()
	if first := l.Source(source.Name); first != nil {
		l.Diags.Add(diag.DuplicateName.Errorf("the source %s is also declared at %s", source.Name, first.Pos).At(source.Pos).
			WithHint("Rename one of the two; `table` keeps the name in the warehouse."))
		return
	}
	l.expressions[source] = keys["expression"]
	for _, column := range columnEntries(&l.Reader, keys["columns"]) {
		source.Columns = append(source.Columns, model.Column{
			Name: l.spell(column.name.Ident()), Type: l.declaredType(&l.Reader, column.keys["type"]),
			Description: l.Text(column.keys["description"]), Pos: column.name.Pos(),
		})
		for _, name := range []string{"audits", "migrate_from"} {
			if key, set := column.keys[name]; set {
				l.Diags.Add(diag.IgnoredKey.Warnf("%s has no effect on a source's column", name).At(key.Pos()).
					WithHint("Move it to a model that reads the source."))
			}
		}
	}
	if keys["expression"].Node != nil {
		for _, name := range []string{"database", "schema", "table"} {
			if key, set := keys[name]; set {
				l.Diags.Add(diag.BadKeyCombination.Errorf("a source has an expression or a %s, not both", name).
					At(key.Pos()).WithHint("Remove one of the two."))
			}
		}
	} else {
		l.locateSource(source, keys)
	}
	l.AddSource(source)
}

// locateSource gives a source that is a table its relation and its id.
func (l *loader) locateSource(source *model.Source, keys map[string]header.Entry) {
	source.Relation = schema.Relation{
		Schema: cmp.Or(l.sourcePart(keys["schema"]), l.Config.Target.Schema),
		Name:   cmp.Or(l.sourcePart(keys["table"]), l.spellName(&l.Reader, keys["name"])),
	}
	source.Relation.Database = cmp.Or(l.sourcePart(keys["database"]), l.Config.Target.DatabaseOf(source.Relation.Schema))
	source.SQL = l.quoted(source.Relation)
	written := func(key string) string {
		if keys[key].Node == nil || keys[key].Value == nil {
			return ""
		}
		return l.syntax.Key(l.spell(header.Name(keys[key].Value.Text)))
	}
	source.ID = model.SourceID(written("database"), written("schema"), cmp.Or(written("table"), written("name")))
}

// sourcePart reads a part of a source's place, which may differ between environments.
func (l *loader) sourcePart(key header.Entry) string {
	before := len(l.Diags)
	text := l.Word(key)
	if text == "" || len(l.Diags) > before {
		return ""
	}
	text, err := settings.Expand(text, key)
	if err == nil && text == "" {
		l.Expected(key, "a name, and its variable is empty")
	}
	l.Diags.Add(diag.From(err, diag.UnsetVariable)...)
	return l.spell(header.Name(text))
}

func (l *loader) compileSources() {
	for _, source := range l.Sources {
		if value, ok := l.Scalar(l.expressions[source], "a query or a table function"); ok {
			source.SQL = l.fromItem(value)
		}
	}
}

// fromItem makes an expression into SQL that takes an alias in a FROM clause.
func (l *loader) fromItem(expression header.Entry) string {
	tokens, err := parse.Lex(expression.Text, l.syntax)
	tokens = withoutClosingSemicolons(tokens)
	if err != nil || len(tokens) == 0 || slices.ContainsFunc(tokens, isSemicolon) {
		l.Diags.Add(diag.BadValue.Errorf("a source's expression must be one query or table function").At(expression.Pos()))
		return ""
	}
	const prefix = "SELECT * FROM "
	sql := expression.Text[tokens[0].Start:tokens[len(tokens)-1].End]
	isQuery := slices.Contains([]string{"SELECT", "WITH", "FROM", "VALUES"}, tokens[0].Key)
	if !isQuery {
		sql = prefix + sql
	}
	r := resolver{project: l.Project, sql: sql, inSource: true, place: func(parse.Span) diag.Pos { return expression.Pos() }}
	sql = r.resolve().SQL()
	l.Diags.Add(r.diags...)
	if !isQuery && isOneCall(tokens) {
		return sql[len(prefix):]
	}
	return "(" + sql + ")"
}

// isOneCall reports whether the tokens are name(...) or (...), with nothing after.
func isOneCall(tokens []parse.Token) bool {
	open := 0
	if tokens[0].IsName() {
		open = 1
	}
	return open < len(tokens) && tokens[open].Key == "(" && closingParen(tokens, open) == len(tokens)-1
}
