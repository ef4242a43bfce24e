package render

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/jinja"
)

// failure is the error of one of the context's functions. The render adds its place.
type failure struct {
	code          diag.Code
	message, hint string
	cause         error
}

func failf(format string, args ...any) *failure {
	return &failure{code: diag.TemplateFailed, message: fmt.Sprintf(format, args...)}
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

func (f *failure) coded(code diag.Code) *failure {
	f.code = code
	return f
}

func (f *failure) hinting(hint string) *failure {
	f.hint = hint
	return f
}

// placedError is the error of text that is no file, with the place where that text stands.
type placedError struct {
	error
	at diag.Pos
}

func (e placedError) Unwrap() error { return e.error }

// Diagnose describes an error of parsing or rendering a template. It stands at the innermost place in the project's
// own files, and its hint lists the calls that led to the failure. The fallback is the place of the rendered node.
func Diagnose(err error, files map[string]*textfile.File, fallback diag.Pos) diag.Diagnostic {
	if placed, ok := errors.AsType[placedError](err); ok && placed.at.Path != "" {
		fallback = placed.at
	}
	failed, inTemplate := errors.AsType[*jinja.Error](err)
	d := diag.TemplateFailed.Errorf("%v", err)
	if f, ok := errors.AsType[*failure](err); ok {
		d.Code, d.Message, d.Hint = f.code, f.message, f.hint
	} else if list, ok := diag.Of(err); ok && len(list) > 0 {
		if d = list[0]; d.Path != "" && !inTemplate {
			return d
		}
	} else if inTemplate {
		d.Message = failed.Message
		if errors.Is(err, jinja.ErrUndefined) && strings.HasSuffix(d.Message, "' is undefined") {
			d.Hint = "Check the spelling. Call a package's macro as package.macro, after `moult deps`."
		}
	}
	if !inTemplate {
		return d.At(fallback)
	}
	d.Pos = bestPlace(files, spansOf(failed.Span, failed.Stack), fallback)
	d.Hint = strings.TrimSpace(d.Hint + "\n" + callChain(files, failed, fallback))
	return d
}

func spansOf(innermost jinja.Span, stack []jinja.Frame) []jinja.Span {
	spans := append(make([]jinja.Span, 0, 1+len(stack)), innermost)
	for _, frame := range stack {
		spans = append(spans, frame.Call)
	}
	return spans
}

// place gives a span's place in its file. A built-in macro has none, nor has a hook, whose offsets are its own.
func place(files map[string]*textfile.File, span jinja.Span) (diag.Pos, bool) {
	if span.Template == nil {
		return diag.Pos{}, false
	}
	file := files[span.Template.Name()]
	if file == nil || span.End > len(file.Text) || file.Text[span.Start:span.End] != span.Text() {
		return diag.Pos{}, false
	}
	return file.Pos(span.Start, span.End), true
}

// bestPlace prefers the project's own files to those of packages, and among equals the earlier span.
func bestPlace(files map[string]*textfile.File, spans []jinja.Span, fallback diag.Pos) diag.Pos {
	var inPackage diag.Pos
	for _, span := range spans {
		pos, ok := place(files, span)
		if ok && !isInstalled(files, pos.Path) {
			return pos
		}
		if ok && inPackage.Path == "" {
			inPackage = pos
		}
	}
	if inPackage.Path != "" && (fallback.Path == "" || isInstalled(files, fallback.Path)) {
		return inPackage
	}
	return fallback
}

// isInstalled reports whether a file is in a package: in a folder, below the project's, with a project file of its own.
func isInstalled(files map[string]*textfile.File, file string) bool {
	for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if dir == "dbt_packages" || files[dir+"/dbt_project.yml"] != nil {
			return true
		}
	}
	return false
}

// callChain lists the lines from the one that failed out to the node's. It is empty if no macro was called.
func callChain(files map[string]*textfile.File, failed *jinja.Error, fallback diag.Pos) string {
	var lines []string
	for i, span := range spansOf(failed.Span, failed.Stack) {
		pos, inFile := place(files, span)
		outermost := i == len(failed.Stack)
		if !inFile && outermost {
			pos = fallback
		}
		line := pos.Path
		if pos.Line > 0 {
			line = fmt.Sprintf("%s:%d", pos.Path, pos.Line)
		}
		switch {
		case outermost && line != "":
			lines = append(lines, line)
		case inFile:
			lines = append(lines, line+", in "+failed.Stack[i].Macro)
		case !outermost:
			lines = append(lines, "in "+failed.Stack[i].Macro)
		}
	}
	if len(lines) < 2 {
		return ""
	}
	const shown = 15 // lines at each end of a long chain
	if lines = slices.Compact(lines); len(lines) > 2*shown+1 {
		lines = slices.Replace(lines, shown, len(lines)-shown, fmt.Sprintf("... %d more calls", len(lines)-2*shown))
	}
	return "The calls that led here, from the innermost:\n  " + strings.Join(lines, "\n  ")
}

// callPos gives the place that a diagnostic about a call should show.
func (s *session) callPos(c *jinja.Call) diag.Pos {
	var fallback diag.Pos
	if s.node != nil {
		fallback = s.node.Pos
	}
	return bestPlace(s.r.manifest.Files, spansOf(c.Span(), c.Stack()), fallback)
}
