package report

import (
	"cmp"
	"math"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

func TestTableAlignsWideAndCombinedLetters(t *testing.T) {
	rows := Rows{kinds: []schema.Kind{schema.Text, schema.Integer}, Rows: adapters.Rows{
		Columns: []schema.Column{{Name: "city"}, {Name: "n"}},
		Values:  [][]any{{"東京都", int64(1)}, {"e\u0301\n", int64(20)}},
	}}
	var got strings.Builder
	want := "city     n\n東京都   1\ne\u0301\\n     20\n(2 rows)\n"
	if err := rows.Table(&got, Style{}); err != nil || got.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, &got, want)
	}
}

func TestColumnsKeepEveryRowAndCell(t *testing.T) {
	for want, rows := range map[string][][]string{
		"":                       {{}},
		"||x":                    {{""}, {""}, {"x"}},
		"a   b|    c|d":          {{"a", "b"}, {"", "c"}, {"d ", ""}},
		"same  x|same  x":        {{"same", "x"}, {"same", "x"}},
		" a     1|\ufffd[31m  2": {{" a", "1"}, {"\x1b[31m", "2"}},
	} {
		if got := strings.Join(Columns(rows), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCSV(t *testing.T) {
	for _, c := range []struct {
		value       any
		safe, exact string
	}{
		{nil, "", ""},
		{"", `""`, `""`},
		{"a \"b\",\nc", "\"a \"\"b\"\",\nc\"", ""},
		{"a ", `"a "`, ""},
		{"a;=1", `"a;=1"`, ""},
		{"a=1", "a=1", ""},
		{"-", "-", ""},
		{"-1.5", "-1.5", ""},
		{"=1+1", "'=1+1", "=1+1"},
		{"-2+3", "'-2+3", "-2+3"},
		{"+A1", "'+A1", "+A1"},
		{"@SUM(A1,B1)", `"'@SUM(A1,B1)"`, `"@SUM(A1,B1)"`},
		{" =A1", "' =A1", `" =A1"`},
		{"\tA1", "\"'\tA1\"", "\"\tA1\""},
		{"＝A1", "'＝A1", "＝A1"},
	} {
		rows := Rows{kinds: []schema.Kind{schema.Float, schema.Text}, Rows: adapters.Rows{
			Columns: []schema.Column{{Name: "n"}, {Name: "=b"}},
			Values:  [][]any{{math.Inf(-1), c.value}},
		}}
		var safe, exact strings.Builder
		marked, err := rows.CSV(&safe, false)
		if want := "n,'=b\n-Inf," + c.safe + "\n"; err != nil || safe.String() != want ||
			marked != strings.Count(want, "'") {
			t.Errorf("%q: got %q with %d marked, %v", c.value, &safe, marked, err)
		}
		marked, err = rows.CSV(&exact, true)
		if want := "n,=b\n-Inf," + cmp.Or(c.exact, c.safe) + "\n"; err != nil || exact.String() != want || marked != 0 {
			t.Errorf("%q verbatim: got %q with %d marked, %v", c.value, &exact, marked, err)
		}
	}
}
