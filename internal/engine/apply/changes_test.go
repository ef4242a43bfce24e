package apply_test

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/plan"
)

func (w *world) modified() string {
	w.t.Helper()
	p, err := w.load()
	w.must(err)
	made, err := plan.Make(w.ctx, w.warehouse, p.Project, only("state:modified"))
	w.must(err)
	var names []string
	for _, m := range made.Models {
		names = append(names, m.Name)
	}
	return strings.Join(names, ",")
}

func TestModifiedMindsTheCaseOfAJSONKeyAlone(t *testing.T) {
	edit := func(old, now, want string) func(*world) {
		return func(w *world) {
			w.sql(`CREATE TABLE src.events AS SELECT JSON '{"Name": 1, "name": 2}' AS payload`)
			w.model("names", "materialized view", "SELECT e.payload.Name AS n FROM src.events e")
			w.build()
			w.edit("names", old, now)
			w.equal("the modified models", w.modified(), want)
			w.build()
			w.equal("those after a build", w.modified(), "")
		}
	}
	cases{
		"key":    edit(".Name", ".name", "names"),
		"column": edit("e.payload", "E.PAYLOAD", ""),
		"table":  edit("src.events", "/* as before */ SRC.Events", ""),
	}.run(t, []engine{duck})
}

func TestTheVersionThatGoesOnIsTheOneWithTheSameJSONKeys(t *testing.T) {
	cases{"second": func(w *world) {
		const header = "materialized incremental, unique_key id"
		w.sql(`CREATE TABLE src.events AS SELECT 1 AS id, JSON '{"Name": 1, "name": 2}' AS payload`)
		w.model("names_v1", header+", version 1", "SELECT id, payload.Name::INT AS n FROM src.events")
		w.model("names_v2", header+", version 2", "SELECT id, payload.name::INT AS n FROM src.events")
		w.build()
		w.sql("DELETE FROM src.events")
		w.remove("names_v1")
		w.move("names_v2", "names")
		w.edit("names", ", version 2", "")
		w.build()
		w.want("SELECT n FROM names", "2")
	}}.run(t, []engine{duck})
}

func TestReplaysInTwoUnitsEachReachTheirKindOfCursor(t *testing.T) {
	const (
		counted = "materialized incremental, unique_key id, cursor id"
		joined  = "SELECT id, d.day, d.note || c.note AS note FROM dated d JOIN counted c USING (id)"
	)
	through := func(header string) func(*world) {
		return func(w *world) {
			w.source("1 1 a", "2 2 b")
			w.model("dated", keyed+", replay_on_change bounded-7d", allOrders)
			w.model("counted", counted+", replay_on_change bounded-5", allOrders)
			query := joined
			if header != "" {
				w.model("middle", header, joined)
				query = "SELECT * FROM middle"
			}
			w.model("by_day", keyed, query)
			w.model("by_id", counted, query)
			w.build()
			w.edit("dated", "note,", "note || '!' AS note,")
			w.edit("counted", "note,", "note || '?' AS note,")
			built := w.warns(diag.BadCursor)
			w.want("SELECT note FROM by_day", "a!a?;b!b?")
			w.want("SELECT note FROM by_id", "a!a?;b!b?")
			for _, m := range built.plan.Models {
				if span, ok := map[string]string{"by_day": "7d", "by_id": "5"}[m.Name]; ok {
					w.equal("the replay of "+m.Name, m.Replays.Bounded.Text, span)
				}
			}
		}
	}
	cases{
		"directly":          through(""),
		"through_a_view":    through("materialized view"),
		"through_a_table":   through("materialized table"),
		"through_no_cursor": through("materialized incremental, unique_key id"),
	}.run(t, []engine{duck})
}
