package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// archiveCheck compares an archive with its model's table.
type archiveCheck struct {
	*session.Session
	record *state.Record
	// archive and table are their quoted names, and archived and stored their states.
	archive, table   string
	archived, stored state.Built
	// byRow means that the key does not say which stored row has taken an archived row's place.
	byRow bool
}

// columnPair is a column of the archive with its counterpart in the table.
type columnPair struct {
	archived, stored state.Column
	// mustEqual is set where another value in the table is not known to be a newer value of the same thing.
	mustEqual bool
}

// onlyCopy says what an archive holds that its model's table lacks, or is nil if nothing.
func onlyCopy(ctx context.Context, s *session.Session, chore plan.Chore) (*plan.OnlyCopy, error) {
	only, err := compareArchive(ctx, s, chore)
	if _, refused := diag.Of(err); refused || adapters.Rejection(ctx, err) != nil {
		const holds = "its rows, as far as is known: the warehouse does not let them be compared with the table's"
		return &plan.OnlyCopy{Holds: holds}, nil
	}
	return only, err
}

func compareArchive(ctx context.Context, s *session.Session, chore plan.Chore) (*plan.OnlyCopy, error) {
	r := chore.Record
	archive, err := s.Dialect.Inspect(ctx, s.Conn, r.Relation)
	if err != nil || archive == nil {
		return nil, err
	}
	if err := adapters.CheckCopy(ctx, s.Conn, s.Dialect, r.Relation); err != nil {
		return nil, err
	}
	c := archiveCheck{Session: s, record: r, archive: s.Dialect.Name(r.Relation), byRow: chore.ByRow}
	c.archived, _ = evolve.Settle(s.Naming, r.Built, archive.Columns)
	columns := slices.DeleteFunc(slices.Clone(archive.Columns), func(column schema.Column) bool {
		_, recorded := c.archived.Columns.Named(s.Naming, column.Name)
		return !recorded && strings.HasPrefix(strings.ToLower(column.Name), model.ReservedPrefix) // moult's own bookkeeping
	})
	c.archived.Columns = c.archived.Columns.Identify(s.Naming, columns, r.Seq+1)
	rows, filled, err := c.filledColumns(ctx)
	if err != nil || rows == 0 {
		return nil, err
	}
	if found, err := c.readTable(ctx, chore.Table); err != nil {
		return nil, err
	} else if !found {
		holds := fmt.Sprintf("%s of %s, which has no table now", diag.Count(rows, "row"), r.Model)
		return &plan.OnlyCopy{Rows: rows, Holds: holds}, nil
	}
	only, err := c.compare(ctx, rows, filled)
	if err != nil || (only.Rows == 0 && len(only.Columns) == 0) {
		return nil, err
	}
	var parts []string
	if only.Rows > 0 {
		parts = append(parts, diag.Count(only.Rows, "row"))
	}
	if len(only.Columns) > 0 {
		parts = append(parts, "values of "+strings.Join(only.Columns, ", "))
	}
	only.Holds = fmt.Sprintf("%s that %s does not have", strings.Join(parts, " and "), chore.Table)
	return &only, nil
}

// filledColumns counts the archive's rows, and gives its columns that have a value.
func (c *archiveCheck) filledColumns(ctx context.Context) (rows int64, filled state.Columns, err error) {
	counts := []string{"count(*) AS n"}
	for i, column := range c.archived.Columns {
		counts = append(counts, fmt.Sprintf("count(CASE WHEN a.%s IS NULL THEN NULL ELSE 1 END) AS n%d",
			c.Quote(column.Name), i))
	}
	found, err := c.Query(ctx, "SELECT "+strings.Join(counts, ", ")+" FROM "+c.archive+" AS a")
	if err != nil {
		return 0, nil, err
	}
	for i, column := range c.archived.Columns {
		if adapters.Int(found.Values[0][i+1]) > 0 {
			filled = append(filled, column)
		}
	}
	return adapters.Int(found.First()), filled, nil
}

