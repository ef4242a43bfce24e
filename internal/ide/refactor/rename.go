package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// renaming follows one column from its model to wherever it keeps its name.
type renaming struct {
	Request
	// project is nil in a dbt project.
	project *native.Project
	models  *model.Project
	graph   *lineage.Graph
	dialect parse.Dialect
	subject *model.Model
	// to is the zero name when only the references are wanted.
	from, to name
	// findOld finds the old name in plain text.
	findOld func(text string) []parse.Span

	// renamed holds the names of the models whose output column changes its name.
	renamed map[string]bool
	// tables maps the table of each renamed model to that table after the rename.
	tables  map[*bind.Table]*bind.Table
	visited map[*model.Model]bool
	// readers holds each model that touches the column.
	readers []string

	sites      []foundSite
	blocked    []Blocker
	draft      draft
	migrations []string
}

// NewGraph binds a project's queries as a rename does.
func NewGraph(p *native.Project, stored StoredColumns) *lineage.Graph {
	return lineage.New(p.Project, lineage.Options{Stored: stored, TrustSources: true})
}

// Find lists where a column is written. It ignores the request's NewName.
func Find(p *native.Project, stored StoredColumns, request Request) (*References, error) {
	r, err := newRenaming(p, stored, request)
	if err != nil {
		return nil, err
	}
	r.run()
	return new(r.references()), nil
}

// Rename plans the rename of a column in a project that compiles. Its error holds diagnostics.
func Rename(p *native.Project, stored StoredColumns, request Request) (*Plan, error) {
	r, err := newRenaming(p, stored, request)
	if err != nil {
		return nil, err
	}
	if err := r.readNewName(p.Config.Adapter); err != nil {
		return nil, err
	}
	r.run()
	plan, err := r.plan()
	if err != nil || !plan.Forceable() {
		return plan, err
	}
	_, found := compileWith(p, plan.Changes)
	if err := brokenBy(found); err != nil {
		return nil, err
	}
	return plan, nil
}

func (r *renaming) readNewName(adapter adapters.Adapter) error {
	r.to = typedName(r.NewName, r.dialect)
	if r.to.key == r.from.key {
		return diag.BadRename.Errorf("to %s, %s and %s are the same name", adapter.Name, r.from, r.to)
	}
	return checkNewName(r.to.stored, adapter)
}

func (r *renaming) plan() (_ *Plan, err error) {
	plan := &Plan{References: r.references(), NewName: r.to.typed(), Migrations: []string{},
		Rewrite: Rewrite{Edits: []Edit{}, Files: []File{}}}
	if !plan.Forceable() {
		return plan, nil
	}
	plan.Migrations = append(plan.Migrations, r.migrations...)
	if plan.Rewrite, err = r.draft.rewrite(); err != nil {
		return nil, err
	}
	return plan, nil
}

// SplitColumn reads MODEL.COLUMN, in which either part may hold a dot.
func SplitColumn(p *model.Project, subject string) (name, column string, err error) {
	last := strings.LastIndexByte(subject, '.')
	for dot := last; dot > 0; dot = strings.LastIndexByte(subject[:dot], '.') {
		if p.Find(subject[:dot]) != nil {
			return subject[:dot], subject[dot+1:], nil
		}
	}
	if last <= 0 || p.Find(subject) != nil {
		return "", "", diag.BadRename.Errorf("%s names no column", subject).
			WithHint("Write MODEL.COLUMN. `moult mv` renames a model.")
	}
	return subject[:last], subject[last+1:], nil
}

func newRenaming(p *native.Project, stored StoredColumns, request Request) (*renaming, error) {
	subject, err := p.Lookup(request.Model)
	if err != nil {
		return nil, err
	}
	r, err := startRenaming(p.Project, NewGraph(p, stored), subject, request)
	if err == nil {
		r.project = p
	}
	return r, err
}

func startRenaming(p *model.Project, graph *lineage.Graph, subject *model.Model, request Request) (*renaming, error) {
	r := &renaming{
		Request: request, models: p, graph: graph, dialect: p.Syntax(), subject: subject,
		renamed: map[string]bool{}, tables: map[*bind.Table]*bind.Table{}, visited: map[*model.Model]bool{},
		draft: draft{},
	}
	if r.from = typedName(request.Column, r.dialect); r.from.stored == "" {
		return nil, diag.BadRename.Errorf("the column's name is empty")
	}
	// A shell eats quotes, so a name in the very case that is stored is taken too.
	if columns := r.table(subject).Columns; !slices.ContainsFunc(columns, r.from.is) &&
		slices.Contains(columns, request.Column) {
		r.from = storedName(request.Column, r.dialect)
	}
	r.findOld = wordFinder(r.from.stored)
	return r, nil
}

func (r *renaming) table(m *model.Model) *bind.Table { return r.graph.Table(lineage.InputOf(m)) }

// allModels gives the enabled models, parents first, and then the disabled ones, which may come back.
func allModels(p *native.Project) []*model.Model { return slices.Concat(p.Models, p.Disabled) }

func (r *renaming) run() {
	r.visited[r.subject], r.readers = true, []string{r.subject.Name}
	if r.define(); len(r.renamed) == 0 {
		for i := range r.blocked {
			r.blocked[i].Forceable = false
		}
		return
	}
	for _, m := range allModels(r.project) {
		r.visit(m)
	}
	r.followHeaders()
	r.findInYAML()
}

