package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

func TestDiagnosticExcerpts(t *testing.T) {
	long := strings.Repeat("x", 200)
	for name, c := range map[string]struct {
		path, text       string
		line, col, width int
		excerpt          string
	}{
		"a word":             {"m.sql", "one\r\nSELECT amont\r\n", 2, 8, 5, "  2 | SELECT amont\n    |        ^^^^^\n"},
		"tabs and wide text": {"m.sql", "\t名前, e\u0301 x", 1, 9, 1, "  1 |     名前, e\u0301 x\n    |             ^\n"},
		"UTF-16":             {"m.sql", "\xff\xfea\x00b\x00", 1, 2, 0, "  1 | ab\n    |  ^\n"},
		"a long line": {"m.sql", long + "y" + long, 1, 201, 1,
			"  1 | …" + long[:59] + "y" + long[:59] + "…\n    | " + strings.Repeat(" ", 60) + "^\n"},
		"an escape sequence": {"m.sql", "a\x1b[2J", 1, 1, 1, "  1 | a\ufffd[2J\n    | ^\n"},
		"a secret": {"moult.yaml", "  pasword: s3cret", 1, 3, 7,
			"  1 |   pasword: ******\n    |   ^^^^^^^\n"},
		"a variable": {"moult.yaml", `  dsn: "a:${A}:${B:-s3}"`, 1, 3, 3,
			"  1 |   dsn: ***${A}*${B:-**}\"\n    |   ^^^\n"},
		"a shortened line": {"m.sql", "ab", 1, 9, 3, "  1 | ab\n    |   ^\n"},
		"a shortened file": {"m.sql", "ab", 9, 1, 1, ""},
	} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, c.path), []byte(c.text), 0o666); err != nil {
			t.Fatal(err)
		}
		d := diag.UnknownKey.Errorf("wrong").At(diag.Pos{Path: c.path, Line: c.line, Col: c.col, Width: c.width}).
			WithHint("Do this,\nthen that.")
		var got strings.Builder
		Diagnostics(&got, root, diag.List{d}, Style{})
		if want := d.String() + ": error M004: wrong\n" + c.excerpt +
			"  hint: Do this,\n        then that.\n"; got.String() != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, &got, want)
		}
	}
}
