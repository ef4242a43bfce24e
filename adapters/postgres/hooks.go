package postgres

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// noteReplaced tells the grants and hooks that follow in the session that a model's relation is new.
func noteReplaced(c adapters.Conn, r adapters.Replacement) {
	s, _ := adapters.Session[*session](c)
	if s == nil || !r.Shows.IsZero() || r.Private {
		return
	}
	if s.replaced = r.Relation; r.Storage.Exact && !r.View {
		s.rebuilt = r.Relation
	}
}

// overCarriedPolicy lets a hook create a policy on a table that has just been rebuilt, as it can on dbt's new table,
// although moult has carried the policy of that name over. One statement does both, so the table is never without it.
func (s *session) overCarriedPolicy(statement string) string {
	if s.rebuilt.IsZero() {
		return statement
	}
	tokens, _ := parse.Lex(statement, grammar)
	if len(tokens) < 5 || tokens[0].Key != "CREATE" || tokens[1].Key != "POLICY" || tokens[3].Key != "ON" {
		return statement
	}
	var parts []string
	last := 4
	for ; last < len(tokens); last += 2 {
		name := tokens[last].Ident(statement, grammar)
		parts = append(parts, grammar.Stored(name.Name, name.Quoted))
		if last+2 >= len(tokens) || tokens[last+1].Key != "." {
			break
		}
	}
	if !slices.Equal(parts[max(len(parts)-2, 0):], []string{s.rebuilt.Schema, s.rebuilt.Name}) {
		return statement
	}
	drop := "DROP POLICY IF EXISTS " + statement[tokens[2].Start:tokens[last].End]
	return "DO " + text("BEGIN EXECUTE "+text(drop)+"; EXECUTE "+text(statement)+"; END")
}

// dropViewComments leaves a view that was replaced in place as bare as a new one.
func (d *dialect) dropViewComments(ctx context.Context, c adapters.Conn, view schema.Relation) error {
	statements, err := standard.Column(ctx, c, `SELECT CASE WHEN objsubid = 0
	THEN format('COMMENT ON VIEW %s IS NULL', objoid::regclass)
	ELSE format('COMMENT ON COLUMN %s.%I IS NULL', objoid::regclass, attname) END
FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
WHERE classoid = 'pg_class'::regclass AND objoid = `+d.oid(view))
	if len(statements) == 0 {
		return err
	}
	return standard.Run(ctx, c, statements...)
}
