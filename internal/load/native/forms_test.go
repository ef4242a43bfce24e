package native

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/settings"
)

func exampleConfig(t *testing.T) *settings.Config {
	t.Helper()
	adapters := testAdapters()
	adapters[1].Keys = []string{"dsn"}
	cfg, diags := settings.Load(settings.Request{Dir: "../../../examples/shop", Adapters: adapters})
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return cfg
}

var indentation = regexp.MustCompile(`(?m)^(  )+`)

// savedOtherwise gives a file as some other editor would have saved it.
func savedOtherwise(t *rapid.T, file *textfile.File) []byte {
	step := rapid.SampledFrom([]string{"  ", "\t", "\u00a0\u00a0"}).Draw(t, "indent")
	text := indentation.ReplaceAllStringFunc(file.Text, func(lead string) string { return strings.Repeat(step, len(lead)/2) })
	text = strings.ReplaceAll(text, ": ", rapid.SampledFrom([]string{": ", ":\t", ":\u00a0"}).Draw(t, "colon"))
	text = rapid.SampledFrom([]string{"", "\n\n"}).Draw(t, "top") + strings.TrimSpace(text) + rapid.SampledFrom([]string{"", "\n", " \n\n"}).Draw(t, "bottom")
	text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline"))
	form := textfile.File{Encoding: rapid.SampledFrom([]textfile.Encoding{textfile.UTF8, textfile.UTF16LE, textfile.UTF16BE}).Draw(t, "encoding")}
	form.BOM = form.Encoding != textfile.UTF8 || rapid.Bool().Draw(t, "mark")
	return form.Encode(text)
}

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	cfg := exampleConfig(t)
	original := overlaid(t, cfg, nil)
	rapid.Check(t, func(t *rapid.T) {
		files := map[string][]byte{}
		for _, file := range original.Files {
			files[file.Path] = savedOtherwise(t, file)
		}
		for i, m := range overlaid(t, cfg, files).Models {
			got, want := meaning(m), meaning(original.Models[i])
			// The definition covers the query, whose blanks may differ.
			if got.Query = want.Query; !reflect.DeepEqual(got, want) || strings.ContainsAny(m.Query.SQL(), "\r\u00a0") {
				t.Fatalf("got %+v\nwant %+v", got, want)
			}
		}
	})
}

// A file is compiled after every keystroke in the editor, so in every state between two good ones.
func TestDamagedFilesGetPlacedDiagnostics(t *testing.T) {
	cfg := exampleConfig(t)
	files := overlaid(t, cfg, nil).Files
	pieces := strings.Split(`(|)|[|]|{{|}}|{%|,|;|'|"|: |- |--|/*|é|.|__var(|ref(|version 2,|enabled false,|migrate_from |audits |&a |*a|	|`+"\n", "|")
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			file := files[rapid.IntRange(0, len(files)-1).Draw(t, "file")]
			start := rapid.IntRange(0, len(file.Text)).Draw(t, "start")
			end := min(start+rapid.IntRange(0, 40).Draw(t, "length"), len(file.Text))
			text := file.Text[:start] + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3).Draw(t, "typed"), "") + file.Text[end:]
			p, diags := LoadOverlay(cfg, map[string][]byte{file.Path: []byte(text)})
			for _, d := range diags {
				if d.Path == "" || d.Line < 1 || d.Col < 1 {
					t.Fatalf("no place: %v", d)
				}
				marked(p, d.Pos) // panics unless the place lies within its line
			}
		}
	})
}
