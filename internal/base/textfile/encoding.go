package textfile

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding is the IANA name of how a file's bytes spell its text.
type Encoding string

// The encodings that need no setting.
const (
	UTF8    Encoding = "utf-8"
	UTF16LE Encoding = "utf-16le"
	UTF16BE Encoding = "utf-16be"
)

var byteOrderMarks = map[Encoding]string{UTF8: "\xef\xbb\xbf", UTF16LE: "\xff\xfe", UTF16BE: "\xfe\xff"}

// Marked gives the encoding that a file's byte order mark names, or UTF-8 and false if it has none.
func Marked(head []byte) (Encoding, bool) {
	for enc, mark := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(mark)) {
			return enc, true
		}
	}
	return UTF8, false
}

// Named looks up an IANA name or alias. It gives "" for UTF-8 and UTF-16, which need no setting.
func Named(name string) (enc Encoding, known bool) {
	codec, err := ianaindex.IANA.Encoding(name)
	if err != nil || codec == nil {
		return "", false
	}
	name, _ = ianaindex.MIME.Name(codec) // the index names whatever it gives
	if name == "UTF-8" || name == "UTF-16" {
		return "", true
	}
	return Encoding(strings.ToLower(name)), true
}

// codec leaves UTF-8 as it is, so that a stray byte can still be found.
func (e Encoding) codec() encoding.Encoding {
	if codec, _ := ianaindex.IANA.Encoding(string(e)); codec != nil && e != UTF8 {
		return codec
	}
	return encoding.Nop
}

// Reader gives raw as UTF-8 without a byte order mark. FirstFault finds the bytes that Reader cannot decode.
func (e Encoding) Reader(raw io.Reader) io.Reader {
	return transform.NewReader(raw, unicode.BOMOverride(e.codec().NewDecoder()))
}

// FirstFault gives the offset in decoded text of the first thing that was not text in e, or -1.
func (e Encoding) FirstFault(text string) int {
	if e == UTF8 && utf8.ValidString(text) {
		return strings.IndexByte(text, 0)
	}
	for i, r := range text {
		switch {
		case r == 0:
		case r == utf8.RuneError && (e != UTF8 || !strings.HasPrefix(text[i:], "\ufffd")):
		// No text has these controls: they are the € and curly quotes of a Windows code page, read as ISO-8859.
		case r >= 0x80 && r <= 0x9f && byteOrderMarks[e] == "":
		default:
			continue
		}
		return i
	}
	return -1
}

// Fault says what is wrong at an offset that FirstFault gave.
func (e Encoding) Fault(text string, offset int) string {
	if text[offset] == 0 {
		return "the file has a NUL byte, so it is not text, or is UTF-16 without a byte order mark"
	}
	return "the file is not valid " + strings.ToUpper(string(e)) + " here"
}
