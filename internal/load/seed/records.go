package seed

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
)

// maxRecordSize keeps a quote that is never closed from drawing a whole file into memory.
const maxRecordSize = 16 << 20

type field struct {
	text   string
	quoted bool
	// The field starts at offset in source, which is the text of the line numbered line.
	line   int
	source string
	offset int
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func (f field) trimmed() string {
	if n := len(f.text); n == 0 || f.text[0]-'!' < 94 && f.text[n-1]-'!' < 94 { // both ends are visible ASCII
		return f.text
	}
	return strings.TrimFunc(f.text, isBlank)
}

// atField is the place of a field's value.
func (f *File) atField(value field) diag.Pos {
	text := value.trimmed()
	pos, lead := f.at(value.line), strings.Index(value.source[value.offset:], text)
	if lead >= 0 {
		pos.Width = utf8.RuneCountInString(text)
	}
	pos.Col += utf8.RuneCountInString(value.source[:value.offset+max(lead, 0)])
	return pos
}

func (f field) filled() bool { return f.trimmed() != "" }

type record struct {
	fields []field
	// line is where the record starts, and afterGap says that an empty row precedes the record.
	line     int
	afterGap bool
}

// records splits text into rows. It is not encoding/csv, which either refuses the
// inch mark in 5" or lets an unclosed quote swallow rows, and knows no lone CR.
type records struct {
	file      *File
	lines     *bufio.Scanner
	delimiter string
	// padding holds the blanks that may precede an opening quote.
	padding string
	// line and source are the number and the text of the last line read.
	line   int
	source string
	fields []field
	// keep, if set, picks the rows that count although they hold only blanks.
	keep func([]field) bool
}

func newRecords(f *File, text io.Reader, delimiter string, skip int) *records {
	r := &records{file: f, lines: bufio.NewScanner(text), delimiter: delimiter, padding: strings.Trim(" \t", delimiter)}
	r.lines.Buffer(make([]byte, 64<<10), maxRecordSize)
	r.lines.Split(splitLines)
	for r.line < skip && r.lines.Scan() {
		r.line++
	}
	return r
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := slices.IndexFunc(data, func(b byte) bool { return b == '\n' || b == '\r' })
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), bytes.TrimSuffix(data, []byte{0x1a}), nil // DOS ends a file with Ctrl-Z
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func (r *records) nextLine() (string, error) {
	if r.lines.Scan() {
		r.line++
		r.source = r.lines.Text()
		return r.source, nil
	}
	switch err := r.lines.Err(); {
	case err == nil:
		return "", io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return "", diag.OverLimit.Errorf("a row is longer than %d MiB", maxRecordSize>>20).
			At(r.file.at(r.line + 1)).
			WithHint("Check that the file is CSV, with a line end after each row.")
	default:
		return "", r.file.unreadable(err)
	}
}

// next gives the next row that has a value, or io.EOF, or a diag.Diagnostic. The
// fields are overwritten by the next call.
func (r *records) next() (record, error) {
	for gap := false; ; gap = true {
		text, err := r.nextLine()
		if err != nil {
			return record{}, err
		}
		start := r.line
		if err := r.split(text); err != nil {
			return record{}, err
		}
		if slices.ContainsFunc(r.fields, field.filled) || r.keep != nil && r.keep(r.fields) {
			return record{fields: r.fields, line: start, afterGap: gap}, nil
		}
	}
}

func (r *records) split(rest string) (err error) {
	r.fields = r.fields[:0]
	for more := true; more; {
		f := field{line: r.line, source: r.source, offset: len(r.source) - len(rest)}
		if opened, ok := r.cutOpeningQuote(rest); ok {
			if f.text, rest, err = r.quoted(opened); err != nil {
				return err
			}
			f.quoted = true
		}
		before := rest
		if more = false; r.delimiter != "" {
			before, rest, more = strings.Cut(rest, r.delimiter)
		}
		if !f.quoted {
			f.text = before
		} else if strings.TrimFunc(before, isBlank) != "" {
			return diag.BadSeed.Errorf("a quoted value has text after its closing quote").At(r.file.atField(f)).
				WithHint(`Write a quote inside a value twice, as in "a ""big"" box". ` +
					`A quote left open on an earlier line has this effect too.`)
		}
		r.fields = append(r.fields, f)
	}
	return nil
}

func (r *records) cutOpeningQuote(text string) (string, bool) {
	if text != "" && text[0] <= ' ' {
		text = strings.TrimLeft(text, r.padding)
	}
	return strings.CutPrefix(text, `"`)
}

// quoted reads up to the closing quote, over as many lines as it takes.
func (r *records) quoted(text string) (value, rest string, err error) {
	if before, after, found := strings.Cut(text, `"`); found && !strings.HasPrefix(after, `"`) {
		return before, after, nil
	}
	var whole strings.Builder
	for start := r.line; ; {
		before, after, found := strings.Cut(text, `"`)
		whole.WriteString(before)
		switch {
		case found && strings.HasPrefix(after, `"`):
			whole.WriteByte('"')
			text = after[1:]
		case found:
			return whole.String(), after, nil
		default:
			whole.WriteByte('\n')
			if text, err = r.nextLine(); errors.Is(err, io.EOF) || whole.Len() > maxRecordSize {
				err = diag.BadSeed.Errorf("a quote on this line is never closed").At(r.file.at(start)).
					WithHint(`Close it. A value that starts with a quote of its own is written """like this".`)
			}
			if err != nil {
				return "", "", err
			}
		}
	}
}

func (f *File) unreadable(err error) diag.Diagnostic {
	return diag.UnreadableFile.Errorf("cannot be read: %v", err).At(diag.Pos{Path: f.Path})
}
