package sqlserver

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Begin implements adapters.Operations.
func (d *dialect) Begin(ctx context.Context, c adapters.Conn) (adapters.Transaction, error) {
	_, err := d.Dialect.Begin(ctx, c)
	return transaction{standard.Transaction{Conn: c}}, err
}

const rollback = "IF @@TRANCOUNT > 0 ROLLBACK"

type transaction struct{ standard.Transaction }

// Rollback allows for an error that has rolled back already.
func (t transaction) Rollback(ctx context.Context) error {
	return standard.Cleanup(ctx, t.Conn, rollback)
}

// createUnless runs a CREATE unless id names something. T-SQL has no IF NOT EXISTS.
func createUnless(ctx context.Context, c adapters.Conn, id, statement string) error {
	found, err := c.Query(ctx, "SELECT "+id)
	if err != nil || found.First() != nil {
		return err
	}
	const alreadyThere = 2714
	if err := standard.Run(ctx, c, statement); !hasNumber(err, alreadyThere) {
		return err
	}
	return nil
}

// CreateSchema implements adapters.Operations.
func (d *dialect) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	return createUnless(ctx, c, "SCHEMA_ID("+text(in.Schema)+")", "CREATE SCHEMA "+quote(in.Schema))
}

// CreateTable implements adapters.Operations.
func (d *dialect) CreateTable(ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column) error {
	definitions := standard.Map(columns, func(c schema.Column) string { return quote(c.Name) + " " + c.Type + " NULL" })
	return createUnless(ctx, c, d.id(table), "CREATE TABLE "+d.Name(table)+" ("+strings.Join(definitions, ", ")+")")
}

// fill makes a table from a query. The outer join keeps SELECT INTO from handing
// down a source's NOT NULL and IDENTITY, which would refuse later rows.
func (d *dialect) fill(ctx context.Context, c adapters.Conn, table schema.Relation, query string) (int64, error) {
	rows := "(\n" + query + "\n) AS q"
	if err := standard.Run(ctx, c, flatten("SELECT TOP (0) q.* INTO "+d.Name(table)+
		" FROM (SELECT 1 AS one) AS o LEFT JOIN "+rows+" ON 1 = 0")); err != nil {
		return 0, err
	}
	if err := d.allowNulls(ctx, c, table); err != nil {
		return 0, err
	}
	return c.Exec(ctx, flatten("INSERT INTO "+d.Name(table)+" WITH (TABLOCK) SELECT * FROM "+rows))
}

// allowNulls lifts the NOT NULL that SELECT INTO puts in the place of an IDENTITY.
func (d *dialect) allowNulls(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	columns, id := "sys.columns", d.id(table)
	if isTemporary(table) {
		columns, id = "tempdb."+columns, "OBJECT_ID("+text("tempdb.."+quote(table.Name))+")"
	}
	rows, err := standard.Texts(ctx, c, "SELECT c.name, "+typeText+", c.collation_name FROM "+columns+
		" AS c WHERE c.is_nullable = 0 AND c.object_id = "+id)
	if err != nil {
		return err
	}
	return standard.Run(ctx, c, standard.Map(rows, func(row []string) string {
		return d.alterColumn(table, row[0], storedColumn{typ: row[1], collation: row[2], nullable: true})
	})...)
}

func isTemporary(r schema.Relation) bool { return r.Schema == "" && strings.HasPrefix(r.Name, "#") }

// Stage implements adapters.Operations with a temporary table.
func (d *dialect) Stage(
	ctx context.Context, c adapters.Conn, name, _ schema.Relation, query string,
) (schema.Relation, int64, error) {
	stage := schema.Relation{Name: "#" + name.Name}
	rows, err := d.fill(ctx, c, stage, query)
	return stage, rows, err
}

// Copy implements adapters.Operations. The copy also has its original's masks and predicates.
func (d *dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	if err := d.checkSeen(ctx, c, from); err != nil {
		return err
	}
	accessPolicies, err := d.accessPolicies(ctx, c, from, to)
	if err != nil {
		return err
	}
	if _, err := d.fill(ctx, c, to, "SELECT * FROM "+d.Name(from)); err != nil {
		return err
	}
	if err := d.attach(ctx, c, to, accessPolicies); err != nil {
		return err
	}
	permissions, _, err := d.accessOf(ctx, c, from)
	if err != nil {
		return err
	}
	return d.makePrivate(ctx, c, to, permissions)
}

