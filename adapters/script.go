package adapters

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
)

// SplitScript cuts a user's script into its statements, and leaves out those that are empty or only a comment.
// A statement keeps the comments before it, which may be hints or tags, and is a substring of the script.
func SplitScript(script string, syntax parse.Dialect) (statements []string) {
	for _, s := range split(script, syntax) {
		statements = append(statements, s.text)
	}
	return statements
}

// RunScript runs a user's statements of any kind, up to the first that fails. It gives the last one's result, and the
// number of rows that this wrote or gave, or -1 if unknown. Only a last statement that may give rows goes by Query.
func RunScript(ctx context.Context, c Conn, d Dialect, script string) (rows Rows, affected int64, err error) {
	statements := split(script, d.Syntax())
	affected = -1
	for i, s := range statements {
		if i < len(statements)-1 || !s.mayGiveRows() {
			affected, err = c.Exec(ctx, s.text)
		} else if rows, err = c.Query(ctx, s.text); len(rows.Columns) > 0 {
			affected = int64(len(rows.Values))
		} else {
			affected = -1
		}
		if err != nil {
			break
		}
	}
	if slices.ContainsFunc(statements, statement.mayChangeSession) {
		// After a failure the transaction may take no more statements, and the failure is what counts.
		if unsettled := d.Settle(ctx, c); err == nil {
			err = unsettled
		}
	}
	if err != nil {
		return Rows{}, 0, err
	}
	return rows, affected, nil
}

type statement struct {
	text   string
	tokens []parse.Token
}

// split cuts at the semicolons outside parentheses, which a rule's actions have, and outside a BEGIN ATOMIC body.
func split(script string, syntax parse.Dialect) (statements []statement) {
	tokens, _ := parse.Lex(script, syntax) // the warehouse reports an unclosed quote in its own words
	first, start, parentheses, blocks := 0, 0, 0, 0
	cut := func(end int) {
		if end > first {
			text := strings.TrimSpace(script[start:tokens[end-1].End])
			statements = append(statements, statement{text, tokens[first:end]})
		}
	}
	for i, token := range tokens {
		switch key := token.Key; {
		case key == "(":
			parentheses++
		case key == ")" && parentheses > 0:
			parentheses--
		case key == "ATOMIC" && i > 0 && tokens[i-1].Key == "BEGIN", key == "CASE" && blocks > 0:
			blocks++
		case key == "END" && blocks > 0:
			blocks--
		case key == ";" && parentheses+blocks == 0:
			cut(i)
			first, start = i+1, token.End
		}
	}
	cut(len(tokens))
	return statements
}

func (s statement) startsWith(keys ...string) bool { return slices.Contains(keys, s.tokens[0].Key) }

func (s statement) has(keys ...string) bool {
	return slices.ContainsFunc(s.tokens, func(t parse.Token) bool { return slices.Contains(keys, t.Key) })
}

// mayGiveRows is true of every statement but those known to give none.
func (s statement) mayGiveRows() bool {
	if s.startsWith("INSERT", "UPDATE", "DELETE", "MERGE") {
		return s.has("RETURNING", "OUTPUT")
	}
	return !s.startsWith("CREATE", "ALTER", "DROP", "TRUNCATE", "COMMENT", "GRANT", "REVOKE", "COPY", "SET", "RESET",
		"USE", "ATTACH", "DETACH", "INSTALL", "LOAD", "DO", "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT",
		"VACUUM", "ANALYZE", "CHECKPOINT", "REFRESH", "REINDEX", "CLUSTER", "LOCK")
}

func (s statement) mayChangeSession() bool {
	return s.startsWith("SET", "RESET", "USE", "PRAGMA", "DISCARD", "DO", "CALL") ||
		s.has("SET_CONFIG", "TEMP", "TEMPORARY")
}
