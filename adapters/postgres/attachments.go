package postgres

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// attachment is something that is dropped with its relation, and has to be put back on the relation's replacement.
type attachment struct {
	kind, name string
	// remove is empty for what is never in the way.
	create, remove string
	// columns are the relation's columns that the attachment uses.
	columns []string
}

// The kinds that are treated apart. attachments.sql has them all.
const (
	index       = "index"
	key         = "key"
	check       = "check"
	grant       = "grant"
	owner       = "owner"
	foreignKey  = "foreign key"
	incomingKey = "referring key"
	policy      = "policy"
	trigger     = "trigger"
	rule        = "rule"
	notNull     = "not null"
	defaultsTo  = "default"
	publication = "publication"
)

//go:embed attachments.sql
var attachmentsQuery string

// attachments lists a relation's, in the order in which they can be created.
func (d *dialect) attachments(ctx context.Context, c adapters.Conn, r schema.Relation) ([]attachment, error) {
	rows, err := c.Query(ctx, strings.NewReplacer(":relation", d.oid(r), ":target",
		text(d.Name(r))).Replace(attachmentsQuery))
	return standard.Map(rows.Values, func(row []any) attachment {
		return attachment{adapters.Text(row[0]), adapters.Text(row[1]), adapters.Text(row[2]), adapters.Text(row[3]),
			texts(row[4])}
	}), err
}

func (a attachment) is(kinds ...string) bool { return slices.Contains(kinds, a.kind) }

func (a attachment) uses(columns []string) bool {
	return slices.ContainsFunc(a.columns, func(name string) bool { return slices.Contains(columns, name) })
}

// fits reports whether an attachment still has its columns. An attachment that protects rows or belongs to another
// table is never given up: putting it back fails instead.
func (a attachment) fits(columns []string) bool {
	return a.is(policy, trigger, incomingKey) ||
		!slices.ContainsFunc(a.columns, func(name string) bool { return !slices.Contains(columns, name) })
}

func detach(ctx context.Context, c adapters.Conn, r schema.Relation, attachments []attachment) error {
	for _, a := range slices.Backward(standard.Filter(attachments, func(a attachment) bool { return a.remove != "" })) {
		if err := a.run(ctx, c, r, a.remove); err != nil {
			return err
		}
	}
	return nil
}

// attach puts attachments back on a relation, bar those that have lost a column.
func (d *dialect) attach(ctx context.Context, c adapters.Conn, r schema.Relation, attachments []attachment) error {
	if slices.ContainsFunc(attachments, func(a attachment) bool { return len(a.columns) > 0 }) {
		now, err := d.shape(ctx, c, r)
		if now == nil {
			return err
		}
		attachments = standard.Filter(attachments, func(a attachment) bool { return a.fits(schema.Names(now.Columns)) })
	}
	for _, a := range attachments {
		run := func() error { return a.run(ctx, c, r, a.create) }
		if !a.is(defaultsTo) {
			if err := run(); err != nil {
				return err
			}
		} else if err := attempt(ctx, c, run); err != nil && !isObstacle(err) {
			// A default of the old type is given up, as the model writes every value.
			return err
		}
	}
	return nil
}

func (a attachment) run(ctx context.Context, c adapters.Conn, r schema.Relation, statement string) error {
	err := standard.Run(ctx, c, statement)
	if isRefusal(err) {
		return diag.ObjectInTheWay.Errorf("the %s %s of %s cannot be kept: %v", a.kind, a.name, r, err).
			WithHint("Nothing was changed. Make the model's rows and columns fit it, or remove it.")
	}
	return err
}
