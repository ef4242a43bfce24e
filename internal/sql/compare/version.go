package compare

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// identity stands for what a column holds, whatever it is called. Two columns of
// two queries with the same FROM clauses hold the same values if their identities
// are equal. It is zero for nothing.
type identity int

// identities interns descriptions of columns as numbers. The old and the new query share one.
type identities map[string]identity

func (ids identities) of(kind, detail string, parts ...identity) identity {
	description := append(append([]byte(kind), 0), detail...)
	for _, part := range parts {
		description = strconv.AppendInt(append(description, 0), int64(part), 10)
	}
	id, seen := ids[string(description)]
	if !seen {
		id = identity(len(ids) + 1)
		ids[string(description)] = id
	}
	return id
}

// version is one side of an edit, bound.
type version struct {
	*bind.Binding
	dialect parse.Dialect
	sql     string
	outputs []string
	tokens  []parse.Token
	inputOf map[*parse.Table]*input
	// names holds, by start offset, each stretch of text that names a column or a table.
	names map[int]nameSite

	// positionOf and branchOf tell where an entry stands in its select list, and in a set operation.
	positionOf map[*parse.Item]int
	branchOf   map[*parse.Item]string

	ids      identities
	columnID map[*bind.Column]identity
}

// nameSite is a stretch of text that is compared by what it refers to, and not by its tokens.
type nameSite struct {
	end  int
	text string // for a table or a star's qualifier
	refs []*bind.Ref
}

func newVersion(query Query, in inputs, ids identities, d parse.Dialect) (*version, error) {
	v := &version{dialect: d, sql: query.SQL, outputs: query.Outputs, ids: ids,
		inputOf: map[*parse.Table]*input{}, names: map[int]nameSite{}, columnID: map[*bind.Column]identity{}}
	var err error
	v.Binding, err = bind.Bind(query.SQL, d, func(node *parse.Table) *bind.Table {
		found := in.find(node.Name)
		if found == nil || node.Kind != parse.NamedTable {
			return nil
		}
		v.inputOf[node] = found
		return found.table
	})
	if err != nil {
		return nil, err
	}
	v.tokens = parse.Normalized(query.SQL, d)
	v.indexNames()
	v.positionOf, v.branchOf = map[*parse.Item]int{}, map[*parse.Item]string{}
	for _, source := range v.Sources {
		if source.Inner != nil {
			v.indexItems(source.Inner)
		}
	}
	v.indexItems(v.Output)
	return v, nil
}

func (v *version) indexNames() {
	for node, in := range v.inputOf {
		site := nameSite{end: node.End, text: in.table.Name}
		// A moved table may need an alias to keep its old name, or have lost one.
		between := v.tokensIn(parse.Span{Start: node.End, End: max(node.End, node.Alias.Start)})
		if in.moved && node.Alias.Start > node.Start && (len(between) == 0 || len(between) == 1 && between[0].Key == "AS") {
			site.end = node.Alias.End
		}
		v.names[node.Start] = site
	}
	for _, use := range v.Implicit {
		if use.Star != nil && use.Source != nil {
			qualifier := use.Star.Qualifier
			v.names[qualifier[0].Start] = nameSite{end: qualifier[len(qualifier)-1].End, text: sourcePosition(use.Source)}
		}
	}
	for _, ref := range v.Refs {
		span := ref.Span()
		v.names[span.Start] = nameSite{end: span.End, refs: append(v.names[span.Start].refs, ref)}
	}
}

// indexItems notes where the entries of a query's select lists stand. Equal expressions
// must be kept apart where they feed different rows or columns of a set operation.
func (v *version) indexItems(query *bind.Relation) {
	// Behind a star over unknown columns, binding cannot say what an entry is united with.
	unaligned := slices.ContainsFunc(query.Scopes, func(scope *bind.Scope) bool { return scope.Output.Open() })
	for branch, scope := range query.Scopes {
		for position, item := range scope.Select.Items {
			if v.positionOf[item] = position; len(query.Scopes) == 1 {
				continue
			}
			if v.branchOf[item] = strconv.Itoa(branch); unaligned {
				v.branchOf[item] += "/" + strconv.Itoa(position)
			}
		}
	}
}

// sourcePosition identifies a FROM item by its depth and index, so that its alias does not matter.
func sourcePosition(source *bind.Source) string {
	return strconv.Itoa(source.Scope.Depth) + "/" + strconv.Itoa(source.Index)
}

func (v *version) tokensIn(span parse.Span) []parse.Token {
	index := func(offset int) int {
		i, _ := slices.BinarySearchFunc(v.tokens, offset, func(t parse.Token, offset int) int {
			return cmp.Compare(t.Start, offset)
		})
		return i
	}
	return v.tokens[index(span.Start):index(span.End)]
}

// atom is a token, a table's name or a reference to a column.
type atom struct {
	text    string // for a reference, the key of its name
	ref     *bind.Ref
	jsonKey bool // or a struct's field, which only its type would tell
}

