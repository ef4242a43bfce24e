// Package textfile decodes a file, and encodes an edited text the same way again.
package textfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/moult/moult/internal/base/diag"
)

// File is a decoded file. It is safe for concurrent use.
type File struct {
	// Path is relative to the project's root, with slashes.
	Path string
	// Text is UTF-8 without a byte order mark. Its line ends are the file's own.
	Text     string
	Encoding Encoding
	BOM      bool
	// Hash is the SHA-256 of the file's bytes, in hex.
	Hash string

	findLines  sync.Once
	lineStarts []int
}

// Decode reads data as UTF-8, or as UTF-16 if its byte order mark says so. Encode gives the data back byte for byte.
// The error is a diag.Diagnostic.
func Decode(path string, data []byte) (*File, error) {
	sum := sha256.Sum256(data)
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad input stays in the text
	file := &File{Path: path, Text: string(text), Hash: hex.EncodeToString(sum[:])}
	file.Encoding, file.BOM = Marked(data)
	checked := file.Encoding
	if checked != UTF8 && bytes.Equal(file.Encode(file.Text), data) {
		checked = UTF8 // any U+FFFD is the file's own, and not the decoder's
	}
	if at := checked.FirstFault(file.Text); at >= 0 {
		return nil, diag.UnreadableFile.Errorf("%s", file.Encoding.Fault(file.Text, at)).At(file.Pos(at, at)).
			WithHint("Save it as UTF-8.")
	}
	return file, nil
}

// Encode spells text in the file's encoding, with its byte order mark. It leaves
// line ends alone: write new lines with Newline.
func (f *File) Encode(text string) []byte {
	if f.BOM {
		text = "\ufeff" + text
	}
	data, _ := f.Encoding.codec().NewEncoder().Bytes([]byte(text)) // UTF-16 has every character
	return data
}

// Newline is the line end that the file's first line has, or else "\n".
func (f *File) Newline() string {
	at := strings.IndexAny(f.Text, "\r\n")
	switch {
	case at < 0:
		return "\n"
	case strings.HasPrefix(f.Text[at:], "\r\n"):
		return "\r\n"
	}
	return f.Text[at : at+1]
}

// Pos is the place of the bytes of Text from start to end, up to the end of their first line.
func (f *File) Pos(start, end int) diag.Pos {
	starts := f.lines()
	line, exact := slices.BinarySearch(starts, start)
	if !exact {
		line--
	}
	marked := f.Text[start:end]
	if at := strings.IndexAny(marked, "\r\n"); at >= 0 {
		marked = marked[:at]
	}
	return diag.Pos{Path: f.Path, Line: line + 1, Col: utf8.RuneCountInString(f.Text[starts[line]:start]) + 1,
		Width: utf8.RuneCountInString(marked)}
}

// Line gives the text of a line, counted from 1, without its end, and the offset
// at which it starts. Past the last line it gives "" and the text's length.
func (f *File) Line(number int) (text string, offset int) {
	starts := f.lines()
	if number < 1 || number > len(starts) {
		return "", len(f.Text)
	}
	end := len(f.Text)
	if number < len(starts) {
		end = starts[number]
	}
	return strings.TrimRight(f.Text[starts[number-1]:end], "\r\n"), starts[number-1]
}

func (f *File) lines() []int {
	f.findLines.Do(func() {
		f.lineStarts = make([]int, 1, strings.Count(f.Text, "\n")+1)
		for i := 0; i < len(f.Text); i++ {
			if c := f.Text[i]; c == '\n' || c == '\r' && !strings.HasPrefix(f.Text[i+1:], "\n") {
				f.lineStarts = append(f.lineStarts, i+1)
			}
		}
	})
	return f.lineStarts
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// UnixLines turns every line end into "\n".
func UnixLines(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	return lineEnds.Replace(text)
}
