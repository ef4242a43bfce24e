package jinja_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

// FuzzRender wants any text to give an output with true origins, or an error with a place.
func FuzzRender(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add(c.source, false)
	}
	g := &generator{Rand: rand.New(rand.NewPCG(1, 3))}
	for range 20 {
		f.Add(g.typedPrint(), false)
		f.Add(g.whitespace(), true)
	}
	f.Add(`{% test t(a), b=[1] %}{{ return(a) }}{% endtest %}{% macro m() %}{{ return(x.y()) }}{% endmacro %}{{ m() }}`, true)
	env := testEnv()
	env.Globals["return"] = hostEnv(f, "").Globals["return"]
	env.Limits = jinja.Limits{Steps: 50_000, Memory: 4 << 20, String: 1 << 16, CallDepth: 30}
	f.Fuzz(func(t *testing.T, source string, unusual bool) {
		syntax := tagged
		syntax.TrimBlocks, syntax.LStripBlocks, env.Lenient = unusual, unusual, unusual
		out, err := render(t, env, syntax, source)
		if err == nil {
			checkOrigins(t, source, out)
			return
		}
		e, ok := errors.AsType[*jinja.Error](err)
		if !ok || e.Span.Template == nil || e.Error() == "" || len(e.Span.Text()) != e.Span.End-e.Span.Start {
			t.Fatalf("%q gives the error %#v", source, err)
		}
	})
}
