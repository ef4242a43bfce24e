package native

import (
	"time"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// Origin is where a model came from, byte for byte, for the commands that edit
// files. Every span counts bytes of a textfile.File's Text.
type Origin struct {
	// File and Header are nil for a seed, and for a file that could not be read.
	File   *textfile.File
	Header *header.Header
	// Entry is the Group of the model's YAML entry, if it has one.
	Entry header.Entry
	// Deprecation is the deprecation_date, which a model without versions may have too.
	Deprecation time.Time
	// Query runs from the query's first token to its last, without a semicolon.
	Query      parse.Span
	References []Reference
	// Unparsed says why the query could not be parsed; its offset is in File.
	Unparsed *parse.Error
	// Mentions holds every place outside the query that names a column or a model
	// on this model's behalf: in its header, its YAML entry, its reusable schemas and
	// the project's defaults.
	Mentions []Mention
}

// OriginOf gives the origin of a model that this package loaded.
func OriginOf(m *model.Model) *Origin { return m.Origin.(*Origin) }

// Reference is one place where a query names an input.
type Reference struct {
	// Span covers the call or the plain name, and never an alias.
	parse.Span
	// Name covers a call's first argument with its quotes, or the plain name.
	Name parse.Span
	Call bool
	// Input is an index into the Query's Inputs.
	Input int
	// Alias is the stored name that qualifies its columns, or "" if the query gives one.
	Alias string
}

// MentionKind is what a Mention names.
type MentionKind uint8

// The kinds of mention.
const (
	// ColumnMention is a column's name. Under the key columns it heads the column's entry.
	ColumnMention MentionKind = iota
	// FormerColumnMention is a name in a column's migrate_from.
	FormerColumnMention
	// ModelMention is a model's name: that of the YAML entry, or in cursor_inputs,
	// relationships, history_from or defined_in.
	ModelMention
	// ConditionMention is the SQL of an expression audit; Node.Locate finds its parts.
	ConditionMention
)

// Mention is a scalar outside a query that names a column or a model.
type Mention struct {
	header.Entry
	Kind MentionKind
	// Under is the key or audit that it stands in, such as unique_key or relationships.
	Under string
	// Model is the Name of the model that is named, or whose column is. It is empty
	// for a column of a source or of a table left to the warehouse.
	Model string
	// Column is in stored spelling; a former name's Column is the present name.
	Column string
}
