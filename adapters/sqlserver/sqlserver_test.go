package sqlserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/azuread"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
)

const (
	password       = `s3cret;{}}"é@/`
	pythonVariable = "MOULT_TEST_SQLSERVER_PYTHON"
)

// target makes settings from keys and values in turn.
func target(pairs ...string) adapters.Settings {
	settings := adapters.Settings{Values: map[string]string{}, Database: "memory"}
	for i := 0; i < len(pairs); i += 2 {
		settings.Values[pairs[i]] = pairs[i+1]
	}
	return settings
}

// emulatorProcess is kept, as the emulator ends when its input is closed or collected.
var emulatorProcess *exec.Cmd

var emulatorPort = sync.OnceValues(func() (string, error) {
	emulatorProcess = exec.Command(os.Getenv(pythonVariable), "-B", "testdata/tds.py", password)
	emulatorProcess.Stderr = os.Stderr
	_, inErr := emulatorProcess.StdinPipe()
	output, outErr := emulatorProcess.StdoutPipe()
	if err := errors.Join(inErr, outErr, emulatorProcess.Start()); err != nil {
		return "", err
	}
	port, err := bufio.NewReader(output).ReadString('\n')
	return strings.TrimSpace(port), err
})

func emulator(t *testing.T) adapters.Settings {
	t.Helper()
	if os.Getenv(pythonVariable) == "" {
		t.Skip("adapters/sqlserver/testdata/run sets the emulator up and runs this")
	}
	port, err := emulatorPort()
	if err != nil {
		t.Fatal(err)
	}
	return target("host", "127.0.0.1", "port", port, "user", "moult", "password", password, "encrypt", "disable",
		"connect_timeout", "1m")
}

func TestSuite(t *testing.T) {
	adaptertest.Run(t, adaptertest.Suite{Warehouse: adaptertest.Open(t, Adapter, emulator(t))})
}

func TestLive(t *testing.T) {
	w := adaptertest.Open(t, Adapter, adaptertest.Live(t, Adapter, "dsn"))
	adaptertest.Run(t, adaptertest.Suite{Warehouse: w, Indexes: true, SlowQuery: "WAITFOR DELAY '00:10'"})
}

func TestEmulatorRefusesWhatTheServerWould(t *testing.T) {
	f := adaptertest.NewFixture(t, adaptertest.Open(t, Adapter, emulator(t)))
	raw := f.Conn.(*session).Conn
	for _, statement := range []string{
		"SELECT 1 AS a LIMIT 1", "SELECT * FROM (SELECT 1) AS q",
		"SELECT * FROM (WITH w AS (SELECT 1 AS a) SELECT a FROM w) AS q",
		"SELECT * FROM (SELECT 1 AS a ORDER BY a) AS q", "ALTER TABLE t WITH CHECK ADD CONSTRAINT (a)",
	} {
		if _, err := raw.Exec(f.Ctx, statement); !hasNumber(err, 102) {
			t.Errorf("%s gave %v, want a syntax error", statement, err)
		}
	}
}

func TestNothingIsWrittenAfterTheServerRollsBack(t *testing.T) {
	f := adaptertest.NewFixture(t, adaptertest.Open(t, Adapter, emulator(t)))
	f.Orders("orders")
	err := f.DML(f.Conn, func() error {
		_, _ = f.Conn.Query(f.Ctx, f.SQL("SELECT nowhere FROM {orders}"))
		return standard.Run(f.Ctx, f.Conn, f.SQL("DELETE FROM {orders}"))
	})
	if !strings.Contains(fmt.Sprint(err), "rolled the transaction back") {
		t.Errorf("got %v", err)
	}
	f.WantRows("SELECT * FROM {orders}", "1,10;2,20;3,NULL")
}

func TestBuilds(t *testing.T) {
	w := adaptertest.Open(t, Adapter, emulator(t))
	cloudtest.Builds{
		Adapter: Adapter, Warehouse: w, Database: "memory", Names: adaptertest.AwkwardNames, Narrow: "int", Wide: "bigint",
		Skip: map[string]string{"Recovery": "a rename commits with its record"},
	}.Run(t)
}

func TestWrongPassword(t *testing.T) {
	settings := emulator(t)
	settings.Values["password"] = "wrong"
	_, err := Adapter.Open(context.Background(), settings)
	adaptertest.WantDiagnostic(t, err, diag.WarehouseUnreachable, "Login failed")
}

