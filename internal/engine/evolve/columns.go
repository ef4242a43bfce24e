package evolve

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// ChangeKind is what happens to a column that differs between table and query.
type ChangeKind string

// The kinds. Keep leaves the table's side as it is.
const (
	Add     ChangeKind = "add"
	Drop    ChangeKind = "drop"
	Keep    ChangeKind = "keep"
	Widen   ChangeKind = "widen"
	Convert ChangeKind = "convert"
	Replace ChangeKind = "replace"
	// Join fills the gaps of the column Into with this one's values, and then drops it.
	Join ChangeKind = "join"
)

// Change is one difference between a table and its query, and what is done about it.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Column string     `json:"column"`
	// From is the stored type and To the new one; each is empty where there is no column.
	From string `json:"from"`
	To   string `json:"to"`
	// Stops is set if the policy does not allow the change.
	Stops bool `json:"stops,omitempty"`
	// Destructive changes discard Values stored values that are not NULL.
	Destructive bool  `json:"destructive,omitempty"`
	Values      int64 `json:"values,omitempty"`
	// Similar is the removed column that an added one resembles.
	Similar string `json:"similar_to,omitempty"`
	// Empty marks a replaced column that holds only NULLs, and so loses nothing.
	Empty bool   `json:"empty,omitempty"`
	Into  string `json:"into,omitempty"`
}

// difference is a row of the policy table.
type difference uint8

const (
	isNew difference = iota
	isGone
	isWider
	isNarrower
	isUnrelated
)

// allowed lists what each policy does. A difference that it leaves out stops the build.
var allowed = map[model.SchemaPolicy]map[difference]ChangeKind{
	model.AppendNewColumns: {isNew: Add, isGone: Keep, isWider: Widen, isNarrower: Keep},
	model.SyncAllColumns:   {isNew: Add, isGone: Drop, isWider: Widen, isNarrower: Keep, isUnrelated: Convert},
	model.IgnoreChanges:    {isNew: Keep, isGone: Keep, isNarrower: Keep},
	model.FailOnChange:     {},
}

// Diff lists the differences between a table and its query under a policy. The
// caller turns a Convert into a Replace if the stored values would not survive it.
func Diff(d adapters.Dialect, policy model.SchemaPolicy, stored, query []schema.Column) []Change {
	naming := schema.Naming{Syntax: d.Syntax()}
	var changes []Change
	note := func(kind difference, change Change) {
		var ok bool
		if change.Kind, ok = allowed[policy][kind]; !ok {
			change.Kind, change.Stops = allowed[model.SyncAllColumns][kind], true
		}
		change.Destructive = change.Kind == Drop && !change.Stops
		changes = append(changes, change)
	}
	for _, column := range query {
		old, found := naming.Find(stored, column.Name)
		if !found {
			note(isNew, Change{Column: column.Name, To: column.Type})
			continue
		}
		if old.Type == column.Type {
			continue
		}
		change := Change{Column: old.Name, From: old.Type, To: column.Type}
		switch fit, common := schema.Compare(d.ParseType(old.Type), d.ParseType(column.Type), d.Capabilities().
			MaxDecimalDigits); fit {
		case schema.Identical:
		case schema.Wider:
			note(isWider, change)
		case schema.Overlapping:
			change.To = d.SpellType(common)
			note(isWider, change)
		case schema.Narrower, schema.Uncovered:
			note(isNarrower, change)
		case schema.Unrelated:
			note(isUnrelated, change)
		}
	}
	for _, old := range stored {
		if _, found := naming.Find(query, old.Name); !found {
			note(isGone, Change{Column: old.Name, From: old.Type})
		}
	}
	return changes
}

// Result is a table's columns after changes.
func Result(stored []schema.Column, changes []Change) []schema.Column {
	columns := slices.Clone(stored)
	for _, change := range changes {
		at := slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == change.Column })
		if change.Kind == Drop || change.Kind == Replace || change.Kind == Join {
			columns = slices.Delete(columns, at, at+1)
		}
		switch change.Kind {
		case Add, Replace:
			columns = append(columns, schema.Column{Name: change.Column, Type: change.To})
		case Widen, Convert:
			columns[at].Type = change.To
		}
	}
	return columns
}

