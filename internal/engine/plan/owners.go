package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// standing is how sure it is that this project built a relation in this environment.
type standing uint8

const (
	foreign standing = iota
	// maybeOtherPrefix is a format 1 record in a schema that another schema_prefix may have led to.
	maybeOtherPrefix
	// sameName is a record of a project of this name, which may be in another folder.
	sameName
	ours
)

func (p *planner) standingOf(r *state.Record) standing {
	if !r.Owner.Admits(p.owner) && !slices.Contains(p.index.adopted, r.Owner) {
		return foreign
	}
	// Format 1 records have no schema_prefix, so their schemas' names have to tell.
	if in := p.Naming.Syntax.Key(r.Relation.Schema); r.Owner.Schema == "" && in != p.owner.Schema && !p.index.schemas[in] {
		unprefixed, prefixed := strings.CutPrefix(in, p.owner.SchemaPrefix)
		if !prefixed {
			return foreign
		}
		for own := range p.index.schemas {
			if own != p.owner.Schema && strings.HasSuffix(unprefixed, strings.TrimPrefix(own, p.owner.SchemaPrefix)) {
				return maybeOtherPrefix
			}
		}
	}
	if r.Owner.Is(p.owner) {
		return ours
	}
	return sameName
}

// adoptedOwners lists the projects of this environment whose relations --adopt takes over.
// Their other tables may be the history of this project's models too.
func (p *planner) adoptedOwners() (owners []state.Owner) {
	if !p.options.Adopt {
		return nil
	}
	for _, m := range p.project.Models {
		if r := p.Record(m.Relation); r.Is(state.Model) && r.Owner.SameEnvironment(p.owner) && !slices.Contains(owners, r.Owner) {
			owners = append(owners, r.Owner)
		}
	}
	return owners
}

// checkOwner refuses to write a relation that another environment or project built.
func (n *node) checkOwner(r schema.Relation) {
	record := n.Record(r)
	if !record.Is(state.Model, state.Alias, state.OldName) || !n.Exists(r) || record.Owner.Admits(n.owner) || n.options.Adopt {
		return
	}
	const adopt = "To take the relation over, pass --adopt."
	theirs, settings := record.Owner, n.project.Settings.Path
	switch {
	case !theirs.SameProject(n.owner):
		n.report(diag.ForeignRelation.Errorf("%s would write %s, which %s built, and this is %s",
			n.def.Name, r, describeProject(theirs), describeProject(n.owner)).
			WithHint("If they are one project, set `name: %s` in %s.\nIf not, give this project's target its own `schema`.\n%s",
				yamlText(theirs.Project), settings, adopt))
	case theirs.Target != n.owner.Target:
		n.report(diag.ForeignRelation.Errorf("%s would write %s, which target %s built, and this is target %s",
			n.def.Name, r, theirs.Target, n.owner.Target).
			WithHint("Give this target its own `schema` and `schema_prefix` in %s.\n%s", settings, adopt))
	default:
		key := "schema_prefix"
		if n.Naming.Same(r.Schema, n.Home.Schema) {
			key = "schema"
		}
		n.report(diag.ForeignRelation.Errorf("%s would write %s, which another environment built: "+
			"target %s had %s, and now has %s",
			n.def.Name, r, theirs.Target, describeSchemas(theirs), describeSchemas(n.owner)).
			WithHint("To keep the two apart, give this one its own `%s` too, in %s.\n%s", key, settings, adopt))
	}
}

func describeProject(o state.Owner) string {
	if o.Named {
		return "the project " + o.Project
	}
	return "the project in a folder named " + o.Project
}

func describeSchemas(o state.Owner) string {
	return fmt.Sprintf("the schema %s with the prefix %s",
		strings.ToLower(o.Schema), cmp.Or(strings.ToLower(o.SchemaPrefix), `""`))
}

// yamlText quotes a value unless it is a plain word.
func yamlText(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