// readTable reports whether the model has a table. A view stores nothing.
func (c *archiveCheck) readTable(ctx context.Context, relation schema.Relation) (bool, error) {
	if relation.IsZero() {
		return false, nil
	}
	table, err := c.Dialect.Inspect(ctx, c.Conn, relation)
	if err != nil || table == nil || table.View {
		return false, err
	}
	record, err := c.Store.Record(ctx, relation)
	if err != nil || !record.Is(state.Model) {
		return false, err
	}
	c.table, c.stored = c.Dialect.Name(relation), c.DescribeStored(record, table.Columns)
	return true, adapters.CheckCopy(ctx, c.Conn, c.Dialect, relation)
}

func (c *archiveCheck) compare(ctx context.Context, rows int64, filled state.Columns) (only plan.OnlyCopy, err error) {
	keyIDs := c.rowIdentity()
	var key, values []columnPair
	for _, column := range c.archived.Columns {
		_, hasValues := filled.ByID(column.ID())
		isKey := slices.Contains(keyIDs, column.ID())
		if !hasValues && !isKey {
			continue
		}
		switch pair, found, err := c.counterpart(ctx, column); {
		case err != nil:
			return only, err
		case !found && hasValues:
			only.Columns = append(only.Columns, column.Name)
		case found && isKey:
			key = append(key, pair)
		case found:
			values = append(values, pair)
		}
	}
	if len(key)+len(values) == 0 {
		only.Rows = rows
		return only, nil
	}
	if len(key) > 0 && len(key) == len(keyIDs) {
		if byKey, unique, err := c.byKey(ctx, key, values); err != nil || unique {
			only.Rows, only.Columns = byKey.Rows, append(only.Columns, byKey.Columns...)
			return only, err
		}
	}
	compared := slices.Concat(key, values)
	// A column such as now() differs in each copy of a row, so it tells rows apart only if no other column does.
	if stable := slices.DeleteFunc(slices.Clone(compared), func(pair columnPair) bool {
		return slices.Contains(c.archived.Volatile, pair.archived.ID())
	}); len(stable) > 0 {
		compared = stable
	}
	only.Rows, err = c.missingRows(ctx, compared)
	return only, err
}

// rowIdentity gives the ids of the columns that tell one archived row from another, or nil.
func (c *archiveCheck) rowIdentity() []string {
	archived, stored := c.archived, c.stored
	key, validFrom, strategy := archived.Key, archived.ValidFrom, archived.Strategy
	if c.record.Is(state.RemovedRows) || (archived.Materialized == model.Incremental && strategy == "") {
		// Format 1 did not record the key, and the model's present key has to do.
		key, strategy = stored.Key, stored.Strategy
	}
	if len(key) == 0 || strategy == model.Append || c.byRow {
		return nil
	}
	if validFrom != "" {
		return append(slices.Clone(key), validFrom)
	}
	return key
}

// counterpart finds the table's column that can hold an archived column's values.
func (c *archiveCheck) counterpart(ctx context.Context, archived state.Column,
) (pair columnPair, found bool, err error) {
	pair.archived = archived
	if pair.stored, found = c.stored.Columns.ByID(archived.ID()); !found {
		// A column that was made again under the name has another identity.
		pair.stored, found = c.stored.Columns.Named(c.Naming, archived.Name)
		_, continuesAnother := c.archived.Columns.ByID(pair.stored.ID())
		if pair.mustEqual = true; !found || continuesAnother {
			return pair, false, nil
		}
	}
	// A row is displaced with its key still in the table if it loses a struct's field.
	isStruct := holdsStruct(c.Dialect.ParseType(archived.Type))
	pair.mustEqual = pair.mustEqual || (isStruct && !c.record.Is(state.Archive))
	if evolve.Fits(c.Dialect, archived.Type, pair.stored.Type) {
		return pair, true, nil
	}
	altered, err := c.Count(ctx, c.archive,
		c.Dialect.Altered("t."+c.Quote(archived.Name), archived.Type, pair.stored.Type))
	if adapters.Rejection(ctx, err) != nil {
		return pair, false, nil
	}
	return pair, altered == 0, err
}

