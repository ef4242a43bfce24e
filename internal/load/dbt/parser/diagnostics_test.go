package parser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/internal/base/diag"
)

// TestDiagnostics reads testdata/diagnostics.txt, where each case starts with "== " and its name, goes on with the
// diagnostics that it should give, and ends with its files.
func TestDiagnostics(t *testing.T) {
	for _, text := range strings.Split("\n"+string(must(os.ReadFile("testdata/diagnostics.txt"))), "\n== ")[1:] {
		name, archive, _ := strings.Cut(text, "\n")
		t.Run(name, func(t *testing.T) {
			_, _, diags := Parse(t.Context(), writeProject(t, archive))
			var got strings.Builder
			for _, d := range diags {
				fmt.Fprintf(&got, "%s %s %s: %s\n", d.Severity, d.Code, d.Pos, d.Message)
			}
			if want := string(txtar.Parse([]byte(archive)).Comment); got.String() != want {
				t.Errorf("got:\n%swant:\n%s", &got, want)
			}
		})
	}
}

func TestCodesOfTheParser(t *testing.T) {
	for code, archive := range map[diag.Code]string{
		diag.PackagesMissing:  "-- dependencies.yml --\npackages: [{package: a/b}]\n",
		diag.UnusedProperties: "-- models/s.yml --\nseeds: [{name: gone}]\n",
		diag.AccessDenied: "-- models/a.sql --\n{{ ref('l') }}\n-- dbt_packages/lib/models/l.sql --\n" +
			"-- dbt_packages/lib/dbt_project.yml --\nname: lib\nrestrict-access: true\n",
	} {
		if _, _, diags := Parse(t.Context(), writeProject(t, archive)); len(diags) != 1 || diags[0].Code != code {
			t.Errorf("got %v, want %s", diags, code)
		}
	}
}

func TestLargeFilesAreRefused(t *testing.T) {
	names := []string{"models/a.sql", "models/a.yml", "seeds/s.csv"}
	req := writeProject(t, "-- "+strings.Join(names, " --\n-- ")+" --\n")
	for _, name := range names {
		if err := os.Truncate(filepath.Join(req.Root, name), 300<<20); err != nil {
			t.Fatal(err)
		}
	}
	_, _, diags := Parse(t.Context(), req)
	if len(diags) != len(names) {
		t.Fatal(diags)
	}
	for i, d := range diags {
		if d.Code != diag.OverLimit || d.Path != names[i] {
			t.Errorf("got %v for %s", d, names[i])
		}
	}
}
