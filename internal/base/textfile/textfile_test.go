package textfile

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/base/diag"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]Encoding{
		"a€":                 UTF8,
		"\xef\xbb\xbfa€":     UTF8,
		"\xff\xfea\x00\xac ": UTF16LE,
		"\xfe\xff\x00a \xac": UTF16BE,
	} {
		if file, err := Decode("f", []byte(data)); err != nil || file.Text != "a€" || file.Encoding != want {
			t.Errorf("%q: got %+v, %v", data, file, err)
		}
	}
}

func TestAReplacementCharacterIsText(t *testing.T) {
	for _, data := range []string{"\ufffd", "\xff\xfe\xfd\xff"} {
		if file, err := Decode("f", []byte(data)); err != nil || file.Text != "\ufffd" {
			t.Errorf("%q: got %+v, %v", data, file, err)
		}
	}
}

func TestDecodeRefusesAtThePlace(t *testing.T) {
	for data, place := range map[string]string{
		"a\x00\xac ":                    "f:1:2",
		"one\r\ncaf\xe9":                "f:2:4",
		"\xef\xbb\xbfa\x80":             "f:1:2",
		"\ufffd\n€ and \x80":            "f:2:7",
		"a\n\n\x8e\x52\x93\x63":         "f:3:1",
		"\xff\xfea\x00b":                "f:1:2",
		"\xff\xfe\n\x00\x00\xd8a\x00":   "f:2:1",
		"\xff\xfe\x00\x00a\x00\x00\x00": "f:1:1",
		"select \x00":                   "f:1:8",
	} {
		_, err := Decode("f", []byte(data))
		list, _ := diag.Of(err)
		if len(list) != 1 || list[0].Code != diag.UnreadableFile || list[0].String() != place ||
			!strings.Contains(list[0].Hint, "UTF-8") {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestNamed(t *testing.T) {
	for name, want := range map[string]Encoding{
		"Shift_JIS": "shift_jis", "latin1": "iso-8859-1", "WINDOWS-1252": "windows-1252", "gbk": "gbk", "IBM850": "ibm850",
		"UTF-16LE": UTF16LE, "utf-8": "", "utf-16": "",
	} {
		if got, known := Named(name); got != want || !known {
			t.Errorf("%s: got %q, %t", name, got, known)
		}
	}
	for _, name := range []string{"", "ansi", "utf-7"} {
		if got, known := Named(name); known {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatDecodesEncodesToTheSameBytes(t *testing.T) {
	pieces := []string{"a", "\x00", "a\x00", "\r\n", "é", "\xe9", "\x81", "\xff\xfe", "\xfe\xff", "\xef\xbb\xbf",
		"=\xd8\x00\xde"}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			data := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), ""))
			if file, err := Decode("f", data); err == nil {
				if again := file.Encode(file.Text); !bytes.Equal(again, data) {
					t.Fatalf("%q became %q", data, again)
				}
			}
		}
	})
}

func TestPlaces(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n", "\r"} {
		file := &File{Path: "f", Text: strings.ReplaceAll("one\n\né😀 wörd\nlast", "\n", newline)}
		want := diag.Pos{Path: "f", Line: 3, Col: 4, Width: 4}
		if got := file.Pos(strings.Index(file.Text, "w"), len(file.Text)); got != want || file.Newline() != newline {
			t.Errorf("%q: got %+v and %q", newline, got, file.Newline())
		}
		if line, offset := file.Line(3); line != "é😀 wörd" || offset != strings.Index(file.Text, "é") {
			t.Errorf("%q: line 3 is %q at %d", newline, line, offset)
		}
	}
}