// Remaining gives the statements that changes still need on a table whose columns
// are stored. Without transactional DDL an earlier try may have made some of them.
func Remaining(d adapters.Dialect, changes []Change, stored []schema.Column) []adapters.Change {
	naming := schema.Naming{Syntax: d.Syntax()}
	var steps []adapters.Change
	for _, change := range changes {
		old, present := naming.Find(stored, change.Column)
		untouched := present && old.Type == change.From
		add := adapters.Change{Kind: adapters.Add, Column: schema.Column{Name: change.Column, Type: change.To}}
		drop := adapters.Change{Kind: adapters.Drop, Column: old}
		switch {
		case (change.Kind == Add || change.Kind == Replace) && !present:
			steps = append(steps, add)
		case change.Kind == Drop && present:
			steps = append(steps, drop)
		case change.Kind == Replace && untouched:
			steps = append(steps, drop, add)
		case (change.Kind == Widen || change.Kind == Convert) && untouched:
			steps = append(steps, adapters.Change{Kind: adapters.Retype, Column: old, To: change.To})
		}
	}
	return steps
}

// SameType reports whether two spellings hold the same values.
func SameType(d adapters.Dialect, a, b string) bool {
	return Fits(d, a, b) && Fits(d, b, a)
}

// Uncovered reports whether two types are exact numbers that no type holds both of, as
// are a Snowflake integer, which has 38 digits, and any decimal with a fraction.
func Uncovered(d adapters.Dialect, a, b string) bool {
	fit, _ := schema.Compare(d.ParseType(a), d.ParseType(b), d.Capabilities().MaxDecimalDigits)
	return fit == schema.Uncovered
}

// Widens reports whether a policy lets a column's type grow.
func Widens(policy model.SchemaPolicy) bool { return allowed[policy][isWider] == Widen }

// Shared is a stored type without the struct fields that the query's type lacks. It is
// the zero type if nothing is left, and ok is false if the query lacks nothing.
func Shared(stored, query schema.Type) (shared schema.Type, ok bool) {
	switch {
	case stored.Kind != query.Kind:
	case stored.Kind == schema.List:
		if element, lacks := Shared(*stored.Element, *query.Element); lacks && element.Kind != schema.Other {
			return schema.Type{Kind: schema.List, Element: &element}, true
		} else if lacks {
			return schema.Type{}, true
		}
	case stored.Kind == schema.Struct:
		for _, field := range stored.Fields {
			given, found := query.Field(field.Name)
			part, lacks := Shared(field.Type, given)
			if ok = ok || lacks || !found; found && (!lacks || part.Kind != schema.Other) {
				shared.Kind, shared.Fields = schema.Struct, append(shared.Fields, schema.Field{Name: field.Name, Type: part})
			}
		}
		if ok {
			return shared, true
		}
	}
	return stored, false
}

// Fits reports whether every value of one type fits exactly in another.
func Fits(d adapters.Dialect, from, to string) bool {
	return from == to || schema.Holds(d.ParseType(to), d.ParseType(from))
}

// Rebuilt lists how a relation that is built from scratch differs from the one before it.
func Rebuilt(d adapters.Dialect, before, after []schema.Column) []Change {
	if slices.Equal(before, after) {
		return nil
	}
	changes := Diff(d, model.SyncAllColumns, before, after)
	for i, change := range changes {
		changes[i].Destructive = false
		if column, ok := (schema.Naming{Syntax: d.Syntax()}).Find(after, change.Column); ok && change.From != "" {
			changes[i].Kind, changes[i].To = Replace, column.Type
			if Fits(d, change.From, column.Type) {
				changes[i].Kind = Widen
			}
		}
	}
	return changes
}
