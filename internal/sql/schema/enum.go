package schema

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// An enum is of kind Other, and its labels are read from its Text. So are those of
// the enums inside a type of that kind, such as a map or an array of a fixed size.

const labelSyntax = `'(?:[^']|'')*'`

var (
	label = regexp.MustCompile(labelSyntax)
	// Quoted names match too, so that nothing inside one passes for an enum.
	enumOrName = regexp.MustCompile(`"[^"]*"|\b(?i:ENUM)\s*\((?:\s*` + labelSyntax + `\s*,?)*\s*\)`)
)

// enumMark stands for an enum in a type's outline.
const enumMark = "\x00"

// enums gives a type's text with each enum marked, and the labels of each as SQL strings.
func (t Type) enums() (outline string, labels [][]string) {
	outline = enumOrName.ReplaceAllStringFunc(t.Text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		labels = append(labels, label.FindAllString(match, -1))
		return enumMark
	})
	return outline, labels
}

// coverEnums finds the type that has the labels of two which differ only in their enums.
func coverEnums(stored, query Type) (Type, bool) {
	outline, old := stored.enums()
	other, labels := query.enums()
	if outline != other || len(old) == 0 || len(old) != len(labels) {
		return Type{}, false
	}
	var text strings.Builder
	for i, around := range strings.SplitN(outline, enumMark, len(old)+1) {
		if text.WriteString(around); i < len(old) {
			text.WriteString("ENUM(" + strings.Join(mergeLabels(old[i], labels[i]), ", ") + ")")
		}
	}
	return Type{Text: text.String()}, true
}

// mergeLabels gives the query's labels in order. A label that only old rows have keeps its predecessor.
func mergeLabels(stored, query []string) []string {
	following := make(map[string][]string, len(query))
	for _, label := range query {
		following[label] = nil
	}
	last := "" // before every label, as each has its quotes
	for _, label := range stored {
		if _, kept := following[label]; kept {
			last = label
		} else {
			following[last] = append(following[last], label)
		}
	}
	merged := following[""]
	for _, label := range query {
		merged = append(append(merged, label), following[label]...)
	}
	return merged
}

// holdsEnums reports whether outer has every label of inner, in the same order: an enum's order is how it sorts.
func holdsEnums(outer, inner Type) bool {
	outline, labels := outer.enums()
	other, needed := inner.enums()
	return outline == other && slices.EqualFunc(labels, needed, func(labels, needed []string) bool {
		for _, label := range labels {
			if len(needed) > 0 && needed[0] == label {
				needed = needed[1:]
			}
		}
		return len(needed) == 0
	})
}

// holdsLabels reports whether inner is an enum, and a text type has room for each of its labels.
func holdsLabels(text, inner Type) bool {
	outline, labels := inner.enums()
	return outline == enumMark && len(labels) == 1 && !text.CodePage &&
		!slices.ContainsFunc(labels[0], func(label string) bool {
			return text.Length != 0 && utf8.RuneCountInString(label)-len("''") > text.Length
		})
}
