package duckdb

import (
	"slices"
	"sync"

	"github.com/moult/moult/internal/sql/parse"
)

// transactionLog holds the statements of a session's open transaction, about which DuckDB cannot be asked.
type transactionLog struct {
	mu         sync.Mutex
	open       bool
	statements []string
}

func (l *transactionLog) note(statement string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case statement == "BEGIN TRANSACTION", statement == "COMMIT", statement == "ROLLBACK":
		l.open, l.statements = statement == "BEGIN TRANSACTION", nil
	case l.open:
		l.statements = append(l.statements, statement)
	}
}

func (l *transactionLog) isOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.open
}

// mayHaveDeleted reports whether a statement that removes or changes rows has named a table.
func (l *transactionLog) mayHaveDeleted(table string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.statements, func(statement string) bool {
		var deletes, names bool
		tokens, _ := parse.Lex(statement, parse.DuckDB)
		for _, token := range tokens {
			deletes = deletes || slices.Contains([]string{"DELETE", "UPDATE", "TRUNCATE"}, token.Key)
			names = names || token.IsName() && spelling.SameName(token.Value(statement, parse.DuckDB), table)
		}
		return deletes && names
	})
}
