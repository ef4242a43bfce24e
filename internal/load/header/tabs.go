package header

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
)

// tabWidths are the widths at which editors show a tab.
var tabWidths = []int{2, 4, 8}

// spacedText is a file's text with spaces in place of the tabs and non-breaking spaces that YAML forbids.
type spacedText struct {
	text string
	// added holds, by line, the number of columns that expanding the line's tabs added.
	added map[int]int
}

// parseWithTabs reads YAML that is indented with tabs, which YAML forbids, at each
// usual width. All the widths at which the YAML parses must give the same result.
func parseWithTabs(file *textfile.File) (*Node, diag.List) {
	var root *Node
	var failure diag.List
	for _, width := range tabWidths {
		spaced := withSpaces(file, width)
		other, diags := parseSpaced(file, spaced)
		switch {
		case len(spaced.added) == 0:
			return other, diags
		case other == nil:
			failure = diags
		case root == nil:
			root = other
		case !sameNesting(root, other):
			line := slices.Min(slices.Collect(maps.Keys(spaced.added)))
			return nil, diag.List{
				diag.BadSyntax.Errorf("the file is indented with tabs, and how its keys nest depends on a tab's width").
					At(diag.Pos{Path: file.Path, Line: line, Col: 1, Width: 1}).
					WithHint("Indent with spaces."),
			}
		}
	}
	if root == nil {
		return nil, failure
	}
	return root, nil
}

func sameNesting(a, b *Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Start == b.Start && sameNesting(a.Value, b.Value) &&
		slices.EqualFunc(a.Items, b.Items, sameNesting)
}

func withSpaces(file *textfile.File, tabWidth int) spacedText {
	if !strings.ContainsAny(file.Text, "\t\u00a0\u202f") {
		return spacedText{text: file.Text}
	}
	added := map[int]int{}
	var out strings.Builder
	for number := 1; ; number++ {
		line, offset := file.Line(number)
		if offset == len(file.Text) {
			return spacedText{out.String(), added}
		}
		rest := strings.TrimLeftFunc(line, isBlank)
		column := 0
		for _, char := range line[:len(line)-len(rest)] {
			if column++; char == '\t' {
				gain := (tabWidth - column%tabWidth) % tabWidth
				column, added[number] = column+gain, added[number]+gain
			}
		}
		out.WriteString(strings.Repeat(" ", column) + spacesBesidePunctuation(rest) + "\n")
	}
}

// spacesBesidePunctuation turns into spaces the tabs and non-breaking spaces of a
// line that stand beside YAML's punctuation and outside quotes.
func spacesBesidePunctuation(line string) string {
	var out strings.Builder
	var quote rune
	afterPunctuation := true
	for i, char := range line {
		switch {
		case char == quote:
			quote = 0
		case quote != 0:
		case (char == '"' || char == '\'') && (afterPunctuation || opensSQLString(line, i)):
			quote = char
		case isBlank(char):
			next := strings.TrimLeftFunc(line[i:min(i+64, len(line))], isBlank)
			if afterPunctuation || next == "" || strings.ContainsRune("#}]", rune(next[0])) {
				char = ' '
			}
			out.WriteRune(char)
			continue
		}
		out.WriteRune(char)
		afterPunctuation = strings.ContainsRune(":-,{[", char)
	}
	return out.String()
}

// opensSQLString tells a quote inside a value that holds SQL from an apostrophe.
func opensSQLString(line string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(line[:at])
	return !unicode.IsLetter(before) && !unicode.IsDigit(before) && strings.IndexByte(line[at+1:], line[at]) >= 0
}
