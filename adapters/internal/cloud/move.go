package cloud

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Mover moves a relation to where no RENAME reaches, by a copy and a drop. If a move stops between the two steps,
// both relations exist, and a mark identifies the copy.
type Mover struct {
	// Mark identifies the original, and no later relation of its name.
	Mark string
	// MarkOf reads the mark that Copy gave a relation.
	MarkOf func(copied schema.Relation) (string, error)
	// Copy is the statement that makes or replaces the copy, with its mark.
	Copy string
	// Grants are the statements that give the copy the original's.
	Grants []string
}

// Move does the job of adapters.Operations' Move, for an original that exists.
func (m Mover) Move(ctx context.Context, c adapters.Conn, d standard.Dialect, from adapters.Table, to schema.Relation) error {
	taken, err := d.Exists(ctx, c, to)
	if err != nil {
		return err
	}
	if taken {
		mark, err := m.MarkOf(to)
		if err != nil {
			return err
		}
		if mark != m.Mark {
			return &adapters.Error{Message: fmt.Sprintf("cannot move %s to %s, which exists", from.Relation, to), Offset: -1}
		}
	}
	if err := standard.Run(ctx, c, append([]string{m.Copy}, m.Grants...)...); err != nil {
		return err
	}
	return d.Self.Drop(ctx, c, from)
}

// MoveWouldLose is the error of a move whose copy would not have something that the table has.
func MoveWouldLose(from, to schema.Relation, lost []string) error {
	return diag.ObjectInTheWay.Errorf("moving %s to %s takes a copy, which would lose its %s", from, to,
		strings.Join(lost, " and ")).
		WithHint("Move the table by hand, and build again.")
}
