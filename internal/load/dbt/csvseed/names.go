package csvseed

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// postgresNameBytes is where PostgreSQL cuts a name.
const postgresNameBytes = 63

var (
	plainName  = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*$`)
	quotedName = regexp.MustCompile("^(?:\"([^\"]+)\"|`([^`]+)`|\\[([^]]+)\\])$")
)

// distinctNames gives a column without a name the letter of its place, and numbers the repeats of a name.
func distinctNames(header []string) []string {
	names, taken := make([]string, len(header)), map[string]bool{}
	for i, name := range header {
		if name == "" {
			name = strings.Repeat(string(rune('a'+i%26)), i/26+1)
		}
		names[i] = name
		for n := 2; taken[names[i]]; n++ {
			names[i] = name + "_" + strconv.Itoa(n)
		}
		taken[names[i]] = true
	}
	return names
}

// storeNames puts the names into the spelling that the warehouse stores.
func storeNames(f *model.SeedFile, columns []model.SeedColumn) error {
	taken := map[string]bool{}
	for i, column := range columns {
		name := column.Name
		if f.FoldNames {
			name = strings.TrimSpace(name)
			if quoted := quotedName.FindStringSubmatch(name); quoted != nil {
				name = strings.Join(quoted[1:], "")
			} else if !plainName.MatchString(name) {
				return diag.BadSeed.Errorf("the column name %q needs quotes in SQL", name).At(at(f, 1)).
					WithHint("Set the seed's quote_columns to true, or rename the column.")
			} else {
				name = f.Dialect.Stored(name, false)
			}
		}
		if f.Dialect == parse.Postgres && len(name) > postgresNameBytes {
			name = strings.ToValidUTF8(name[:postgresNameBytes], "")
		}
		if taken[f.Dialect.Key(name)] {
			return diag.BadSeed.Errorf("the warehouse takes %q for the name of an earlier column", column.Name).
				At(at(f, 1)).WithHint("Rename one of the two.")
		}
		columns[i].Name, taken[f.Dialect.Key(name)] = name, true
	}
	return nil
}
