// Package seed reads CSV files as people save them, and never guesses.
package seed

import (
	"database/sql"
	"io"
	"iter"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// MaxSize is the size of the largest seed, in bytes.
const MaxSize = 256 << 20

// File is a model.SeedFile with this package's methods.
type File model.SeedFile

// Reader reads seeds for the engine.
type Reader struct{}

// Inspect implements model.SeedReader.
func (Reader) Inspect(f *model.SeedFile, open func() (io.ReadCloser, error)) (model.SeedLayout, diag.List) {
	return Inspect((*File)(f), open)
}

// Rows implements model.SeedReader.
func (Reader) Rows(f *model.SeedFile, layout model.SeedLayout, open func() (io.ReadCloser, error),
) iter.Seq2[[]sql.NullString, error] {
	return Rows((*File)(f), layout, open)
}

func (f *File) at(line int) diag.Pos { return diag.Pos{Path: f.Path, Line: line, Col: 1} }

// settingHint is the end of a hint: the seed's YAML entry with one more line.
func (f *File) settingHint(line string) string {
	name := strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))
	return "\nIn a file such as seeds/seeds.yml:\n  seeds:\n    - name: " + yamlText(name) + "\n      " + line
}

// asTextHint is the settingHint that declares a column as text.
func (f *File) asTextHint(column string) string {
	return f.settingHint("columns: [{name: " + yamlText(column) + ", data_type: VARCHAR}]")
}

var plainWord = regexp.MustCompile(`^\pL[\pL\d_]*$`)

func yamlText(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
