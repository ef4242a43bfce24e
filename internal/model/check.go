package model

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
)

// checker collects what is wrong with one model's settings.
type checker struct {
	*Model
	settings   *Settings
	unreadable []string
	found      diag.List
}

// Check reports the settings that a model lacks, that contradict each other, or that the
// warehouse cannot serve. unreadable lists the keys whose values the loader has refused already.
func (m *Model) Check(settings *Settings, unreadable ...string) diag.List {
	c := checker{Model: m, settings: settings, unreadable: unreadable}
	switch m.Materialized {
	case Incremental:
		c.checkStrategy()
		c.checkUnits()
	case Snapshot:
		c.checkSnapshot()
	}
	if warehouse := settings.Warehouse; m.RenameWithDelta && !warehouse.TransactionalDDL {
		c.found.Add(diag.Unsupported.
			Errorf("rename_with_delta needs schema changes that commit with writes, which %s lacks", warehouse.Name).
			At(m.Place("rename_with_delta")).WithHint("Remove the key: the rename then commits before the delta."))
	}
	return c.found
}

// lacks reports whether a key is unset, as opposed to set or refused.
func (c *checker) lacks(key string, empty bool) bool {
	return empty && !slices.Contains(c.unreadable, key)
}

func (c *checker) refuse(key, message, hint string) {
	if _, set := c.Places[key]; !set {
		key = "materialized"
	}
	c.found.Add(diag.BadKeyCombination.Errorf("%s", message).At(c.Place(key)).WithHint("%s", hint))
}

func (c *checker) checkStrategy() {
	noKey, noCursor := c.lacks("unique_key", len(c.UniqueKey) == 0), c.lacks("cursor", c.Cursor == "")
	switch warehouse := c.settings.Warehouse; {
	case slices.Contains(c.unreadable, "incremental_strategy"):
	case c.Strategy == Merge && noKey:
		c.refuse("incremental_strategy", "merge needs a unique_key, and "+c.Name+" has none",
			"Add unique_key with the columns that identify a row.")
	case c.Strategy == DeleteInsert && noKey && noCursor && c.lacks("replace_key", len(c.ReplaceKey) == 0):
		c.refuse("materialized", "the incremental model "+c.Name+" needs a unique_key, a replace_key or a cursor",
			"They say which stored rows a build replaces. To only ever add rows, set incremental_strategy to append.")
	case c.Strategy == Append && noCursor && !warehouse.Transactions:
		c.found.Add(diag.Unsupported.
			Errorf("append without a cursor needs transactions, which %s lacks: a retry could insert the rows twice",
				warehouse.Name).
			At(c.Place("incremental_strategy")).WithHint("Add a cursor, or use merge with a unique_key."))
	}
}

// checkUnits refuses keys that take the cursor for a time beside keys that take it for a number.
func (c *checker) checkUnits() {
	extents := map[string]Extent{"lookback": c.Lookback, "batch_size": c.BatchSize}
	if c.Replay != nil {
		extents["replay_on_change"] = c.Replay.Bounded
	}
	var timed, counted string
	if c.CursorGrain != "" {
		timed = "cursor_grain"
	}
	for _, key := range []string{"batch_size", "lookback", "replay_on_change"} {
		if extents[key].Duration > 0 {
			timed = key
		} else if extents[key].Count > 0 {
			counted = key
		}
	}
	if timed != "" && counted != "" {
		c.refuse(counted, counted+" is a count, but "+timed+" is a time",
			"Give a unit to both for a date or timestamp cursor, and to neither for an integer.")
	}
}

func (c *checker) checkSnapshot() {
	if c.lacks("unique_key", len(c.UniqueKey) == 0) {
		c.refuse("materialized", "the snapshot "+c.Name+" needs a unique_key",
			"Add unique_key with the columns that identify a row.")
	}
	s, syntax := c.Snapshot, c.settings.Syntax
	taken := slices.Concat(c.UniqueKey, s.CheckColumns, []string{s.UpdatedAt})
	for _, validity := range [][2]string{{"valid_from_column", s.ValidFrom}, {"valid_to_column", s.ValidTo}} {
		key, column := validity[0], validity[1]
		if slices.ContainsFunc(taken, func(other string) bool { return syntax.Key(other) == syntax.Key(column) }) {
			c.refuse(key, "the snapshot's "+key+" is "+column+", which another key uses",
				"moult adds that column itself. Give it another name with "+key+".")
		}
		taken = append(taken, column)
	}
}

// CheckColumnMigrations refuses the columns' migrate_from where two claim one stored column, or
// form a chain. place gives the position of Columns[column].MigrateFrom[former].
func (m *Model) CheckColumnMigrations(syntax parse.Dialect, place func(column, former int) diag.Pos) (found diag.List) {
	migrating, claimedBy := map[string]bool{}, map[string]string{}
	for _, column := range m.Columns {
		migrating[syntax.Key(column.Name)] = column.MigrateFrom != nil
	}
	for i, column := range m.Columns {
		for j, former := range column.MigrateFrom {
			if other, taken := claimedBy[syntax.Key(former)]; taken {
				found.Add(diag.BadColumnMigration.Errorf("the columns %s and %s both migrate from %s", other,
					column.Name, former).
					At(place(i, j)).WithHint("A stored column can get one new name. Remove one of the two declarations."))
			} else if migrating[syntax.Key(former)] {
				found.Add(diag.BadColumnMigration.
					Errorf("the column %s migrates from %s, which has a migrate_from of its own", column.Name, former).
					At(place(i, j)).WithHint("A chain or a swap is not safe in place. " +
					"Go through a name that no column uses, one build at a time, or rebuild with --full-refresh."))
			}
			claimedBy[syntax.Key(former)] = column.Name
		}
	}
	return found
}

// CheckName refuses a name that is too long for the warehouse. It calls place only then.
func (w Warehouse) CheckName(name string, place func() diag.Pos) diag.List {
	if w.MaxNameBytes == 0 || len(name) <= w.MaxNameBytes {
		return nil
	}
	tooLong := diag.OverLimit.Errorf("the name %s has %d bytes, and %s allows %d", name, len(name), w.Name, w.MaxNameBytes)
	return diag.List{tooLong.At(place()).WithHint("Shorten it.")}
}
