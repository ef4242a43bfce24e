package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

func list(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// replaceValue gives a key one scalar or a list of them.
func replaceValue(key *header.Node, items []string) splice {
	if key.YAML && key.Value.Kind == header.List && key.Value.Quote == 0 { // its items stand on the lines below
		return splice{parse.Span{Start: key.End, End: key.Value.End}, ": " + list(items)}
	}
	if key.Value.Start == key.End { // a bracket or a quote needed no space before it
		return splice{key.Value.Span, " " + list(items)}
	}
	return splice{key.Value.Span, list(items)}
}

// addKey sets a key in a model's header, in the style that it has.
func addKey(m *model.Model, key, value string) []splice {
	file, h := native.OriginOf(m).File, native.OriginOf(m).Header
	if h.Block != nil {
		return addItem(file, h.Block, key+" "+value)
	}
	line := "-- " + key + ": " + value
	if len(h.Comments) == 0 {
		return []splice{insertion(0, line+file.Newline())}
	}
	return []splice{insertion(lineEnd(file.Text, h.Comments[len(h.Comments)-1].Whole().End), file.Newline()+line)}
}

// addItem appends to a header's brackets: on a line of its own if the last item has one.
func addItem(file *textfile.File, group *header.Node, item string) []splice {
	if len(group.Items) == 0 {
		return []splice{insertion(group.Start+1, item)}
	}
	last, text := group.Items[len(group.Items)-1].Whole(), file.Text
	indent := text[strings.LastIndexAny(text[:last.Start], "\r\n")+1 : last.Start]
	end := lineEnd(text, last.End)
	rest, hasComma := strings.CutPrefix(strings.TrimSpace(text[last.End:end]), ",")
	rest = strings.TrimSpace(rest)
	switch {
	case strings.Trim(indent, " \t-") != "" || rest != "" && !strings.HasPrefix(rest, "--"):
		return []splice{insertion(last.End, ", "+item)}
	case hasComma:
		return []splice{insertion(end, file.Newline()+indent+item+",")}
	case slices.Contains([]byte(text[end:group.End]), ','): // a comma may follow on a later line
		return []splice{insertion(last.End, ", "+item)}
	}
	return []splice{insertion(last.End, ","), insertion(end, file.Newline()+indent+item)}
}

func lineEnd(text string, offset int) int {
	if at := strings.IndexAny(text[offset:], "\r\n"); at >= 0 {
		return offset + at
	}
	return len(text)
}
