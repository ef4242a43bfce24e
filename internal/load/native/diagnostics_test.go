package native

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/model"
)

var update = flag.Bool("update", false, "rewrite the expected diagnostics in testdata")

// TestDiagnostics compiles each project in testdata once. Its last file, want,
// holds all that the run must report, with the marked text between «».
func TestDiagnostics(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no projects: %v", err)
	}
	for _, path := range paths {
		t.Run(stem(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			p, diags := Load(configure(t, string(txtar.Format(archive))))
			var got strings.Builder
			for _, d := range diags {
				if d.Path == "" || d.Hint == "" && !strings.Contains(d.Message, " must be ") {
					t.Errorf("no place or no way out: %v", d)
				}
				fmt.Fprintf(&got, "%s «%s» %s %s: %s\n", d.Pos, marked(p, d.Pos), d.Severity, d.Code, d.Message)
				for line := range strings.Lines(d.Hint) {
					fmt.Fprintf(&got, "    %s\n", strings.TrimSuffix(line, "\n"))
				}
			}
			want := &archive.Files[len(archive.Files)-1]
			if *update {
				want.Data = []byte(got.String())
				writeFile(t, ".", path, txtar.Format(archive))
			}
			if got.String() != string(want.Data) {
				t.Errorf("got\n%s\nwant\n%s", &got, want.Data)
			}
		})
	}
}

func marked(p *Project, pos diag.Pos) string {
	files := append(slices.Clip(p.Files), p.Config.File)
	i := slices.IndexFunc(files, func(f *textfile.File) bool { return f.Path == pos.Path })
	if i < 0 || pos.Line == 0 {
		return ""
	}
	line, _ := files[i].Line(pos.Line)
	return string([]rune(line)[pos.Col-1:][:pos.Width])
}

func TestLimits(t *testing.T) {
	cfg := configure(t, "-- seeds/large.csv --\n")
	nested := func(depth int) string {
		return "SELECT " + strings.Repeat("(", depth) + "1" + strings.Repeat(")", depth)
	}
	many := map[string][]byte{}
	for i := range maxModels {
		many[fmt.Sprintf("models/m%d.sql", i)] = []byte("SELECT 1")
	}
	one := func(sql string) map[string][]byte { return map[string][]byte{"models/m.sql": []byte(sql)} }
	padded := func(size int) string { return "SELECT 1" + strings.Repeat(" ", size-len("SELECT 1")) }
	for name, c := range map[string]struct {
		files   map[string][]byte
		refused bool
	}{
		"4 MiB":               {one(padded(4 << 20)), false},
		"over 4 MiB":          {one(padded(4<<20 + 1)), true},
		"400 levels":          {one(nested(400)), false},
		"501 levels":          {one(nested(501)), true},
		"100,000 levels":      {one(nested(100_000)), true},
		"a deep header":       {one("MODEL (tags " + strings.Repeat("[", 100_000) + "); SELECT 1"), true},
		"a chain of OR":       {one("SELECT 1 WHERE true" + strings.Repeat(" OR 1 = 2", 20_000)), false},
		"a chain of unions":   {one("SELECT 1" + strings.Repeat(" UNION ALL SELECT 1 FROM ref('large')", 20_000)), false},
		"50,000 and the seed": {many, true},
	} {
		p, diags := LoadOverlay(cfg, c.files)
		if refused := len(diags) == 1 && diags[0].Code == diag.OverLimit; refused != c.refused || !refused && (len(diags) > 0 || p.Model("m").Query.Unparsed) {
			t.Errorf("%s: got %v", name, diags)
		}
	}
	if err := os.Truncate(filepath.Join(cfg.Root, "seeds/large.csv"), 256<<20+1); err != nil {
		t.Fatal(err)
	}
	if _, diags := Load(cfg); len(diags) != 1 || diags[0].Code != diag.OverLimit || diags[0].Path != "seeds/large.csv" {
		t.Errorf("a seed over 256 MiB: got %v", diags)
	}
}

func TestFolders(t *testing.T) {
	cfg := configure(t, `
-- models/a.SQL --
SELECT 1
-- models/.#a.sql --
an editor's lock
-- seeds/~$prices.csv --
a spreadsheet's lock
-- shared/b.sql --
SELECT 1
`)
	for link, target := range map[string]string{"models/shared": "../shared", "models/loop": ".", "models/dangling.sql": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(cfg.Root, link)); err != nil {
			t.Skip(err)
		}
	}
	p, diags := Load(cfg)
	if len(diags) != 1 || diags[0].Code != diag.UnreadableFile || diags[0].Path != "models/dangling.sql" {
		t.Errorf("got %v", diags)
	}
	if got := names(p.Models); !slices.Equal(got, []string{"a", "b", "dangling"}) {
		t.Errorf("got %v", got)
	}
	p = overlaid(t, cfg, map[string][]byte{"models/dangling.sql": nil, "models/a.SQL": nil, "models/c.sql": []byte("SELECT 1")})
	if got := names(p.Models); !slices.Equal(got, []string{"b", "c"}) {
		t.Errorf("with an overlay: got %v", got)
	}
}

// The janitor takes the models of a folder that is not read for gone.
func TestAFolderThatCannotBeReachedIsNotPassedOver(t *testing.T) {
	for _, link := range []string{"models", "models/shared", "seeds"} {
		cfg := configure(t, "")
		path := filepath.Join(cfg.Root, link)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.Symlink("not/mounted", path)); err != nil {
			t.Skip(err)
		}
		if _, diags := Load(cfg); len(diags) != 1 || !diags.HasErrors() || diags[0].Code != diag.FileNotRead || diags[0].Path != link {
			t.Errorf("%s: got %v", link, diags)
		}
	}
}

func TestManyUnknownNamesAreAllReported(t *testing.T) {
	const models = 2000
	files := map[string][]byte{}
	for i := range models {
		files[fmt.Sprintf("models/m%d.sql", i)] = fmt.Appendf(nil, "FROM ref('mm%d')", i)
	}
	p, diags := LoadOverlay(configure(t, ""), files)
	if guessed := strings.Count(diags.Error(), "Did you mean"); len(diags) != models || guessed != model.MaxCompared/models {
		t.Errorf("got %d errors with %d suggestions", len(diags), guessed)
	}
	if _, err := p.Lookup("m1999x"); err == nil || !strings.Contains(err.Error(), "Did you mean m1999?") {
		t.Errorf("got %v", err)
	}
}
