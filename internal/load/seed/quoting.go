package seed

// quoting is what a file's rows show of how its writer uses quotes.
type quoting struct{ bareValues, bareNumbers bool }

// add counts a value that has no blanks around it.
func (q *quoting) add(value *field) {
	if q.bareNumbers || value.quoted || isNullWord(value.text) {
		return
	}
	q.bareValues, q.bareNumbers = true, isNumber(value.text)
}

// meanText reports whether quotes that a number does not need mark it as text. They
// do not in a file that quotes every value, or all the numbers of several columns.
func (q quoting) meanText(stats []*columnStats) bool {
	quoted := 0
	for _, c := range stats {
		if c.needlessQuotes.count > 0 && c.notNumbers.count == 0 {
			quoted++
		}
	}
	return q.bareNumbers || q.bareValues && quoted == 1
}
