package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// generators are the table functions whose columns do not depend on any data.
var generators = strings.Fields(`UNNEST RANGE GENERATE_SERIES FLATTEN EXPLODE EXPLODE_OUTER POSEXPLODE
	STRING_SPLIT SPLIT_TO_TABLE JSON_EACH JSONB_EACH JSON_ARRAY_ELEMENTS JSONB_ARRAY_ELEMENTS`)

// isOpaque reports whether a FROM item is a file or a function that moult knows nothing of.
func isOpaque(source *bind.Source) bool {
	node := source.Node
	return node.Kind == parse.FileTable ||
		node.Kind == parse.FunctionTable && source.Table == nil && !slices.Contains(generators, node.Call.Function())
}

// functionBeside finds a file or function, with columns that nobody wrote out, which an unqualified name could read.
func (q *query) functionBeside(ref *bind.Ref) *parse.Table {
	if len(ref.Qualifier) > 0 || ref.Role != bind.Read && ref.Role != bind.FieldName || ref.Column.Item != nil {
		return nil
	}
	for _, source := range ref.Scope.Sources {
		if node := source.Node; isOpaque(source) && len(node.Columns) == 0 && !node.Contains(ref.Name.Span) {
			return node
		}
	}
	return nil
}

// checkFunctions blocks each table function that is handed a renamed model, or SQL that names the column.
func (r *renaming) checkFunctions(m *model.Model) {
	binding, err := r.graph.Binding(m)
	if err != nil {
		return
	}
	file := native.OriginOf(m).File
	for _, source := range binding.Sources {
		call := source.Node.Call
		if call == nil || !isOpaque(source) || strings.HasPrefix(call.Function(), "READ_") {
			continue
		}
		if slices.ContainsFunc(call.Args, func(arg parse.Expr) bool {
			text := arg.Range().Text(file.Text)
			if inner, isCall := arg.(*parse.Call); isCall && len(inner.Args) > 0 { // ref('m') or TABLE(m)
				text = inner.Args[0].Range().Text(file.Text)
			}
			named := r.project.Find(strings.Trim(text, `'"`))
			return named != nil && r.renamed[named.Name] || call.Function() == "QUERY" && r.findOld(text) != nil
		}) {
			r.blockAt(OpaqueRelation, m, file.Pos(call.Start, call.End),
				"this function may read %s, and its inside is not visible. Check it by hand", r.from)
		}
	}
}
