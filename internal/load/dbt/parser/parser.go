// Package parser reads a dbt project and its installed packages into a manifest, as `dbt parse` does.
//
// It goes in stages, each spread over the processors: read the files, render each node's template for its edges and
// config calls, match the entries of properties files to nodes, settle each node's config and names, make the generic
// tests, and link the graph.
package parser

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
)

// Request says which project to read, and for which command.
type Request struct {
	Root       string
	Invocation *manifest.Invocation
	Adapter    *adapter.Adapter
	// Overlay holds files' bytes in place of the disk's, by path from the root. A nil entry removes the file.
	Overlay map[string][]byte
}

// parser is the state of one call of Parse.
type parser struct {
	ctx      context.Context
	tree     tree
	inv      *manifest.Invocation
	adapter  *adapter.Adapter
	manifest *manifest.Manifest
	renderer *render.Renderer
	// projects holds the root project first.
	projects     []*project
	docs         map[qualifiedName]*manifest.Doc
	fixtures     map[qualifiedName]*textfile.File
	testRequests []testRequest

	// macroNames holds the names of the packages' macros, also without an adapter's prefix.
	macroNames     map[string]bool
	generatedNames sync.Map
	// entriesLost is set if a properties file could not be read, so that any source may seem to be missing.
	entriesLost atomic.Bool

	// mu guards diags, and manifest.Files while files are read.
	mu    sync.Mutex
	diags diag.List
}

// qualifiedName is a name within a package.
type qualifiedName struct{ pkg, name string }

// Parse reads the project. It gives all the diagnostics that it can find, sorted by place. The manifest and the
// renderer are nil if a dbt_project.yml, a macro or a file could not be read, and incomplete after any other error.
func Parse(ctx context.Context, req Request) (*manifest.Manifest, *render.Renderer, diag.List) {
	p := newParser(ctx, req)
	if p.readProjects(); p.diags.HasErrors() {
		return nil, nil, p.sortedDiagnostics()
	}
	inputs := p.readInputs()
	// Without all macros, each of their callers would add an error of its own.
	if complete := p.collectMacros(inputs); !complete {
		p.draftFiles(inputs)
		return nil, nil, p.sortedDiagnostics()
	}
	p.collectDocs(inputs)
	p.collectFixtures(inputs)
	p.renderer = render.New(p.manifest, p.adapter, p.inv)

	entries := p.readProperties(inputs)
	drafts := slices.Concat(p.draftFiles(inputs), p.draftYAMLSnapshots(entries["snapshots"]), p.draftOperations())
	parallel.Each(drafts, p.renderDraft)
	p.matchEntries(drafts, entries)
	parallel.Each(drafts, p.finish)
	drafts = slices.Concat(drafts, p.draftSources(entries["sources"]), p.draftConsumers(entries))
	p.index(drafts)
	p.describeMacros(entries["macros"])
	p.collectGroups(entries["groups"])

	tests := slices.Concat(p.draftGenericTests(), p.draftUnitTests(entries["unit_tests"], drafts))
	p.index(tests)
	if err := ctx.Err(); err != nil {
		return nil, nil, diag.From(err, diag.TemplateFailed)
	}
	drafts = append(drafts, tests...)
	p.link(drafts)
	p.check(drafts)
	return p.manifest, p.renderer, p.sortedDiagnostics()
}

// ReadProject reads dbt_project.yml alone, before a target is known. Only the settings that cannot depend on the
// target are rendered: the name, the profile, the paths, clean-targets and the flags.
func ReadProject(root string, inv *manifest.Invocation) (*manifest.Package, diag.List) {
	p := newParser(context.Background(), Request{Root: root, Invocation: inv})
	proj := p.readProject(".", neededBeforeTarget)
	if proj == nil {
		return nil, p.sortedDiagnostics()
	}
	return proj.Package, p.sortedDiagnostics()
}

func newParser(ctx context.Context, req Request) *parser {
	return &parser{
		ctx: ctx, tree: newTree(req.Root, req.Overlay), inv: req.Invocation, adapter: req.Adapter,
		manifest: &manifest.Manifest{
			ByID: map[string]*manifest.Node{}, Latest: map[string]*manifest.Node{}, Files: map[string]*textfile.File{},
		},
		docs: map[qualifiedName]*manifest.Doc{}, fixtures: map[qualifiedName]*textfile.File{},
		macroNames: map[string]bool{},
	}
}

func (p *parser) root() *project { return p.projects[0] }

func (p *parser) report(diags ...diag.Diagnostic) {
	if len(diags) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.diags.Add(diags...)
}

// reportTemplate reports a template's error. No file may be read meanwhile.
func (p *parser) reportTemplate(err error, fallback diag.Pos) {
	p.report(render.Diagnose(err, p.manifest.Files, fallback))
}

// sortedDiagnostics drops repeats, as of a bad setting that a whole folder shares.
func (p *parser) sortedDiagnostics() diag.List {
	slices.SortFunc(p.diags, func(a, b diag.Diagnostic) int {
		return cmp.Or(comparePos(a.Pos, b.Pos), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Hint, b.Hint))
	})
	return slices.CompactFunc(p.diags, func(a, b diag.Diagnostic) bool {
		return a.Pos == b.Pos && a.Message == b.Message
	})
}

func comparePos(a, b diag.Pos) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Col, b.Col))
}

// gather maps items in parallel and joins the results in order.
func gather[T, R any](items []T, work func(T) []R) []R {
	results := make([][]R, len(items))
	parallel.Times(len(items), func(i int) { results[i] = work(items[i]) })
	return slices.Concat(results...)
}
