package parser

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

type placedDoc struct {
	*manifest.Doc
	pos diag.Pos
}

func (p *parser) collectDocs(inputs []*input) {
	places := map[qualifiedName]diag.Pos{}
	for _, doc := range gather(withRole(inputs, docsFile), p.parseDocs) {
		key := qualifiedName{doc.Package, doc.Name}
		if first, taken := places[key]; taken {
			p.report(diag.DuplicateName.Errorf("the docs block %s is also defined at %s", doc.Name, first).
				At(doc.pos).WithHint("Rename or remove one of the two."))
			continue
		}
		places[key], p.docs[key] = doc.pos, doc.Doc
		p.manifest.Docs = append(p.manifest.Docs, doc.Doc)
	}
}

func (p *parser) parseDocs(in *input) []placedDoc {
	blocks, err := findBlocks(in.file, "docs")
	if err != nil {
		p.report(diag.From(err, diag.TemplateFailed)...)
	}
	var docs []placedDoc
	for _, b := range blocks {
		pos := in.file.Pos(b.start, b.bodyStart)
		contents := in.file.Text[b.bodyStart:b.bodyEnd]
		if hasJinja(contents) {
			if contents, err = p.renderDocsBlock(in, b); err != nil {
				p.reportTemplate(err, pos)
			}
		}
		docs = append(docs, placedDoc{pos: pos, Doc: &manifest.Doc{
			Name: b.name, Package: in.project.Name, Path: in.original, Contents: strings.TrimSpace(contents),
		}})
	}
	return docs
}

// renderDocsBlock gives a block plain Jinja, with none of dbt's functions.
func (p *parser) renderDocsBlock(in *input, b block) (string, error) {
	template, err := render.Syntax.Parse(in.file.Path, b.bodyInPlace(in.file.Text))
	if err != nil {
		return "", err
	}
	text, err := new(jinja.Env).Render(p.ctx, template, nil)
	return text.String(), err
}

// docLookup answers doc() for a package. It adds the unique id of each block to used.
func (p *parser) docLookup(from *project, used *[]string) func(pkg, name string) (string, bool) {
	return func(pkg, name string) (string, bool) {
		for _, proj := range slices.Concat([]*project{p.root(), from}, p.projects) {
			if doc := p.docs[qualifiedName{proj.Name, name}]; doc != nil && (pkg == "" || pkg == proj.Name) {
				*used = append(*used, "doc."+doc.Package+"."+doc.Name)
				return doc.Contents, true
			}
		}
		return "", false
	}
}

// description renders an entry's description, and notes the docs blocks that it uses in extra, unless that is nil.
func (p *parser) description(entry *pyyaml.Node, proj *project, extra *jinja.Dict) string {
	text := field(entry, "description")
	if !hasJinja(text) {
		return text
	}
	var used []string
	scope := proj.scope
	scope.Doc = p.docLookup(proj, &used)
	text = textOf(p.renderText(text, scope, entry.Get("description").Pos))
	if extra != nil && len(used) > 0 {
		extra.Set("doc_blocks", used)
	}
	return text
}
