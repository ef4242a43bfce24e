package compare

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// Derivation is how a column is computed, through every upstream model. Renaming
// a column on the way changes nothing in it but Inputs.
type Derivation struct {
	// Expression is a hash of all that computes the column.
	Expression string
	// Sources lists the columns of sources and seeds that it reads, and Inputs those
	// of its own query's inputs. Both are sorted.
	Sources, Inputs []string
	// Volatile means that it calls a function such as now(), and so differs at each run.
	Volatile bool
}

// SourceColumn is the derivation of a column that no model computes.
func SourceColumn(label string) Derivation {
	return Derivation{Expression: Hash(label), Sources: []string{label}}
}

// Hash is a short name for a list of texts.
func Hash(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Analysis answers questions about one query's outputs. It is not safe for concurrent use.
type Analysis struct {
	*version
	byName   map[string]*bind.Column
	position map[*input]int
	upstream func(input int, column string) Derivation
	derived  map[*bind.Column]Derivation
}

// Analyze binds a query. upstream describes a column of one of its Inputs. The result
// is nil if the query cannot be parsed.
func Analyze(query Query, d parse.Dialect, upstream func(input int, column string) Derivation) *Analysis {
	_, in := resolveInputs(Edit{Dialect: d, New: query})
	v, err := newVersion(query, in, identities{}, d)
	if err != nil {
		return nil
	}
	a := &Analysis{
		version: v, upstream: upstream,
		byName: map[string]*bind.Column{}, position: map[*input]int{}, derived: map[*bind.Column]Derivation{},
	}
	for i, input := range in.list {
		a.position[input] = i
	}
	for node, input := range v.inputOf {
		// A subquery's hash must not depend on the schema in which a target keeps its tables.
		site := v.names[node.Start]
		site.text = keyOfName(input.name[len(input.name)-1:], d)
		v.names[node.Start] = site
	}
	for _, o := range v.bindOutputs() {
		a.byName[d.Key(o.name)] = o.column
	}
	return a
}

// Derive describes an output, if binding could place it.
func (a *Analysis) Derive(output string) (Derivation, bool) {
	if a == nil || a.byName[a.dialect.Key(output)] == nil {
		return Derivation{}, false
	}
	return a.derive(a.byName[a.dialect.Key(output)]), true
}

func (a *Analysis) derive(column *bind.Column) Derivation {
	derivation, seen := a.derived[column]
	if !seen {
		a.derived[column] = Derivation{} // CTEs can read each other in a cycle
		if column.Stored {
			derivation = a.deriveStored(column)
		} else {
			derivation = a.deriveComputed(column)
		}
		a.derived[column] = derivation
	}
	return derivation
}

func (a *Analysis) deriveStored(column *bind.Column) Derivation {
	node := column.Source.Node
	label := a.dialect.Key(node.Name[len(node.Name)-1].Name + "." + column.Name)
	derivation := SourceColumn(label)
	if in := a.inputOf[node]; in != nil {
		derivation = a.upstream(a.position[in], column.Name)
	}
	derivation.Inputs = []string{label}
	return derivation
}

func (a *Analysis) deriveComputed(column *bind.Column) (derivation Derivation) {
	var text []string
	for _, read := range slices.Concat(column.From, column.Reads) {
		from := a.derive(read)
		derivation.Sources = append(derivation.Sources, from.Sources...)
		derivation.Inputs = append(derivation.Inputs, from.Inputs...)
		derivation.Volatile = derivation.Volatile || from.Volatile
		text = append(text, from.Expression)
	}
	switch {
	case len(column.From) == 1:
		return a.derive(column.From[0])
	case len(column.From) > 1:
	case column.Expr == nil && len(column.Reads) == 0: // of a table function
		derivation = SourceColumn(a.dialect.Key(column.Name))
		derivation.Inputs = derivation.Sources
		return derivation
	case column.Expr == nil || column.Assumed || column.Item == nil || len(column.Item.Aliases) > 0:
		text = append(text, a.dialect.Key(column.Name)) // one of several from one expression
	}
	if len(column.From) == 0 && column.Expr != nil {
		atoms := a.atoms(column.Expr.Range())
		for i, atom := range atoms {
			if atom.ref == nil || atom.ref.Column == nil {
				text = append(text, atom.text)
				derivation.Volatile = derivation.Volatile || isVolatile(atoms[i:])
			}
		}
	}
	derivation.Expression = Hash(text...)
	derivation.Sources = slices.Compact(slices.Sorted(slices.Values(derivation.Sources)))
	derivation.Inputs = slices.Compact(slices.Sorted(slices.Values(derivation.Inputs)))
	return derivation
}

var (
	volatileKeywords = strings.Fields(`CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_DATETIME
		LOCALTIME LOCALTIMESTAMP`)
	// The window's bounds differ from one build to the next, too.
	volatileFunctions = strings.Fields(`NOW TODAY CURDATE GETDATE GETUTCDATE SYSDATE SYSDATETIME SYSUTCDATETIME
		SYSDATETIMEOFFSET SYSTIMESTAMP CLOCK_TIMESTAMP STATEMENT_TIMESTAMP TRANSACTION_TIMESTAMP TIMEOFDAY
		GET_CURRENT_TIME GET_CURRENT_TIMESTAMP CURRENT_LOCALTIME CURRENT_LOCALTIMESTAMP
		RANDOM RAND RANDN UUID UUIDV4 UUIDV7 UUID_STRING UUID_GENERATE_V1 UUID_GENERATE_V4 GEN_RANDOM_UUID
		GENERATE_UUID NEWID NEXTVAL TXID_CURRENT __CURSOR_START __CURSOR_END`)
)

// isVolatile reports whether the first of some atoms is a volatile function.
func isVolatile(atoms []atom) bool {
	name, called := strings.ToUpper(atoms[0].text), len(atoms) > 1 && atoms[1].text == "("
	if name == "UNIX_TIMESTAMP" {
		return len(atoms) > 2 && atoms[2].text == ")"
	}
	return slices.Contains(volatileKeywords, name) || called && slices.Contains(volatileFunctions, name)
}
