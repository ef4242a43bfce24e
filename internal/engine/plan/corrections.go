package plan

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// flows is the ways by which changed rows reach cursors downstream, once every model is planned.
type flows struct {
	*planner
	// models holds each model as this build leaves it, those that only the warehouse still has included.
	models    []*flowModel
	byRecord  map[*state.Record]*flowModel
	byNode    map[*node]*flowModel
	followers map[*flowModel][]decide.Follower
	origins   map[flowColumn][]flowOrigin
}

type flowModel struct {
	*traced
	relation schema.Relation
	// node is nil for a model that the project does not have now, as on another branch.
	node *node
}

type flowColumn struct {
	model *flowModel
	id    string
}

// flowOrigin is an incremental model whose cursor a column passes on.
type flowOrigin struct {
	model   *flowModel
	rounded bool
}

func (p *planner) traceFlows() *flows {
	f := &flows{
		planner: p, byRecord: map[*state.Record]*flowModel{}, byNode: map[*node]*flowModel{},
		followers: map[*flowModel][]decide.Follower{}, origins: map[flowColumn][]flowOrigin{},
	}
	for _, def := range p.project.Models {
		n := p.nodes[def.Name]
		if t := n.traced(); t != nil {
			m := &flowModel{t, def.Relation, n}
			f.models, f.byNode[n], f.byRecord[n.stored.record] = append(f.models, m), m, m
		}
	}
	delete(f.byRecord, nil)
	for _, record := range p.Records() {
		if record.Is(state.Model) && f.byRecord[record] == nil && p.Exists(record.Relation) && record.Owner.Admits(p.owner) {
			f.byRecord[record] = &flowModel{p.traceStored(record), record.Relation, nil}
			f.models = append(f.models, f.byRecord[record])
		}
	}
	for _, m := range f.models {
		if cursor := f.cursorOf(m); cursor != "" && f.hasModelInput(m) && !f.appends(m) && m.isStored() {
			f.follow(flowColumn{m, cursor})
		}
	}
	return f
}

// isStored reports whether the model has rows from before this build, which a correction could be about.
func (m *flowModel) isStored() bool {
	return m.node == nil || m.node.stored.table != nil || (m.node.step != nil && !m.node.step.History.IsZero())
}

// relays reports whether corrections may wait for the model to pass them on: it is a table, or a view that replaces one.
func (m *flowModel) relays() bool {
	return m.built.Materialized == model.Table ||
		(m.built.Materialized == model.View && m.node != nil && m.node.stored.built().Materialized == model.Table)
}

// cursorOf is the id of an incremental model's cursor, or "". Format 1 leaves it to the project to say.
func (f *flows) cursorOf(m *flowModel) string {
	switch {
	case m.built.Materialized != model.Incremental:
		return ""
	case m.built.Strategy == "" && m.node != nil:
		return strings.Join(m.built.Columns.IDs(f.Naming, m.node.def.Cursor), "")
	}
	return m.built.Cursor
}

func (f *flows) appends(m *flowModel) bool {
	return m.built.Strategy == model.Append || (m.built.Strategy == "" && m.node != nil && m.node.def.Strategy == model.Append)
}

func (f *flows) parent(m *flowModel, input int) *flowModel {
	if n := m.node; n != nil && n.step != nil && m.built == &n.step.Next {
		if in := n.def.Query.Inputs[input]; in.Kind == model.ModelInput {
			return f.byNode[f.nodes[in.Name]]
		}
		return nil
	}
	return f.byRecord[f.recordOf(m.built.Inputs[input])]
}

func (f *flows) hasModelInput(m *flowModel) bool {
	for input := range m.built.Inputs {
		if f.parent(m, input) != nil {
			return true
		}
	}
	return false
}

// follow makes a stored column a follower of the stored models that it is passed on from.
func (f *flows) follow(reader flowColumn) {
	f.walk(reader, false, map[flowColumn]bool{}, func(from flowColumn, rounded bool) {
		// A table may still hold corrections from a parent that has since lost its cursor.
		relays := from.model.relays() && f.hasModelInput(from.model)
		if !relays && len(f.originsOf(from)) == 0 {
			return
		}
		follower := decide.Follower{Column: from.id, Reader: reader.model.relation, ReaderColumn: reader.id, Rounded: rounded}
		if slices.Contains(f.followers[from.model], follower) {
			return
		}
		// A table passes corrections on when it is rebuilt, as only then it has them.
		if f.followers[from.model] = append(f.followers[from.model], follower); from.model.built.Materialized == model.Table {
			f.follow(from)
		}
	})
}

