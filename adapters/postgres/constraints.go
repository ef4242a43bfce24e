package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// needsDefinition reports whether a constraint has a user's SQL that only a column's definition takes.
func needsDefinition(k schema.Constraint) bool {
	return k.OfColumn && k.Expression != "" && k.Kind != schema.Check && k.Kind != schema.ForeignKey
}

// defineColumns checks a replacement's constraints, and copies the table that has just been filled if some of them
// cannot be added to it.
func (d *dialect) defineColumns(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	if len(r.Storage.Constraints) == 0 {
		return nil
	}
	filled := cmp.Or(r.From, r.Relation)
	table, err := d.shape(ctx, c, filled)
	if table == nil { // for `plan --sql` it has been filled only on paper
		return err
	}
	if err := d.CheckConstraints(r.Relation, r.Storage.Constraints, table.Columns); err != nil {
		return err
	}
	inline := standard.Filter(r.Storage.Constraints, needsDefinition)
	if len(inline) == 0 || r.From == r.AccessFrom && !r.From.IsZero() {
		return nil
	}
	plain := filled.Sibling(d.Fit("_moult_plain_" + r.Relation.Name))
	return standard.Run(ctx, c,
		d.rename(filled, plain.Name),
		"CREATE TABLE "+d.Name(filled)+" ("+d.ConstrainedDefinitions(table.Columns, inline)+")",
		"INSERT INTO "+d.Name(filled)+" OVERRIDING SYSTEM VALUE SELECT * FROM "+d.Name(plain),
		"DROP TABLE "+d.Name(plain))
}

// constrain adds Storage's constraints and IndexSpecs to a relation that has its rows and its name. Foreign keys come
// last, as one may refer to the table's own key.
func (d *dialect) constrain(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	var statements, foreign []string
	name := d.Name(r.Relation)
	alter := "ALTER TABLE " + name
	for _, k := range r.Storage.Constraints {
		switch {
		case needsDefinition(k):
		case k.Kind == schema.NotNull:
			for _, column := range k.Columns {
				statements = append(statements, alter+" ALTER "+quote(column)+" SET NOT NULL")
			}
		case k.Kind == schema.ForeignKey:
			foreign = append(foreign, alter+" ADD "+deferrable(d.TableConstraint(k)))
		default:
			statements = append(statements, alter+" ADD "+d.TableConstraint(k))
		}
	}
	for _, spec := range r.Storage.IndexSpecs {
		var method string
		if spec.Method != "" {
			method = "USING " + quote(strings.ToLower(spec.Method)) + " "
		}
		statements = append(statements,
			"CREATE "+standard.IndexKind(spec)+" ON "+name+" "+method+standard.IndexList(spec))
	}
	if len(statements)+len(foreign) == 0 {
		return nil
	}
	return standard.Run(ctx, c, slices.Concat(statements, foreign, []string{"ANALYZE " + name})...)
}

// deferrable lets Merge delete a row that the foreign key refers to, and insert it again.
func deferrable(foreignKey string) string {
	if strings.Contains(strings.ToUpper(foreignKey), "DEFERRABLE") {
		return foreignKey
	}
	return foreignKey + " DEFERRABLE"
}

// givesWayTo reports whether a new table with this Storage does without an attachment of the old table.
func (a attachment) givesWayTo(s schema.Storage) bool {
	switch {
	case a.is(grant, owner, policy, incomingKey):
		return false
	case a.is(index):
		return !standard.KeepsIndexes(s)
	case a.is(key, check, foreignKey, notNull):
		return !standard.KeepsConstraints(s)
	}
	return s.Exact
}

// constrainAnew is constrain for a table that stays, and is rewritten once it is rid of what gives way to Storage.
func (d *dialect) constrainAnew(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, rewrite func() error,
) error {
	var lifted []attachment
	if !standard.KeepsConstraints(r.Storage) || !standard.KeepsIndexes(r.Storage) {
		all, err := d.attachments(ctx, c, r.Relation)
		if err != nil {
			return err
		}
		lifted = standard.Filter(all, func(a attachment) bool { return a.givesWayTo(r.Storage) || a.is(incomingKey) })
	}
	for i, a := range lifted {
		switch a.kind {
		case notNull:
			lifted[i].remove = "ALTER TABLE " + d.Name(r.Relation) + " ALTER " + quote(a.name) + " DROP NOT NULL"
		case rule:
			lifted[i].remove = "DROP RULE " + quote(a.name) + " ON " + d.Name(r.Relation)
		}
	}
	if err := detach(ctx, c, r.Relation, lifted); err != nil {
		return err
	}
	if err := rewrite(); err != nil {
		return err
	}
	if err := d.constrain(ctx, c, r); err != nil {
		return err
	}
	return d.takeOver(ctx, c, r, standard.Filter(lifted, attachment.isIncoming))
}

func (a attachment) isIncoming() bool { return a.is(incomingKey) }

// takeOver gives a new table attachments of the old one. Another table's foreign key does not hold up an Exact table,
// whose children are built after it. If their rows do not fit yet, the key stays for later rows only. If it has
// nothing left to refer to, it goes, as it does under dbt.
func (d *dialect) takeOver(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, attachments []attachment,
) error {
	if !r.Storage.Exact {
		return d.attach(ctx, c, r.Relation, attachments)
	}
	const rowsDoNotFit = "23503"
	for _, a := range standard.Filter(attachments, attachment.isIncoming) {
		err := attempt(ctx, c, func() error { return standard.Run(ctx, c, a.create) })
		if sqlState(err) == rowsDoNotFit {
			err = a.run(ctx, c, r.Relation, a.create+" NOT VALID")
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	return d.attach(ctx, c, r.Relation, slices.DeleteFunc(slices.Clone(attachments), attachment.isIncoming))
}

// withKeysDeferred checks the foreign keys that refer to a table only after write, as far as they allow it.
func (d *dialect) withKeysDeferred(
	ctx context.Context, c adapters.Conn, table schema.Relation, write func() error,
) error {
	keys, err := standard.Column(ctx, c, `SELECT DISTINCT format('%s.%I', k.connamespace::regnamespace, k.conname)
FROM pg_trigger AS t JOIN pg_constraint AS k ON k.oid = t.tgconstraint AND k.confrelid = t.tgrelid
WHERE t.tgrelid = `+d.oid(table)+` AND k.condeferrable AND NOT k.condeferred`)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		return write()
	}
	set := "SET CONSTRAINTS " + strings.Join(keys, ", ")
	if err := standard.Run(ctx, c, set+" DEFERRED"); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return standard.Run(ctx, c, set+" IMMEDIATE")
}
