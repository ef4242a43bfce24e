package native

import (
	"cmp"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// storedElsewhere is a model as another target stores it.
type storedElsewhere struct {
	model  string
	target model.Target
}

// checkQualifiedName looks at a name in a model's query that means no other model on this target.
func (r *resolver) checkQualifiedName(written schema.Relation, span parse.Span) {
	p := r.project
	if written.Schema == "" {
		return
	}
	if r.isOwnTable(written) {
		r.fail(span, diag.Cycle.Errorf("%s reads %s, which is its own table: each build would replace what it reads",
			r.reader, written).
			WithHint("If that table is the model's input, rename the file, or give the model another `schema`.\n"+
				"To load only new rows, make the model incremental and set `cursor`."))
		return
	}
	p.elsewhereOnce.Do(p.indexOtherTargets)
	for _, other := range p.elsewhere[p.tableKey(written.Schema, written.Name)] {
		database := cmp.Or(other.target.Database, other.target.OwnDatabase)
		if written.Database == "" || p.syntax.Key(written.Database) == p.syntax.Key(database) {
			r.fail(span, diag.OtherTargetsTable.Warnf("%s reads %s as written, which is where target %s stores %s, "+
				"and not target %s",
				r.reader, written, other.target.Name, other.model, p.Config.Target.Name).
				WithHint("Write ref('%s') to read each target's own.", other.model))
			return
		}
	}
}

func (r *resolver) isOwnTable(written schema.Relation) bool {
	p, target := r.project, r.project.Config.Target
	// Where a connection has a database of its own, database.table is in its default schema.
	inDefaultSchema := written.Database == "" && p.syntax.Key(written.Schema) == p.syntax.Key(target.OwnDatabase) &&
		p.ModelAt(schema.Relation{Database: written.Schema, Schema: p.Config.Adapter.DefaultSchema,
			Name: written.Name}) == r.model
	return inDefaultSchema || p.ModelAt(written) == r.model
}

func (p *Project) tableKey(in, name string) schema.Relation {
	return schema.Relation{Schema: p.syntax.Key(in), Name: p.syntax.Key(name)}
}

func (p *Project) indexOtherTargets() {
	p.elsewhere = map[schema.Relation][]storedElsewhere{}
	here := p.Config.Target
	for _, target := range p.Config.OtherTargets {
		for key, m := range p.ModelsByRelation() {
			name, in := m.Name, target.Schema
			if key != p.RelationKey(m.Relation) {
				name = m.Family() // the view of its latest version
			}
			if m.Relation.Schema != here.Schema {
				in = target.SchemaPrefix + strings.TrimPrefix(m.Relation.Schema, here.SchemaPrefix)
			}
			if at := p.tableKey(in, key.Name); !m.Disabled {
				p.elsewhere[at] = append(p.elsewhere[at], storedElsewhere{name, target.Target})
			}
		}
	}
}
