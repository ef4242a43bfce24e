package adapter

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// macroFiles holds macros/default/*.sql for every adapter, and macros/PREFIX*.sql for each prefix of dispatch.
//
//go:embed macros
var macroFiles embed.FS

const defaultPrefix = "default__"

// Macros returns the built-in macros, which are those of the package "dbt". The caller must not change the slice.
func (a *Adapter) Macros() []*jinja.Macro {
	a.macrosOnce.Do(func() {
		for _, prefix := range a.Prefixes() {
			pattern := "macros/" + prefix + "*.sql"
			if prefix == "default" {
				pattern = "macros/default/*.sql"
			}
			for _, path := range must(fs.Glob(macroFiles, pattern)) {
				a.macros = append(a.macros, parseMacros(path, string(must(macroFiles.ReadFile(path))))...)
			}
		}
		a.macros = append(a.macros, parseMacros("macros/dispatch.sql", dispatchers(a.macros))...)
	})
	return a.macros
}

func parseMacros(path, source string) []*jinja.Macro {
	return must(jinja.Parse("<dbt>/"+path, source)).Macros()
}

// must is for the embedded files, all of which the tests parse.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// dispatchers writes, for each default__NAME, the macro NAME that has the same parameters and dispatches.
func dispatchers(macros []*jinja.Macro) string {
	var source strings.Builder
	for _, macro := range macros {
		name, ok := strings.CutPrefix(macro.Name(), defaultPrefix)
		if !ok {
			continue
		}
		span := macro.Span()
		span.End = macro.Body().Start
		fmt.Fprintf(&source, "%s{{ return(adapter.dispatch('%s', 'dbt')(%s)) }}{%% endmacro %%}\n",
			strings.Replace(span.Text(), defaultPrefix, "", 1), name, strings.Join(macro.Params(), ", "))
	}
	return source.String()
}
