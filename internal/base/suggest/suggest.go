// Package suggest finds the name that a misspelt one was meant to be.
package suggest

import (
	"slices"
	"strings"
)

// Nearest returns the candidate that is a few slips away from typed, whatever
// the case, or "" if none is.
func Nearest(typed string, candidates []string) string {
	word := []rune(strings.ToLower(typed))
	best, bestDistance := "", min(1+len(word)/5, 3)+1
	for _, candidate := range candidates {
		other := []rune(strings.ToLower(candidate))
		if max(len(other)-len(word), len(word)-len(other)) > bestDistance {
			continue
		}
		if d := distance(word, other); d < bestDistance || d == bestDistance && candidate < best {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Hint asks whether the nearest candidate was meant, or failing that one that
// starts or ends with typed. With neither it returns fallback.
func Hint(typed string, candidates []string, fallback string) string {
	best := Nearest(typed, candidates)
	if best == "" && len(typed) >= 3 {
		part := strings.ToLower(typed)
		for _, candidate := range candidates {
			whole := strings.ToLower(candidate)
			if (strings.HasPrefix(whole, part) || strings.HasSuffix(whole, part)) && (best == "" || candidate < best) {
				best = candidate
			}
		}
	}
	if best == "" {
		return fallback
	}
	return "Did you mean " + best + "?"
}

// Column suggests the relation's column that may have been meant, or else lists the named columns.
func Column(typed string, columns []string) string {
	named := slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return column == "" })
	return Hint(typed, named, "Its columns are "+strings.Join(named, ", ")+".")
}

// Choices writes words as "a, b or c".
func Choices(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b []rune) int {
	width := len(b) + 1
	cells := make([]int, 3*width)
	older, previous, row := cells[:width], cells[width:2*width], cells[2*width:]
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := previous[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
