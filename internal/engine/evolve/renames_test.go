package evolve_test

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

func TestDecide(t *testing.T) {
	naming := schema.Naming{Syntax: parse.DuckDB}
	asBuilt := state.Columns{{Column: schema.Column{Name: "amount"}}}
	renamed := asBuilt.Renamed(naming, []schema.Rename{{From: "amount", To: "net"}})
	for _, c := range []struct {
		name, formerly, stored, produced string
		recorded                         state.Columns
		origin                           string
		want                             evolve.Decision
	}{
		{"plain", "amount", "amount", "net", asBuilt, "amount", evolve.RenameInPlace},
		{"another case", "amount", "AMOUNT", "net", asBuilt, "amount", evolve.RenameInPlace},
		{"renamed by hand", "amount", "net", "net", asBuilt, "amount", evolve.AlreadyRenamed},
		{"recorded", "amount", "net", "net", renamed, "amount", evolve.Done},
		{"old name selected again", "amount", "net", "net amount", renamed, "amount", evolve.Done},
		{"old name stored again", "amount", "net amount", "net amount", renamed, "amount", evolve.Done},
		{"old name stored again, not selected", "amount", "net amount", "net", renamed, "amount", evolve.Conflict},
		{"both stored", "amount", "net amount", "net", asBuilt, "amount", evolve.Conflict},
		{"neither stored", "gross", "amount", "net amount", asBuilt, "gross", evolve.SourceMissing},
		{"still selected", "amount", "amount", "net amount", asBuilt, "amount", evolve.StillProduced},
		{"two renames behind", "revenue amount", "amount", "net", asBuilt, "amount", evolve.RenameInPlace},
		{"the newest stored name wins", "revenue amount", "amount revenue", "net", nil, "revenue", evolve.RenameInPlace},
	} {
		origin, got := evolve.Declaration{
			Name: "net", Formerly: strings.Fields(c.formerly), Stored: strings.Fields(c.stored), Recorded: c.recorded,
			Produced: strings.Fields(c.produced),
		}.Decide(naming)
		if origin != c.origin || got != c.want {
			t.Errorf("%s: %s, %q; want %s, %q", c.name, origin, got, c.origin, c.want)
		}
	}
}
