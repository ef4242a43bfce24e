package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// reading is what a query will read when it is built.
type reading struct {
	inputs []state.Input
	// parents holds the node of each input that is a model.
	parents []*node
	// These are set if they are for any parent.
	notYetBuilt, failed, dynamicColumns, late bool
}

// pivots finds the queries whose columns may depend on their inputs' rows.
var pivots = regexp.MustCompile(`(?i)\bpivot(_wider)?\b`)

// read settles the model's parents and looks up its other inputs.
func (n *node) read(ctx context.Context) (reading, error) {
	inputs := n.def.Query.Inputs
	r := reading{inputs: make([]state.Input, len(inputs)), parents: make([]*node, len(inputs))}
	for i, in := range inputs {
		r.inputs[i] = state.Input{Name: in.Name, Relation: in.Relation}
		if in.Kind != model.ModelInput {
			columns, err := n.Columns(ctx, in.SQL)
			failure := adapters.Rejection(ctx, err)
			if err != nil && failure == nil {
				return r, err
			}
			r.inputs[i].Columns = state.Columns{}.Identify(n.Naming, columns, 0)
			if failure != nil && in.Kind == model.SourceInput {
				r.failed = true
				n.report(diag.InputMissing.Errorf("%s reads the source %s, which the warehouse cannot read: %s",
					n.def.Name, in.Name, failure.Message).
					At(in.Pos).WithHint("Load it, or correct its database, schema or table under sources/."))
			}
			continue
		}
		parent := n.nodes[in.Name]
		if err := parent.settle(ctx); err != nil {
			return r, err
		}
		r.parents[i] = parent
		r.inputs[i].Columns, r.inputs[i].Replays = parent.output.columns, parent.output.replays
		r.notYetBuilt, r.failed, r.dynamicColumns = r.notYetBuilt || parent.output.notYetBuilt, r.failed ||
			parent.output.failed, r.dynamicColumns || parent.output.dynamicColumns
		if r.late = r.late || parent.output.late; parent.step != nil {
			continue
		}
		if parent.stored.table == nil {
			r.failed = true
			n.report(diag.InputMissing.Errorf("%s reads %s, which is not selected and has not been built", n.def.Name, in.Name).
				At(in.Pos).WithHint("Select its parents too: +%s", n.def.Name))
		} else if parent.stored.relation != parent.def.Relation {
			r.inputs[i].Via = parent.stored.relation
		}
	}
	return r, nil
}

// UnmovedParentSQL gives the query to read in place of a parent that has yet to move, or "".
func UnmovedParentSQL(d adapters.Dialect, inputs []state.Input, in model.Input) string {
	for _, read := range inputs {
		if in.Kind == model.ModelInput && read.Name == in.Name && !read.Via.IsZero() {
			return "SELECT * FROM " + d.Name(read.Via)
		}
	}
	return ""
}

// bind asks the warehouse for the query's columns, with an empty row of the right
// types in place of each parent that is not stored as it will be. It returns nil
// if the warehouse rejects the query.
func (n *node) bind(ctx context.Context, r reading, readsRows bool) ([]schema.Column, *diag.Diagnostic, error) {
	return n.bindQuery(ctx, n.def.Query, "", r, readsRows)
}

// bindQuery is bind for any of the model's queries, with a subquery for its own table if this is set.
func (n *node) bindQuery(ctx context.Context, q model.Query, this string, r reading, readsRows bool,
) ([]schema.Column, *diag.Diagnostic, error) {
	replace := func(in model.Input) string {
		if parent := n.nodes[in.Name]; in.Kind == model.ModelInput && len(parent.output.columns) > 0 {
			// A row is also far cheaper to bind than a view of views.
			if parent.output.notYetBuilt || (parent.def.Materialized == model.View && !readsRows) {
				return n.StandIn(ctx, parent.output.columns.Plain())
			}
		}
		return UnmovedParentSQL(n.Dialect, r.inputs, in)
	}
	var complaint *diag.Diagnostic
	for _, cursor := range n.cursorGuesses() {
		rendering := evolve.Window{Cursor: cursor}.Rendering(n.Dialect, replace)
		rendering.This = this
		columns, err := n.Describe(ctx, q.Render(rendering))
		failure := adapters.Rejection(ctx, err)
		if failure == nil {
			return columns, nil, err
		}
		if complaint == nil {
			d := diag.QueryRejected.Errorf("%s: %s", n.def.Name, failure.Message).
				WithHint("%s", n.renameHint(r, failure.Message))
			d = PlaceError(d, n.def, q, rendering, failure)
			if n.sawRows {
				d = WithMessageAsRows(d)
			}
			complaint = &d
		}
	}
	if !readsRows && !r.notYetBuilt && len(q.Inputs) > 0 {
		// Some SQL takes a view's name where it takes no subquery.
		if columns, again, err := n.bindQuery(ctx, q, this, r, true); again == nil {
			return columns, nil, err
		}
	}
	return nil, complaint, nil
}

