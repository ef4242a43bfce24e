package standard

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
)

// Merge implements adapters.Operations.
func (d Dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if d.Can.Transactions {
		return Run(ctx, c, d.MergeSteps(m)...)
	}
	if statement := d.MergeStatement(m); statement != "" {
		return Run(ctx, c, statement)
	}
	return nil
}

// MergeSteps spells a merge as plain statements for one transaction. Rows go
// before others come, so that a unique index never sees a key twice.
func (d Dialect) MergeSteps(m adapters.Merge) (steps []string) {
	target, source := d.Self.Name(m.Target), d.Self.Name(m.Source)
	matched := "EXISTS (SELECT 1 FROM " + source + " AS s WHERE " + m.Match + ")"
	deleteWhere := fmt.Sprintf(cmp.Or(d.DeleteFrom, "DELETE FROM %s AS t"), target) + " WHERE "
	keepsMatches := m.Match != "" && !m.DeleteMatched

	switch {
	case m.Sweep != "" && keepsMatches:
		steps = append(steps, deleteWhere+"("+m.Sweep+") AND NOT "+matched)
	case m.Sweep != "":
		steps = append(steps, deleteWhere+m.Sweep)
	}
	if m.Match != "" && m.DeleteMatched {
		steps = append(steps, deleteWhere+matched)
	}
	switch {
	case keepsMatches && len(m.Update)+len(m.Insert) > 0:
		// An UPDATE and an INSERT would each see the other's rows.
		m.Sweep = ""
		steps = append(steps, d.MergeStatement(m))
	case len(m.Insert) > 0:
		columns := d.List("", m.Insert)
		steps = append(steps, "INSERT INTO "+target+" ("+columns+") SELECT "+columns+" FROM "+source)
	}
	return steps
}

// MergeStatement spells a merge as one MERGE, or is empty if there is nothing to do.
// The warehouse has to let several source rows match a row that it only deletes.
func (d Dialect) MergeStatement(m adapters.Merge) string {
	source, match, inserts := d.Self.Name(m.Source), m.Match, "WHEN NOT MATCHED"
	var actions []string
	switch {
	case match == "":
		match = "1 = 0"
	case m.DeleteMatched:
		actions = append(actions, "WHEN MATCHED THEN DELETE")
		if len(m.Insert) > 0 {
			// A source row can take one action, so each comes twice: to delete and to insert.
			role := d.Grammar.Quote("_moult_inserts")
			source = "(SELECT 0 AS " + role + ", r.* FROM " + source + " AS r UNION ALL SELECT 1, r.* FROM " + source +
				" AS r)"
			match = "(" + match + ") AND s." + role + " = 0"
			inserts += " AND s." + role + " = 1"
		}
	case len(m.Update) > 0:
		assignments := Map(m.Update, func(name string) string { return d.Grammar.Quote(name) + " = s." + d.Grammar.Quote(name) })
		actions = append(actions, "WHEN MATCHED THEN UPDATE SET "+strings.Join(assignments, ", "))
	}
	if len(m.Insert) > 0 {
		actions = append(actions, inserts+" THEN INSERT ("+d.List("", m.Insert)+") VALUES ("+d.List("s.", m.Insert)+")")
	}
	if m.Sweep != "" {
		actions = append(actions, "WHEN NOT MATCHED BY SOURCE AND ("+m.Sweep+") THEN DELETE")
	}
	if len(actions) == 0 {
		return ""
	}
	return "MERGE INTO " + d.Self.Name(m.Target) + " AS t USING " + source + " AS s ON " + match + "\n" +
		strings.Join(actions, "\n")
}
