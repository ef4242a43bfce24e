package decide

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// HazardKind is a way in which a step can cost stored rows.
type HazardKind string

// The kinds of hazard.
const (
	// TableReplaced means that every stored row gives way.
	TableReplaced HazardKind = "table_replaced"
	// RowsNotGiven means that the whole query must still give every stored row.
	RowsNotGiven HazardKind = "rows_not_given"
	// WindowReplaced means that a backfill or bounded replay must give the stored rows of its window.
	WindowReplaced HazardKind = "window_replaced"
	// NullKey means that Column, which is to tell rows apart, came after some of the stored rows.
	NullKey HazardKind = "null_key"
	// RepeatedKey means that the unique_key is new to the stored rows.
	RepeatedKey HazardKind = "repeated_key"
	// FutureEnds means that an adopted snapshot's current versions may end in the far future, and not in NULL.
	FutureEnds HazardKind = "future_ends"
	// RetypedKey means that stored keys may no longer match the query's.
	RetypedKey HazardKind = "retyped_key"
)

// Hazard is a risk that only the rows can confirm.
type Hazard struct {
	Kind   HazardKind
	Column string
	// Hint gives the ways on that the decision knows, should the risk be real.
	Hint string
}

// StoredRows is the table that has a model's history now.
type StoredRows struct {
	Table   schema.Relation
	Columns []StoredColumn
}

// StoredColumn is a column as it is stored, with the name that the step knows it by.
type StoredColumn struct {
	schema.Column
	As string
}

func (d *decider) risk(hazard Hazard) { d.decision.Hazards = append(d.decision.Hazards, hazard) }

// historyTable is the table that has a model's history while the plan is made, before any move or rename.
type historyTable struct {
	Table    *adapters.Table
	recorded state.Columns
}

// nameOf gives the name that one of the planned columns has in the table now, or "".
func (h historyTable) nameOf(naming schema.Naming, planned state.Columns, name string) string {
	column, _ := planned.Named(naming, name)
	recorded, _ := h.recorded.ByID(column.ID())
	for _, candidate := range slices.Concat([]string{recorded.Name, name}, column.Formerly) {
		if stored, ok := naming.Find(h.Table.Columns, candidate); ok {
			return stored.Name
		}
	}
	return ""
}

// noteStoredRows says which rows the hazards are about, under the names that their columns have in built.
func (d *decider) noteStoredRows(built state.Built, rows historyTable) {
	stored := StoredRows{Table: rows.Table.Relation}
	for _, column := range built.Columns {
		if now, ok := d.Naming.Find(rows.Table.Columns, rows.nameOf(d.Naming, built.Columns, column.Name)); ok {
			stored.Columns = append(stored.Columns, StoredColumn{now, column.Name})
		}
	}
	d.decision.StoredRows = stored
}
