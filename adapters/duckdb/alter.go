package duckdb

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// Alter implements adapters.Operations. An index stops every change but an added column, so indexes are dropped and
// made again. The table is rewritten where a key or a check is in the way, or where a dropped index still is: an
// index holds its columns until the commit. It is also rewritten after a hook has deleted rows in the transaction, as
// an index on an added column would then make the commit fail and close the database.
func (d Dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	if err := d.refuseIfHidden(c, a.Table); err != nil {
		return err
	}
	s, _ := adapters.Session[*session](c)
	afterDelete := s != nil && s.transaction.mayHaveDeleted(a.Table.Name)
	onlyAdds := !slices.ContainsFunc(a.Changes,
		func(change adapters.Change) bool { return change.Kind != adapters.Add })
	if onlyAdds && afterDelete {
		// A table that a foreign key refers to cannot be rewritten.
		referrers, err := d.referrers(ctx, c, a.Table)
		if err != nil {
			return err
		}
		afterDelete = len(referrers) == 0
	}
	if onlyAdds && !afterDelete {
		return d.Dialect.Alter(ctx, c, a)
	}
	g, err := d.readAlterBlockers(ctx, c, a.Table)
	if err != nil {
		return err
	}
	if g.hasKeys() {
		if err := d.refuseIfReferred(ctx, c, a.Table); err != nil {
			return err
		}
	}
	indexes, checks, inPlace := g.indexes, g.checks, !afterDelete
	for n, change := range a.Changes {
		uses := func(definition string) bool { return d.Mentions(definition, change.Column.Name) }
		indexUses := func(i index) bool { return uses(i.list) }
		switch change.Kind {
		case adapters.Rename:
			renames := map[string]string{change.Column.Name: change.To}
			indexes = d.following(indexes, nil, nil, renames)
			inPlace = inPlace && !slices.ContainsFunc(checks, uses)
		case adapters.Retype:
			inPlace = inPlace && !slices.ContainsFunc(indexes, indexUses) && !slices.ContainsFunc(checks, uses)
		case adapters.Drop:
			inPlace = inPlace && len(g.indexes)+len(checks) == 0
			if !d.AddedAgain(a.Changes, n) {
				indexes = slices.DeleteFunc(slices.Clone(indexes), indexUses)
			}
		}
	}
	if inPlace {
		err = standard.Run(ctx, c, append(d.dropIndexes(a.Table, g.indexes), d.alterStatements(a)...)...)
	} else {
		err = d.Rewrite(ctx, c, a.Table, a.Table, a.Changes)
	}
	if err != nil {
		return err
	}
	return standard.Run(ctx, c, d.createIndexes(a.Table, named(indexes))...)
}

func (d Dialect) alterStatements(a adapters.Alteration) []string {
	return standard.Map(a.Changes, func(change adapters.Change) string { return d.AlterStatement(a.Table, change) })
}
