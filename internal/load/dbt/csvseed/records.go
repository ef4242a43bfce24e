package csvseed

import (
	"bufio"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// maxRecordBytes bounds memory, also where a quote is never closed.
const maxRecordBytes = 16 << 20

const (
	endOfFile rune = -1
	noQuote   rune = -2
)

// quoting says how fields are enclosed.
type quoting struct {
	quote, escape rune
	// strict is DuckDB's reading. It keeps the line ends inside a field, allows spaces around the quotes, and refuses
	// other text after them. dbt's own reading makes something of any text.
	strict bool
}

var dbtQuoting = quoting{quote: '"', escape: '"'}

// records splits a file into rows.
type records struct {
	quoting
	file      *model.SeedFile
	in        *bufio.Reader
	delimiter rune
	// line is that of the next character, and start that of the last row's first.
	line, start int
	lineEnd     string
	sawQuote    bool
	err         error

	text   []byte
	ends   []int
	fields []string
}

func newRecords(f *model.SeedFile, raw io.Reader, q quoting) *records {
	r := &records{quoting: q, file: f, in: bufio.NewReaderSize(raw, 64<<10), delimiter: ',', line: 1}
	if f.Delimiter != "" {
		r.delimiter, _ = utf8.DecodeRuneInString(f.Delimiter)
	}
	r.skip('\ufeff')
	return r
}

// fail notes the first fault, after which the file reads as ended.
func (r *records) fail(line int, d diag.Diagnostic) {
	if r.err == nil {
		r.err = d.At(at(r.file, line))
	}
}

func (r *records) read() rune {
	char, size, err := r.in.ReadRune()
	switch {
	case r.err != nil || err != nil && errors.Is(err, io.EOF):
	case err != nil:
		r.err = unreadable(r.file, err)
	case char == utf8.RuneError && size == 1:
		r.fail(r.line, diag.BadSeed.Errorf("the seed is not UTF-8").WithHint("dbt reads no other encoding. Convert it."))
	case len(r.text)+len(r.ends) > maxRecordBytes:
		r.fail(r.start, diag.OverLimit.Errorf("this row is longer than %d MiB", maxRecordBytes>>20).
			WithHint("Look for a quote that is not closed."))
	default:
		return char
	}
	return endOfFile
}

// skip takes the next character if it is the one wanted.
func (r *records) skip(wanted rune) bool {
	char, _, err := r.in.ReadRune()
	if err != nil && !errors.Is(err, io.EOF) && r.err == nil {
		r.err = unreadable(r.file, err)
	} else if err == nil && char != wanted {
		_ = r.in.UnreadRune() // it cannot fail after a read
	}
	return err == nil && char == wanted
}

func (r *records) endLine(first rune) string {
	r.line++
	if first == '\n' {
		return "\n"
	} else if r.skip('\n') {
		return "\r\n"
	}
	return "\r"
}

// next gives a row, which is valid until the next call. A blank line has no fields. At the end, r.err tells why.
func (r *records) next() (fields []string, ok bool) {
	r.start, r.text, r.ends, r.fields = r.line, r.text[:0], r.ends[:0], r.fields[:0]
	char := r.read()
	if char == endOfFile {
		return nil, false
	}
	for more := char != '\n' && char != '\r'; more; {
		char = r.field(char)
		r.ends = append(r.ends, len(r.text))
		if more = char == r.delimiter; more {
			char = r.read()
		}
	}
	if char != endOfFile {
		end := r.endLine(char)
		if r.strict && r.lineEnd != "" && end != r.lineEnd {
			r.fail(r.line-1, diag.BadSeed.Errorf("this line ends with %q, and those above it with %q", end, r.lineEnd).
				WithHint("DuckDB reads the file, and takes only one kind of line end."))
		}
		r.lineEnd = end
	}
	text, from := string(r.text), 0
	for _, end := range r.ends {
		r.fields, from = append(r.fields, text[from:end]), end
	}
	return r.fields, r.err == nil
}

func (r *records) endsField(char rune) bool {
	return char == r.delimiter || char == '\n' || char == '\r' || char == endOfFile
}

// field reads the field that starts with char, and gives the character that ends it.
func (r *records) field(char rune) rune {
	if char == r.quote || r.strict && char == ' ' && r.delimiter != ' ' && r.skip(r.quote) {
		char = r.afterQuotes()
	}
	for ; !r.endsField(char); char = r.read() {
		r.text = utf8.AppendRune(r.text, char)
	}
	return char
}

func (r *records) afterQuotes() rune {
	for {
		r.quoted()
		char, closed := r.read(), len(r.text)
		if !r.strict {
			return char
		}
		for ; char == ' ' && r.delimiter != ' '; char = r.read() {
			r.text = append(r.text, ' ')
		}
		if char == r.quote && len(r.text) > closed {
			continue
		}
		if r.text = r.text[:closed]; !r.endsField(char) {
			r.fail(r.line, diag.BadSeed.Errorf("text follows the quote that closes a field").
				WithHint("Inside a quoted field, write a quote twice."))
		}
		return char
	}
}

// quoted reads up to and with the closing quote.
func (r *records) quoted() {
	r.sawQuote = true
	for opened := r.line; ; {
		char := r.read()
		if char == r.escape && char != r.quote {
			if char = r.read(); char == r.quote {
				r.text = utf8.AppendRune(r.text, char)
				continue
			}
		}
		switch {
		case char == endOfFile:
			if r.strict {
				r.fail(opened, diag.BadSeed.Errorf("a quote on this line is never closed"))
			}
			return
		case char == r.quote && (r.escape != r.quote || !r.skip(r.quote)):
			return
		case char == '\n' || char == '\r':
			end := r.endLine(char)
			if !r.strict {
				end = "\n"
			}
			r.text = append(r.text, end...)
		default:
			r.text = utf8.AppendRune(r.text, char)
		}
	}
}

func at(f *model.SeedFile, line int) diag.Pos { return diag.Pos{Path: f.Path, Line: line, Col: 1} }
