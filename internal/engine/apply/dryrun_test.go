package apply_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/engine/apply"
)

// stamps matches the parts of tables' names that differ from one build to the next.
var stamps = regexp.MustCompile(`_moult_(stage|archive)_\w+`)

// wantBuildSendsDryRun checks that the next build sends every statement of the dry run for orders, in that order.
func (w *world) wantBuildSendsDryRun(mentions ...string) {
	w.t.Helper()
	before := w.contents()
	printed, err := apply.Statements(w.ctx, w.warehouse, w.plan().plan)
	w.must(err)
	w.equal("the warehouse after the dry run", strings.Join(w.contents(), "\n"), strings.Join(before, "\n"))

	var sent []string
	recorder := &adaptertest.Faults{After: func(_ int, statement string) {
		sent = append(sent, stamps.ReplaceAllString(statement, ""))
	}}
	w.succeeded(runner{world: w, through: recorder.Wrap(w.warehouse)}.build(only()))

	script := strings.Join(printed["orders"], "\n")
	for _, mention := range mentions {
		if !strings.Contains(script, mention) || strings.Contains(script, "The rest depends") {
			w.t.Fatalf("the dry run lacks %s, or stops early:\n%s", mention, script)
		}
	}
	for _, statement := range printed["orders"] {
		if strings.HasPrefix(statement, "-- ") {
			continue
		}
		at := slices.Index(sent, stamps.ReplaceAllString(statement, ""))
		if at < 0 {
			w.t.Fatalf("the build did not send:\n%s\nbut:\n%s", statement, strings.Join(sent, "\n"))
		}
		sent = sent[at+1:]
	}
}

func TestDryRunPrintsWhatTheBuildSends(t *testing.T) {
	const join, window = `t."id" = s."id"`, "2024-03-02"
	cases{
		"a first build": func(w *world) {
			w.source("1 1 a")
			w.model("orders", keyed, allOrders)
			w.wantBuildSendsDryRun("src.orders")
		},
		"a delta": func(w *world) {
			w.history(keyed)
			w.wantBuildSendsDryRun(join, window)
		},
		"a renamed cursor": func(w *world) {
			w.history(keyed)
			w.edit("orders", "cursor day", "cursor placed, columns (placed (migrate_from day))", "id, day,",
				"id, day AS placed,")
			w.wantBuildSendsDryRun(`RENAME COLUMN "day" TO "placed"`, join, window)
		},
		"a move": func(w *world) {
			w.history(keyed)
			w.set("orders", "schema "+otherSchema)
			w.wantBuildSendsDryRun(`"marts"."orders" AS t`, join, window)
		},
	}.run(t, []engine{duck, pg, noDDL})
}
