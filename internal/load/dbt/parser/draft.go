package parser

import (
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
)

// draft is a node while it is parsed.
type draft struct {
	*manifest.Node
	project *project
	// properties and calls are the settings of its entry and of its config calls.
	properties, calls []setting
	// ownTags are the tags that do not come from its config.
	ownTags []string
	// patch is what a properties file says of it, or nil.
	patch *patch
	// metrics and measures are what it reads of the semantic layer.
	metrics  []manifest.Ref
	measures []string
	// tested is the model, seed or snapshot that a generic test stands under.
	tested *manifest.Ref
	// failed is set if its template could not be rendered, so that its config is not known.
	failed bool
}

// newDraft starts a node whose FQN follows the folders of its file.
func newDraft(kind manifest.ResourceType, in *input, name string, pos diag.Pos) *draft {
	return &draft{project: in.project, Node: &manifest.Node{
		UniqueID: string(kind) + "." + in.project.Name + "." + name, Type: kind, Name: name, Package: in.project.Name,
		FQN: fqnOf(in.project, in.path, name), Path: in.path, OriginalFilePath: in.original, Pos: pos,
		Extra: &jinja.Dict{},
	}}
}

func fqnOf(proj *project, file string, names ...string) []string {
	folders := strings.Split(file, "/")
	return slices.Concat([]string{proj.Name}, folders[:len(folders)-1], names)
}

func (d *draft) addEdges(parsed render.Parsed) {
	d.Refs = append(d.Refs, parsed.Refs...)
	d.Sources = append(d.Sources, parsed.Sources...)
	d.Functions = append(d.Functions, parsed.Functions...)
	d.metrics = append(d.metrics, parsed.Metrics...)
	d.UsesMacros = appendNew(d.UsesMacros, parsed.Macros...)
}

func (d *draft) addConfigCalls(calls []render.ConfigCall) {
	for _, call := range calls {
		for key, value := range call.Values.All() {
			d.calls = append(d.calls, setting{key: configKey(printed(key)), value: value, raw: value, pos: call.Pos})
		}
	}
}

// draftFiles gives the nodes that files define, with their templates parsed.
func (p *parser) draftFiles(inputs []*input) []*draft {
	return gather(inputs, func(in *input) []*draft {
		switch in.role {
		case manifest.Seed:
			d := newDraft(in.role, in, stem(in.path), diag.Pos{Path: in.fromRoot()})
			p.hashSeed(d.Node)
			return []*draft{d}
		case manifest.Snapshot:
			return p.draftSnapshots(in)
		case manifest.Model, manifest.Test, manifest.Analysis, manifest.Function:
			return []*draft{p.draftCode(in)}
		}
		return nil
	})
}

func (p *parser) draftCode(in *input) *draft {
	d := newDraft(in.role, in, stem(in.path), diag.Pos{Path: in.fromRoot()})
	if in.role == manifest.Analysis {
		d.Path = "analysis/" + in.path
		d.FQN = fqnOf(in.project, d.Path, d.Name)
	}
	if d.failed = in.file == nil; d.failed {
		return d
	}
	d.Language, d.RawCode, d.Checksum = "sql", strings.TrimSpace(in.file.Text), checksum(in.file.Text)
	if strings.EqualFold(path.Ext(in.path), ".py") {
		d.Language = "python"
		p.readPythonCalls(d, in.file)
		return d
	}
	p.parseTemplate(d, in.file.Text[:strings.Index(in.file.Text, d.RawCode)+len(d.RawCode)])
	return d
}

func (p *parser) parseTemplate(d *draft, source string) {
	template, err := render.Syntax.Parse(d.Pos.Path, source)
	if d.Template, d.failed = template, err != nil; d.failed {
		p.reportTemplate(err, d.Pos)
	}
}

func (p *parser) draftSnapshots(in *input) []*draft {
	if in.file == nil {
		return nil
	}
	blocks, err := findBlocks(in.file, "snapshot")
	if err != nil {
		p.report(diag.From(err, diag.TemplateFailed)...)
	}
	var drafts []*draft
	for _, b := range blocks {
		d := newDraft(manifest.Snapshot, in, b.name, in.file.Pos(b.start, b.bodyStart))
		d.FQN = fqnOf(in.project, in.path, stem(in.path), b.name)
		d.Language, d.RawCode, d.Checksum = "sql", in.file.Text[b.bodyStart:b.bodyEnd], checksum(in.file.Text)
		p.parseTemplate(d, b.bodyInPlace(in.file.Text))
		drafts = append(drafts, d)
	}
	return drafts
}

// draftYAMLSnapshots gives the snapshots that an entry defines by naming a relation.
func (p *parser) draftYAMLSnapshots(entries []*entry) []*draft {
	var drafts []*draft
	for _, e := range entries {
		relation := e.yaml.Get("relation")
		if isNull(relation) {
			continue
		}
		d := newDraft(manifest.Snapshot, e.input, e.name, e.pos)
		d.Path = e.path + "/" + e.name + ".sql"
		d.Language, d.Checksum = "sql", checksum(e.file.Text)
		d.RawCode = "select * from {{ " + textOf(relation.Value()) + " }}"
		d.Template = p.parseFragment(d.RawCode, relation.Pos)
		drafts = append(drafts, d)
	}
	return drafts
}

// renderDraft renders a node's template for its edges and its config calls. As in dbt, the template sees only the
// settings of dbt_project.yml, and `this` is not yet the node's final name.
func (p *parser) renderDraft(d *draft) {
	p.configure(d)
	p.nameByTarget(d.Node)
	if d.Template == nil || !hasJinja(d.RawCode) {
		return
	}
	parsed, ok := p.renderFragment(d, d.Template, d.Pos)
	if d.failed = !ok; d.failed {
		return
	}
	d.addEdges(parsed)
	if d.addConfigCalls(parsed.Configs); len(d.calls) > 0 {
		p.configure(d)
	}
}
