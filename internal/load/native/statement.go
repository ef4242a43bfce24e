package native

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// notQueries holds the first words of the statements that a model cannot be.
var notQueries = strings.Fields("ALTER ATTACH BEGIN CALL COPY CREATE DECLARE DELETE DROP EXEC EXECUTE GRANT INSERT " +
	"INSTALL LOAD MERGE MODEL PRAGMA SET TRUNCATE UPDATE USE")

// tokenBuffers saves most of what compiling would allocate.
var tokenBuffers = sync.Pool{New: func() any { return new([]parse.Token) }}

func isSemicolon(token parse.Token) bool { return token.Key == ";" }

func withoutClosingSemicolons(tokens []parse.Token) []parse.Token {
	for len(tokens) > 0 && isSemicolon(tokens[len(tokens)-1]) {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens
}

// compileQuery checks that one query follows the header, and resolves its references.
func (d *draft) compileQuery() {
	// Blanks in place of the header give the rendered SQL the file's own offsets.
	file, start := d.Origin.File, d.Origin.Header.End
	sql, sourceMap := strings.Repeat(" ", start)+file.Text[start:], model.IdentityMap(file)
	buffer := tokenBuffers.Get().(*[]parse.Token)
	defer tokenBuffers.Put(buffer)
	*buffer, _ = parse.AppendTokens((*buffer)[:0], sql, d.loader.syntax) // what does not lex does not parse either
	tokens := withoutClosingSemicolons(*buffer)
	if len(tokens) == 0 {
		d.Diags.Add(diag.BadQuery.Errorf("the file has no query").At(file.Pos(start, start)).
			WithHint("Write a SELECT after the header, or remove the file."))
		d.unresolved = true
		return
	}
	r := resolver{
		project: d.loader.Project, sql: sql[:tokens[len(tokens)-1].End], tokens: tokens, model: d.Model, reader: d.Name,
		hasCursor: d.has("cursor"), place: sourceMap.Pos, sourceMap: sourceMap, start: start,
	}
	if r.checkJinja(); !r.diags.HasErrors() {
		r.checkOneQuery()
	}
	isQuery := !r.diags.HasErrors()
	if isQuery {
		d.Query = r.resolve()
	}
	d.Diags.Add(r.diags...)
	if d.unresolved = r.diags.HasErrors(); !isQuery {
		return
	}
	d.literals = append(d.literals, r.literals...)

	d.Rendered = model.Rendered{SQL: r.sql, Map: sourceMap}
	for _, reference := range r.references {
		d.Rendered.References = append(d.Rendered.References, model.Reference{Span: reference.Span, Input: reference.Input})
	}
	d.Origin.Query, d.Origin.References = parse.Span{Start: tokens[0].Start, End: len(r.sql)}, r.references
	d.Origin.Unparsed, _ = errors.AsType[*parse.Error](r.parseError)
	if errors.Is(r.parseError, parse.ErrTooDeep) {
		d.Diags.Add(diag.OverLimit.Errorf("%v", r.parseError).At(unparsedAt(d.Model)).
			WithHint("Move a part of it into CTEs or other models."))
	}
}

func (r *resolver) checkOneQuery() {
	tokens := r.tokens
	switch first, semicolon := tokens[0], slices.IndexFunc(tokens, isSemicolon); {
	case strings.HasPrefix(r.sql[r.start:], "```"):
		r.fail(parse.Span{Start: r.start, End: r.start + 3}, diag.BadQuery.Errorf("this is a Markdown code fence").
			WithHint("Remove it, and the one that closes it."))
	case first.Key == "MODEL":
		r.fail(first.Span, diag.BadQuery.Errorf("the file has a second MODEL header").WithHint("Join the two."))
	case slices.Contains(notQueries, first.Key):
		r.fail(first.Span, diag.BadQuery.Errorf("a model is a query, and this statement starts with %s", first.Key).
			WithHint("Keep only the SELECT. moult creates and fills the table, as `materialized` says."))
	case semicolon < 0:
	case first.Kind == parse.Word && first.Key != "SELECT" && tokens[1].Key == "(" && closingParen(tokens, 1) == semicolon-1:
		r.fail(first.Span, diag.BadQuery.Errorf("%s is neither a header nor a query", first.Text(r.sql)).
			WithHint("A header starts with the word MODEL."))
	default:
		r.fail(tokens[semicolon].Span, diag.BadQuery.Errorf("a model is one query, and this file has several statements").
			WithHint("Make each query a model or a CTE."))
	}
}

func unparsedAt(m *model.Model) diag.Pos {
	offset := OriginOf(m).Unparsed.Offset
	return m.Rendered.Pos(parse.Span{Start: offset, End: offset})
}

// UnparsedNotice says where and why the query could not be parsed, if Query.Unparsed is set.
func UnparsedNotice(m *model.Model) diag.Diagnostic {
	return diag.Unparsed.Noticef("%s could not be parsed: %s", m.Name, OriginOf(m).Unparsed.Message).At(unparsedAt(m)).
		For(m.Name).
		WithHint("If the warehouse accepts it, it builds. It has no column lineage, and its renames must be declared.")
}

// CompileSQL resolves the references and variables in statements that a user
// typed, of any kind. Its error is a diag.List.
func (p *Project) CompileSQL(sql string) (string, error) {
	r := resolver{project: p, sql: sql, reader: "the query", adHoc: true, place: func(parse.Span) diag.Pos { return diag.Pos{} }}
	query := r.resolve()
	if err := r.diags.Err(); err != nil {
		return "", slices.DeleteFunc(r.diags, func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
	}
	return query.SQL(), nil
}
