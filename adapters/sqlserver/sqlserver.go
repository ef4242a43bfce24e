// Package sqlserver is the adapter for SQL Server 2017 and later, and Azure SQL.
package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/microsoft/go-mssqldb/azuread"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/secret"
)

// driverKeys maps target keys to the driver's. Each overrides that part of the dsn.
var driverKeys = map[string]string{
	"host": msdsn.Server, "port": msdsn.Port, "user": msdsn.UserID, "password": msdsn.Password,
	"authentication": "fedauth", "encrypt": msdsn.Encrypt, "trust_server_certificate": msdsn.TrustServerCertificate,
}

// Adapter is the adapter sqlserver.
var Adapter = adapters.Adapter{
	Name:          "sqlserver",
	Dialect:       newDialect(),
	Keys:          append([]string{"dsn", "connect_timeout", "lock_timeout"}, slices.Sorted(maps.Keys(driverKeys))...),
	DefaultSchema: "dbo",
	Open:          open,
}

func open(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	p := &pool{}
	var err error
	if p.connectTimeout, err = duration(settings, "connect_timeout", "10s"); err != nil {
		return nil, err
	}
	if p.lockTimeout, err = duration(settings, "lock_timeout", "30s"); err != nil {
		return nil, err
	}
	parameters, err := driverParameters(settings)
	if err != nil {
		return nil, err
	}
	connector, err := azuread.NewConnector(odbcString(parameters))
	if err != nil {
		return nil, unreadableSettings()
	}
	p.db, p.address = sql.OpenDB(connector), parameters[msdsn.Server]
	if port := parameters[msdsn.Port]; port != "" {
		p.address += ":" + port
	}
	c, err := p.Connect(ctx)
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, c.Close()
}

func duration(settings adapters.Settings, key, otherwise string) (time.Duration, error) {
	value := cmp.Or(settings.Values[key], otherwise)
	if seconds, err := strconv.Atoi(value); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second, nil
	}
	parsed, err := time.ParseDuration(value)
	if err != nil || parsed <= 0 {
		return 0, diag.WarehouseSetting.Errorf("%s is %q", key, value).WithHint("Write a time such as %s.", otherwise)
	}
	return parsed, nil
}

// The driver's own error is not shown, as it may quote the dsn.
func unreadableSettings() error {
	return diag.WarehouseSetting.Errorf("the connection settings of the sqlserver target cannot be read, " +
		"or lack what its authentication needs").
		WithHint("Write the dsn as sqlserver://user:password@host:1433?database=name, with any of @ / ? # %% in the password\n" +
			"percent-encoded, or use the keys host, user and password. docs/warehouses/sqlserver.md lists the ways to sign in.")
}

func driverParameters(settings adapters.Settings) (map[string]string, error) {
	parameters := map[string]string{msdsn.AppName: "moult"}
	if dsn := strings.TrimSpace(settings.Values["dsn"]); dsn != "" {
		config, err := msdsn.Parse(dsn)
		if err != nil || (strings.HasPrefix(dsn, "sqlserver://") && secret.PasswordSpills(dsn)) {
			return nil, unreadableSettings()
		}
		maps.Copy(parameters, config.Parameters)
	}
	for key, parameter := range driverKeys {
		if value := settings.Values[key]; value != "" {
			parameters[parameter] = value
		}
	}
	if settings.Database != "" {
		parameters[msdsn.Database] = settings.Database
	}
	if parameters[msdsn.Server] == "" || parameters[msdsn.Database] == "" {
		return nil, diag.WarehouseSetting.Errorf("the sqlserver target has to name a server and a database").
			WithHint("Set host and database, or a dsn that has both.")
	}
	// With these the driver would shift a stored time, and so a watermark; turn a
	// uniqueidentifier's bytes round; and pass a lost connection off as a lasting error.
	for _, key := range []string{msdsn.Timezone, msdsn.GuidConversion, msdsn.DisableRetry} {
		delete(parameters, key)
	}
	// Left to itself the driver encrypts only the login, and trusts any certificate.
	parameters[msdsn.Encrypt] = cmp.Or(parameters[msdsn.Encrypt], "true")
	return parameters, nil
}

// odbcString is the one form of dsn in which any value can be quoted.
func odbcString(parameters map[string]string) string {
	dsn := "odbc:"
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		dsn += key + "={" + strings.ReplaceAll(parameters[key], "}", "}}") + "};"
	}
	return dsn
}
