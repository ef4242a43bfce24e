package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/ide/refactor"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
)

// check compiles the project with some files as they are in the page, and binds the open ones.
func check(r *request) (any, error) {
	var body struct {
		Files []sentFile `json:"files"`
		Open  []string   `json:"open"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	changes, err := r.changes(body.Files)
	if err != nil {
		return nil, err
	}
	overlay := map[string][]byte{}
	for _, change := range changes {
		overlay[change.Path] = change.Content
	}
	p, found := native.LoadOverlay(r.config, overlay)
	// This runs at each pause in typing, so it leaves the warehouse alone.
	graph := lineage.New(p.Project, lineage.Options{})
	for _, m := range p.Models {
		if native.OriginOf(m).Unparsed != nil {
			found.Add(native.UnparsedNotice(m))
		} else if hasQuery(m) && slices.Contains(body.Open, m.Path) {
			found.Add(unknownColumns(graph, m)...)
		}
	}
	return map[string]any{"diagnostics": append(diag.List{}, found...)}, nil
}

func hasQuery(m *model.Model) bool { return m.Rendered.SQL != "" }

// unknownColumns warns of each name that no relation in its scope can have.
func unknownColumns(graph *lineage.Graph, m *model.Model) (found diag.List) {
	binding, err := graph.Binding(m)
	if err != nil {
		return nil
	}
	for _, ref := range binding.Refs {
		if ref.Column == nil {
			warning := diag.UnboundColumn.Warnf("nothing that %s reads here has a column %s", m.Name, ref.Name.Name)
			found.Add(warning.At(m.Rendered.Pos(ref.Name.Span)).For(m.Name).
				WithHint("%s", suggest.Hint(ref.Name.Name, columnNames(ref.Scope.Sources), "")))
		}
	}
	return found
}

func columnNames(sources []*bind.Source) (names []string) {
	for _, source := range sources {
		for _, column := range source.Columns {
			names = append(names, column.Name)
		}
	}
	return names
}

// loadFile compiles the project and finds the file that the request names.
func (r *request) loadFile() (*native.Project, *textfile.File, error) {
	path := r.param("path")
	if err := checkPath(r.config, path); err != nil {
		return nil, nil, err
	}
	p, _ := native.Load(r.config)
	if i := slices.IndexFunc(p.Files, func(file *textfile.File) bool { return file.Path == path }); i >= 0 {
		return p, p.Files[i], nil
	}
	return nil, nil, refuse(http.StatusNotFound, "%s is not a file that moult compiles", path)
}

func columnsAt(r *request) (any, error) {
	line, lineErr := strconv.Atoi(r.param("line"))
	col, colErr := strconv.Atoi(r.param("col"))
	if lineErr != nil || colErr != nil || line < 1 || col < 1 {
		return nil, refuse(http.StatusBadRequest, "line and col must be whole numbers from 1")
	}
	p, file, err := r.loadFile()
	if err != nil {
		return nil, err
	}
	text, offset := file.Line(line)
	characters := []rune(text)
	offset += len(string(characters[:min(col-1, len(characters))]))
	return map[string]any{"columns": refactor.ColumnsAt(p, r.warehouse.Columns, file, offset)}, nil
}

type completion struct {
	Label  string `json:"label"`
	Detail string `json:"detail"`
	// Boost puts columns before models.
	Boost int `json:"boost"`
}

// completions offers the columns of what a model reads, and the names of all models and sources.
func completions(r *request) (any, error) {
	p, file, err := r.loadFile()
	if err != nil {
		return nil, err
	}
	graph, offered := refactor.NewGraph(p, r.warehouse.Columns), []completion{}
	for _, m := range p.Models {
		if native.OriginOf(m).File != file {
			offered = append(offered, completion{Label: m.Name, Detail: string(m.Materialized)})
			continue
		}
		for _, input := range m.Query.Inputs {
			for _, column := range graph.Table(input).Columns {
				if column != "" {
					offered = append(offered, completion{p.Syntax().QuoteIfNeeded(column), input.Name, 1})
				}
			}
		}
	}
	for _, source := range p.Sources {
		offered = append(offered, completion{Label: source.Name, Detail: "source"})
	}
	return map[string]any{"completions": offered}, nil
}

// maxNodes bounds each side of a lineage's picture.
const maxNodes = 40

func columnLineage(r *request) (any, error) {
	p, _, err := r.loadFor(r.param("model"), r.param("column"))
	if err != nil {
		return nil, err
	}
	graph := lineage.New(p.Project, lineage.Options{Stored: r.warehouse.Columns})
	input, column, err := graph.Resolve(r.param("model") + "." + r.param("column"))
	if err != nil {
		return nil, refusal{error: err, status: http.StatusNotFound}
	}
	trace := graph.Trace(input, column, lineage.Reach{})
	all := len(trace.Nodes)
	trace.Upstream, trace.Downstream = trace.Upstream[:min(len(trace.Upstream),
		maxNodes)], trace.Downstream[:min(len(trace.Downstream), maxNodes)]
	shown := slices.Concat([]string{trace.Subject}, trace.Upstream, trace.Downstream)
	trace.Nodes = slices.DeleteFunc(trace.Nodes, func(n lineage.Node) bool { return !slices.Contains(shown, n.ID) })
	trace.Edges = slices.DeleteFunc(trace.Edges,
		func(e lineage.Edge) bool { return !slices.Contains(shown, e.From) || !slices.Contains(shown, e.To) })
	return struct {
		*lineage.Trace
		Omitted int `json:"omitted"`
	}{trace, all - len(trace.Nodes)}, nil
}
