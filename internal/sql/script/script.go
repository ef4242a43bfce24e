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
	// Target is the last part of the name of the table that it makes or changes, in the warehouse's spelling.
	// IfMissing means that it does nothing where that exists.
	Target    string
	IfMissing bool
	// Routine names the function, macro or type that it makes or drops.
	Routine string
	// Setting is set if it changes a setting, Commits if it ends a transaction, and Alone if it cannot be in one.
	Setting, Commits, Alone bool

	// Process means that an embedded warehouse may keep its effect until the process ends.
	Process bool

	qualified bool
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
	routineWords    = strings.Fields("FUNCTION MACRO TYPE DOMAIN")
	objectWords     = append(strings.Fields("TABLE VIEW INDEX SCHEMA SEQUENCE DATABASE PROCEDURE"), routineWords...)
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
	head := words[:min(len(words), 6)]
	found := reader{statement, syntax, tokens, words}.classify()
	found.Setting = hasAny(words[:1], "SET", "RESET", "USE") && !hasAny(head, "VARIABLE", "LOCAL", "TRANSACTION")
	found.Process = found.Setting || hasAny(words[:1], "ATTACH", "LOAD", "PRAGMA") ||
		(words[0] == "CREATE" && found.Target == "" && hasAny(head, "SECRET") && !hasAny(head, "PERSISTENT"))
	found.Commits = hasAny(words[:1], "COMMIT", "END")
	found.Alone = hasAny(words[:1], "VACUUM", "CHECKPOINT", "FORCE") ||
		(hasAny(head, "CONCURRENTLY") && words[0] != "REFRESH")
	return found
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

type reader struct {
	statement string
	syntax    parse.Dialect
	tokens    []parse.Token
	words     []string
}

func (r reader) classify() Statement {
	for effect, first := range firstWords {
		switch {
		case !slices.Contains(first, r.words[0]):
		case (effect == Reads && writes(r.words)) || (r.words[0] == "BEGIN" && len(r.words) > 8):
			return Statement{Effect: Writes}
		case effect == Reads && slices.Contains(r.words, "SET_CONFIG"):
			return Statement{Effect: Session}
		default:
			return Statement{Effect: effect}
		}
	}
	switch r.words[0] {
	case "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE":
		return r.named(Writes, 1)
	case "CREATE", "ALTER", "DROP":
		return r.definition()
	}
	return Statement{Effect: Writes}
}

func (r reader) definition() Statement {
	head := r.words[:min(len(r.words), 6)]
	object := slices.IndexFunc(head, func(word string) bool { return slices.Contains(objectWords, word) })
	if object < 0 {
		return Statement{Effect: Writes}
	}
	found := r.named(Reshapes, object+1)
	switch kind := head[object]; {
	case slices.Contains(routineWords, kind):
		found.Effect, found.Routine, found.Target = Writes, found.Target, ""
	case kind == "INDEX":
		found = r.named(Annotates, slices.Index(r.words, "ON")+1)
	case kind != "TABLE" && kind != "VIEW":
		found = Statement{Effect: Writes}
	case r.words[0] == "ALTER" && !altersColumns(r.words):
		found.Effect = Annotates
	}
	if hasAny(head[:object], "TEMP", "TEMPORARY") || hasAny(head[object:], "PG_TEMP") {
		found.Effect = Session
	}
	return found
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

// beforeName holds the words that may stand between a statement's verb or kind of object and its name.
var beforeName = strings.Fields("IF NOT EXISTS ONLY INTO FROM TABLE OR REPLACE IGNORE")

// named is a statement whose target is named from a token on, or at 0 has none.
func (r reader) named(effect Effect, at int) Statement {
	found, tokens := Statement{Effect: effect}, r.tokens[at:]
	for len(tokens) > 0 && slices.Contains(beforeName, tokens[0].Key) {
		found.IfMissing, tokens = found.IfMissing || tokens[0].Key == "NOT", tokens[1:]
	}
	for len(tokens) > 2 && tokens[1].Key == "." {
		found.qualified, tokens = tokens[0].Key != "PG_TEMP", tokens[2:]
	}
	if at > 0 && len(tokens) > 0 && tokens[0].IsName() {
		name := tokens[0].Ident(r.statement, r.syntax)
		found.Target = r.syntax.Stored(name.Name, name.Quoted)
	}
	return found
}
