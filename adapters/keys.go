package adapters

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/sql/schema"
)

// KeyMatch is a condition: the rows t and s have the same key, where NULL equals
// NULL and s is a row of stage. A column without a NULL in the stage is compared
// by a plain =, the only form for which a warehouse uses indexes and skips blocks.
func KeyMatch(ctx context.Context, c Conn, d Dialect, stage schema.Relation, key []schema.Column) (string, error) {
	terms := make([]string, len(key))
	for i, column := range key {
		terms[i] = fmt.Sprintf("COUNT(*) - COUNT(%s) AS n%d", d.Syntax().Quote(column.Name), i)
	}
	nulls, err := Lookup(ctx, c, "SELECT "+strings.Join(terms, ", ")+" FROM "+d.Name(stage))
	if err != nil {
		return "", err
	}
	for i, column := range key {
		name := d.Syntax().Quote(column.Name)
		if len(nulls.Values) == 1 && Int(nulls.Values[0][i]) == 0 && d.Equatable(column.Type) {
			terms[i] = "t." + name + " = s." + name
		} else {
			terms[i] = d.SameKey("t."+name, "s."+name, column.Type)
		}
	}
	return strings.Join(terms, " AND "), nil
}
