package dbt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// cutter makes a Query of rendered SQL: it finds what the text reads, and cuts holes there.
type cutter struct {
	*Project
	sql    string
	tokens []parse.Token
	// own is the relation of the model whose query this is, and known what the query may read, by RelationKey.
	own   schema.Relation
	known map[schema.Relation]model.Input

	query    model.Query
	edits    []model.Edit
	rendered model.Rendered
}

// newCutter finds the tables in a node's SQL. Only one that the node depends on is a reference.
func (p *Project) newCutter(n *manifest.Node, sql string, sourceMap model.SourceMap) *cutter {
	c := &cutter{Project: p, known: map[schema.Relation]model.Input{}}
	if isStored(n) {
		c.own = p.relationOf(n)
	}
	parents, _ := p.dependencies(n)
	for _, parent := range parents {
		if m := cmp.Or(p.models[parent.UniqueID], p.seedBehind(parent)); m != nil {
			c.known[p.RelationKey(m.Relation)] = p.inputOf(m)
		} else if source := p.sources[parent.UniqueID]; source != nil &&
			c.known[p.RelationKey(source.Relation)].Kind == "" {
			c.known[p.RelationKey(source.Relation)] = source.Input()
		}
	}
	return c.read(sql, sourceMap)
}

func (p *Project) inputOf(m *model.Model) model.Input {
	sql := p.Config.Adapter.Dialect.Name(m.Relation)
	return model.Input{Kind: model.ModelInput, ID: m.ID(), Name: m.Name, Relation: m.Relation, SQL: sql}
}

func (c *cutter) read(sql string, sourceMap model.SourceMap) *cutter {
	c.sql, c.rendered = sql, model.Rendered{SQL: sql, Map: sourceMap}
	c.tokens, _ = parse.Lex(sql, c.Syntax()) // TablesOf gives the same error
	uses, err := parse.TablesOf(sql, c.tokens, c.Syntax())
	c.query.Unparsed, c.query.Opaque = err != nil, err != nil
	for _, use := range uses {
		c.addUse(use, uses)
	}
	return c
}

func (c *cutter) addUse(use parse.TableUse, all []parse.TableUse) {
	syntax := c.Syntax()
	relation, named := model.RelationOf(use.Name, syntax)
	if use.Call || !named || c.sql[use.Start] == '\'' {
		c.query.Opaque = true
		return
	}
	key := c.RelationKey(relation)
	input, isKnown := c.known[key]
	isOwn := !c.own.IsZero() && key == c.RelationKey(c.own)
	part := model.Part{Hole: model.InputHole}
	if !isKnown && !isOwn {
		input = model.Input{Kind: model.ExternalInput, Name: relation.String(), Relation: relation,
			SQL: use.Text(c.sql)}
	} else if !use.HasAlias {
		// A subquery may take the table's place, so columns must be qualified by an alias and not by the path.
		part.Alias = syntax.Quote(relation.Name)
		part.PathAlias = !isOwn && len(use.Qualifiers) > 0 && slices.ContainsFunc(all, func(other parse.TableUse) bool {
			namesake, _ := model.RelationOf(other.Name, syntax)
			return !other.HasAlias && syntax.Key(namesake.Name) == key.Name && c.RelationKey(namesake) != key
		})
	}
	if isOwn {
		part.Hole, part.Text = model.ThisHole, c.Config.Adapter.Dialect.Name(c.own)
	} else {
		part.Input = slices.IndexFunc(c.query.Inputs, func(in model.Input) bool {
			return in.Kind == input.Kind && in.SQL == input.SQL
		})
		if part.Input < 0 {
			part.Input, c.query.Inputs = len(c.query.Inputs), append(c.query.Inputs, input)
		}
		part = part.Filled(input, syntax)
		c.rendered.References = append(c.rendered.References, model.Reference{Span: use.Span, Input: part.Input})
	}
	c.edits = append(c.edits, model.Edit{Span: use.Span, Part: part})
	if part.Alias == "" {
		return
	}
	qualifier := model.Part{Text: part.Alias}
	if part.PathAlias {
		qualifier.Hole, qualifier.Input, qualifier.PathAlias = model.QualifierHole, part.Input, true
	}
	for _, span := range use.Qualifiers {
		c.edits = append(c.edits, model.Edit{Span: span, Part: qualifier})
	}
}

// cut gives the query, with some more of its text replaced.
func (c *cutter) cut(more ...model.Edit) model.Query {
	query := c.query
	query.Inputs = slices.Clone(query.Inputs)
	c.rendered.Cut(&query, 0, slices.Concat(c.edits, more), func(span parse.Span) string { return span.Text(c.sql) })
	return query
}

// checkOneQuery refuses what dbt could not put between brackets.
func (c *cutter) checkOneQuery(m *model.Model) error {
	if len(c.tokens) == 0 {
		return diag.BadQuery.Errorf("%s renders to no SQL", m.Name).At(m.Place("")).
			WithHint("Give it a query, or disable it.")
	}
	if at := slices.IndexFunc(c.tokens, func(t parse.Token) bool { return t.Key == ";" }); at >= 0 {
		return diag.BadQuery.Errorf("%s has a semicolon, and a model is one query without one", m.Name).
			At(cmp.Or(c.rendered.Pos(c.tokens[at].Span), m.Place(""))).
			WithHint("Remove it. Other statements go in a hook or in sql_header.")
	}
	return nil
}

// sourceMap leads from a node's rendered SQL to the node's file and, for a macro's text, on to the macro's.
func (p *Project) sourceMap(n *manifest.Node, sql jinja.Str) model.SourceMap {
	file := p.Manifest.Files[n.Pos.Path]
	sourceMap := model.SourceMap{File: file}
	for _, origin := range sql.Origins(0, len(sql.String())) {
		segment := model.Segment{
			Span: parse.Span{Start: origin.Start, End: origin.End}, FileOffset: model.NotInFile, Generated: true,
		}
		for i, span := range slices.Concat([]jinja.Span{origin.Span}, origin.Via) {
			in := p.fileOf(span)
			exact := i == 0 && origin.Verbatim && span.End-span.Start == origin.End-origin.Start
			switch {
			case in == nil:
			case in == file && segment.FileOffset == model.NotInFile:
				segment.FileOffset, segment.Generated = span.Start, !exact
			case segment.FileOffset == model.NotInFile &&
				(segment.From == nil || p.isInstalled(segment.From.Path) && !p.isInstalled(in.Path)):
				segment.From, segment.Copied = new(in.Pos(span.Start, span.Start)), exact
			}
		}
		last := len(sourceMap.Segments) - 1
		if last >= 0 && continues(sourceMap.Segments[last], segment) {
			sourceMap.Segments[last].End = segment.End
		} else {
			sourceMap.Segments = append(sourceMap.Segments, segment)
		}
	}
	return sourceMap
}

// continues reports whether two segments are generated text from one place.
func continues(a, b model.Segment) bool {
	sameFrom := a.From == b.From || (a.From != nil && b.From != nil && *a.From == *b.From)
	return a.Generated && b.Generated && !a.Copied && !b.Copied && a.FileOffset == b.FileOffset && sameFrom
}

// isInstalled reports whether a file is a package's, and so not the user's own.
func (p *Project) isInstalled(path string) bool {
	return slices.ContainsFunc(p.Manifest.Packages[1:], func(pkg *manifest.Package) bool {
		return strings.HasPrefix(path, pkg.Dir+"/")
	})
}