// WithMessageAsRows moves the warehouse's words in a diagnostic to its Rows. They may quote a statement that was made
// of a query's result, and nothing else may hold a row's value.
func WithMessageAsRows(d diag.Diagnostic) diag.Diagnostic {
	if subject, message, ok := strings.Cut(d.Message, ": "); ok && d.Rows == "" {
		d.Message, d.Rows = subject+": the warehouse reported an error", message
	}
	return d
}

// renameHint explains a complaint that names a column which a parent has renamed.
func (n *node) renameHint(r reading, complaint string) string {
	for i, parent := range r.parents {
		before, ok := r.facts()[i].Among(n.stored.built().Inputs)
		if parent == nil || !ok {
			continue
		}
		for _, rename := range r.inputs[i].Columns.RenamesSince(n.Naming, before.Columns) {
			if regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(rename.From) + `(\W|$)`).MatchString(complaint) {
				return fmt.Sprintf("%s.%s is now named %s. `moult rename` changes a column in its model and in every "+
					"reader at once.",
					parent.def.Name, rename.From, rename.To)
			}
		}
	}
	return ""
}

// PlaceError puts a diagnostic at the place in a model's file that a warehouse's error points at, or else at the
// start of its query. sent is the model's query that was rendered, or zero if none was.
func PlaceError(d diag.Diagnostic, m *model.Model, sent model.Query, r model.Rendering, failure *adapters.Error,
) diag.Diagnostic {
	if len(sent.Parts) == 0 {
		sent = m.Query
	}
	if len(sent.Parts) == 0 {
		return d.At(m.Place(""))
	}
	sql := sent.Render(r)
	offset, ok := failure.OffsetIn(sql)
	if !ok {
		offset = len(sql) - len(strings.TrimLeftFunc(sql, unicode.IsSpace))
	}
	pos, from := sent.Locate(m.Path, r, offset)
	if pos.Line == 0 && ok && from.Path != "" {
		pos = from
		d.Hint = strings.TrimSpace(fmt.Sprintf("This line is part of the SQL of %s, at %s.\n%s", m.Name, m.Place(""), d.Hint))
	} else if pos.Line == 0 {
		pos = m.Place("")
	} else if ok && from.Path != "" {
		d.Hint = strings.TrimSpace(fmt.Sprintf("The SQL that this line gives comes from %s.\n%s", from, d.Hint))
	}
	return d.At(pos)
}

// cursorGuesses lists the types to try for the window's bounds, whose real type is
// known only once the query is bound.
func (n *node) cursorGuesses() []evolve.Cursor {
	if !n.def.Query.UsesCursorBounds() {
		return []evolve.Cursor{{}}
	}
	guesses := []evolve.Cursor{
		{Type: schema.Type{Kind: schema.Date}},
		{Type: schema.Type{Kind: schema.Timestamp, Scale: 6}},
		{Type: schema.Type{Kind: schema.Integer, Bits: 64}},
	}
	if n.stored.table != nil {
		if stored, ok := n.Naming.Find(n.stored.table.Columns, n.def.Cursor); ok {
			guesses = slices.Insert(guesses, 0, evolve.Cursor{Type: n.Dialect.ParseType(stored.Type)})
		}
	}
	return guesses
}
