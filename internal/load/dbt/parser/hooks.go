package parser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/load/pyyaml"
)

// appendHooks adds a setting's hooks to hooks, and gives the config's list with them added.
func (p *parser) appendHooks(old jinja.Value, s setting, hooks *[]manifest.Hook) jinja.Value {
	list := jinja.NewList(listOf(old)...)
	for _, item := range listOf(s.value) {
		// Macros such as before_begin give a hook as JSON.
		if isText(item) && strings.HasPrefix(strings.TrimSpace(textOf(item)), `{"`) {
			if decoded, err := pylib.FromJSON(textOf(item)); err == nil {
				item = decoded
			}
		}
		sql := orElse(lookup(item, "sql"), item)
		if !isText(sql) {
			p.report(diag.BadValue.Errorf("a %s must be SQL, or have it under the key sql", s.key).At(s.pos).
				WithHint("Put the statement in quotes."))
			continue
		}
		transaction := jinja.Truth(orElse(lookup(item, "transaction"), true))
		*hooks = append(*hooks, manifest.Hook{SQL: textOf(sql), Transaction: transaction, Pos: s.pos})
		list.Append(newDict("sql", sql, "transaction", transaction, "index", nil))
	}
	return list
}

// renderHooks adds the edges that a node's hooks make.
func (p *parser) renderHooks(d *draft) {
	for _, hook := range slices.Concat(d.PreHooks, d.PostHooks) {
		if !hasJinja(hook.SQL) {
			continue
		}
		if template := p.parseFragment(hook.SQL, hook.Pos); template != nil {
			if parsed, ok := p.renderFragment(d, template, hook.Pos); ok {
				d.addEdges(parsed)
			}
		}
	}
}

// fragmentName names a template that is no file's text. Its errors are shown at the setting that gave it.
const fragmentName = "<setting>"

func (p *parser) parseFragment(text string, at diag.Pos) *jinja.Template {
	template, err := render.Syntax.Parse(fragmentName, text)
	if err != nil {
		p.reportTemplate(err, at)
	}
	return template
}

// renderFragment renders a template, or for nil a generic test, and puts each call that is in no file at the fallback.
func (p *parser) renderFragment(d *draft, template *jinja.Template, fallback diag.Pos) (render.Parsed, bool) {
	parsed, err := p.renderer.Parse(p.ctx, d.Node, template)
	if err != nil {
		p.reportTemplate(err, fallback)
		return parsed, false
	}
	place := func(pos *diag.Pos) {
		if p.manifest.Files[pos.Path] == nil || *pos == d.Pos {
			*pos = fallback
		}
	}
	for i := range parsed.Refs {
		place(&parsed.Refs[i].Pos)
	}
	for i := range parsed.Sources {
		place(&parsed.Sources[i].Pos)
	}
	for i := range parsed.Functions {
		place(&parsed.Functions[i].Pos)
	}
	for i := range parsed.Configs {
		place(&parsed.Configs[i].Pos)
	}
	p.report(parsed.Messages...)
	return parsed, true
}

// draftOperations gives the on-run-start and on-run-end hooks in the order in which they run: those of the packages
// by name, and then the project's.
func (p *parser) draftOperations() []*draft {
	packages := slices.SortedFunc(slices.Values(p.projects[1:]), func(a, b *project) int {
		return cmp.Compare(a.Name, b.Name)
	})
	var drafts []*draft
	for _, proj := range append(packages, p.root()) {
		for _, moment := range []string{"on-run-start", "on-run-end"} {
			value := proj.yaml.Get(moment)
			if isNull(value) {
				continue
			}
			hooks := []*pyyaml.Node{value}
			if value.Kind == pyyaml.Sequence {
				hooks = value.Items
			}
			for i, hook := range hooks {
				if !isText(hook.Scalar) {
					p.report(diag.BadValue.Errorf("%s must be SQL or a list of SQL statements", moment).At(hook.Pos).
						WithHint("Put the statement in quotes."))
					continue
				}
				name := fmt.Sprintf("%s-%s-%d", proj.Name, moment, i)
				in := &input{project: proj, path: "hooks/" + name + ".sql", original: "./" + projectFile}
				d := newDraft(manifest.Operation, in, name, hook.Pos)
				d.Language, d.RawCode, d.Checksum = "sql", textOf(hook.Scalar), checksum(proj.file.Text)
				d.Template = p.parseFragment(d.RawCode, hook.Pos)
				d.ownTags = []string{moment}
				d.Extra.Set("index", i)
				drafts = append(drafts, d)
			}
		}
	}
	return drafts
}
