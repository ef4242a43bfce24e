package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/diag"
	"github.com/moult/moult/internal/project"
	"github.com/moult/moult/internal/schema"
	"github.com/moult/moult/internal/state"
)

// inferMoves gives a model that has no table the table of one that is gone, where that is
// surely the same model: its file was only renamed, or its move was reverted.
func (p *planner) inferMoves() {
	p.gone = p.goneModels()
	if len(p.gone) == 0 {
		return
	}
	var newcomers []*node
	for _, def := range p.project.Models {
		if n := p.nodes[def.Name]; n.mayContinue() {
			newcomers = append(newcomers, n)
		}
	}
	// Parents come first, so that a child's query is compared with their moves known.
	for _, n := range newcomers {
		if r := n.predecessor(newcomers); r != nil {
			n.site = p.siteAt(r.Relation)
			n.site.origin = &origin{r.Relation, state.Automatic, state.OldName}
			p.gone = slices.DeleteFunc(p.gone, func(other *state.Record) bool { return other == r })
			p.noteHolder(n)
		}
	}
}

// goneModels lists the stored relations that no model has or is to get, and the janitor's archives of such tables.
func (p *planner) goneModels() (gone []*state.Record) {
	taken := map[schema.Relation]bool{}
	for _, n := range p.everyNode() {
		taken[p.Naming.Key(n.def.Relation)], taken[p.Naming.Key(n.site.relation)] = true, true
		taken[p.Naming.Key(n.def.HistoryRelation)] = true
		if v := n.def.Version; v != nil && (p.heir(v) != nil || n.def.HistoryFrom != "") {
			taken[p.Naming.Key(v.Alias)] = true
		}
	}
	for _, source := range p.project.Sources {
		taken[p.Naming.Key(source.Relation)] = true
	}
	for _, r := range p.Records() {
		table, at := p.Table(r.Relation), storedAt(r)
		clearedAway := r.Is(state.Archive) && r.Cause == RemovedModel && !p.Exists(at)
		if table != nil && (r.Is(state.Model) || clearedAway) && !taken[p.Naming.Key(at)] &&
			table.View == (r.Built.Materialized == project.View) && p.standingOf(r) != foreign {
			gone = append(gone, r)
		}
	}
	return gone
}

// storedAt is where a model's record, or an archive's, has the model's table.
func storedAt(r *state.Record) schema.Relation {
	if r.Is(state.Model) {
		return r.Relation
	}
	return r.Of
}

// mayContinue reports whether the model has no table, and nothing says where its history is.
func (n *node) mayContinue() bool {
	def, own := n.def, n.site.record
	if n.site.table != nil || def.DeclaredNew || def.HistoryFrom != "" {
		return false
	}
	// Whoever drops a model's table wants it built again. Of marks a move that has only begun.
	dropped := own != nil && own.Of.IsZero() && n.hasQueryOf(own.Built)
	return !dropped && n.storedElder() == ""
}

// predecessor is the one gone model that n surely is, or nil.
func (n *node) predecessor(newcomers []*node) *state.Record {
	var reverted, renamed []*state.Record
	for _, r := range n.gone {
		switch {
		case !r.Is(state.Model) || n.standingOf(r) < sameName || n.isOtherVersion(r):
		case n.among(r.Built.Formerly, n.def.Relation) && n.resemblesInText(r.Built):
			reverted = append(reverted, r)
		case n.identical(r):
			renamed = append(renamed, r)
		}
	}
	candidates := reverted
	if len(candidates) == 0 {
		candidates = renamed
	}
	// Another folder of this name may have a model with the same query, but hardly this model's old name.
	if len(candidates) != 1 || (len(reverted) == 0 && n.standingOf(candidates[0]) != ours) {
		return nil
	}
	r := candidates[0]
	// Where an old name returns, the revert has the better claim.
	contested := slices.ContainsFunc(newcomers, func(other *node) bool {
		return other != n && other.site.table == nil &&
			(n.among(r.Built.Formerly, other.def.Relation) || (len(reverted) == 0 && other.identical(r)))
	})
	if contested {
		return nil
	}
	return r
}

// isOtherVersion reports whether a table is of the model's family, and so for history_from to copy.
func (n *node) isOtherVersion(r *state.Record) bool {
	v := n.def.Version
	return v != nil && (r.Built.Family == v.Family || n.Naming.Key(storedAt(r)) == n.Naming.Key(v.Alias))
}

