package bind

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/internal/sql/parse"
)

// markedQueries gives a dialect's tour of its grammar: a query a line, with each column's name between « and ».
func markedQueries(t testing.TB, d parse.Dialect) []string {
	text, err := os.ReadFile(filepath.Join("testdata", "references", d.String()+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

var unmark = strings.NewReplacer("«", "", "»", "").Replace

func TestColumnsAreToldFromOtherNames(t *testing.T) {
	for _, d := range parse.Dialects {
		for _, marked := range markedQueries(t, d) {
			sql := unmark(marked)
			binding, err := Bind(sql, d, nil)
			if err != nil {
				t.Errorf("%s: %v\n%s", d, err, sql)
				continue
			}
			got, copied := "", 0
			for _, ref := range binding.Refs {
				if ref.Role != UsingRight {
					got, copied = got+sql[copied:ref.Name.Start]+"«"+ref.Name.Text(sql)+"»", ref.Name.End
				}
			}
			if got += sql[copied:]; got != marked {
				t.Errorf("%s\n got %s\nwant %s", d, got, marked)
			}
		}
	}
}
