package decide_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

var (
	naming = schema.Naming{Syntax: parse.DuckDB}
	// raw is the one source.
	raw = []schema.Column{
		{Name: "id", Type: "INTEGER"}, {Name: "day", Type: "DATE"}, {Name: "shipped", Type: "DATE"},
		{Name: "a", Type: "INTEGER"}, {Name: "b", Type: "INTEGER"}, {Name: "note", Type: "TEXT"},
	}
	word = regexp.MustCompile(`\w+`)
	cast = regexp.MustCompile(`^CAST\(.* AS (\w+)\)`)
)

func configure(t *testing.T) *settings.Config {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "moult.yaml"), []byte("name: shop\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	adapter := adaptertest.Offline("duckdb", parse.DuckDB,
		adapters.Capabilities{Transactions: true, TransactionalDDL: true})
	config, found := settings.Load(settings.Request{Dir: root, Adapters: []adapters.Adapter{adapter}})
	if len(found) > 0 {
		t.Fatal(found)
	}
	return config
}

// world stands for a warehouse in which every decision is carried out.
type world struct {
	t       *testing.T
	config  *settings.Config
	stored  decide.Stored
	records []*state.Record

	options decide.Options
	// dbt has the models loaded as a dbt project's. Their keys are then the arguments of config().
	dbt bool
	// empty, altered and refused name the columns for which a question has its rarer answer.
	empty, altered, refused []string
}

func (w *world) play(story string) (decision decide.Decision, asked []decide.Question) {
	for line := range strings.Lines(story) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if verb != "model" {
			w.note(verb, rest)
			continue
		}
		if decision.Diagnostics.HasErrors() {
			w.t.Fatalf("an earlier build stops: %v", decision.Diagnostics)
		}
		facts := w.facts(rest)
		asked = nil
		for decision = decidePurely(w.t, facts); len(decision.Unanswered) > 0; decision = decidePurely(w.t, facts) {
			for _, q := range decision.Unanswered {
				facts.Answers[q], asked = w.answer(q), append(asked, q)
			}
		}
		w.store(decision.Step, facts.NextSeq)
	}
	return decision, asked
}

func (w *world) note(verb, rest string) {
	switch verb {
	case "--full-refresh":
		w.options.FullRefresh = true
	case "--allow-history-loss":
		w.options.AllowHistoryLoss = true
	case "--start":
		w.options.Start = rest
	case "--refill":
		w.options.Refill = append(w.options.Refill, rest)
	case "dbt":
		w.dbt = true
	case "added":
		w.stored.Table.Columns = append(w.stored.Table.Columns, schema.Column{Name: rest, Type: "INTEGER"})
	case "empty":
		w.empty = append(w.empty, rest)
	case "altered":
		w.altered = append(w.altered, rest)
	case "refused":
		w.refused = append(w.refused, rest)
	case "restored":
		w.stored.Record.Built.Restored = true
	case "unrecorded":
		w.stored.Record, w.stored.Meanings = nil, nil
	case "dropped":
		w.stored.Table = nil
	default:
		w.t.Fatalf("unknown line %q", verb)
	}
}

func (w *world) answer(q decide.Question) (answer decide.Answer) {
	switch name := q.Column.Name; q.Asks {
	case decide.CountValues:
		if !slices.Contains(w.empty, name) {
			answer.Count = 3
		}
	case decide.IsEmpty:
		answer.Yes = slices.Contains(w.empty, name)
	case decide.AltersValues:
		answer.Yes = slices.Contains(w.altered, name)
	case decide.Refusal:
		if slices.Contains(w.refused, name) {
			answer.Refusal = &adapters.Refusal{Reason: "a constraint names it", Remedy: "Drop the constraint."}
		}
	case decide.PastRecords:
		answer.Records = w.records
	}
	return answer
}

func (w *world) store(step decide.Step, seq int64) {
	record := &state.Record{
		Relation: step.Relation, Seq: seq, Role: state.Model, Owner: state.OwnerOf(&w.config.Settings), Built: step.Next,
	}
	table := &adapters.Table{Relation: step.Relation, View: step.Materialized == model.View,
		Columns: step.Next.Columns.Plain()}
	w.stored, w.records = decide.Stored{Table: table, Record: record, Meanings: step.Next.Meanings},
		append(w.records, record)
}

