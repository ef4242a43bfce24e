package dbt

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// readPriorBuilds tells each model what dbt last built it from, as far as dbt's artifacts say.
func (p *Project) readPriorBuilds() diag.List {
	all, failure := p.readKeptBuilds()
	dirs := []string{p.TargetDir()}
	if p.Flags.State != "" {
		dirs = append(dirs, p.abs(p.Flags.State))
	}
	for _, dir := range dirs {
		builds, err := lastBuildsIn(dir)
		all, failure = append(all, builds...), errors.Join(failure, err)
	}
	builds, at := p.bestByRelation(all)
	// left holds the builds with history at relations that no model has now.
	left := slices.DeleteFunc(slices.Clone(builds), func(b lastBuild) bool {
		return b.Naming == nil || p.ModelAt(p.relationOfBuild(b)) != nil
	})
	parallel.Each(p.Models, func(m *model.Model) {
		var found []lastBuild
		for _, relation := range append([]schema.Relation{m.Relation}, m.MigrateFrom...) {
			if i, known := at[p.RelationKey(relation)]; known {
				found = append(found, builds[i])
			}
		}
		if found = append(found, p.formerBuilds(m, left)...); len(found) > 0 {
			m.Prior = p.priorBuild(m, bestOf(found))
		} else if m.Materialized.KeepsHistory() {
			m.Orphans = p.orphansLike(p.Node(m), left)
		}
	})
	if failure != nil {
		return diag.List{
			diag.UnreadableFile.Noticef("dbt's last run cannot be read, so no rename is found from it: %v", failure),
		}
	}
	return nil
}

func bestOf(builds []lastBuild) lastBuild {
	best := builds[0]
	for _, b := range builds[1:] {
		if b.betterThan(best) {
			best = b
		}
	}
	return best
}

// bestByRelation keeps one build of each relation, and gives its place in the list by RelationKey.
func (p *Project) bestByRelation(all []lastBuild) (best []lastBuild, at map[schema.Relation]int) {
	at = map[schema.Relation]int{}
	for _, b := range all {
		key := p.RelationKey(p.relationOfBuild(b))
		if i, known := at[key]; !known {
			at[key], best = len(best), append(best, b)
		} else if b.betterThan(best[i]) {
			best[i] = b
		}
	}
	return best, at
}

func (p *Project) relationOfBuild(b lastBuild) schema.Relation {
	return p.relationOf(&manifest.Node{Type: manifest.Model, Database: b.Database, Schema: b.Schema, Alias: b.Alias})
}

// formerBuilds finds a model on this target before its alias, its schema or its file's name was changed.
func (p *Project) formerBuilds(m *model.Model, left []lastBuild) (found []lastBuild) {
	n := p.Node(m)
	for _, b := range left {
		isOwn := b.ID == n.UniqueID || (p.Manifest.ByID[b.ID] == nil && !m.DeclaredNew && p.soleHolderOf(b.Naming.RawCode, n))
		if p.onTargetOf(n, b) && b.Materialized == string(m.Materialized) && isOwn {
			found = append(found, b)
		}
	}
	return found
}

// onTargetOf goes by the schema, as artifacts do not name their target. Another target's table must stay where it is.
func (p *Project) onTargetOf(n *manifest.Node, b lastBuild) bool {
	home := textAt(p.Invocation.Target, "schema")
	return b.Database == n.Database &&
		(b.Schema == n.Schema || b.Schema == strings.TrimSuffix(home+"_"+b.Naming.CustomSchema, "_"))
}

// orphansLike finds the tables of gone nodes that read one of n's inputs, or none that is still there.
func (p *Project) orphansLike(n *manifest.Node, left []lastBuild) (found []schema.Relation) {
	exists := func(id string) bool { return p.Manifest.ByID[id] != nil }
	isInput := func(id string) bool { return slices.Contains(n.DependsOn, id) }
	for _, b := range left {
		if !exists(b.ID) && p.onTargetOf(n, b) &&
			(slices.ContainsFunc(b.DependsOn, isInput) || !slices.ContainsFunc(b.DependsOn, exists)) {
			found = append(found, p.relationOfBuild(b))
		}
	}
	return found
}

// soleHolderOf reports whether n, and no other node, has a template.
func (p *Project) soleHolderOf(code string, n *manifest.Node) bool {
	has := func(other *manifest.Node) bool { return strings.TrimSpace(other.RawCode) == strings.TrimSpace(code) }
	return code != "" && has(n) &&
		!slices.ContainsFunc(p.Manifest.Nodes, func(other *manifest.Node) bool { return other != n && has(other) })
}

func (p *Project) priorBuild(m *model.Model, b lastBuild) *model.PriorBuild {
	prior := &model.PriorBuild{Relation: p.relationOfBuild(b), At: b.At, Certain: b.Evidence >= sent}
	// A manifest that was only parsed may call a table what is still an incremental model's history.
	if kind := model.Materialization(b.Materialized); slices.Contains(builtInKinds, b.Materialized) &&
		(b.Evidence == succeeded || (kind == m.Materialized && kind != model.Table && kind != model.Seed)) {
		prior.Materialized = kind
	}
	if b.SQL != "" {
		then := *p.Node(m)
		then.Database, then.Schema, then.Alias = b.Database, b.Schema, b.Alias
		then.DependsOn = slices.Concat(b.DependsOn, then.DependsOn)
		c := p.newCutter(&then, b.SQL, model.SourceMap{})
		prior.Query = c.cut(c.stoppedClock(m)...)
	}
	return prior
}

// stableText matches what a template makes of the time and the id of a stableRun.
var stableText = regexp.MustCompile(`2000|1999|` + uuid.Nil.String())

// stoppedClock gives the edits that put the time and id of a stableRun in place of those of the run that rendered
// some SQL. They are the literals at the same places in the model's own query or delta.
func (c *cutter) stoppedClock(m *model.Model) (edits []model.Edit) {
	if !m.Unrendered {
		return nil
	}
	literals := func(tokens []parse.Token) []parse.Token {
		return slices.DeleteFunc(slices.Clone(tokens), func(t parse.Token) bool { return t.Kind != parse.String })
	}
	then := literals(c.tokens)
	for _, sql := range []string{m.Query.SQL(), m.DeltaQuery().SQL()} {
		tokens, _ := parse.Lex(sql, c.Syntax()) // what lexes is enough
		now := literals(tokens)
		if len(now) != len(then) {
			continue
		}
		for i, token := range then {
			if text := now[i].Text(sql); stableText.MatchString(text) && strings.ContainsAny(token.Text(c.sql), "0123456789") {
				edits = append(edits, model.Edit{Span: token.Span, Part: model.Part{Text: text}})
			}
		}
		break
	}
	return edits
}
