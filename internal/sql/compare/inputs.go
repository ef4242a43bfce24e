package compare

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// input is a relation as one of the two queries sees it. The Name of its table is
// the same on both sides, also when it has moved.
type input struct {
	name    []string // in this query
	table   *bind.Table
	moved   bool
	renames []Rename // those between the two queries; set only on the old side
}

type inputs struct {
	dialect parse.Dialect
	list    []*input
}

// resolveInputs gives each query's inputs, with the columns that they had when that query was built.
func resolveInputs(e Edit) (before, after inputs) {
	d := e.Dialect
	before.dialect, after.dialect = d, d
	var unmoved []*input
	for _, in := range e.New.Inputs {
		identity := keyOfName(in.Name, d)
		formerly := in.Name
		if len(in.Formerly) > 0 {
			formerly = in.Formerly
		}
		moved := keyOfName(formerly, d) != identity
		now := &bind.Table{Name: identity, Columns: in.Columns, Open: in.Columns == nil}
		if now.Open {
			now.Columns = renamedColumns(in.Renames, d)
		}
		then := &bind.Table{Name: identity, Columns: formerColumns(now.Columns, in.Renames, d), Open: now.Open}
		for _, old := range e.Old.Inputs {
			// Columns that one side knows and the other does not would bind the same text in two ways.
			if old.Columns != nil && !now.Open && keyOfName(old.Name, d) == keyOfName(formerly, d) &&
				!slices.Equal(old.Columns, in.Columns) {
				then.Columns = old.Columns
			}
		}
		after.list = append(after.list, &input{name: in.Name, table: now, moved: moved})
		before.list = append(before.list, &input{name: formerly, table: then, moved: moved, renames: in.Renames})
		if moved {
			unmoved = append(unmoved, &input{name: in.Name, table: then, moved: moved, renames: in.Renames})
		}
	}
	before.list = append(before.list, unmoved...)
	for _, old := range e.Old.Inputs { // those that the new query no longer reads
		table := &bind.Table{Name: keyOfName(old.Name, d), Columns: old.Columns, Open: old.Columns == nil}
		before.list = append(before.list, &input{name: old.Name, table: table})
	}
	return before, after
}

// renamedColumns gives the columns that a relation must have after these renames.
func renamedColumns(renames []Rename, d parse.Dialect) (columns []string) {
	for _, rename := range renames {
		columns = slices.DeleteFunc(columns, func(name string) bool { return d.Key(name) == d.Key(rename.From) })
		columns = append(columns, rename.To)
	}
	return columns
}

// formerColumns undoes renames. A column that has since taken a freed name did not exist.
func formerColumns(columns []string, renames []Rename, d parse.Dialect) []string {
	columns = slices.Clone(columns)
	for _, rename := range slices.Backward(renames) {
		columns = slices.DeleteFunc(columns, func(name string) bool { return d.Key(name) == d.Key(rename.From) })
		for i, name := range columns {
			columns[i] = renamed(name, []Rename{{From: rename.To, To: rename.From}}, d)
		}
	}
	return columns
}

func keyOfName(parts []string, d parse.Dialect) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = d.Quote(d.Key(part))
	}
	return strings.Join(quoted, ".")
}

// find gives the first input with exactly this name, or else the only relation whose name ends like it.
func (in inputs) find(name []parse.Ident) *input {
	var found *input
	ambiguous := false
	for _, candidate := range in.list {
		tail := candidate.name[max(len(candidate.name)-len(name), 0):]
		matches := slices.EqualFunc(tail, name, func(stored string, part parse.Ident) bool {
			return in.dialect.Key(stored) == in.dialect.NameKey(part)
		})
		switch {
		case matches && len(candidate.name) == len(name):
			return candidate
		case matches && found == nil:
			found = candidate
		case matches:
			ambiguous = ambiguous || keyOfName(found.name, in.dialect) != keyOfName(candidate.name, in.dialect)
		}
	}
	if ambiguous {
		return nil
	}
	return found
}

// fingerprint hashes a query that may not parse, with each input under its present name.
func (in inputs) fingerprint(sql string) string {
	uses, _ := parse.Tables(sql, in.dialect) // on an error, the guessed tables are good enough
	var text strings.Builder
	copied := 0
	for _, use := range uses {
		if found := in.find(use.Name); found != nil && !use.Call && use.Start >= copied {
			text.WriteString(sql[copied:use.Start] + found.table.Name)
			copied = use.End
		}
	}
	return parse.Fingerprint(text.String()+sql[copied:], in.dialect)
}
