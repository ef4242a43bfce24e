package duckdb

import (
	"context"
	"database/sql"
	"reflect"
	"strconv"
	"strings"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
)

// start makes an engine and attaches the database to it.
func start(ctx context.Context, settings adapters.Settings, database Database) (*engine, error) {
	if err := checkHandleField(reflect.TypeFor[driver.Conn]()); err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector("", nil)
	if err != nil {
		return nil, sqlDriver.Error(ctx, err, "")
	}
	e := &engine{db: sql.OpenDB(connector), database: database, readOnly: settings.ReadOnly, zoneName: "UTC"}
	c, err := sqlDriver.Connect(ctx, e.db)
	if err == nil {
		if err = database.attach(ctx, c, settings); err == nil && settings.LikeDbt() {
			err = e.learnZone(ctx, c)
		}
		_ = c.Close()
	}
	if err != nil {
		_ = e.db.Close()
		return nil, err
	}
	return e, nil
}

// These came with DuckDB 2.0. A binary built for an extension that lags behind does without.
var recentSettings = []string{
	// A column of the type NULL could never take a value.
	"SET GLOBAL legacy_disable_null_type = true",
	// Inspect asks for a name to learn whether it exists.
	"SET GLOBAL default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'",
}

func (d Database) attach(ctx context.Context, c *standard.Conn, settings adapters.Settings) error {
	install, err := mayInstall(settings)
	if err != nil {
		return err
	}
	run := func(statements ...string) error {
		script := strings.TrimSpace(strings.Join(statements, ";\n"))
		if script == "" {
			return nil
		}
		_, err := c.Exec(ctx, script)
		return d.hideSecrets(err)
	}
	failed := func(problem diag.Diagnostic) error {
		if ctx.Err() != nil {
			return standard.Cancelled(ctx)
		}
		return problem
	}
	if err := run(d.engineSettings(settings, install)...); err != nil {
		return failed(diag.WarehouseSetting.Errorf("DuckDB does not take the target's settings: %v", err))
	}
	if err := run(recentSettings...); err != nil && !strings.Contains(err.Error(), "unrecognized configuration parameter") {
		return err
	}
	if d.Extension != "" {
		if err = run("LOAD " + d.Extension); err != nil && install {
			err = run("INSTALL "+d.Extension, "LOAD "+d.Extension)
		}
		if err != nil {
			return failed(diag.ExtensionMissing.Errorf("DuckDB cannot load its extension %s: %v", d.Extension, err).
				WithHint("Let moult download it (install_extensions), or put it into the target's extension_directory."))
		}
	}
	if err := run(d.Setup...); err != nil {
		return failed(diag.WarehouseSetting.Errorf("DuckDB does not take the target's settings: %v", err))
	}
	if err := run(settings.Values["init_sql"]); err != nil {
		return failed(diag.WarehouseSetting.Errorf("the target's init_sql failed: %v", err))
	}
	switch err := run(d.AttachStatement(settings.ReadOnly)); {
	case err == nil || isLocked(err) || adapters.Transient(err):
		return err
	case d.File != "":
		return failed(unreadable(d.File, err))
	default:
		return failed(diag.WarehouseUnreachable.Errorf("cannot attach the database %s: %v", d.Name, err).
			WithHint("Check the target's settings and secrets."))
	}
}

// AttachStatement is the ATTACH for a database.
func (d Database) AttachStatement(readOnly bool) string {
	statement, options := "ATTACH "+text(d.Source), d.Options
	if d.NamesItself {
		return statement
	}
	statement += " AS " + quote(d.Name)
	if readOnly {
		options = append([]string{"READ_ONLY"}, options...)
	}
	if len(options) > 0 {
		statement += " (" + strings.Join(options, ", ") + ")"
	}
	return statement
}

// hideSecrets also cuts off the driver's error, which holds the same text.
func (d Database) hideSecrets(err error) error {
	failure := adapters.AsError(err)
	if failure == nil {
		return err
	}
	for _, secret := range d.Secrets {
		if secret != "" && strings.Contains(failure.Message, secret) {
			failure.Message, failure.Cause = strings.ReplaceAll(failure.Message, secret, "***"), nil
		}
	}
	return failure
}

func mayInstall(settings adapters.Settings) (bool, error) {
	wanted := true
	if value := settings.Values["install_extensions"]; value != "" {
		var err error
		if wanted, err = strconv.ParseBool(value); err != nil {
			return false, diag.WarehouseSetting.Errorf("install_extensions is %q", value).WithHint("Write true or false.")
		}
	}
	return wanted, nil
}

func (d Database) engineSettings(settings adapters.Settings, install bool) (statements []string) {
	values := [][2]string{
		{"autoinstall_known_extensions", strconv.FormatBool(install)},
		{"errors_as_json", "true"},
		// Each checkpoint writes the whole catalog, which at 16 MiB is every few hundred small models.
		{"checkpoint_threshold", "128MiB"},
		{"Calendar", "gregorian"},
		{"lambda_syntax", "ENABLE_SINGLE_ARROW"},
		{"file_search_path", settings.Root},
		{"memory_limit", settings.Values["memory_limit"]},
		{"threads", settings.Values["threads"]},
	}
	if !settings.LikeDbt() {
		values = append(values, [2]string{"TimeZone", "UTC"})
	}
	if folder := settings.Values["extension_directory"]; folder != "" {
		values = append(values, [2]string{"extension_directory", Absolute(settings.Root, folder)})
	}
	if d.File != "" {
		values = append(values, [2]string{"temp_directory", d.File + ".tmp"})
	}
	for _, setting := range values {
		if setting[1] != "" {
			statements = append(statements, "SET GLOBAL "+setting[0]+" = "+text(setting[1]))
		}
	}
	return statements
}