// resemblesInText is a test that needs no warehouse: the query names most of a table's
// columns, or has a star over its inputs.
func (n *node) resemblesInText(built state.Built) bool {
	if n.def.Materialized == project.Seed || built.Materialized == project.Seed {
		return n.def.Materialized == built.Materialized
	}
	names, open := n.writtenColumns()
	if open {
		return n.readsLike(built)
	}
	_, most := n.sharedColumns(built, names)
	return most
}

// suspects lists the gone models with history that a new model may continue, whatever its columns.
func (n *node) suspects() (found []*state.Record) {
	if len(n.gone) == 0 || !n.mayContinue() || n.def.Materialized == project.Seed {
		return nil
	}
	for _, r := range n.gone {
		// An archive stays for long, and must not stand in the way of each new view of a source.
		relevant := r.Built.Materialized.KeepsHistory() && (r.Is(state.Model) || n.def.Materialized.KeepsHistory())
		if relevant && (n.among(r.Built.Formerly, n.def.Relation) || n.readsLike(r.Built)) {
			found = append(found, r)
		}
	}
	return found
}

// checkNewModel stops the plan if a new model, whose query is bound, is similar to one that is gone.
func (n *node) checkNewModel(ctx context.Context) error {
	var stakes, ways []string
	for _, r := range n.suspects() {
		likeness := n.likeness(r)
		if likeness == "" {
			continue
		}
		rows, err := n.Count(ctx, r.Relation, "")
		if err != nil && adapters.Rejection(ctx, err) == nil {
			return err
		}
		if rows == 0 && err == nil {
			continue
		}
		stakes = append(stakes, fmt.Sprintf("%s has no model any more, %s, and holds %s", r.Relation, likeness, diag.Count(rows, "row")))
		ways = append(ways, n.wayToContinue(r))
	}
	if len(stakes) > 0 {
		n.report(diag.MaybeRenamedModel.Errorf("%s is new and would start with no history, but may be a renamed model:\n%s",
			n.def.Name, strings.Join(stakes, "\n")).
			WithHint("%s\nIf it is a new model, add `migrate_from []` to its header; the other table stays as it is.", strings.Join(ways, "\n")))
	}
	return nil
}

// likeness says how a gone model is like this one, or is "" if it is not.
func (n *node) likeness(r *state.Record) string {
	next := n.step.Next
	if len(next.Outputs) == 0 {
		return ""
	}
	if n.among(r.Built.Formerly, n.def.Relation) {
		return "had this name before"
	}
	read := reading{inputs: next.Inputs, parents: make([]*node, len(next.Inputs))}
	for i, in := range n.def.Query.Inputs {
		if in.Kind == project.ModelInput {
			read.parents[i] = n.nodes[in.Name]
		}
	}
	names := schema.Names(next.Outputs)
	for _, rename := range n.judge(r.Built, next.SQL, next.Outputs, read, nil).Renames {
		if at := slices.Index(schema.Names(next.Outputs), rename.To); at >= 0 {
			names[at] = rename.From
		}
	}
	if shared, most := n.sharedColumns(r.Built, names); most {
		return fmt.Sprintf("shares its inputs and %s with %s", diag.Count(len(shared), "column"), n.def.Name)
	}
	return ""
}

func (n *node) wayToContinue(r *state.Record) string {
	key := "migrate_from " + n.headerName(storedAt(r))
	if n.isOtherVersion(r) {
		key = fmt.Sprintf("history_from %s_v%d", n.def.Version.Family, max(r.Built.Version, 1))
	}
	way := fmt.Sprintf("add `%s` to the header of %s", key, n.def.Path)
	if r.Is(state.Archive) {
		way = fmt.Sprintf("run `moult restore %s --from %s`, and %s", shellWord(r.Model), shellWord(r.Relation.Name), way)
	}
	return fmt.Sprintf("To continue the history of %s, %s.", r.Model, way)
}

// headerName spells a relation as this model's migrate_from has to.
func (n *node) headerName(r schema.Relation) string {
	spell := func(name string) string {
		if !plainWord.MatchString(name) {
			return n.Naming.Syntax.Quote(name)
		}
		if lower := strings.ToLower(name); n.Naming.Syntax.Stored(lower, false) == name {
			return lower
		}
		return name
	}
	switch {
	case n.Naming.Same(r.Schema, n.def.Relation.Schema):
		return spell(r.Name)
	case n.Naming.Same(r.Schema, n.Home.Schema):
		return spell(r.Schema) + "." + spell(r.Name)
	}
	return spell(strings.TrimPrefix(r.Schema, n.project.Config.Target.SchemaPrefix)) + "." + spell(r.Name)
}

func shellWord(text string) string {
	if plainWord.MatchString(strings.ReplaceAll(text, ".", "_")) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
