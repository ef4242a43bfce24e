package parse

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// corpus gives the sample queries of a dialect, by file name.
func corpus(t testing.TB, d Dialect) map[string]string {
	paths, err := filepath.Glob(filepath.Join("testdata", "corpus", d.String(), "*.sql"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no corpus for %s: %v", d, err)
	}
	queries := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		queries[path] = string(text)
	}
	return queries
}

func mustParse(t testing.TB, sql string, d Dialect) *Query {
	t.Helper()
	query, err := Parse(sql, d)
	if parseErr := (*Error)(nil); errors.As(err, &parseErr) {
		t.Errorf("%s: %v\n%s‸%s", d, err, sql[:parseErr.Offset], sql[parseErr.Offset:])
	}
	return query
}

func TestCorpusParses(t *testing.T) {
	for _, d := range Dialects {
		for _, sql := range corpus(t, d) {
			mustParse(t, sql, d)
		}
	}
}
