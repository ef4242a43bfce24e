package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
)

const (
	archivePrefix   = "_moult_archive__"
	displacedSuffix = "__removed"
	validFrom       = "valid_from"
	validTo         = "valid_to"
	buildColumn     = "_moult_build"
)

// row holds the cells that are not NULL, by column. A current version has no valid_to.
type row map[string]value

// table is what the test has read of a table or a query. The methods take nil for one without rows.
type table struct {
	name    string
	columns []string
	rows    []row
	// builds holds, for displaced rows, the build that displaced each.
	builds []string
}

func readTable(name string, result adapters.Rows) (*table, error) {
	t := &table{name: name}
	for _, c := range result.Columns {
		if c.Name != stampColumn && !strings.HasPrefix(c.Name, "_moult_") && !strings.HasPrefix(c.Name, "dbt_") {
			t.columns = append(t.columns, c.Name)
		}
	}
	slices.Sort(t.columns)
	for _, cells := range result.Values {
		r := row{}
		for i, cell := range cells {
			switch column := result.Columns[i].Name; {
			case column == buildColumn:
				t.builds = append(t.builds, fmt.Sprint(cell))
			case cell == nil || !t.has(column):
			case column == validFrom || column == validTo:
				if at, _ := cell.(time.Time); at.Year() < 9999 {
					r[column] = value{instant, int(at.UnixMicro())}
				}
			default:
				var err error
				if r[column], err = readValue(cell); err != nil {
					return nil, fmt.Errorf("%s.%s: %w", name, column, err)
				}
			}
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

func (t *table) all() []row {
	if t == nil {
		return nil
	}
	return t.rows
}

func (t *table) has(column string) bool { return t != nil && slices.Contains(t.columns, column) }

// meanings lists what a column's values mean.
func (t *table) meanings(column string) (found []meaning) {
	for _, r := range t.all() {
		if v := r[column]; !v.null() && !slices.Contains(found, v.meaning) {
			found = append(found, v.meaning)
		}
	}
	slices.Sort(found)
	return found
}

// holders lists the columns that have values of a meaning.
func (t *table) holders(of meaning) (found []string) {
	if t == nil {
		return nil
	}
	for _, column := range t.columns {
		if slices.Contains(t.meanings(column), of) {
			found = append(found, column)
		}
	}
	return found
}

// countValues counts the values of some tables, without the bounds of versions.
func countValues(tables ...*table) map[value]int {
	counts := map[value]int{}
	for _, t := range tables {
		for _, r := range t.all() {
			for _, v := range r {
				if v.meaning != instant {
					counts[v]++
				}
			}
		}
	}
	return counts
}

func sortedValues(counts map[value]int) []value {
	return slices.SortedFunc(maps.Keys(counts), func(a, b value) int {
		return cmp.Or(b.n-a.n, cmp.Compare(a.meaning, b.meaning))
	})
}

func (t *table) String() string {
	if t == nil {
		return "no table"
	}
	var lines []string
	for _, r := range t.rows {
		cells := make([]string, len(t.columns))
		for i, column := range t.columns {
			cells[i] = r[column].String()
		}
		lines = append(lines, "\n  "+strings.Join(cells, ", "))
	}
	slices.Sort(lines)
	return t.name + " (" + strings.Join(t.columns, ", ") + ")" + strings.Join(lines, "")
}

// entry is a row with the values that say which source row it is, whatever their columns are called now.
type entry struct {
	row
	place
	// version is the newest among the row's measures.
	version int
}

type place struct{ id, day, shipped value }

func (p place) get(of meaning) value {
	switch of {
	case id:
		return p.id
	case day:
		return p.day
	case shipped:
		return p.shipped
	}
	return value{}
}

func (p place) key(of []meaning) (key [2]value) {
	for i := range of {
		key[i] = p.get(of[i])
	}
	return key
}

// entries reads a table as a model's: by the model's names where a row has a value under them.
func (t *table) entries(m model) (all []entry) {
	for _, r := range t.all() {
		get := func(of meaning) value { return cmp.Or(r[m.nameOf(of)], r[columnNames[of][0]], r[columnNames[of][1]]) }
		e := entry{row: r, place: place{get(id), get(day), get(shipped)}}
		for _, v := range r {
			e.version = max(e.version, v.version())
		}
		all = append(all, e)
	}
	return all
}

func (e entry) String() string { return strings.TrimPrefix(fmt.Sprint(e.row), "map") }

// equalIn reports whether two rows agree in some columns.
func (r row) equalIn(other row, columns []string) bool {
	return !slices.ContainsFunc(columns, func(column string) bool { return r[column] != other[column] })
}

func where(entries []entry, keep func(entry) bool) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !keep(e) })
}

func withKey(entries []entry, key []meaning, of entry) []entry {
	return where(entries, func(e entry) bool { return e.key(key) == of.key(key) })
}

// warehouse is the models' tables and archives, by name.
type warehouse map[string]*table

func (w warehouse) matching(matches func(name string) bool) (found []*table) {
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if matches(name) {
			found = append(found, w[name])
		}
	}
	return found
}

// tables lists the tables under any of a model's names.
func (w warehouse) tables(r role) []*table {
	return w.matching(func(name string) bool { return slices.Contains(modelNames[r], name) })
}

func (w warehouse) archives(r role) []*table {
	return w.matching(func(name string) bool { return slices.Contains(modelNames[r], archiveOf(name)) })
}

// archiveOf is the table that an archive is named after, or empty for any other name.
func archiveOf(name string) string {
	rest, isArchive := strings.CutPrefix(name, archivePrefix)
	if of, _, _ := strings.Cut(rest, "__"); isArchive {
		return of
	}
	return ""
}

func (w warehouse) describe(r role) string {
	var parts []string
	for _, t := range append(w.tables(r), w.archives(r)...) {
		parts = append(parts, t.String())
	}
	return strings.Join(parts, "\n")
}
