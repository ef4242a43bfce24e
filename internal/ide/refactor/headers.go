package refactor

import (
	"strings"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// scalarPlace tells scalars apart. One in a reusable schema, in the project's
// defaults or under a YAML anchor speaks for several models.
type scalarPlace struct {
	file  *textfile.File
	start int
}

// scalarEdit is what one model needs of a scalar, which may be nothing.
type scalarEdit struct {
	model   *model.Model
	mention native.Mention
	splices []splice
}

// followHeaders renames the column wherever a header, a YAML entry or a schema names it.
func (r *renaming) followHeaders() {
	var places []scalarPlace
	needs := map[scalarPlace][]scalarEdit{}
	for _, m := range allModels(r.project) {
		for _, mention := range native.OriginOf(m).Mentions {
			edit := scalarEdit{model: m, mention: mention}
			switch {
			case mention.Kind == native.ColumnMention && r.from.is(mention.Column):
				edit.splices = r.renameMention(m, mention)
			case mention.Kind == native.ConditionMention && (r.findOld(mention.Text) != nil || r.renamed[m.Name]):
				edit.splices = r.rewriteCondition(m, mention)
			default:
				continue
			}
			place := scalarPlace{mention.File, mention.Start}
			if needs[place] = append(needs[place], edit); len(needs[place]) == 1 {
				places = append(places, place)
			}
		}
	}
	for _, place := range places {
		r.editScalar(needs[place])
	}
	for _, m := range allModels(r.project) {
		if r.renamed[m.Name] {
			r.declareMigration(m)
		}
	}
}

func (r *renaming) renameMention(m *model.Model, mention native.Mention) []splice {
	if !r.renamed[mention.Model] {
		return nil
	}
	r.addSite(m, mention.File, mention.Span, Site{Clause: mention.Under, Kind: Reference, Resolved: true})
	return []splice{{mention.Span, r.to.scalar(mention.Node)}}
}

// editScalar edits a scalar if all the models that it speaks for need that.
func (r *renaming) editScalar(needs []scalarEdit) {
	var wants, spared *scalarEdit
	for i, edit := range needs {
		if len(edit.splices) > 0 {
			wants = &needs[i]
		} else {
			spared = &needs[i]
		}
	}
	switch {
	case wants == nil:
	case wants.mention.File == r.project.Config.File:
		r.blockAt(SharedDeclaration, wants.model, wants.mention.Pos(),
			"%s takes %s from the project's defaults. Set the key in its own header",
			wants.model.Name, wants.mention.Under)
	case spared != nil:
		r.blockAt(SharedDeclaration, wants.model, wants.mention.Pos(),
			"%s shares this with %s, whose column keeps its name. Give one of them its own declaration",
			wants.model.Name, spared.model.Name)
	default:
		r.draft.add(wants.mention.File, wants.splices...)
	}
}

// rewriteCondition rewrites an expression audit as the WHERE clause of a query on its model.
func (r *renaming) rewriteCondition(m *model.Model, mention native.Mention) []splice {
	const from = "SELECT 1 FROM "
	prefix := from + r.dialect.Quote(m.Relation.Name) + " WHERE "
	text := prefix + mention.Text
	binding, err := bind.Bind(text, r.dialect, func(node *parse.Table) *bind.Table {
		if node.Start == len(from) {
			return r.table(m)
		}
		return r.tableNamed(text, node)
	})
	if err != nil {
		if r.findOld(mention.Text) != nil {
			r.blockAt(Unparsed, m, mention.Pos(), "this audit names %s and could not be parsed: %v", r.from, err)
		}
		return nil
	}
	within := func(span parse.Span) parse.Span {
		return parse.Span{Start: max(span.Start-len(prefix), 0), End: max(span.End-len(prefix), 0)}
	}
	q := r.newQuery(m, text, 0, binding)
	splices := q.rewrite()
	for i := range q.sites {
		q.sites[i].Clause = mention.Under
	}
	r.collect(q, mention.File, func(span parse.Span) parse.Span {
		return mention.Locate(mention.File.Text, within(span))
	})
	for i := range splices {
		splices[i].Span = within(splices[i].Span)
	}
	return insideScalar(mention.Entry, splices)
}

// tableNamed gives the table of the model that a FROM item of an audit names, or nil.
func (r *renaming) tableNamed(text string, node *parse.Table) *bind.Table {
	uses, _ := parse.Tables(text, r.dialect) // it was parsed
	for _, use := range uses {
		if m := modelUsed(r.project, use); m != nil && use.Start == node.Start {
			return r.table(m)
		}
	}
	return nil
}

// modelUsed gives the model that a table in an audit's SQL stands for, or nil.
func modelUsed(p *native.Project, use parse.TableUse) *model.Model {
	var parts []string
	for _, part := range use.Name {
		parts = append(parts, part.Name)
	}
	switch name := strings.ToLower(strings.Join(parts, ".")); {
	case !use.Call:
		return p.Find(name)
	case len(use.Args) == 0 || name != "ref" && name != "__ref" && name != "__seed":
		return nil
	case len(use.Args) > 1 && p.Versions(use.Args[0].Value) != nil:
		return p.Find(use.Args[0].Value + "_v" + use.Args[1].Value)
	}
	return p.Find(use.Args[0].Value)
}
