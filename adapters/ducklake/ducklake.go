// Package ducklake is the adapter for DuckLake: Parquet files with a catalog in a
// SQL database, through DuckDB's extension.
package ducklake

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/secret"
)

const (
	defaultCatalog = "warehouse.ducklake"
	defaultName    = "ducklake"
	// metadata is the name under which the catalog's own tables are attached.
	metadata = "_moult_lake_catalog"
)

var (
	quote    = parse.DuckDB.Quote
	text     = parse.DuckDB.QuoteString
	spelling = standard.Dialect{Grammar: parse.DuckDB}
)

// Adapter is the adapter ducklake.
var Adapter = adapters.Adapter{
	Name:          "ducklake",
	Dialect:       newDialect(),
	Keys:          append([]string{"catalog", "data_path"}, duckdb.EngineKeys...),
	DefaultSchema: "main",
	OwnDatabase:   func(map[string]string) string { return defaultName },
	Open:          open,
}

func open(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	attached, err := attach(ctx, settings)
	if err != nil {
		return nil, err
	}
	return &pool{attached, newDialect(), sync.OnceValue(func() bool { return keepsBounds(settings, widening) })}, nil
}

func attach(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	lake, local, err := database(settings)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(local); local != "" && errors.Is(err, fs.ErrNotExist) {
		if settings.ReadOnly {
			return duckdb.OpenEmpty(ctx, settings, lake.Name)
		}
		// If this fails, ATTACH says why.
		_ = os.MkdirAll(filepath.Dir(local), 0o777)
	}
	if lake.File != "" || !settings.ReadOnly {
		return duckdb.Open(ctx, settings, lake)
	}
	opened, err := duckdb.Open(ctx, settings, lake)
	if err != nil && strings.Contains(err.Error(), "Existing DuckLake") && strings.Contains(err.Error(), "does not exist") {
		// The catalog's database is there, and the first build will make the lake in it.
		return duckdb.OpenEmpty(ctx, settings, lake.Name)
	}
	return opened, err
}

var (
	scheme      = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]+:`)
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
	password    = regexp.MustCompile(`password\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s&]+))|://[^:/]*:(.*)@`)
)

// database also gives the catalog's file, if the catalog is a file.
func database(settings adapters.Settings) (lake duckdb.Database, local string, err error) {
	lake = duckdb.Database{
		Name: cmp.Or(settings.Database, defaultName), Extension: "ducklake", Fence: fence,
		Options: []string{"METADATA_CATALOG " + text(metadata)},
	}
	catalog := strings.TrimPrefix(cmp.Or(settings.Values["catalog"], defaultCatalog), "ducklake:")
	switch kind := scheme.FindString(catalog); kind {
	case "", "duckdb:":
		local = duckdb.Absolute(settings.Root, catalog[len(kind):])
		lake.File, catalog = local, "duckdb:"+local
	case "sqlite:":
		local = duckdb.Absolute(settings.Root, catalog[len(kind):])
		catalog = kind + local
		// Otherwise a model's open transaction would keep every other from committing.
		lake.Options = append(lake.Options, "META_JOURNAL_MODE 'WAL'", "META_BUSY_TIMEOUT 5000")
	case "postgres:", "postgresql:":
		if !strings.HasPrefix(catalog, kind+"//") {
			catalog = catalog[len(kind):]
		}
		if postgresURL.MatchString(catalog) && secret.PasswordSpillsInLibpq(catalog) {
			return lake, "", diag.WarehouseSetting.Errorf("the catalog of the ducklake target cannot be read").
				WithHint("Percent-encode any of @ / ? # %% in its password.")
		}
		lake.Secrets = secretsIn(catalog)
		catalog = "postgres:" + catalog
	default:
		return lake, "", diag.WarehouseSetting.Errorf("the catalog of a ducklake target cannot start with %q", kind).
			WithHint("Name a file, sqlite:FILE, or a PostgreSQL database as postgres://user:password@host/database.")
	}
	lake.Source = "ducklake:" + catalog
	if path := settings.Values["data_path"]; path != "" {
		if !scheme.MatchString(path) {
			path = duckdb.Absolute(settings.Root, path)
		}
		lake.Options = append(lake.Options, "DATA_PATH "+text(path))
	}
	return lake, local, nil
}

// secretsIn gives a connection string and its password, as written and decoded.
func secretsIn(dsn string) []string {
	secrets := []string{dsn}
	for _, match := range password.FindAllStringSubmatch(dsn, -1) {
		written := cmp.Or(match[1:]...)
		decoded, _ := url.PathUnescape(written)
		secrets = append(secrets, written, decoded)
	}
	return secrets
}
