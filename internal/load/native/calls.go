package native

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// callForms holds the functions that moult resolves itself, each with how it is written.
var callForms = map[string]string{
	"REF":            "ref('name') or ref('name', version=1)",
	"__REF":          `__ref("name") or __ref("name", version=1)`,
	"__SEED":         `__seed("name")`,
	"__SOURCE":       `__source("name")`,
	"__VAR":          `__var("name") or __var("name", fallback)`,
	"__CURSOR_START": "__cursor_start()",
	"__CURSOR_END":   "__cursor_end()",
}

// call is one use of such a function.
type call struct {
	parse.Span
	function string
	// arguments holds the tokens between the parentheses.
	arguments []parse.Token
	// enclosed means that it stands alone between brackets.
	enclosed bool
	// typed means that it follows a type's name, as in DATE '2026-01-31'.
	typed bool
}

// closingParen gives the index of the parenthesis that closes the one at open, or -1.
func closingParen(tokens []parse.Token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		switch tokens[i].Key {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

func isText(token parse.Token) bool {
	return token.Kind == parse.String || token.Kind == parse.QuotedName
}

// calls finds the calls by their tokens, so that they resolve in SQL that does not parse.
func (r *resolver) calls(tables map[int]parse.TableUse) []call {
	var calls []call
	tokens := r.tokens
	for i := 0; i+2 < len(tokens); i++ {
		name := tokens[i]
		if tokens[i+1].Key != "(" || name.Kind != parse.Word || i > 0 && tokens[i-1].Key == "." {
			continue
		}
		_, inFrom := tables[name.Start]
		if callForms[name.Key] == "" {
			r.checkMisspeltCall(name)
			continue
		}
		if name.Key == "REF" && !inFrom && !isText(tokens[i+2]) {
			continue
		}
		end := closingParen(tokens, i+1)
		if end < 0 {
			r.wrongCall(call{Span: name.Span, function: name.Key})
			break
		}
		calls = append(calls, call{
			Span: parse.Span{Start: name.Start, End: tokens[end].End}, function: name.Key, arguments: tokens[i+2 : end],
			typed: i > 0 && slices.Contains([]string{"DATE", "TIMESTAMP", "TIMESTAMPTZ", "DATETIME"}, tokens[i-1].Key),
			enclosed: i > 0 && end+1 < len(tokens) &&
				slices.Contains([]string{"()", "[]"}, tokens[i-1].Key+tokens[end+1].Key),
		})
		i = end
	}
	return calls
}

// checkMisspeltCall refuses a name close to one of moult's own, and leaves other functions to the warehouse.
func (r *resolver) checkMisspeltCall(name parse.Token) {
	if !strings.HasPrefix(name.Key, "_") {
		return
	}
	if meant := suggest.Nearest(name.Key, slices.Collect(maps.Keys(callForms))); meant != "" {
		r.fail(name.Span, diag.BadCall.Errorf("there is no function %s", name.Text(r.sql)).
			WithHint("Did you mean %s?", callForms[meant]))
	}
}

func (r *resolver) wrongCall(c call) {
	r.fail(c.Span, diag.BadCall.Errorf("%s has the wrong arguments", strings.ToLower(c.function)).
		WithHint("Write %s.", callForms[c.function]))
}

// name reads a call's first argument, and gives the tokens after its comma.
func (r *resolver) name(c call) (name string, rest []parse.Token, ok bool) {
	if len(c.arguments) == 0 || !isText(c.arguments[0]) || len(c.arguments) > 1 && c.arguments[1].Key != "," {
		r.wrongCall(c)
		return "", nil, false
	}
	return c.arguments[0].Value(r.sql, r.project.syntax), c.arguments[min(2, len(c.arguments)):], true
}

func (r *resolver) cursorBound(c call) {
	hole := model.CursorStartHole
	if c.function == "__CURSOR_END" {
		hole = model.CursorEndHole
	}
	switch text := strings.ToLower(c.function) + "()"; {
	case len(c.arguments) > 0:
		r.wrongCall(c)
	case !r.hasCursor:
		r.fail(c.Span, diag.BadCall.Errorf("%s has no value here", text).
			WithHint("Only the query of an incremental model with a `cursor` has a window."))
	default:
		r.edits = append(r.edits, model.Edit{Span: c.Span, Part: model.Part{Text: text, Hole: hole}})
	}
}

func (r *resolver) variable(c call) {
	name, fallback, ok := r.name(c)
	if !ok {
		return
	}
	value, found, err := r.project.Config.Var(name)
	if date, isDate := value.(time.Time); isDate && c.typed {
		value = date.Format(time.DateOnly)
	}
	var literal string
	switch list, isList := value.([]any); {
	case err != nil:
		r.diags.Add(diag.From(err, diag.UnsetVariable)...)
	case !found && len(fallback) > 0:
		literal = "(" + r.plain(parse.Span{Start: fallback[0].Start, End: fallback[len(fallback)-1].End}) + ")"
		if len(fallback) == 1 && isText(fallback[0]) {
			literal = r.project.literal(fallback[0].Value(r.sql, r.project.syntax))
		} else if len(fallback) == 1 {
			literal = fallback[0].Text(r.sql)
		}
	case !found:
		r.fail(c.Span, diag.UnknownVar.Errorf("there is no variable %s", name).
			WithHint("%s", suggest.Hint(name, r.project.Config.VarNames(),
				"Set it under vars in "+r.project.Config.File.Path+".")))
	case isList && len(list) == 0:
		// IN (NULL) would match nothing, as it should, but so would NOT IN (NULL).
		literal = "SELECT NULL FROM (SELECT 1 AS one) AS one WHERE 1 = 0"
		if !c.enclosed {
			literal = "(" + literal + ")"
		}
	case isList:
		literals := make([]string, len(list))
		for i, item := range list {
			literals[i] = r.project.literal(item)
		}
		if literal = strings.Join(literals, ", "); !c.enclosed {
			literal = "(" + literal + ")"
		}
	default:
		literal = r.project.literal(value)
	}
	r.literals = append(r.literals, literal)
	r.edits = append(r.edits, model.Edit{Span: c.Span, Part: model.Part{Text: literal}})
}

// literal spells what settings.ParseScalar gives, or nil.
func (p *Project) literal(value any) string {
	dialect := p.Config.Adapter.Dialect
	switch value := value.(type) {
	case string:
		return p.syntax.QuoteString(value)
	case bool:
		return dialect.Literal(value, schema.Type{Kind: schema.Boolean})
	case time.Time:
		return dialect.Literal(value, schema.Type{Kind: schema.Date})
	case settings.Number:
		if strings.HasPrefix(string(value), "-") {
			// After a minus sign a bare one would start a comment.
			return "(" + string(value) + ")"
		}
		return string(value)
	}
	return "NULL"
}

// target finds what ref, __ref, __seed or __source names, and the name that it goes by in the query.
func (r *resolver) target(c call) (input model.Input, logical string, ok bool) {
	p := r.project
	name, rest, ok := r.name(c)
	if !ok {
		return input, "", false
	}
	version := 0
	if len(rest) == 3 && (rest[0].Key == "VERSION" || rest[0].Key == "V") &&
		slices.Contains([]string{"=", ":=", "=>"}, rest[1].Key) {
		version, _ = strconv.Atoi(rest[2].Value(r.sql, p.syntax)) // what is no number stays 0
	}
	switch {
	case len(rest) > 0 && (version < 1 || !strings.HasSuffix(c.function, "REF")):
		r.wrongCall(c)
	case r.inSource:
		r.fail(c.Span, diag.BadCall.Errorf("a source's expression cannot refer to models, seeds or sources").
			WithHint("Make it a view model."))
	case c.function == "__SOURCE":
		if source := p.Source(name); source != nil {
			return source.Input(), source.Name, true
		}
		if p.mayBeUnread(name) {
			return model.Input{Kind: model.SourceInput, Name: name, SQL: p.syntax.Quote(name)}, name, true
		}
		hint := suggest.Hint(name, p.SourceNames(), "Declare it under `sources:` in a file such as sources/raw.yml.")
		if p.Find(name) != nil {
			hint = "That is a model or a seed: read it with ref()."
		}
		r.fail(c.Span, diag.UnknownReference.Errorf("%s reads the source %s, which is not declared", r.reader, name).
			WithHint("%s", hint))
	default:
		if m := r.findModel(c, name, version); m != nil && r.mayRead(m, c.Span) {
			if m.Version != nil && fold(name) == fold(m.Version.Family) {
				return p.inputOf(m), m.Version.Alias.Name, true
			}
			return p.inputOf(m), m.Relation.Name, true
		}
	}
	return input, "", false
}

func (r *resolver) findModel(c call, name string, version int) *model.Model {
	p := r.project
	m := p.Find(name)
	switch {
	case m == nil && len(r.diags) < maxQueryErrors:
		kind := "model"
		if c.function == "__SEED" {
			kind = "seed"
		}
		r.fail(c.Span, diag.UnknownReference.Errorf("%s reads %s, and there is no such %s", r.reader, name, kind).
			WithHint("%s", p.ModelHint(name)))
	case m == nil:
	case c.function == "__SEED" && m.Materialized != model.Seed:
		r.fail(c.Span, diag.UnknownReference.Errorf("%s is a model and no seed", m.Name).WithHint("Read it with ref()."))
	case version == 0, version == 1 && m.Version == nil:
		// A reader may pin version 1 before a second one exists.
		return m
	default:
		numbers := []string{}
		for _, other := range p.Versions(name) {
			if other.Version.Number == version {
				return other
			}
			if !other.Disabled {
				numbers = append(numbers, strconv.Itoa(other.Version.Number))
			}
		}
		hint := name + " has no enabled versions to choose from."
		if file := p.Named(versionName(name, version)); file != nil {
			hint = file.Path + " is that version only with a valid header that sets `version`."
		} else if len(numbers) > 0 {
			hint = "Choose version " + suggest.Choices(numbers) + "."
		}
		r.fail(c.Span, diag.UnknownReference.Errorf("%s reads version %d of %s, which does not exist", r.reader,
			version, name).WithHint("%s", hint))
	}
	return nil
}

// mayRead refuses a disabled model and warns of a deprecated one.
func (r *resolver) mayRead(m *model.Model, span parse.Span) bool {
	hint := "Read another model."
	if latest := r.project.Find(m.Family()); latest != m && !latest.Disabled {
		hint = "Read ref('" + m.Family() + "'), which is " + latest.Name + "."
	}
	// A disabled model's table stays, and a user may look at it. A disabled reader
	// keeps the reference for rename's sake.
	if m.Disabled && !r.adHoc && (r.model == nil || !r.model.Disabled) {
		r.fail(span, diag.DisabledReference.Errorf("%s reads %s, which is disabled", r.reader, m.Name).
			WithHint("%s Or enable it at %s.", hint, m.Place("enabled")))
		return false
	}
	if date := OriginOf(m).Deprecation; !date.IsZero() && date.Before(time.Now()) && r.model != m {
		r.fail(span, diag.Deprecated.Warnf("%s reads %s, which is deprecated since %s", r.reader, m.Name,
			date.Format(time.DateOnly)).WithHint("%s", hint))
	}
	return true
}

func (p *Project) inputOf(m *model.Model) model.Input {
	return model.Input{Kind: model.ModelInput, ID: m.ID(), Name: m.Name, Relation: m.Relation, SQL: p.quoted(m.Relation)}
}
