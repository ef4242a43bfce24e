// Package csvseed gives a dbt project's seed the column names, types and values that dbt gives it.
package csvseed

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Reader reads seeds for the engine. It implements model.SeedReader.
type Reader struct{}

// File describes the seed at path, which is relative to root. It takes column_types, delimiter, quote_columns and
// dbt-duckdb's fast from the seed's config, which may be nil. The error is a diag.Diagnostic.
func File(root, path string, config *jinja.Dict, adapterType string, syntax parse.Dialect) (*model.SeedFile, error) {
	f := &model.SeedFile{Path: path, Dialect: syntax, Adapter: adapterType, FoldNames: adapterType == "snowflake"}
	if config != nil {
		if err := configure(f, config); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(filepath.Join(root, filepath.FromSlash(path)))
	if err != nil {
		return nil, unreadable(f, err)
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if f.Size, err = io.Copy(hash, file); err != nil {
		return nil, unreadable(f, err)
	}
	f.Hash = hex.EncodeToString(hash.Sum(nil))
	return f, nil
}

func configure(f *model.SeedFile, config *jinja.Dict) error {
	wrong := func(key, what string) error {
		return diag.BadValue.Errorf("the seed's %s must be %s", key, what).At(diag.Pos{Path: f.Path})
	}
	if value, _ := config.Get("delimiter"); value != nil {
		text, _ := value.(jinja.Str)
		if utf8.RuneCountInString(text.String()) != 1 || strings.ContainsAny(text.String(), "\"\r\n") {
			return wrong("delimiter", `one character, such as ";" or "\t" in double quotes`)
		}
		f.Delimiter = text.String()
	}
	if value, _ := config.Get("quote_columns"); value != nil {
		quoted, ok := value.(bool)
		if !ok {
			return wrong("quote_columns", "true or false")
		}
		f.FoldNames = !quoted
	}
	if value, set := config.Get("fast"); set && f.Adapter == "duckdb" {
		f.RowByRow = !jinja.Truth(value)
	}
	value, _ := config.Get("column_types")
	if value == nil {
		return nil
	}
	types, ok := value.(*jinja.Dict)
	if !ok {
		return wrong("column_types", "a mapping from column names to types")
	}
	for key, value := range types.All() {
		name, isName := key.(jinja.Str)
		spelled, _ := value.(jinja.Str)
		if strings.TrimSpace(spelled.String()) == "" {
			return wrong("column_types", "a mapping from column names to types")
		}
		if isName {
			f.Declared = append(f.Declared, model.SeedColumn{
				Name: name.String(), Type: schema.Type{Kind: schema.Other, Text: spelled.String()}, Spelled: spelled.String(),
			})
		}
	}
	return nil
}

func unreadable(f *model.SeedFile, err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	}
	return diag.UnreadableFile.Errorf("cannot read the seed: %v", err).At(diag.Pos{Path: f.Path})
}