// loadDbt makes the model of a dbt project.
func (w *world) loadDbt(config, list string) *model.Model {
	root, folder := w.t.TempDir(), "models"
	text := "{{ config(materialized=" + config + ") }} SELECT " + list + " FROM {{ source('till', 'raw') }}"
	if strings.HasPrefix(config, "'snapshot'") {
		folder, text = "snapshots", "{% snapshot m %}"+text+"{% endsnapshot %}"
	}
	files := fstest.MapFS{
		"dbt_project.yml":    {Data: []byte("name: shop\nprofile: shop\n")},
		"profiles.yml":       {Data: []byte("shop: {target: dev, outputs: {dev: {type: duckdb, path: w.duckdb}}}\n")},
		"models/sources.yml": {Data: []byte("sources: [{name: till, tables: [{name: raw}]}]\n")},
		folder + "/m.sql":    {Data: []byte(text)},
	}
	if err := os.CopyFS(root, files); err != nil {
		w.t.Fatal(err)
	}
	p, found := dbt.Load(w.t.Context(), dbt.Request{
		Root: root, Flags: dbt.Flags{Which: "build", ProfilesDir: root}, Adapters: []adapters.Adapter{w.config.Adapter},
	})
	if found.HasErrors() {
		w.t.Fatal(found)
	}
	return p.Model("m")
}

func (w *world) loadNative(header, list string) *model.Model {
	p, found := native.LoadOverlay(w.config, map[string][]byte{
		"sources/raw.yml": []byte("sources:\n  - name: raw\n"),
		"models/m.sql":    []byte("MODEL (materialized " + header + ");\nSELECT " + list + ` FROM __source("raw")`),
	})
	if found.HasErrors() {
		w.t.Fatal(found)
	}
	return p.Model("m")
}

// facts reads "HEADER | SELECT LIST".
func (w *world) facts(text string) *decide.Facts {
	header, list, _ := strings.Cut(text, " | ")
	load := w.loadNative
	if w.dbt {
		load = w.loadDbt
	}
	def, outputs := load(header, list), bind(list)
	options := w.options
	options.FullRefresh = def.Refreshes(options.FullRefresh)
	source := def.Query.Inputs[0]
	input := state.Input{Name: source.Name, Relation: source.Relation, Columns: state.Columns{}.Identify(naming, raw, 0)}
	old := w.stored.Built()
	next := state.Built{
		Materialized: def.Materialized, Definition: def.Definition, SQL: def.Query.SQL(), Outputs: outputs,
		Inputs: []state.Input{input}, Replays: old.Replays, Restored: old.Restored,
	}
	w.stored.Relation = def.Relation
	return &decide.Facts{
		Build: decide.Build{
			Dialect: w.config.Adapter.Dialect, Options: options, Owner: state.OwnerOf(&w.config.Settings),
			Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		},
		Draft:  decide.Step{Model: def, QueryColumns: outputs, Next: next},
		Stored: w.stored, Inputs: decide.Inputs{{Input: input}}, Query: analyze(next, def.Cursor),
		NextSeq: int64(len(w.records)) + 1, Answers: map[decide.Question]decide.Answer{},
	}
}

// bind gives each item of a select list its last word as its name, and the type of its cast or its first source column.
func bind(list string) (outputs []schema.Column) {
	for item := range strings.SplitSeq(list, ", ") {
		words := word.FindAllString(item, -1)
		output := schema.Column{Name: words[len(words)-1], Type: "TIMESTAMP"}
		for _, name := range slices.Backward(words) {
			if column, ok := naming.Find(raw, name); ok {
				output.Type = column.Type
			}
		}
		if match := cast.FindStringSubmatch(item); match != nil {
			output.Type = match[1]
		}
		outputs = append(outputs, output)
	}
	return outputs
}

func analyze(next state.Built, cursor string) decide.QueryFacts {
	analysis := compare.Analyze(decide.BuiltQuery(next), naming.Syntax, func(_ int, column string) compare.Derivation {
		return compare.SourceColumn(column)
	})
	facts := decide.QueryFacts{
		Outputs: map[string]decide.Output{}, GroupKey: analysis.GroupKey(), CursorPasses: analysis.Passes(cursor),
	}
	for _, output := range next.Outputs {
		derivation, _ := analysis.Derive(output.Name)
		facts.Outputs[naming.Syntax.Key(output.Name)] = decide.DescribeOutput(derivation)
	}
	return facts
}
