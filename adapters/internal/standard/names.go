package standard

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Digest is a short name for any text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// Fit shortens a name to the warehouse's limit, and keeps different names apart.
func (d Dialect) Fit(name string) string {
	if d.Can.MaxNameBytes == 0 || len(name) <= d.Can.MaxNameBytes {
		return name
	}
	suffix := "_" + Digest(name)
	return strings.ToValidUTF8(name[:d.Can.MaxNameBytes-len(suffix)], "") + suffix
}

// Side names the table that an operation fills and then swaps in for r. Whoever holds r's lock owns the side table.
func (d Dialect) Side(r schema.Relation) schema.Relation {
	return r.Sibling(d.Fit(d.Grammar.Stored("_moult_new_", false) + r.Name))
}

// SameName reports whether the warehouse takes two stored names for one.
func (d Dialect) SameName(a, b string) bool { return schema.Naming{Syntax: d.Grammar}.Same(a, b) }

// Find gives the column of a name.
func (d Dialect) Find(columns []schema.Column, name string) (schema.Column, bool) {
	return schema.Naming{Syntax: d.Grammar}.Find(columns, name)
}

// MissingIndexes gives those of wanted that are not among have, each once.
func (d Dialect) MissingIndexes(wanted, have [][]string) (missing [][]string) {
	for _, columns := range wanted {
		same := func(other []string) bool { return slices.EqualFunc(columns, other, d.SameName) }
		if !slices.ContainsFunc(have, same) && !slices.ContainsFunc(missing, same) {
			missing = append(missing, columns)
		}
	}
	return missing
}

// IndexName makes a name for a new index that is none of taken.
func (d Dialect) IndexName(table string, columns, taken []string) string {
	base := table + "_" + strings.Join(columns, "_") + "_idx"
	name := d.Fit(base)
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return d.SameName(name, other) }); n++ {
		name = d.Fit(base + strconv.Itoa(n))
	}
	return name
}

// ColumnsIn finds the column names in the text of an index or a constraint, as
// the warehouse printed it.
func (d Dialect) ColumnsIn(text string) []parse.Ident {
	tokens, _ := parse.Lex(text, d.Grammar)
	var names []parse.Ident
	for i, token := range tokens {
		var before, after string
		if i > 0 {
			before = tokens[i-1].Key
		}
		if i+1 < len(tokens) {
			after = tokens[i+1].Key
		}
		isKeyword := token.Kind == parse.Word && d.Grammar.IsReserved(token.Key)
		isOtherName := after == "(" || slices.Contains([]string{".", "::", "AS", "COLLATE", "USING", "REFERENCES"}, before)
		if token.IsName() && !isKeyword && !isOtherName {
			names = append(names, token.Ident(text, d.Grammar))
		}
	}
	return names
}

// Mentions reports whether the text of an index or a constraint names a column.
func (d Dialect) Mentions(text, column string) bool {
	return slices.ContainsFunc(d.ColumnsIn(text), func(id parse.Ident) bool { return d.SameName(id.Name, column) })
}

// Renamed rewrites the text of an index or a constraint, given old names to new.
func (d Dialect) Renamed(text string, renames map[string]string) string {
	for _, id := range slices.Backward(d.ColumnsIn(text)) {
		if to := d.NewName(id.Name, renames); to != id.Name {
			text = text[:id.Start] + d.Grammar.Quote(to) + text[id.End:]
		}
	}
	return text
}

// NewName gives what renames makes of a name.
func (d Dialect) NewName(name string, renames map[string]string) string {
	for from, to := range renames {
		if d.SameName(from, name) {
			return to
		}
	}
	return name
}

// Items cuts text at its first parenthesised list: what comes before the list,
// its items, and what comes after.
func (d Dialect) Items(text string) (before string, items []string, after string) {
	tokens, _ := parse.Lex(text, d.Grammar)
	depth, start := 0, 0
	for _, token := range tokens {
		switch token.Key {
		case "(", "[", "{":
			if depth++; depth == 1 {
				before, start = text[:token.Start], token.End
			}
		case ")", "]", "}":
			if depth--; depth == 0 {
				return before, append(items, strings.TrimSpace(text[start:token.Start])), text[token.End:]
			}
		case ",":
			if depth == 1 {
				items, start = append(items, strings.TrimSpace(text[start:token.Start])), token.End
			}
		}
	}
	return text, nil, ""
}

// Unquoted gives the name that an item of an index is, or else the item's text.
func (d Dialect) Unquoted(item string) string {
	if tokens, _ := parse.Lex(item, d.Grammar); len(tokens) == 1 && tokens[0].IsName() {
		return tokens[0].Value(item, d.Grammar)
	}
	return item
}
