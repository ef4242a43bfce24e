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
var notQueries = strings.Fields("ALTER ATTACH BEGIN CALL COPY CREATE DECLARE DELETE DROP EXEC EXECUTE GRANT INSERT INSTALL LOAD MERGE MODEL PRAGMA SET TRUNCATE UPDATE USE")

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
	file, start := d.Origin.File, d.Origin.Header.End
	place := func(span parse.Span) diag.Pos { return file.Pos(start+span.Start, start+span.End) }
	buffer := tokenBuffers.Get().(*[]parse.Token)
	defer tokenBuffers.Put(buffer)
	*buffer, _ = parse.AppendTokens((*buffer)[:0], file.Text[start:], d.loader.syntax) // what does not lex does not parse either
	tokens := withoutClosingSemicolons(*buffer)
	if len(tokens) == 0 {
		d.Diags.Add(diag.BadQuery.Errorf("the file has no query").At(place(parse.Span{})).WithHint("Write a SELECT after the header, or remove the file."))
		d.unresolved = true
		return
	}
	// Offsets count from the header's end, where the lexer started.
	r := resolver{
		project: d.loader.Project, sql: file.Text[start : start+tokens[len(tokens)-1].End], tokens: tokens,
		model: d.Model, reader: d.Name, hasCursor: d.has("cursor"), place: place, start: place(parse.Span{}),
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

	shift := func(span parse.Span) parse.Span {
		return parse.Span{Start: start + span.Start, End: start + span.End}
	}
	d.Origin.Query = shift(parse.Span{Start: tokens[0].Start, End: len(r.sql)})
	for _, reference := range r.references {
		reference.Span, reference.Name = shift(reference.Span), shift(reference.Name)
		d.Origin.References = append(d.Origin.References, reference)
	}
	if failure, ok := errors.AsType[*parse.Error](r.parseError); ok {
		d.Origin.Unparsed = &parse.Error{Offset: start + failure.Offset, Message: failure.Message}
	}
	if errors.Is(r.parseError, parse.ErrTooDeep) {
		d.Diags.Add(diag.OverLimit.Errorf("%v", r.parseError).At(unparsedAt(d.Model)).WithHint("Move a part of it into CTEs or other models."))
	}
}

func (r *resolver) checkOneQuery() {
	tokens := r.tokens
	switch first, semicolon := tokens[0], slices.IndexFunc(tokens, isSemicolon); {
	case strings.HasPrefix(r.sql, "```"):
		r.fail(parse.Span{End: 3}, diag.BadQuery.Errorf("this is a Markdown code fence").WithHint("Remove it, and the one that closes it."))
	case first.Key == "MODEL":
		r.fail(first.Span, diag.BadQuery.Errorf("the file has a second MODEL header").WithHint("Join the two."))
	case slices.Contains(notQueries, first.Key):
		r.fail(first.Span, diag.BadQuery.Errorf("a model is a query, and this statement starts with %s", first.Key).
			WithHint("Keep only the SELECT. moult creates and fills the table, as `materialized` says."))
	case semicolon < 0:
	case first.Kind == parse.Word && first.Key != "SELECT" && tokens[1].Key == "(" && closer(tokens, 1) == semicolon-1:
		r.fail(first.Span, diag.BadQuery.Errorf("%s is neither a header nor a query", first.Text(r.sql)).WithHint("A header starts with the word MODEL."))
	default:
		r.fail(tokens[semicolon].Span, diag.BadQuery.Errorf("a model is one query, and this file has several statements").WithHint("Make each query a model or a CTE."))
	}
}

func unparsedAt(m *model.Model) diag.Pos {
	offset := OriginOf(m).Unparsed.Offset
	return OriginOf(m).File.Pos(offset, offset)
}

// UnparsedNotice says where and why the query could not be parsed, if Query.Unparsed is set.
func UnparsedNotice(m *model.Model) diag.Diagnostic {
	return diag.Unparsed.Noticef("%s could not be parsed: %s", m.Name, OriginOf(m).Unparsed.Message).At(unparsedAt(m)).For(m.Name).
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
