package starter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/report"
)

// report prints diagnostics and keeps them for --json. An error among them makes
// the exit status 1.
func (c *cli) report(found ...diag.Diagnostic) {
	if len(found) == 0 {
		return
	}
	found = c.secrets.RedactAll(found)
	c.diagnostics.Add(found...)
	found = slices.DeleteFunc(slices.Clone(found), func(d diag.Diagnostic) bool { return !c.logs(levelOf(d)) })
	if c.eventsOut == nil {
		report.Diagnostics(c.stderr, c.root, found, c.style(c.stderr))
		return
	}
	for _, d := range found {
		c.logDiagnostic(d)
	}
}

// check reports diagnostics, and fails if one of them is an error.
func (c *cli) check(found diag.List) error {
	c.report(found...)
	if found.HasErrors() {
		return errReported
	}
	return nil
}

// result sets what --json prints, also if the command then fails. It must encode
// as an object, to which "diagnostics" is added.
func (c *cli) result(document any) { c.document = document }

// resultNow prints the --json document at once, for a command that runs until it
// is stopped. What goes wrong later is told on standard error alone.
func (c *cli) resultNow(document any) {
	c.document = document
	c.flushDocument()
}

// flushDocument prints the --json document, unless that has been done.
func (c *cli) flushDocument() {
	if w := c.documentOut; w != nil {
		c.documentOut = nil
		if err := writeDocument(w, c.document, c.diagnostics); err != nil {
			c.report(diag.CommandFailed.Errorf("cannot write the result: %v", err))
		}
	}
}

// printf prints a result as text.
func (c *cli) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.stdout, format, args...)
}

// style says how text for w may look.
func (c *cli) style(w io.Writer) report.Style {
	return report.Style{Color: isTerminal(w) && !c.noColor && os.Getenv("NO_COLOR") == "", InMeta: c.loaded != nil}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func writeDocument(w io.Writer, document any, found diag.List) error {
	fields := map[string]json.RawMessage{}
	if document != nil {
		encoded, err := marshal(document)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(encoded, &fields); err != nil {
			return err
		}
	}
	var err error
	if fields["diagnostics"], err = marshal(append(diag.List{}, found...)); err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(fields)
}

// marshal leaves < and > as they are, since results hold SQL and arrows.
func marshal(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return buffer.Bytes(), err
}
