package script

import (
	"slices"

	"github.com/moult/moult/internal/sql/parse"
)

// Tracker classifies the statements of one session, in their order.
type Tracker struct {
	Syntax      parse.Dialect
	temporaries []string
}

// Classify also knows that a write to a temporary table changes only the session.
func (t *Tracker) Classify(statement string) Statement {
	found := Classify(statement, t.Syntax)
	switch key := t.Syntax.Key(found.Target); {
	case found.Target == "":
	case found.Effect == Session:
		t.temporaries = append(t.temporaries, key)
	case !found.qualified && slices.Contains(t.temporaries, key):
		found.Effect = Session
	}
	return found
}