func holdsStruct(t schema.Type) bool {
	return t.Kind == schema.Struct || (t.Element != nil && holdsStruct(*t.Element))
}

// byKey finds the keys that the table lacks, and the columns that are NULL in the table
// where the archive has a value. The result says nothing unless the key is unique in the archive.
func (c *archiveCheck) byKey(ctx context.Context, key, values []columnPair,
) (only plan.OnlyCopy, unique bool, err error) {
	key = slices.Clone(key)
	var others []columnPair
	for _, pair := range values {
		if pair.mustEqual {
			key = append(key, pair)
		} else {
			others = append(others, pair)
		}
	}
	groups := []string{"min(u.side) AS side", "sum(CASE WHEN u.side = 1 THEN 1 ELSE 0 END) AS n"}
	totals := []string{
		"count(CASE WHEN g.n > 1 THEN 1 END) AS repeated", "count(CASE WHEN g.side = 1 THEN 1 END) AS missing",
	}
	for i := range others {
		groups = append(groups, fmt.Sprintf("max(u.v%[1]d) AS v%[1]d", i))
		totals = append(totals, fmt.Sprintf("count(CASE WHEN g.side < 0 AND g.v%[1]d = 1 THEN 1 END) AS v%[1]d", i))
	}
	found, err := c.Query(ctx, "SELECT "+strings.Join(totals, ", ")+" FROM "+c.grouped(groups, key, others)+" AS g")
	if err != nil {
		return only, false, err
	}
	counts := found.Values[0]
	for i, pair := range others {
		if adapters.Int(counts[i+2]) > 0 {
			only.Columns = append(only.Columns, pair.archived.Name)
		}
	}
	only.Rows = adapters.Int(counts[1])
	return only, adapters.Int(counts[0]) == 0, nil
}

// missingRows counts the archive's rows that have no identical row of their own in the table.
func (c *archiveCheck) missingRows(ctx context.Context, columns []columnPair) (int64, error) {
	integer := c.Dialect.SpellType(schema.Type{Kind: schema.Integer, Bits: 64})
	found, err := c.Query(ctx, "SELECT CAST(sum(g.n) AS "+integer+") AS n FROM "+
		c.grouped([]string{"sum(u.side) AS n"}, columns, nil)+" AS g WHERE g.n > 0")
	return adapters.Int(found.First()), err
}

// grouped aggregates the rows u of the archive and the table by some columns. u.side is 1 in
// the archive and -1 in the table. For each other column, u.v<i> is 0 for NULL, and else 1 in the
// archive and 2 in the table.
func (c *archiveCheck) grouped(aggregates []string, by, others []columnPair) string {
	archive, table, keys := []string{"1 AS side"}, []string{"-1 AS side"}, make([]string, len(by))
	for i, pair := range by {
		typ := pair.stored.Type
		converted := c.Dialect.Convert("a."+c.Quote(pair.archived.Name), pair.archived.Type, typ)
		archive = append(archive, fmt.Sprintf("%s AS k%d", c.Dialect.Exact(converted, typ), i))
		table = append(table, fmt.Sprintf("%s AS k%d", c.Dialect.Exact("t."+c.Quote(pair.stored.Name), typ), i))
		keys[i] = fmt.Sprint("u.k", i)
	}
	for i, pair := range others {
		archive = append(archive, fmt.Sprintf("CASE WHEN a.%s IS NULL THEN 0 ELSE 1 END AS v%d",
			c.Quote(pair.archived.Name), i))
		table = append(table, fmt.Sprintf("CASE WHEN t.%s IS NULL THEN 0 ELSE 2 END AS v%d", c.Quote(pair.stored.Name), i))
	}
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s FROM %s AS a UNION ALL SELECT %s FROM %s AS t) AS u GROUP BY %s)",
		strings.Join(aggregates, ", "), strings.Join(archive, ", "), c.archive, strings.Join(table,
			", "), c.table, strings.Join(keys, ", "))
}
