package adapters

import (
	"slices"
	"testing"

	"github.com/moult/moult/internal/sql/parse"
)

func TestSplitScript(t *testing.T) {
	const (
		rule     = "CREATE RULE r AS ON INSERT TO t DO (DELETE FROM a; DELETE FROM b)"
		function = "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END"
	)
	for script, want := range map[string][]string{
		" ; -- a;\n/* b; /* c; */ */ ;":        nil,
		`SELECT ';', E'\';', ";" ; SELECT 2;`:  {`SELECT ';', E'\';', ";"`, "SELECT 2"},
		"/*+ hint */ SELECT 1 -- one;":         {"/*+ hint */ SELECT 1"},
		"DO $a$ BEGIN $$;$$; END $a$;END":      {"DO $a$ BEGIN $$;$$; END $a$", "END"},
		"BEGIN; SELECT 'open; SELECT 2":        {"BEGIN", "SELECT 'open; SELECT 2"},
		rule + ";" + function + "; SELECT 3\n": {rule, function, "SELECT 3"},
	} {
		if got := SplitScript(script, parse.Postgres); !slices.Equal(got, want) {
			t.Errorf("%s\n got: %q\nwant: %q", script, got, want)
		}
	}
}