func TestSilentServerIsGivenUpOn(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	dsn := "sqlserver://moult:s3cret@" + listener.Addr().String()
	for _, words := range []string{"no answer within", "cannot reach SQL Server at " + listener.Addr().String()} {
		_, err = Adapter.Open(context.Background(), target("dsn", dsn, "connect_timeout", "200ms"))
		if !adapters.Transient(err) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want a transient error with %q", err, words)
		}
		_ = listener.Close()
	}
}

func TestADSNCannotChangeHowValuesAreRead(t *testing.T) {
	parameters, err := driverParameters(target("dsn", "server=db;TimeZone=Etc/GMT+8;Guid Conversion=true;DisableRetry=true"))
	config, parseErr := msdsn.Parse(odbcString(parameters))
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	if config.Encoding.GetTimezone() != time.UTC || config.Encoding.GuidConversion || config.DisableRetry {
		t.Errorf("got %+v, and DisableRetry is %t", config.Encoding, config.DisableRetry)
	}
}

// Nothing here connects: some of these ways would ask the machine's identity service.
func TestWaysToSignIn(t *testing.T) {
	for want, settings := range map[string]adapters.Settings{
		"db 1444  sa " + password + " encrypted verified": target("host", "db", "port", "1444", "user", "sa",
			"password", password),
		`db 0 SHOP CORP\ann p@ss encrypted`: target("dsn", "sqlserver://CORP%5Cann:p%40ss@db/SHOP",
			"trust_server_certificate", "true"),
		"db 1444  sa new": target("dsn",
			"Data Source=tcp:db,1444;UID=sa;PWD=old;Encrypt=disable", "password", "new"),
		"db 0  app@tenant key encrypted verified ActiveDirectoryServicePrincipal": target(
			"host", "db", "authentication", "ActiveDirectoryServicePrincipal", "user", "app@tenant", "password", "key"),
		"db 0    encrypted verified ActiveDirectoryManagedIdentity": target("dsn",
			"sqlserver://db?fedauth=ActiveDirectoryManagedIdentity"),
	} {
		parameters, err := driverParameters(settings)
		config, parseErr := msdsn.Parse(odbcString(parameters))
		_, connectorErr := azuread.NewConnector(odbcString(parameters))
		if err := errors.Join(err, parseErr, connectorErr); err != nil {
			t.Fatal(want, err)
		}
		got := fmt.Sprintf("%s %d %s %s %s", config.Host, config.Port, config.Instance, config.User, config.Password)
		if config.Encryption == msdsn.EncryptionRequired {
			if got += " encrypted"; !config.TLSConfig.InsecureSkipVerify {
				got += " verified"
			}
		}
		if got = strings.TrimSpace(got + " " + config.Parameters["fedauth"]); got != want || config.Database != "memory" {
			t.Errorf("got %q in %s, want %q", got, config.Database, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for _, settings := range []adapters.Settings{
		target(), target("dsn", "sqlserver://sa:s3cret%zz@127.0.0.1"),
		target("dsn", "sqlserver://localhost:1/s3cret@127.0.0.1"),
		target("dsn", "postgres://sa:s3cret@127.0.0.1"), target("host", "127.0.0.1", "authentication", "telepathy"),
		target("host", "127.0.0.1", "port", "many"), target("host", "127.0.0.1", "lock_timeout", "soon"),
	} {
		_, err := Adapter.Open(context.Background(), settings)
		if adaptertest.WantDiagnostic(t, err, diag.WarehouseSetting); strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestErrorClasses(t *testing.T) {
	for _, c := range []struct {
		err       error
		transient bool
	}{
		{mssql.Error{Number: 1205}, true}, {mssql.Error{Number: 207, Class: 16}, false},
		{mssql.Error{Number: 1, Class: 20}, true},
		{mssql.Error{Number: 3621, All: []mssql.Error{{Number: 1222}, {Number: 3621}}}, true},
		{mssql.StreamError{InnerError: net.ErrClosed}, true},
	} {
		if got := adapters.Transient(sqlDriver.Error(context.Background(), c.err, "")); got != c.transient {
			t.Errorf("%v is transient: %v", c.err, got)
		}
	}
}
