package seed

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

func opener(data []byte) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

func hashed(f File, data []byte) *File {
	sum := sha256.Sum256(data)
	f.Path, f.Hash = "seeds/s.csv", hex.EncodeToString(sum[:])
	return &f
}

func typeName(t schema.Type) string {
	if t.Kind == schema.Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return map[schema.Kind]string{
		schema.Text: "text", schema.Integer: "int", schema.Float: "float", schema.Boolean: "bool",
		schema.Date: "date", schema.Timestamp: "time", schema.TimestampTZ: "instant",
	}[t.Kind]
}

// read gives a seed's table as "name:type|name:type/value|value", with ∅ for NULL, or "" after an error.
func read(settings File, data string) (string, diag.List) {
	f, open := hashed(settings, []byte(data)), opener([]byte(data))
	layout, diags := Inspect(f, open)
	if diags.HasErrors() {
		return "", diags
	}
	var cells []string
	for _, column := range layout.Columns {
		cells = append(cells, column.Name+":"+typeName(column.Type))
	}
	rows := []string{strings.Join(cells, "|")}
	for row, err := range Rows(f, layout, open) {
		if err != nil {
			return "", diag.From(err, diag.UnreadableFile)
		}
		for i, value := range row {
			if cells[i] = value.String; !value.Valid {
				cells[i] = "∅"
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	if int64(len(rows)-1) != layout.Rows {
		return fmt.Sprint(layout.Rows, " rows were counted"), diags
	}
	return strings.Join(rows, "/"), diags
}

func declaring(name, typ string) File {
	return File{Declared: []model.SeedColumn{{Name: name, Type: schema.ParseType(typ)}}}
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		data, table string
		// said is the start of the one diagnostic, as line:col: code, and advice a part of the rest.
		said, advice string
		settings     File
	}{
		// Layouts.
		{data: "a,b\n1,x", table: "a:int|b:text/1|x"},
		{data: "a,b\n", table: "a:text|b:text"},
		{data: "sep=;\r\na;b\r\n1;x,y\r\n\x1a", table: "a:int|b:text/1|x,y"},
		{data: ",a,b,,\n,1,,,\n,,,,\n", table: "a:int|b:text/1|∅"},
		{data: "a , b\n 1 , \" x \"\n2,  y ", table: "a:int|b:text/1| x /2|y"},
		{data: "a,b\n\"x\r\n\r\n\"\"y\"\"\",5\" disk", table: "a:text|b:text/x\n\n\"y\"|5\" disk"},
		{data: "name\nSmith, Ann\nLee\nKim, Bo\nRoy", table: "name:text/Smith, Ann/Lee/Kim, Bo/Roy"},
		{data: "price\n1,5\n2,25", table: "price:decimal(18,2)/1.5/2.25"},
		{data: "region,2025,2026\nnorth,1,2", table: "region:text|2025:int|2026:int/north|1|2"},
		{data: "Prices\n\na;b\n1;2", table: "a:int|b:int/1|2", said: "1:1: M044", advice: "line 3 as the header"},
		{data: "Prices,,\nAs of,May,\n,,\na,b,c\n1,2,3", table: "a:int|b:int|c:int/1|2|3", said: "1:1: M044"},
		{data: "# Exported today\nemail\na@b.c", table: "email:text/a@b.c", said: "1:1: M044"},
		{data: "x,y\na,b\n1,2", table: "a:int|b:int/1|2", settings: File{Skip: new(1)}},
		{data: "a:b\n1:2", table: "a:int|b:int/1|2", settings: File{Delimiter: ":"}},
		{data: "a,b\nx,1\nTotal,1", table: "a:text|b:int/x|1/Total|1", said: "3:1: M044", advice: "total"},
		{data: "", said: "1:1: M040", advice: "no header"},
		{data: "1,x\n2,y", said: "1:1: M041", advice: "looks like data"},
		{data: "Names\n\nname\nAnn\nBo", said: "1:1: M041", advice: "skip: 2"},
		{data: "a,b;c\n1,2;3", said: "1:1: M041", advice: "delimiter"},
		{data: "a,A\n1,2", said: "1:3: M040", advice: "both named"},
		{data: "a,b\n1,2\n3,4,5", said: "3:1: M040", advice: "3 values"},
		{data: "a,b\n1,2\n3\n4,5", said: "3:1: M040", advice: "1 value"},
		{data: "a,,c\n1,2,3", said: "2:3: M040", advice: "no name"},
		{data: "a,b\n1,2\na,b\n3,4", said: "3:1: M040", advice: "repeats the header"},
		{data: "a,b\n1,\"x\n2,y\n", said: "2:1: M040", advice: "never closed"},
		{data: "a,b\n1,\"x\n2,\"y\"\n", said: "2:3: M040", advice: "after its closing quote"},
		{data: "```csv\na\n```", said: "1:1: M040", advice: "code fence"},

		// A title, or the header of one column.
		{data: "pattern\nbot|crawler\ncurl|wget", said: "1:1: M041", advice: "skip to 0 if"},
		{data: "Full name\nSmith, Ann\nKim, Bo", said: "1:1: M041", advice: `delimiter to ","`},
		{data: "name\nLee\nSmith; Ann\nKim; Bo\nRoy", said: "1:1: M041", advice: "one column"},
		{data: "# Exported\npath\na|b\nc|d", said: "2:1: M041", advice: "skip: 1"},
		{data: "Full name\n\nSmith, Ann\n\nKim, Bo", said: "1:1: M041", advice: "one column"},
		{data: "#tags\na|b\nc|d", said: "1:1: M041", advice: "one column"},
		{data: "size\nS|M\n1|2\n3|4", said: "1:1: M041", advice: "one column"},
		{data: "Shoe size\nunknown\n42\n43", said: "1:1: M041", advice: "0 or 1"},
		{data: "pattern\nbot|crawler\ncurl|wget", table: "pattern:text/bot|crawler/curl|wget", settings: File{Skip: new(0)}},
		{data: "pattern\nbot|crawler\ncurl|wget", table: "pattern:text/bot|crawler/curl|wget", settings: File{Delimiter: ","}},
		{data: "Codes\na|b\nx|y", table: "a:text|b:text/x|y", said: "1:1: M044", settings: File{Delimiter: "|"}},
		{data: "Price list\na,b\nx,1", table: "a:text|b:int/x|1", said: "1:1: M044"},
		{data: "Codes,\na,b\nx,y", table: "a:text|b:text/x|y", said: "1:1: M044"},
		{data: "Codes\n\"a\",\"b\"\nx,y", table: "a:text|b:text/x|y", said: "1:1: M044"},
		{data: "Price list\n\nprice\n1\n2", table: "price:int/1/2", said: "1:1: M044"},

		// Encodings.
		{data: "a,b\n1,M\xfcller", said: "2:4: M002", advice: "set encoding"},
		{data: "Pr\xe9cis\na,b\n1,2", said: "1:3: M002", advice: "UTF-8", settings: File{Skip: new(1)}},
		{data: "a\né\n\xe9", said: "3:1: M002", advice: "UTF-8"},
		{data: "a\x00\n\x001\x00", said: "1:2: M002", advice: "byte order mark"},
		{data: "\xff\xfea\x00\n\x00\x00\xd8", said: "2:1: M002", advice: "UTF-16LE"},
		{data: "a\x00\n\x001\x00", table: "a:int/1", settings: File{Encoding: "utf-16le"}},
		{data: "a,b\n1,M\xfcller \x80", table: "a:int|b:text/1|Müller €", settings: File{Encoding: "windows-1252"}},
		{data: "a,b\n1,5 \x80", said: "2:5: M002", advice: "ISO-8859-1", settings: File{Encoding: "iso-8859-1"}},
		{data: "a|b\n\x83\x7c|1", table: "a:text|b:int/ポ|1", settings: File{Encoding: "shift_jis"}},
		{data: "a\nx\n\x83", said: "3:1: M002", advice: "SHIFT_JIS", settings: File{Encoding: "shift_jis"}},
		{data: "\ufeffa\né", table: "a:text/é", settings: File{Encoding: "windows-1252"}},
		{data: "PK\x03\x04", said: " M002", advice: "workbook"},

		// Numbers.
		{data: "a,b,c\n007,+4930123456,12E3\n1,1,1", table: "a:text|b:text|c:text/007|+4930123456|12E3/1|1|1"},
		{data: "a,b\n10.100.200.255,1.2.10", table: "a:text|b:text/10.100.200.255|1.2.10"},
		{data: "a,b,c\n−1,.5,1e-3", table: "a:int|b:decimal(18,1)|c:float/-1|0.5|1e-3"},
		{data: "a\n9223372036854775807\n9223372036854775808", table: "a:decimal(38,0)/9223372036854775807/9223372036854775808"},
		{data: "a;b;c\n1.234,5;1 234;1'234,50", table: "a:decimal(18,1)|b:int|c:decimal(18,2)/1234.5|1234|1234.50"},
		{data: "a;b\n1,5;1.234", table: "a:decimal(18,1)|b:int/1.5|1234"},
		{data: "a,b\n\"1,234\",x\n\"12,34,567\",y", table: "a:int|b:text/1234|x/1234567|y"},
		{data: "a,b\n1.234,x", table: "a:decimal(18,3)|b:text/1.234|x"},
		{data: "a|b\n1.234|x", table: "a:decimal(18,3)|b:text/1.234|x", said: "2:1: M044", advice: "thousands"},
		{data: "a|b\n1.234|2.5", table: "a:decimal(18,3)|b:decimal(18,1)/1.234|2.5"},
		{data: "a\tb\n1.234\tx", said: "2:1: M041", advice: "1.234 or 1234"},
		{data: "a\tb\n1.234\t2.5", table: "a:decimal(18,3)|b:decimal(18,1)/1.234|2.5"},
		{data: "a\tb\n1.234\t2,5", table: "a:int|b:decimal(18,1)/1234|2.5"},
		{data: "a|b\n1.234|2,5", said: "2:1: M041", advice: "1.234 or 1234"},
		{data: "a,b\n\"1,234\",2.5", said: "2:2: M041", advice: "1234 or 1.234"},
		{data: "a,b\n3,1.250\n\"4,7\",2.500", table: "a:text|b:decimal(18,3)/3|1.250/4,7|2.500", said: "3:2: M043", advice: `decimal: ","`},
		{data: "a,b\n5,1.250\n1.234.567,2.500", table: "a:text|b:decimal(18,3)/5|1.250/1.234.567|2.500", said: "3:1: M043"},
		{data: "a\n1.250\n\"4,7\"", table: "a:text/1.250/4,7", said: "3:2: M043"},
		{data: "a,b\n\"4,7\",1.250\n\"9\",1", table: "a:decimal(18,1)|b:int/4.7|1250/9|1", settings: File{Decimal: ","}},
		{data: "a,b\n\"4,7\",1.250", said: "2:2: M041", advice: `decimal: ","`, settings: declaring("a", "DECIMAL(9,2)")},
		{data: "a,b\n\"1,234.50\",1", table: "a:decimal(18,2)|b:int/1234.50|1"},
		{data: "a;b\nx;1,234", table: "a:text|b:decimal(18,3)/x|1.234", settings: File{Decimal: ","}},
		{data: "a;b\nx;1,234", table: "a:text|b:int/x|1234", settings: File{Decimal: "."}},
		{data: "a;b\nx;1,234", said: "2:3: M041", advice: "decimal"},
		{data: "a,b\nx,\"1,234\"", said: "2:4: M041", advice: "1234 or 1.234"},
		{data: "a;b\nx;1.234", said: "2:3: M041", advice: "decimal"},
		{data: "a;b\nx;1,5\ny;2.5", said: "2:3: M041", advice: "both decimal signs"},
		{data: "a,b\nNA,1\nDE,N/A", table: "a:text|b:int/NA|1/DE|∅", said: "3:4: M044"},
		{data: "a,b\né, $5", table: "a:text|b:text/é|$5", said: "2:4: M043"},
		{data: "a\n" + strings.Repeat("9", 39), table: "a:text/" + strings.Repeat("9", 39), said: "2:1: M043"},
		{data: "a\n1e5\n9007199254740993", table: "a:text/1e5/9007199254740993", said: "2:1: M043", advice: "more digits"},
		{data: "a\n1e5\n-0.12345678901234567", table: "a:text/1e5/-0.12345678901234567", said: "2:1: M043"},
		{data: "a\n1e5\n9007199254740992\n0.10000000000000001\n0.0000000000000000", table: "a:float/1e5/9007199254740992/0.10000000000000001/0.0000000000000000"},
		{data: "a\n1e-05\n-0.00030000000000000003", table: "a:float/1e-05/-0.00030000000000000003"},
		{data: "a,order_date\nx,46027", table: "a:text|order_date:int/x|46027", said: "2:3: M044", advice: "count of days"},

		// Numbers in quotes.
		{data: "a,b,c\n1,\"1.1\",\"7\"\n2,\"1.10\",\"8\"", table: "a:int|b:text|c:text/1|1.1|7/2|1.10|8"},
		{data: "a,b\nx,\"1.1\"\ny,\"1.10\"", table: "a:text|b:text/x|1.1/y|1.10"},
		{data: "a\n\"1.1\"\n\"1.10\"", table: "a:text/1.1/1.10"},
		{data: "a\n1.1\n\"1.10\"", table: "a:text/1.1/1.10", said: "3:2: M043", advice: "quotes"},
		{data: "a;b;c\n1;\"4,7\";0.250", table: "a:int|b:text|c:decimal(18,3)/1|4,7|0.250", said: "2:4: M043"},
		{data: "a,b\n1,\"1.10\"", table: "a:text|b:text/1|1.10", settings: declaring("a", "VARCHAR")},
		{data: "a,b\n1,\"1.10\"", table: "a:int|b:decimal(18,2)/1|1.10", settings: declaring("b", "DECIMAL(9,2)")},
		{data: "a,b,c\n1,\"2026-01-31\",\"true\"", table: "a:int|b:date|c:bool/1|2026-01-31|true"},
		{data: "a,b\n\"x\",\"1.5\"\n\"y\",", table: "a:text|b:decimal(18,1)/x|1.5/y|∅"},
		{data: "\"a\"\n\"1\"", table: "a:int/1"},
		{data: "a,b,c\nx,\"1\",\"2.5\"", table: "a:text|b:int|c:decimal(18,1)/x|1|2.5"},

		// Dates.
		{data: "a,b\nx,01/02/2026\ny,13/02/2026", table: "a:text|b:date/x|2026-02-01/y|2026-02-13"},
		{data: "a,b\nx,01/02/2026\ny,2/13/2026", table: "a:text|b:date/x|2026-01-02/y|2026-02-13"},
		{data: "a;b;c\n3 Feb 2026;February 3rd, 2026;2026/2/3", table: "a:date|b:date|c:date/2026-02-03|2026-02-03|2026-02-03"},
		{data: "a\n2026-01-31\n2026-01-31T08:00:00.50\n1/31/2026 12:05 AM", table: "a:time/2026-01-31 00:00:00/2026-01-31 08:00:00.5/2026-01-31 00:05:00"},
		{data: "a\n2026-01-01T00:30:00+01:00\n2026-01-01 08:00Z", table: "a:instant/2025-12-31 23:30:00/2026-01-01 08:00:00"},
		{data: "a,b\n01/02/26,03/04/26 08:00", table: "a:date|b:time/2026-02-01|2026-04-03 08:00:00", settings: File{DateFormat: "%d/%m/%y"}},
		{data: "a\n1.2.2026", table: "a:date/2026-02-01", settings: File{DateFormat: "%d.%m.%Y"}},
		{data: "a\n31.01.2026 08:30:15", table: "a:time/2026-01-31 08:30:15", settings: File{DateFormat: "%d.%m.%Y %X"}},
		{data: "a\n31.01.2026 08h", table: "a:time/2026-01-31 08:00:00", settings: File{DateFormat: "%d.%m.%Y %OHh"}},
		{data: "a\n20260131", table: "a:date/2026-01-31", settings: File{DateFormat: "%Y%m%d"}},
		{data: "a,b\nx,01/02/2026", said: "2:3: M041", advice: `date_format: "%d/%m/%Y"`},
		{data: "a,b\n13/02/2026,01/02/2026", said: "2:12: M041", advice: "date_format"},
		{data: "a\n13/02/26", said: "2:1: M041", advice: "century"},
		{data: "a\n13/02/2026\n02/13/2026", said: "3:1: M041", advice: "day first"},
		{data: "a\n2026-02-28\n2026-02-29", said: "3:1: M042", advice: "exists"},
		{data: "a\n02/13/2026", said: "2:1: M042", advice: "%d/%m/%Y", settings: File{DateFormat: "%d/%m/%Y"}},
		{data: "a\n2026-01-01 08:00Z\n2026-01-01 08:00", table: "a:text/2026-01-01 08:00Z/2026-01-01 08:00", said: "3:1: M043"},

		// Declared types.
		{data: "a,b\n 1 ,TRUE", table: "a:text|b:bool/ 1 |true", settings: declaring("A", "VARCHAR")},
		{data: "a,b\n\"\",\"\"\n,x\n\"\",y\n\"\",\n,\n\"\"", table: "a:text|b:text/∅|x/|y/|∅", settings: declaring("a", "VARCHAR")},
		{data: "a\n\"\"\nx\n\n\" \"\n", table: "a:text//x/ ", settings: declaring("a", "VARCHAR")},
		{data: "a,b\nNA,1\n\"\",2\n,3", table: "a:|b:int/NA|1/|2/∅|3", settings: declaring("a", "CHAR(2)")},
		{data: "a,b\nNA,1\n,2", table: "a:|b:int/NA|1/∅|2", settings: declaring("a", "ENUM('EU', 'NA')")},
		{data: "a,b\nN/A,1", table: "a:|b:int/∅|1", said: "2:1: M044", settings: declaring("a", "UUID")},
		{data: "a\n007", table: "a:int/7", settings: declaring("a", "INTEGER")},
		{data: "a\n0.1\n9007199254740993", table: "a:float/0.1/9007199254740993", said: "3:1: M044", advice: "rounded", settings: declaring("a", "DOUBLE")},
		{data: "a\nyes\n0", table: "a:bool/true/false", settings: declaring("a", "BOOLEAN")},
		{data: "a\n1\nmany", said: "3:1: M042", advice: "not a number", settings: declaring("a", "INTEGER")},
		{data: "amount\n1", said: "1:1: M040", advice: "Did you mean amount?", settings: declaring("amuont", "INTEGER")},
	} {
		table, diags := read(c.settings, c.data)
		said := diags.Error()
		if table != c.table || len(diags) != min(len(c.said), 1) || c.said != "" && !strings.HasPrefix(said, "seeds/s.csv:"+c.said) || !strings.Contains(said, c.advice) {
			t.Errorf("%q\n got %q %s\nwant %q %s %s", c.data, table, said, c.table, c.said, c.advice)
		}
	}
}

func TestTheLastRowCanSettleAColumn(t *testing.T) {
	table, _ := read(File{}, "day,zip,name\n"+strings.Repeat("01/02/2026,10115,a\n", 100_000)+"02/13/2026,01067,é")
	if !strings.HasPrefix(table, "day:date|zip:text|name:text/2026-01-02|") || !strings.HasSuffix(table, "|01067|é") {
		t.Errorf("got %.60s", table)
	}
}

func TestRevisedMarksValuesThatEarlierRulesLost(t *testing.T) {
	for _, c := range []struct {
		declared, data string
		want           bool
	}{
		{"VARCHAR", "a,b\n\"\",1", true},
		{"VARCHAR", "a,b\n,\"\"\nNA,1", false},
		{"VARCHAR", "a\nx\n\" \"", true},
		{"CHAR(2)", "a,b\nNA,1", true},
		{"CHAR(2)", "a,b\nDE,1", false},
		{"region", "a,b\nNA,1", true},
		{"INTEGER", "a,b\nNA,1\n\"\",2", false},
	} {
		data := []byte(c.data)
		layout, diags := Inspect(hashed(declaring("a", c.declared), data), opener(data))
		if layout.Revised != c.want || diags.HasErrors() {
			t.Errorf("%q as %s: got %t, %v", c.data, c.declared, layout.Revised, diags)
		}
	}
}

func TestRowsNoticeAChangedFile(t *testing.T) {
	planned := []byte("a\n1\n")
	f := hashed(File{}, planned)
	layout, _ := Inspect(f, opener(planned))
	for _, now := range []string{"a\n2\n", "a\nx\n", "a\n"} {
		var last error
		for _, err := range Rows(f, layout, opener([]byte(now))) {
			last = err
		}
		if last == nil || !strings.Contains(last.Error(), "changed") {
			t.Errorf("%q: got %v", now, last)
		}
	}
}

func TestCheckDateFormat(t *testing.T) {
	for format, valid := range map[string]bool{"%d.%m.%Y": true, "%F %T%z": true, "%b %Y": true, "dd.mm.yyyy": false, "%d/%M/%Y": false, "%F %I:%M": false, "%F %OI:%M": false, "%F %Z": false, "%F %+": false, "%F %Q": false} {
		if err := CheckDateFormat(format); (err == nil) != valid {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	data := []byte("id,name,zip,price,at\n" + strings.Repeat("1234567,\"Okafor, Amara\",04109,1234.50,2026-01-05 09:12:00\n", 100_000))
	f := hashed(File{}, data)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		layout, _ := Inspect(f, opener(data))
		for _, err := range Rows(f, layout, opener(data)) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