// define renames the column in its own model.
func (r *renaming) define() {
	m := r.subject
	table := r.table(m)
	switch known := slices.ContainsFunc(table.Columns, r.from.is); {
	case m.Seed == nil && !r.canBind(m):
	case !known && !table.Open:
		r.blockAt(NoDefinition, m, m.Place(""), "%s has no column %s. %s", m.Name, r.from,
			suggest.Column(r.from.stored, table.Columns))
	case m.Seed != nil:
		r.blockAt(SeedColumn, m, m.Place(""),
			"the file's first row names this column, and moult does not edit a seed. Change it there")
		r.markRenamed(m)
	case r.validityKey(m) != "":
		r.markRenamed(m)
	default:
		r.rewriteModel(m, false)
	}
}

// visit rewrites a model if a parent's column is renamed.
func (r *renaming) visit(m *model.Model) {
	if r.visited[m] {
		return
	}
	r.visited[m] = true
	reads := false
	for _, input := range m.Query.Inputs {
		if parent := r.project.Find(input.Name); parent != nil && input.Kind == model.ModelInput {
			if parent.Disabled { // those come in no order
				r.visit(parent)
			}
			reads = reads || r.renamed[input.Name]
		}
	}
	if m.Query.Opaque && !m.Query.Unparsed {
		r.checkFunctions(m)
	}
	if reads && r.canBind(m) {
		r.rewriteModel(m, r.KeepDownstreamNames || r.isOtherVersion(m))
	}
}

// isOtherVersion reports whether a model reads a renamed version of its own family.
// Such a model must keep the names of its columns.
func (r *renaming) isOtherVersion(m *model.Model) bool {
	return m.Version != nil && slices.ContainsFunc(m.Query.Inputs, func(input model.Input) bool {
		parent := r.project.Find(input.Name)
		return input.Kind == model.ModelInput && slices.Contains(r.project.Versions(m.Version.Family), parent) &&
			r.renamed[input.Name]
	})
}

func (r *renaming) canBind(m *model.Model) bool {
	pos, why := m.Place(""), "it has errors"
	if failure := native.OriginOf(m).Unparsed; failure != nil {
		pos, why = native.OriginOf(m).File.Pos(failure.Offset, failure.Offset), failure.Message
	} else if native.OriginOf(m).Query.End > 0 {
		_, err := r.graph.Binding(m)
		if err == nil {
			return true
		}
		why = err.Error()
	}
	r.blockAt(Unparsed, m, pos, "%s could not be parsed, so its uses of the column are unknown: %s", m.Name, why)
	return false
}

func (r *renaming) rewriteModel(m *model.Model, keepNames bool) {
	binding, _ := r.graph.Binding(m) // canBind has seen the error
	q := r.newQuery(m, native.OriginOf(m).File.Text[:native.OriginOf(m).Query.End], native.OriginOf(m).Query.Start,
		binding)
	for _, reference := range native.OriginOf(m).References {
		if reference.Call {
			q.callAliases[reference.Start] = reference.Alias
		}
	}
	if m == r.subject {
		q.define()
	} else if keepNames {
		q.keepNames()
	}
	splices := q.rewrite()
	renames := q.renamesOutput()
	r.checkUnnamedOutputs(q, splices)
	r.collect(q, native.OriginOf(m).File, func(span parse.Span) parse.Span { return span })
	if renames && r.markRenamed(m) || !renames && m != r.subject {
		r.draft.add(native.OriginOf(m).File, splices...)
	}
}

// markRenamed notes that a model's column changes its name, unless a contract forbids that.
func (r *renaming) markRenamed(m *model.Model) bool {
	if m.Contract {
		way := "Rename the column in a new version of the model"
		if m != r.subject {
			way += ", or pass --keep-downstream-names"
		}
		r.blockAt(Contract, m, m.Place("contract"), "%s has an enforced contract, and its column %s would go. %s",
			m.Name, r.from, way)
		return false
	}
	before := r.table(m)
	after := *before
	after.Columns = slices.Clone(before.Columns)
	for i, column := range after.Columns {
		if r.from.is(column) {
			after.Columns[i] = r.to.stored
		}
	}
	reported := slices.ContainsFunc(r.blocked, func(b Blocker) bool {
		return b.Reason == NameCollision && b.Model == m.Name
	})
	if slices.ContainsFunc(before.Columns, r.to.is) && !reported {
		r.blockAt(NameCollision, m, m.Place(""), "%s already has a column %s", m.Name, r.to)
	}
	r.tables[before], r.renamed[m.Name] = &after, true
	r.noteReader(m)
	return true
}

// checkUnnamedOutputs blocks an edit inside sum(amount), where that text is the name of a column that matters.
func (r *renaming) checkUnnamedOutputs(q *query, splices []splice) {
	m := q.model
	if r.dialect != parse.DuckDB && r.dialect != parse.Databricks ||
		!m.Materialized.KeepsHistory() && !m.Contract && len(r.models.Children(m.Name)) == 0 {
		return
	}
	for _, output := range q.binding.Output.Columns {
		item := output.Root().Item
		if output.Name == "" && item != nil &&
			slices.ContainsFunc(splices, func(s splice) bool { return item.Contains(s.Span) }) {
			q.block(UnnamedColumn, item.Span,
				"the warehouse names this column after its expression, so it would be renamed too. Give it an alias")
		}
	}
}
