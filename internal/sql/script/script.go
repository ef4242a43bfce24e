// Package script tells what a user's own statement does, as far as its words show.
package script

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
)

// Effect is what a statement may change.
type Effect uint8

// The effects, from the slightest.
const (
	// Reads is a query.
	Reads Effect = iota
	// Transaction begins or ends one.
	Transaction
	// Annotates changes nothing that a query gives: grants, comments, statistics, indexes and constraints.
	Annotates
	// Session changes only the session: a setting, or a temporary object.
	Session
	// Writes may change rows, or make something that a query needs.
	Writes
	// Reshapes makes or drops a table or a view, or changes its columns.
	Reshapes
)

// Statement is what is known of one statement.
type Statement struct {
	Effect Effect
	// Target is the last part of the name of what it Reshapes, in the warehouse's spelling. IfMissing means that it
	// does nothing where that exists.
	Target    string
	IfMissing bool
}

var firstWords = map[Effect][]string{
	Reads:       strings.Fields("( SELECT WITH FROM VALUES TABLE SHOW DESCRIBE DESC SUMMARIZE PIVOT UNPIVOT"),
	Transaction: strings.Fields("BEGIN START COMMIT END ROLLBACK ABORT"),
	Annotates:   strings.Fields("GRANT REVOKE COMMENT ANALYZE VACUUM CHECKPOINT REINDEX"),
	Session:     strings.Fields("SET RESET USE LOAD DECLARE"),
}

var (
	// writingWords make a query write: in a CTE, or as SELECT INTO.
	writingWords    = strings.Fields("INSERT UPDATE DELETE MERGE INTO")
	constraintWords = strings.Fields("CONSTRAINT PRIMARY UNIQUE FOREIGN CHECK")
)

// Classify reads one statement.
func Classify(statement string, syntax parse.Dialect) Statement {
	tokens, _ := parse.Lex(statement, syntax) // what lexes is enough
	words := make([]string, len(tokens))
	for i, token := range tokens {
		words[i] = token.Key
	}
	if len(words) == 0 {
		return Statement{}
	}
	for effect, first := range firstWords {
		if slices.Contains(first, words[0]) {
			if (effect == Reads && writes(words)) || (words[0] == "BEGIN" && len(words) > 8) {
				effect = Writes
			}
			return Statement{Effect: effect}
		}
	}
	if !slices.Contains([]string{"CREATE", "ALTER", "DROP"}, words[0]) {
		return Statement{Effect: Writes}
	}
	head := words[:min(len(words), 6)]
	object := slices.IndexFunc(head, func(word string) bool { return word == "TABLE" || word == "VIEW" })
	switch {
	case slices.Contains(head[:min(len(head), 3)], "INDEX"):
		return Statement{Effect: Annotates}
	case slices.Contains(head, "TEMP") || slices.Contains(head, "TEMPORARY"):
		return Statement{Effect: Session}
	case object < 0:
		return Statement{Effect: Writes}
	case words[0] == "ALTER" && !altersColumns(words):
		return Statement{Effect: Annotates}
	}
	return reshaping(statement, tokens[object+1:], syntax)
}

func writes(words []string) bool {
	for i, word := range words {
		named := i > 0 && (words[i-1] == "." || words[i-1] == "AS" || words[i-1] == "FOR")
		if slices.Contains(writingWords, word) && !named {
			return true
		}
	}
	return false
}

func altersColumns(words []string) bool {
	for i, word := range words[:len(words)-1] {
		if word == "RENAME" || word == "TYPE" ||
			((word == "ADD" || word == "DROP") && !slices.Contains(constraintWords, words[i+1])) {
			return true
		}
	}
	return false
}

// reshaping reads the tokens after TABLE or VIEW.
func reshaping(statement string, tokens []parse.Token, syntax parse.Dialect) Statement {
	found := Statement{Effect: Reshapes}
	for len(tokens) > 0 && slices.Contains([]string{"IF", "NOT", "EXISTS", "ONLY"}, tokens[0].Key) {
		found.IfMissing, tokens = found.IfMissing || tokens[0].Key == "NOT", tokens[1:]
	}
	for len(tokens) > 2 && tokens[1].Key == "." {
		tokens = tokens[2:]
	}
	if len(tokens) > 0 && tokens[0].IsName() {
		name := tokens[0].Ident(statement, syntax)
		found.Target = syntax.Stored(name.Name, name.Quoted)
	}
	return found
}
