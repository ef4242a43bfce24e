package adapter_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

var token = regexp.MustCompile(`^\s+|\s+$|'[^']*'|\w+|\S`)

// tokens drops the white space between tokens. White space at an end counts, as it parts a macro's SQL from the rest.
func tokens(text string) string {
	found := token.FindAllString(text, -1)
	for i, s := range found {
		found[i] = strings.Join(strings.Fields(s), " ")
	}
	return strings.Join(found, " ")
}

// The expected texts are those of dbt-core 1.11 with dbt-duckdb and dbt-postgres, and null where dbt failed.
func TestTemplatesGiveWhatDbtGives(t *testing.T) {
	data, err := os.ReadFile("testdata/dbt.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []map[string]*string
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, adapterType := range []string{"duckdb", "postgres"} {
		p := newProject(t, adapterType)
		for _, c := range cases {
			template, want := *c["template"], c[adapterType]
			got, err := p.render(t, template)
			switch {
			case want == nil && err == nil:
				t.Errorf("%s: %s\n got %q\nwant an error", adapterType, template, got)
			case want != nil && (err != nil || tokens(got) != tokens(*want)):
				t.Errorf("%s: %s\n got %q (error: %v)\nwant %q", adapterType, template, tokens(got), err, tokens(*want))
			}
		}
	}
}
