package refactor

import (
	"path"
	"strings"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/sql/parse"
)

// followUnitTest renames the column in the rows that stand for a renamed model.
func (r *dbtRenaming) followUnitTest(n *manifest.Node) {
	d, entry := r.w.entryOf(n)
	if d == nil || len(n.DependsOn) == 0 {
		return
	}
	tested := r.w.Loaded.Manifest.ByID[n.DependsOn[0]]
	for _, given := range itemsOf(entry, "given") {
		input := r.w.referenced(n, textOf(given.Get("input")))
		if strings.TrimSpace(textOf(given.Get("input"))) == "this" {
			input = tested
		}
		r.followRows(n, d, given, r.isRenamed(input))
	}
	r.followRows(n, d, entry.Get("expect"), r.isRenamed(tested))
	if places := r.placesIn(d, entry.Get("overrides")); len(places) > 0 && r.seen[tested] {
		r.block(YAMLMention, n, places[0].pos(), "an override names %s in plain text. Edit it if it means this column",
			r.from)
	}
}

func (r *dbtRenaming) followRows(n *manifest.Node, d *document, fixture *pyyaml.Node, renames bool) {
	rows, isSQL := fixture.Get("rows"), textOf(fixture.Get("format")) == "sql"
	var text location
	switch file := r.w.fixture(textOf(fixture.Get("fixture"))); {
	case file != nil:
		text, isSQL = location{file, parse.Span{End: len(file.Text)}}, path.Ext(file.Path) == ".sql"
	case rows == nil:
		return
	case rows.Kind == pyyaml.Scalar:
		text = location{d.File, scalarSpan(rows)}
		if first := d.Text[rows.Start]; first == '|' || first == '>' {
			text.Start = min(d.lineEnd(rows.Start), text.End)
		} else if first == '"' || first == '\'' {
			text.Start, text.End = text.Start+1, text.End-1
		}
	default:
		for _, row := range rows.Items {
			for _, key := range row.Keys {
				if places := r.placesIn(d, key); len(places) == 1 && strings.EqualFold(textOf(key), r.from.stored) {
					r.settle(n, places[0], renames, "rows")
				}
			}
		}
		return
	}
	for _, span := range r.columnsInFixture(text.Text(text.file.Text), isSQL) {
		span = parse.Span{Start: text.Start + span.Start, End: text.Start + span.End}
		r.settle(n, location{text.file, span}, renames, "rows")
	}
}

// columnsInFixture finds the column in a query that reads no table, or in the first row of CSV.
func (r *dbtRenaming) columnsInFixture(text string, isSQL bool) (spans []parse.Span) {
	l := lex(text, r.dialect)
	start := len(text) - len(strings.TrimLeft(text, " \t\r\n"))
	header, _, _ := strings.Cut(strings.ReplaceAll(text[start:], `\n`, "\n\n"), "\n")
	for _, span := range r.findOld(text) {
		if isSQL {
			if i := l.index(span.Start+1) - 1; i >= 0 && l.tokens[i].Contains(span) && r.isOldName(text, l.tokens, i) {
				spans = append(spans, span)
			}
		} else if span.End <= start+len(header) {
			before, after := header[:span.Start-start], header[span.End-start:]
			after, _, _ = strings.Cut(after, ",")
			if strings.Trim(before[strings.LastIndexByte(before, ',')+1:]+after, " \"\r") == "" {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

// fixture finds the project's own file of that name in a folder of fixtures.
func (w *Dbt) fixture(name string) *textfile.File {
	for filePath, file := range w.files {
		if name != "" && strings.TrimSuffix(path.Base(filePath), path.Ext(filePath)) == name &&
			strings.Contains(filePath, "/fixtures/") && !w.Installed(filePath) {
			return file
		}
	}
	return nil
}
