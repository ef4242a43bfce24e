package cloud

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/parse"
)

// Offset is the byte of a statement at a line, from 1, and a character, from 0.
// It is -1 if there is no such place.
func Offset(statement string, line, character int) int {
	offset := 0
	for text := range strings.Lines(statement) {
		if line--; line != 0 {
			offset += len(text)
			continue
		}
		if character < 0 || character > utf8.RuneCountInString(text) {
			break
		}
		return offset + len(string([]rune(text)[:character]))
	}
	return -1
}

// Number reads the digits that a pattern matched, and gives 0 for none.
func Number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// Verb is the first word of a statement, in upper case.
func Verb(statement string) string {
	for word := range strings.FieldsSeq(statement) {
		return strings.ToUpper(word)
	}
	return ""
}

// IsDML reports whether a statement of moult's only writes rows.
func IsDML(statement string) bool {
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE"}, Verb(statement))
}

// Clauses gives, sorted, the meanings of those phrases that stand in a table's
// definition outside its quoted names and strings.
func Clauses(definition string, syntax parse.Dialect, phrases map[string]string) []string {
	tokens, _ := parse.Lex(definition, syntax)
	var words strings.Builder
	for _, token := range tokens {
		words.WriteString(" " + token.Key)
	}
	found := map[string]bool{}
	for phrase, meaning := range phrases {
		if strings.Contains(words.String()+" ", " "+phrase+" ") {
			found[meaning] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// NotInTransaction is the error of a statement that cannot be a part of a transaction.
func NotInTransaction(verb string) error {
	return &adapters.Error{Message: "a transaction on this warehouse holds only writes of rows, and no " + verb, Offset: -1}
}