// walk visits the stored columns that a column passes on, through views.
func (f *flows) walk(column flowColumn, rounded bool, path map[flowColumn]bool, visit func(from flowColumn, rounded bool)) {
	if path[column] {
		return
	}
	path[column] = true
	m := column.model
	for _, pass := range m.analysis().Passes(m.outputs()[column.id]) {
		read, _ := m.built.Inputs[pass.Input].Columns.Named(f.Naming, pass.Column)
		switch from := (flowColumn{f.parent(m, pass.Input), read.ID()}); {
		case from.model == nil:
		case from.model.built.Materialized == model.View:
			f.walk(from, rounded || pass.Rounded, path, visit)
			if from.model.relays() {
				visit(from, rounded || pass.Rounded)
			}
		default:
			visit(from, rounded || pass.Rounded)
		}
	}
}

// originsOf gives the incremental models whose cursor a stored column is or, in a table, passes on.
func (f *flows) originsOf(column flowColumn) []flowOrigin {
	if column.model.built.Materialized == model.Table {
		return f.originsAbove(column)
	}
	if column.id != "" && column.id == f.cursorOf(column.model) {
		return []flowOrigin{{model: column.model}}
	}
	return nil
}

func (f *flows) originsAbove(column flowColumn) []flowOrigin {
	origins, known := f.origins[column]
	if known {
		return origins
	}
	f.origins[column] = nil // records of different builds can read each other in a ring
	f.walk(column, false, map[flowColumn]bool{}, func(from flowColumn, rounded bool) {
		for _, origin := range f.originsOf(from) {
			if origin.rounded = origin.rounded || rounded; !slices.Contains(origins, origin) {
				origins = append(origins, origin)
			}
		}
	})
	f.origins[column] = origins
	return origins
}

// staleBelow lists the incremental descendants that a change of a model's older rows does not reach.
func (f *flows) staleBelow(changed *node) (stale []decide.Stale) {
	// nearest holds, for each descendant, the incremental models through which the change comes to it.
	nearest := map[string][]*flowModel{changed.def.Name: {f.byNode[changed]}}
	// tables holds the tables on the way to it, which must be rebuilt first.
	tables := map[string][]string{}
	for _, def := range f.project.Models {
		var above []*flowModel
		var selection []string
		for _, in := range def.Query.Inputs {
			if in.Kind == model.ModelInput {
				above, selection = append(above, nearest[in.Name]...), append(selection, tables[in.Name]...)
			}
		}
		selection = slices.Compact(slices.Sorted(slices.Values(selection)))
		m := f.byNode[f.nodes[def.Name]]
		if len(above) == 0 || m == nil || def.Materialized == model.Snapshot {
			continue
		}
		if def.Materialized != model.Incremental {
			if nearest[def.Name], tables[def.Name] = distinct(above), selection; def.Materialized == model.Table {
				tables[def.Name] = append(selection, def.Name)
			}
			continue
		}
		nearest[def.Name] = []*flowModel{m}
		if window := f.mending(m, above, f.byNode[changed]); window != "" {
			stale = append(stale, decide.Stale{
				Model: def.Name, Command: "moult build " + strings.Join(append(selection, def.Name, window), " "),
			})
		}
	}
	return stale
}

func distinct(models []*flowModel) (each []*flowModel) {
	for _, m := range models {
		if !slices.Contains(each, m) {
			each = append(each, m)
		}
	}
	return each
}

// mending is the backfill, as flags, that brings a change of some models to an incremental reader, or "" if it needs none.
func (f *flows) mending(m *flowModel, above []*flowModel, changed *flowModel) string {
	cursor := f.cursorOf(m)
	if cursor == "" || !m.isStored() {
		return ""
	}
	origins := f.originsAbove(flowColumn{m, cursor})
	reached := !slices.ContainsFunc(above, func(model *flowModel) bool {
		return !slices.ContainsFunc(origins, func(origin flowOrigin) bool { return origin.model == model })
	})
	if reached && !f.appends(m) {
		return ""
	}
	column, _ := m.built.Columns.ByID(cursor)
	window := "--start " + decide.EarliestStart(evolve.Cursor{Type: f.Dialect.ParseType(column.Type)})
	if reached && f.options.Start != "" && slices.Equal(origins, []flowOrigin{{model: changed}}) {
		if m.node.step != nil {
			return "" // this backfill replaces the same rows in it
		}
		window = f.options.Flags()
	}
	return window
}

// planCorrections tells each selected model who follows it.
func (p *planner) planCorrections(selected []*model.Model) {
	if p.validating {
		return
	}
	p.tracer.Lock()
	defer p.tracer.Unlock()
	f := p.traceFlows()
	for _, def := range selected {
		n := p.nodes[def.Name]
		m := f.byNode[n]
		if m == nil {
			continue
		}
		n.step.Followers = f.followers[m]
		n.step.Follows = (m.relays() && len(f.followers[m]) > 0) ||
			(def.Cursor != "" && f.hasModelInput(m) && m.isStored())
		if (p.options.Backfill() || n.step.OnlyRefill) && def.Cursor != "" {
			n.step.Stale = f.staleBelow(n)
		}
	}
}
