package refactor

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const projectFile = "dbt_project.yml"

// Dbt is a dbt project that is to be edited. It is not safe for concurrent use.
type Dbt struct {
	*dbt.Outline
	ctx     context.Context
	request dbt.Request
	graph   *lineage.Graph
	// files holds all that loading read, and documents the project's own YAML files in the order of their paths.
	files     map[string]*textfile.File
	documents []*document

	templates  map[*textfile.File]*template
	renderings map[variant]*rendering
}

// OpenDbt prepares the edits of a project that the request has loaded without errors.
func OpenDbt(ctx context.Context, p *dbt.Project, request dbt.Request, warehouse lineage.Options) *Dbt {
	w := &Dbt{
		Outline: p.Outline(), ctx: ctx, request: request, files: p.Manifest.Files,
		templates: map[*textfile.File]*template{}, renderings: map[variant]*rendering{},
	}
	w.graph = lineage.NewDbt(ctx, w.Outline, warehouse)
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		if ext := path.Ext(name); (ext == ".yml" || ext == ".yaml") && !w.Installed(name) {
			if root, err := pyyaml.Parse(w.files[name]); err == nil && root != nil {
				w.documents = append(w.documents, &document{w.files[name], root})
			}
		}
	}
	return w
}

// lookupOwn finds a model whose files may be edited.
func (w *Dbt) lookupOwn(name string) (*model.Model, error) {
	m, err := w.Lookup(w.Latest(name))
	if err == nil && w.Installed(m.Path) {
		return nil, diag.InstalledModel.Errorf("%s belongs to the package %s, which moult does not edit",
			m.Name, w.Node(m).Package).At(m.Place("")).
			WithHint("Change the package at its source, or give the new name in a model that reads this one.")
	}
	return m, err
}

// reload loads the project as the changes would leave it.
func (w *Dbt) reload(changes []filetx.Change) (*dbt.Outline, error) {
	request := w.request
	request.Overlay = map[string][]byte{}
	for _, change := range changes {
		request.Overlay[change.Path] = change.Content
	}
	after, found := dbt.Load(w.ctx, request)
	if err := brokenBy(found); err != nil {
		return nil, err
	}
	return after.Outline(), nil
}

func (w *Dbt) document(name string) *document {
	if i := slices.IndexFunc(w.documents, func(d *document) bool { return d.Path == name }); i >= 0 {
		return w.documents[i]
	}
	return nil
}

// entryOf finds a node's entry in the project's own properties files.
func (w *Dbt) entryOf(n *manifest.Node) (*document, *pyyaml.Node) {
	for _, d := range w.documents {
		for _, item := range itemsOf(d.root, string(n.Type)+"s") {
			if textOf(item.Get("name")) == n.Name {
				return d, item
			}
		}
	}
	return nil, nil
}

// versionOf gives the item under an entry's versions that describes a node, or nil.
func versionOf(entry *pyyaml.Node, n *manifest.Node) *pyyaml.Node {
	for _, version := range itemsOf(entry, "versions") {
		if n.Version != nil && manifest.VersionText(version.Get("v").Value()) == manifest.VersionText(n.Version) {
			return version
		}
	}
	return nil
}

// fileOf gives the SQL file that a span of a template lies in, or nil.
func (w *Dbt) fileOf(span jinja.Span) *textfile.File {
	if span.Template == nil {
		return nil
	}
	if file := w.files[span.Template.Name()]; file != nil && path.Ext(file.Path) == ".sql" &&
		span.End <= len(file.Text) {
		return file
	}
	return nil
}

func (w *Dbt) scanned(file *textfile.File) *template {
	if w.templates[file] == nil {
		w.templates[file] = scanTemplate(file)
	}
	return w.templates[file]
}

func snapshotBlock(name string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)\{%-?\s*snapshot\s+(` + regexp.QuoteMeta(name) + `)\s*-?%\}(.*?)\{%-?\s*endsnapshot`)
}

// templateOf gives the text of a node, if that is in one of the project's own SQL files.
func (w *Dbt) templateOf(n *manifest.Node) *template {
	file := w.files[n.Pos.Path]
	if file == nil || path.Ext(file.Path) != ".sql" || w.Installed(file.Path) || file.Text == "" {
		return nil
	}
	t := *w.scanned(file)
	if n.Type == manifest.Snapshot {
		if block := snapshotBlock(n.Name).FindStringSubmatchIndex(file.Text); block != nil {
			t.body = parse.Span{Start: block[4], End: block[5]}
		}
	}
	return &t
}

// variant is a node's full query, or its delta.
type variant struct {
	node  *manifest.Node
	delta bool
}

// rendering is one render of a node, with what it asked of the warehouse.
type rendering struct {
	dbt.Inspection
	variant
	err     error
	queries []askedQuery
	// readsCatalog means that the SQL may follow the columns of a model without an edit.
	readsCatalog bool
}

type askedQuery struct {
	sql  string
	rows model.Rows
}

// variants renders a node as it is now: in full, and as a delta if it has one.
func (w *Dbt) variants(n *manifest.Node) []*rendering {
	all := []*rendering{w.rendered(variant{n, false})}
	if m := w.ModelOf(n); m != nil && m.Materialized == model.Incremental && all[0].AskedIncremental {
		all = append(all, w.rendered(variant{n, true}))
	}
	return all
}

func (w *Dbt) rendered(v variant) *rendering {
	if w.renderings[v] == nil {
		w.renderings[v] = w.render(w.Outline, v, &recorder{})
	}
	return w.renderings[v]
}

func (w *Dbt) render(in *dbt.Outline, v variant, catalog *recorder) *rendering {
	catalog.Catalog, catalog.into = w.graph.NewCatalog(), &rendering{variant: v}
	catalog.into.Inspection, catalog.into.err = in.Inspect(w.ctx, v.node, v.delta, catalog)
	return catalog.into
}

// recorder is the catalog of one render. For an edited project, whose tables do not exist yet, it gives
// the answers of the earlier render as the edit will change them.
type recorder struct {
	*lineage.Catalog
	into, earlier *rendering
	// formerly and describe, if set, lead from a relation to the one that it is now, and back.
	formerly func(schema.Relation) schema.Relation
	describe func(*model.CatalogEntry)
	// resultNames, if set, gives the names of a query's columns.
	resultNames func(sql string) []string
}

func (c *recorder) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	c.into.readsCatalog = true
	now := r
	if c.formerly != nil {
		now = c.formerly(r)
	}
	entry, err := c.Catalog.Relation(ctx, now)
	if entry != nil {
		if entry.Relation = r; c.describe != nil {
			c.describe(entry)
		}
	}
	return entry, err
}

func (c *recorder) Run(ctx context.Context, sql string) (rows model.Rows, err error) {
	switch i := len(c.into.queries); {
	case c.earlier == nil:
		rows, err = c.Catalog.Run(ctx, sql)
	case i < len(c.earlier.queries):
		rows = c.earlier.queries[i].rows
		rows.Columns = slices.Clone(rows.Columns)
		if c.resultNames == nil {
			break
		}
		if names := c.resultNames(sql); len(names) == len(rows.Columns) && !slices.Contains(names, "") {
			for i, name := range names {
				rows.Columns[i].Name = name
			}
		}
	}
	c.into.queries = append(c.into.queries, askedQuery{sql, rows})
	return rows, err
}
