package native

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
)

// The folders whose names are fixed.
const (
	SourcesFolder = "sources"
	SeedsFolder   = "seeds"
	SchemasFolder = "schemas"
)

// Load compiles the project and reports all that is wrong with it, sorted by
// place. Despite errors it returns the models as far as they could be understood:
// enough to show or edit, never to build.
func Load(cfg *settings.Config) (*Project, diag.List) { return LoadOverlay(cfg, nil) }

// LoadOverlay is Load with some files' bytes given by their path from the root.
// A file need not exist on disk, and nil stands for a file that was removed.
func LoadOverlay(cfg *settings.Config, overlay map[string][]byte) (*Project, diag.List) {
	l := &loader{
		Project:     &Project{Project: model.NewProject(&cfg.Settings), Config: cfg, syntax: cfg.Syntax},
		tree:        newTree(cfg.Root, overlay),
		schemas:     map[string]*reusableSchema{},
		expressions: map[*model.Source]header.Entry{},
	}
	l.defaults = l.Known(cfg.Defaults, headerKeys...)
	if l.findFiles() {
		l.readFiles()
		l.readSchemas()
		l.readEntries()
		parallel.Each(l.drafts, (*draft).identify)
		l.settleVersions()
		l.claimNames()
		l.compileSources()
		parallel.Each(l.drafts, (*draft).compile)
		l.checkModelMigrations()
		l.Diags.Add(l.Finish()...)
		l.digest()
	}
	return l.Project, l.diagnostics()
}

// loader holds what compiling needs and a Project does not.
type loader struct {
	*Project
	header.Reader
	tree     tree
	defaults map[string]header.Entry
	drafts   []*draft
	// documents are the YAML files and the files of SCHEMA statements.
	documents []*document
	schemas   map[string]*reusableSchema
	// expressions holds the key of each source that is no table.
	expressions map[*model.Source]header.Entry
}

type document struct {
	path   string
	file   *textfile.File
	groups []*header.Node
	diags  diag.List
}

func (l *loader) readFiles() {
	parallel.Each(l.drafts, (*draft).read)
	parallel.Each(l.documents, func(doc *document) {
		if doc.file, doc.diags = l.tree.text(doc.path, maxYAMLSize); doc.file == nil {
			return
		}
		if extension(doc.path) == ".sql" {
			doc.groups, doc.diags = header.ParseSchemas(doc.file)
			return
		}
		var root *header.Node
		if root, doc.diags = header.ParseYAML(doc.file); root != nil {
			doc.groups = []*header.Node{root}
		}
	})
	for _, d := range l.drafts {
		l.Files = append(l.Files, d.Origin.File)
	}
	for _, doc := range l.documents {
		l.Files = append(l.Files, doc.file)
		if l.Diags.Add(doc.diags...); doc.file != nil && doc.diags.HasErrors() {
			l.unread = append(l.unread, fold(doc.file.Text))
		}
	}
	l.Files = slices.DeleteFunc(l.Files, func(file *textfile.File) bool { return file == nil })
	slices.SortFunc(l.Files, func(a, b *textfile.File) int { return cmp.Compare(a.Path, b.Path) })
}

// digest also covers the values of the variables that queries and sources use, which the
// environment may have given.
func (l *loader) digest() {
	var listing []byte
	for _, file := range append([]*textfile.File{l.Config.File}, l.Files...) {
		listing = fmt.Appendf(listing, "%s\x00%s\x00", file.Path, file.Hash)
	}
	for _, source := range l.Sources {
		listing = fmt.Appendf(listing, "%s\x00", source.SQL)
	}
	for _, d := range l.drafts {
		if d.Seed != nil {
			listing = fmt.Appendf(listing, "%s\x00%s\x00", d.Path, d.Seed.Hash)
		}
		for _, literal := range d.literals {
			listing = fmt.Appendf(listing, "%s\x00", literal)
		}
	}
	sum := sha256.Sum256(listing)
	l.Digest = hex.EncodeToString(sum[:])
}

// diagnostics gives a fault in the defaults or a reusable schema once, not once a model.
func (l *loader) diagnostics() diag.List {
	all := l.Diags
	for _, d := range l.drafts {
		for _, found := range d.Diags {
			all.Add(found.For(d.Name))
		}
	}
	slices.SortStableFunc(all, func(a, b diag.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line, a.Col-b.Col, cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(all, func(a, b diag.Diagnostic) bool { return a.Pos == b.Pos && a.Message == b.Message })
}
