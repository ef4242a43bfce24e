package seed

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

// Inspect reads the whole file, in bounded memory, for its layout and its columns'
// types. A type has no Text, except a declared type that only the warehouse can read.
func Inspect(f *File, open func() (io.ReadCloser, error)) (model.SeedLayout, diag.List) {
	in := inspection{file: f}
	for _, step := range []func(io.Reader) error{in.checkText, in.findShape, in.findTypes} {
		if err := f.read(open, step); err != nil {
			return model.SeedLayout{}, diag.From(err, diag.UnreadableFile)
		}
	}
	return in.SeedLayout, in.diags
}

func (f *File) read(open func() (io.ReadCloser, error), use func(io.Reader) error) error {
	raw, err := open()
	if err != nil {
		return f.unreadable(err)
	}
	defer func() { _ = raw.Close() }()
	return use(raw)
}

// inspection is the state of one call of Inspect.
type inspection struct {
	model.SeedLayout
	file  *File
	diags diag.List
}

func (in *inspection) findShape(raw io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(in.Encoding.Reader(raw), sampleBytes))
	if err != nil {
		return in.file.unreadable(err)
	}
	sample := string(data)
	if end := strings.LastIndexAny(sample, "\r\n"); len(sample) == sampleBytes && end > 0 {
		sample = sample[:end]
	}
	if strings.HasPrefix(sample, "```") {
		return diag.BadSeed.Errorf("the file starts with a Markdown code fence").At(in.file.at(1)).
			WithHint("Remove the first and the last line.")
	}
	if in.Delimiter, in.Skip, err = findShape(in.file, sample); err != nil || in.file.Skip != nil {
		return err
	}
	above := strings.SplitN(textfile.UnixLines(sample), "\n", in.Skip+1)[:in.Skip]
	if i := slices.IndexFunc(above, func(line string) bool {
		return strings.Trim(line, ` "`+in.Delimiter) != "" && !strings.Contains(line, "sep=")
	}); i >= 0 {
		in.diags.Add(diag.SeedReading.Noticef("this is read as a title, and line %d as the header", in.Skip+1).
			At(in.file.at(i + 1)).
			WithHint("If that is wrong, set skip in the seed's YAML entry to the number of lines above the header."))
	}
	return nil
}

func (in *inspection) findTypes(raw io.Reader) error {
	f := in.file
	rows := newRecords(f, in.Encoding.Reader(raw), in.Delimiter, in.Skip)
	names, err := rows.next()
	if errors.Is(err, io.EOF) {
		return diag.BadSeed.Errorf("the seed has no header row").At(f.at(1)).
			WithHint("Start it with its columns' names, and check `skip` if it is set.")
	} else if err != nil {
		return err
	}
	names.fields = slices.Clone(names.fields)
	stats, err := in.columns(names)
	if err != nil {
		return err
	}
	var last record
	var quotes quoting
	rows.keep = func(fields []field) bool { return hasEmptyText(in.Columns, fields) }
	for _, c := range stats {
		in.Columns = append(in.Columns, c.SeedColumn)
	}
	for format := newDateFormat(f.DateFormat); ; in.Rows++ {
		row, err := rows.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		} else if err := in.checkRow(row, names); err != nil {
			return err
		}
		last = record{fields: append(last.fields[:0], row.fields...)}
		in.Revised = in.Revised || !slices.ContainsFunc(row.fields, field.filled)
		for _, c := range stats {
			value := &row.fields[c.Field]
			in.Revised = in.Revised || c.revised(value)
			if value.text = value.trimmed(); value.text == "" {
				continue
			}
			quotes.add(value)
			if !c.Verbatim {
				c.add(value, format)
			}
		}
	}
	in.warnOfTotal(last, stats)
	quotes.bareValues = quotes.bareValues || len(stats) == 1 && !names.fields[stats[0].Field].quoted
	inf := typeInferrer{file: f, delimiter: in.Delimiter, quotesMeanText: quotes.meanText(stats)}
	inf.types(stats)
	in.diags.Add(inf.diags...)
	for i, c := range stats {
		in.Columns[i] = c.SeedColumn
	}
	return nil
}

// columns makes empty statistics for each named column of the header, with its declared type if it has one.
func (in *inspection) columns(names record) ([]*columnStats, error) {
	f, dialect := in.file, in.file.Dialect
	var stats []*columnStats
	var stored []string
	byKey := map[string]*columnStats{}
	for i, name := range names.fields {
		if !name.filled() {
			continue
		}
		id := header.Name(strings.Join(strings.FieldsFunc(name.text, isBlank), " "))
		c := &columnStats{
			SeedColumn: model.SeedColumn{Name: dialect.Stored(id.Name, id.Quoted), Field: i},
			delimiter:  in.Delimiter,
		}
		if first := byKey[dialect.Key(c.Name)]; first != nil {
			return nil, diag.BadSeed.Errorf("columns %d and %d are both named %s", first.Field+1, i+1, c.Name).
				At(f.atField(name)).WithHint("Rename one of the two.")
		}
		byKey[dialect.Key(c.Name)], stats, stored = c, append(stats, c), append(stored, c.Name)
	}
	for _, declared := range f.Declared {
		c := byKey[dialect.Key(declared.Name)]
		if c == nil {
			return nil, diag.BadSeed.Errorf("the seed's YAML entry gives a type to %s, and the file has no such column",
				declared.Name).
				At(f.at(names.line)).
				WithHint("%s", suggest.Column(declared.Name, stored))
		}
		c.declared, c.Verbatim = &declared.Type, isText(declared.Type)
	}
	return stats, nil
}

func (in *inspection) checkRow(row, names record) error {
	f := in.file
	const hint = "Put a value in double quotes if it holds the delimiter. If the header is on another line, set `skip`."
	switch unnamed := row.firstUnnamed(names); {
	case unnamed >= 0 && unnamed < len(names.fields):
		return diag.BadSeed.Errorf("column %d has the value %s, and no name in the header on line %d",
			unnamed+1, quoteValue(row.fields[unnamed].text), names.line).
			At(f.atField(row.fields[unnamed])).WithHint("Name the column, or remove it.")
	case unnamed >= 0 || len(row.fields) < names.width():
		return diag.BadSeed.Errorf("the header on line %d has %s, and this row has %s when split at %q",
			names.line, diag.Count(names.width(), "name"), diag.Count(len(row.fields), "value"), in.Delimiter).
			At(f.at(row.line)).WithHint(hint)
	case names.filled() > 1 && slices.EqualFunc(row.fields, names.fields, func(a, b field) bool {
		return a.trimmed() == b.trimmed()
	}):
		return diag.BadSeed.Errorf("this row repeats the header").At(f.at(row.line)).WithHint("Remove it.")
	}
	return nil
}
