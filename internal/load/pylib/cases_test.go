package pylib

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

func evaluate(t *testing.T, expression string) (string, error) {
	t.Helper()
	template, err := jinja.Parse("case", `{% set dt, date, time, td = modules.datetime.datetime, modules.datetime.date,
		modules.datetime.time, modules.datetime.timedelta %}
		{%- set pytz, re, it = modules.pytz, modules.re, modules.itertools %}
		{%- set ny = pytz.timezone('America/New_York') %}{{ `+expression+` }}`)
	if err != nil {
		t.Fatal(err)
	}
	env := &jinja.Env{Limits: jinja.Limits{Steps: 100_000}}
	out, err := env.Render(t.Context(), template, jinja.Vars{
		"modules": Modules(func() time.Time { return time.Date(2024, 7, 1, 2, 3, 4, 5000, time.UTC) }),
		"t":       sampleTable(),
		"D":       unary("value", func(s string) (jinja.Value, error) { d, _ := Decimal(s); return d, nil }),
		"second_is_small": unary("row", func(row jinja.Value) (jinja.Value, error) {
			return jinja.Compare("<", row.(jinja.Sequence).At(1), 3)
		}),
	})
	return out.String(), err
}

// Each file has an expression on one line, and on the next what Python or dbt printed for it, or "error".
func TestExpressionsPrintAsInPython(t *testing.T) {
	for _, name := range []string{"datetime", "decimal", "itertools", "re", "table"} {
		data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
		if err != nil {
			t.Fatal(err)
		}
		for lines := range slices.Chunk(slices.Collect(strings.Lines(string(data))), 2) {
			got, err := evaluate(t, lines[0])
			if err != nil {
				got = "error"
			}
			if want := strings.TrimSpace(lines[1]); got != want {
				t.Errorf("%sgot  %s\nwant %s\n%v", lines[0], got, want, err)
			}
		}
	}
}

func TestNowComesFromTheClock(t *testing.T) {
	got, err := evaluate(t, `[dt.now(), dt.utcnow(), date.today(), dt.now(ny)] | join('|')`)
	want := "2024-07-01 02:03:04.000005|2024-07-01 02:03:04.000005|2024-07-01|2024-06-30 22:03:04.000005-04:00"
	if got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEndlessWorkIsRefused(t *testing.T) {
	defer func(timeout time.Duration) { matchTimeout = timeout }(matchTimeout)
	matchTimeout = 50 * time.Millisecond
	for _, expression := range []string{
		`it.count() | list`, `it.cycle('a') | join`, `it.compress(it.repeat(1), it.repeat(0)) | first`,
		`it.chain.from_iterable(it.repeat([])) | first`, `it.permutations(range(99)) | list`,
		`re.match('(a+)+$', 'a' * 99 ~ 'b')`,
	} {
		if _, err := evaluate(t, expression); !errors.Is(err, jinja.ErrLimit) {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}

func TestTimeOfUndoesDateTime(t *testing.T) {
	instant := time.Date(2020, 1, 2, 3, 4, 5, 6000, time.FixedZone("", 3600))
	if got, ok := TimeOf(DateTime(instant, true)); !ok || !got.Equal(instant) {
		t.Errorf("aware: got %v", got)
	}
	if got, _ := TimeOf(DateTime(instant, false)); !got.Equal(instant.Add(time.Hour)) {
		t.Errorf("naive: got %v", got)
	}
}

func TestJSONKeepsOrderAndNumbers(t *testing.T) {
	const source = `{"b": [1, 1.0, 12345678901234567890123, null, true], "a": {"\u00e9": ""}}`
	v, err := FromJSON(source)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ToJSON(v); string(got) != source {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := FromJSON(`{"a": 1} x`); err == nil {
		t.Error("text after the value was accepted")
	}
	cycle := jinja.NewList()
	cycle.Append(cycle)
	if _, err := ToJSON(cycle); err == nil {
		t.Error("a list that holds itself was written")
	}
}