// atoms gives the tokens of a span, with the tokens of each nameSite collapsed.
func (v *version) atoms(span parse.Span) []atom {
	tokens := v.tokensIn(span)
	atoms := make([]atom, 0, len(tokens))
	covered := 0
	for i, token := range tokens {
		if token.Start < covered {
			continue
		}
		site, isName := v.names[token.Start]
		switch covered = site.end; {
		case !isName && v.mayBeJSONKey(tokens, i):
			atoms = append(atoms, atom{text: token.Text(v.sql), jsonKey: true})
		case !isName:
			atoms = append(atoms, atom{text: token.Key})
		case site.refs == nil:
			atoms = append(atoms, atom{text: site.text})
		}
		for _, ref := range site.refs {
			atoms = append(atoms, atom{text: v.dialect.NameKey(ref.Name), ref: ref})
		}
	}
	return atoms
}

// mayBeJSONKey reports whether a token is the name in payload.name, whose case matters if payload is JSON.
func (v *version) mayBeJSONKey(tokens []parse.Token, i int) bool {
	return isField(tokens, i, v.dialect) && !slices.ContainsFunc(v.Sources, func(source *bind.Source) bool {
		return source.Node.Kind == parse.NamedTable && source.Node.Contains(tokens[i].Span)
	})
}

func isField(tokens []parse.Token, i int, d parse.Dialect) bool {
	isCalled := i+1 < len(tokens) && tokens[i+1].Key == "("
	return (d == parse.DuckDB || d == parse.BigQuery) && i > 0 && tokens[i-1].Key == "." && !isCalled
}

// possibleJSONKeys is jsonKeys for a query that cannot be parsed, where any name after a dot may be one.
func possibleJSONKeys(sql string, d parse.Dialect) (names []string) {
	tokens := parse.Normalized(sql, d)
	for i, token := range tokens {
		if isField(tokens, i, d) {
			names = append(names, token.Text(sql))
		}
	}
	return names
}

// jsonKeys lists the names whose case may matter, although a fingerprint ignores it.
func (v *version) jsonKeys() (keys []string) {
	for _, a := range v.atoms(v.Query.Span) {
		if a.jsonKey {
			keys = append(keys, a.text)
		}
	}
	return keys
}

// nameAfterRenames is the name that a column takes if it follows the renames upstream.
func (v *version) nameAfterRenames(column *bind.Column) string {
	if root := column.Root(); root.Stored {
		if in := v.inputOf[root.Source.Node]; in != nil {
			return renamed(column.Name, in.renames, v.dialect)
		}
	}
	return column.Name
}

// identify gives a column's identity, and remembers it.
func (v *version) identify(column *bind.Column) identity {
	id, seen := v.columnID[column]
	if !seen {
		v.columnID[column] = 0 // CTEs can read each other in a cycle
		id = v.describe(column)
		if column.Source != nil {
			id = v.ids.of("in", sourcePosition(column.Source), id)
		}
		v.columnID[column] = id
	}
	return id
}

func (v *version) describe(column *bind.Column) identity {
	key := v.dialect.Key(column.Name)
	switch {
	case column.Stored:
		return v.ids.of("stored", v.storedKey(column))
	case len(column.From) > 0:
		return v.identifyAny(column.From, column.Item == nil)
	case column.Expr == nil:
		return v.ids.of("generated", key)
	}
	id := v.identifyExpr(v.atoms(column.Expr.Range()))
	if column.Assumed || column.Item == nil || len(column.Item.Aliases) > 0 { // one of several from one expression
		return v.ids.of("part", key, id)
	}
	return id
}

// storedKey is the same on both sides for a stored column, through moves and renames.
func (v *version) storedKey(column *bind.Column) string {
	return v.dialect.Key(column.Source.Table.Name + "\x00" + v.nameAfterRenames(column))
}

// identifyAny gives one identity for the values of all these columns. Seen from outside their SELECT, it matters
// which branch of a set operation each is in.
func (v *version) identifyAny(columns []*bind.Column, fromOutside bool) identity {
	parts := make([]identity, len(columns))
	for i, column := range columns {
		parts[i] = v.identify(column)
		if branch, ok := v.branchOf[column.Item]; ok && fromOutside {
			parts[i] = v.ids.of("branch", branch, parts[i])
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return v.ids.of("any", "", parts...)
}

// identifyRef covers all that a reference could read in any engine.
func (v *version) identifyRef(ref *bind.Ref) identity {
	if ref.Column == nil {
		return v.ids.of("unbound", v.dialect.NameKey(ref.Name))
	}
	id := v.identifyAny(ref.Candidates(), false)
	if ref.Shadowed != nil && v.identify(ref.Shadowed) != id {
		return v.ids.of("contested", "", id, v.identify(ref.Shadowed))
	}
	return id
}

// identifyExpr identifies an expression by its tokens and by what its references read.
func (v *version) identifyExpr(atoms []atom) identity {
	var text strings.Builder
	var parts []identity
	for _, a := range atoms {
		if a.ref != nil {
			a.text, parts = "", append(parts, v.identifyRef(a.ref))
		}
		text.WriteString(strconv.Itoa(len(a.text)) + ":" + a.text)
	}
	return v.ids.of("expression", text.String(), parts...)
}
