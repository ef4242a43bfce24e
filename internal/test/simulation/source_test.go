package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const createSource = "CREATE TABLE raw (id INT, day DATE, shipped DATE, a INT, b INT, c INT, d INT)"

// sourceRow is a row of raw. Only twins share a version.
type sourceRow struct {
	id, version  int
	day, shipped value
	// missing is a measure that is NULL.
	missing meaning
}

func (r sourceRow) literal() string {
	cells := []string{fmt.Sprint(r.id), r.day.literal(), r.shipped.literal()}
	for i, of := range measures {
		if of == r.missing {
			cells = append(cells, "NULL")
		} else {
			cells = append(cells, fmt.Sprint(1000*(i+1)+r.version))
		}
	}
	return "(" + strings.ReplaceAll(strings.Join(cells, ", "), "DATE ", "") + ")"
}

// source is raw as it should be, and as the warehouse last got it.
type source struct {
	rows, sent []sourceRow
	// ids holds the id of every version that there has been.
	ids map[int]int
}

// newRow makes the version that belongs to a step.
func (s *source) newRow(st step, rowID int, on value) sourceRow {
	r := sourceRow{id: rowID, version: st.serial, day: on,
		shipped: value{shipped, st.today + pick(st, "shipped", 0, 1, 5)}}
	if st.chance("missing", 10) {
		r.missing = pick(st, "measure", measures...)
	}
	s.ids[r.version] = r.id
	return r
}

func (s *source) add(st step, on value) bool {
	s.rows = append(s.rows, s.newRow(st, st.serial, on))
	return true
}

// onRow changes one row, which is one of the last few as often as not.
func (s *source) onRow(st step, change func(i int)) bool {
	if len(s.rows) == 0 {
		return false
	}
	candidates := s.rows
	if st.chance("recent", 50) {
		candidates = s.rows[max(0, len(s.rows)-3):]
	}
	change(slices.Index(s.rows, pick(st, "row", candidates...)))
	return true
}

func (s *source) forget(gone func(sourceRow) bool) bool {
	before := len(s.rows)
	s.rows = slices.DeleteFunc(s.rows, gone)
	return len(s.rows) < before
}

// keepLast leaves one row for each value of a key.
func (s *source) keepLast(key func(sourceRow) any) bool {
	var kept []sourceRow
	for i, r := range s.rows {
		if !slices.ContainsFunc(s.rows[i+1:], func(later sourceRow) bool { return key(later) == key(r) }) {
			kept = append(kept, r)
		}
	}
	changed := len(kept) < len(s.rows)
	s.rows = kept
	return changed
}

// flush gives the statements that bring raw up to date.
func (s *source) flush() (statements []string) {
	byID := func(rows []sourceRow) map[int][]string {
		literals := map[int][]string{}
		for _, r := range rows {
			literals[r.id] = append(literals[r.id], r.literal())
		}
		return literals
	}
	was, now := byID(s.sent), byID(s.rows)
	var deleted, inserted []string
	for _, rowID := range slices.Sorted(maps.Keys(was)) {
		if !slices.Equal(was[rowID], now[rowID]) {
			deleted = append(deleted, fmt.Sprint(rowID))
		}
	}
	for _, rowID := range slices.Sorted(maps.Keys(now)) {
		if !slices.Equal(was[rowID], now[rowID]) {
			inserted = append(inserted, now[rowID]...)
		}
	}
	if deleted != nil {
		statements = append(statements, "DELETE FROM raw WHERE id IN ("+strings.Join(deleted, ", ")+")")
	}
	if inserted != nil {
		statements = append(statements, "INSERT INTO raw VALUES "+strings.Join(inserted, ", "))
	}
	s.sent = slices.Clone(s.rows)
	return statements
}

func onSource(name string, weight int, change func(s *source, st step) bool) *action {
	return &action{name, weight, func(w *world, st step) bool { return change(&w.source, st) }}
}

var newRow = onSource("new row", 8, func(s *source, st step) bool { return s.add(st, value{day, st.today}) })

var sourceChanges = []*action{
	newRow,
	onSource("late row", 4, func(s *source, st step) bool {
		return s.add(st, value{day, max(0, st.today-pick(st, "delay", 1, 2, 3, 5, 9))})
	}),
	onSource("row with a NULL cursor", 2, func(s *source, st step) bool { return s.add(st, value{}) }),
	onSource("row from the future", 1, func(s *source, st step) bool {
		return s.add(st, value{day, farFuture + st.today})
	}),
	onSource("twin row", 2, func(s *source, st step) bool {
		return s.onRow(st, func(i int) { s.rows = append(s.rows, s.rows[i]) })
	}),
	onSource("second row of an id", 3, func(s *source, st step) bool {
		return s.onRow(st, func(i int) { s.rows = append(s.rows, s.newRow(st, s.rows[i].id, value{day, st.today})) })
	}),
	onSource("corrected row", 5, func(s *source, st step) bool {
		return s.onRow(st, func(i int) {
			corrected := s.newRow(st, s.rows[i].id, s.rows[i].day)
			corrected.shipped = s.rows[i].shipped
			s.rows[i] = corrected
		})
	}),
	onSource("row moved to another day", 4, func(s *source, st step) bool {
		return s.onRow(st, func(i int) {
			s.rows[i] = s.newRow(st, s.rows[i].id, value{day, max(0, st.today-pick(st, "delay", 0, 1, 4))})
		})
	}),
	onSource("forgotten row", 4, func(s *source, st step) bool {
		return s.onRow(st, func(i int) { s.rows = slices.Delete(s.rows, i, i+1) })
	}),
	onSource("forgotten days", 3, func(s *source, st step) bool {
		oldest := st.today - pick(st, "retention", -1, 1, 4)
		return s.forget(func(r sourceRow) bool { return r.day.n < oldest })
	}),
}
