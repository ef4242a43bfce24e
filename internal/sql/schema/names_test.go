package schema_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

var naming = schema.Naming{Syntax: parse.DuckDB}

// renamed draws new names for columns, and gives the renames that lead to them.
func renamed(t *rapid.T, before []string) (after []string, renames []schema.Rename) {
	after = rapid.Permutation([]string{"a", "b", "c", "d", "e"}).Draw(t, "names")[:len(before)]
	for i, name := range before {
		if name != after[i] {
			renames = append(renames, schema.Rename{From: name, To: after[i]})
		}
	}
	return after, renames
}

func TestComposedRenamesDoWhatBothDid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := []string{"a", "b", "c"}
		middle, first := renamed(t, start)
		end, second := renamed(t, middle)
		both := naming.Compose(first, second)
		for i, name := range start {
			if got := naming.After(both, name); got != end[i] {
				t.Fatalf("%v takes %s to %s, want %s", both, name, got, end[i])
			}
		}
	})
}

func TestEachRenameInSequenceFindsItsNameFree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := []string{"a", "b", "c"}
		_, renames := renamed(t, names)
		ordered, circular := naming.Sequence(renames)
		for _, rename := range ordered {
			if slices.Contains(names, rename.To) {
				t.Fatalf("%v: %s is taken", ordered, rename.To)
			}
			names[slices.Index(names, rename.From)] = rename.To
		}
		for _, rename := range circular {
			if !slices.Contains(names, rename.To) {
				t.Fatalf("%v is called circular, and %s is free", rename, rename.To)
			}
		}
	})
}