// Tidy implements adapters.Operations. Nothing outlives its transaction or session.
func (*dialect) Tidy(context.Context, adapters.Conn, schema.Relation, string) error { return nil }

// Drop implements adapters.Operations.
func (d *dialect) Drop(ctx context.Context, c adapters.Conn, relation adapters.Table) error {
	relation.Relation.Database = ""
	if !isTemporary(relation.Relation) {
		if _, err := d.liftPredicates(ctx, c, relation.Relation, relation.Relation); err != nil {
			return err
		}
	}
	return blocked(d.Dialect.Drop(ctx, c, relation))
}

// Merge implements adapters.Operations. A MERGE has to end in a semicolon.
func (d *dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	return standard.Run(ctx, c, standard.Map(d.MergeSteps(m), func(step string) string { return step + ";" })...)
}

// Index implements adapters.Operations.
func (d *dialect) Index(ctx context.Context, c adapters.Conn, table schema.Relation, wanted [][]string) error {
	if len(wanted) == 0 {
		return nil
	}
	indexes, err := readIndexes(ctx, c, "i.object_id = "+d.id(table))
	if err != nil {
		return err
	}
	taken := standard.Map(indexes, func(i index) string { return i.name })
	var statements []string
	for _, columns := range d.MissingIndexes(wanted, standard.Map(lookups(indexes), func(i index) []string { return i.keys })) {
		name := d.IndexName(table.Name, columns, taken)
		taken, statements = append(taken, name),
			append(statements, "CREATE INDEX "+quote(name)+" ON "+d.local(table)+" ("+d.List("", columns)+")")
	}
	return standard.Run(ctx, c, statements...)
}

// Move implements adapters.Operations.
func (d *dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	predicates, err := d.liftPredicates(ctx, c, from.Relation, to)
	if err != nil {
		return err
	}
	if err := d.move(ctx, c, from, to); err != nil {
		return err
	}
	return d.attach(ctx, c, to, predicates)
}

// move repeats the grants, which a transfer to another schema drops.
func (d *dialect) move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	if !from.View && d.SameName(from.Relation.Schema, to.Schema) {
		return blocked(standard.Run(ctx, c, rename(d.local(from.Relation), to.Name, "OBJECT")))
	}
	grants, err := d.grants(ctx, c, from.Relation, to, sameColumn)
	if err != nil {
		return err
	}
	// Either name may be taken in the other's schema.
	travelling := d.Fit("_moult_moving_" + to.Name)
	statements := []string{
		rename(d.local(from.Relation), travelling, "OBJECT"),
		"ALTER SCHEMA " + quote(to.Schema) + " TRANSFER " + d.local(from.Relation.Sibling(travelling)),
		rename(d.local(to.Sibling(travelling)), to.Name, "OBJECT"),
	}
	if from.View {
		if statements, err = d.moveView(ctx, c, from.Relation, to); err != nil {
			return err
		}
	}
	return blocked(standard.Run(ctx, c, append(statements, grants...)...))
}

// moveView creates the view again, as sp_rename would leave the old name in its definition.
func (d *dialect) moveView(ctx context.Context, c adapters.Conn, from, to schema.Relation) ([]string, error) {
	rows, err := c.Query(ctx, "SELECT OBJECT_DEFINITION("+d.id(from)+")")
	if err != nil {
		return nil, err
	}
	definition := adapters.Text(rows.First())
	if f, ok := newFlattener(definition); ok {
		if end := f.find(0, len(f.tokens), "(", "WITH", "AS"); end >= 0 {
			return []string{"CREATE VIEW " + d.local(to) + " " + definition[f.tokens[end].Start:],
				"DROP VIEW " + d.local(from)}, nil
		}
	}
	return nil, &adapters.Error{Message: "the definition of the view " + from.String() + " cannot be read", Offset: -1}
}

// Comment implements adapters.Operations.
func (d *dialect) Comment(
	_ context.Context, _ adapters.Conn, table adapters.Table, comment *string, columns map[string]string,
) error {
	return d.NoComments(table, comment, columns)
}
