package header

import (
	"testing"

	"github.com/moult/moult/internal/base/textfile"
)

func TestBlanksInTheStringsOfSQLInYAMLStay(t *testing.T) {
	for _, sql := range []string{"SELECT 'a,\tb'", "SELECT 1 WHERE s = 'No:\u00a01'", "SELECT \"-\t\" FROM t", "SELECT f('it''s,\t')"} {
		for _, text := range []string{"expression:\t|-\n  " + sql, "expression:\u00a0" + sql + "\t# it's"} {
			root, diags := ParseYAML(&textfile.File{Text: text})
			if diags != nil || root.Get("expression").Value.Text != sql {
				t.Errorf("%q: got %+v, %v", text, root.Get("expression"), diags)
			}
		}
	}
}
