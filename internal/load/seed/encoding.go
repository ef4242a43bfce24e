package seed

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
)

// checkText reads the whole file, so that a wrong encoding is reported before what follows from it.
func (in *inspection) checkText(raw io.Reader) error {
	f, buffered := in.file, bufio.NewReader(raw)
	head, _ := buffered.Peek(4) // a failure shows again at the next read
	if bytes.Equal(head, []byte("PK\x03\x04")) || bytes.Equal(head, []byte("\xd0\xcf\x11\xe0")) {
		return diag.UnreadableFile.Errorf("this is a workbook or an archive, not text").At(diag.Pos{Path: f.Path}).
			WithHint("Save it as CSV.")
	}
	var marked bool
	if in.Encoding, marked = textfile.Marked(head); !marked && f.Encoding != "" {
		in.Encoding = f.Encoding
	}
	for lines := newRecords(f, in.Encoding.Reader(buffered), "", 0); ; {
		line, err := lines.nextLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at := in.Encoding.FirstFault(line)
		if at < 0 {
			continue
		}
		fault := diag.UnreadableFile.Errorf("%s", in.Encoding.Fault(line, at)).
			At(f.atField(field{line: lines.line, source: line, offset: at}))
		if marked {
			return fault.WithHint("Its byte order mark names that encoding. Save it all as UTF-8.")
		}
		return fault.WithHint("Save it as UTF-8, or set encoding to the IANA name of the encoding that it has, "+
			"such as windows-1252, shift_jis or utf-16le.%s", f.settingHint("encoding: NAME"))
	}
}
