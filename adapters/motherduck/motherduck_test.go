package motherduck

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
)

func target(name, token string) adapters.Settings {
	return adapters.Settings{Database: name, Values: map[string]string{"token": token, "install_extensions": "false"}}
}

// local is the adapter with a file in the service's place, and all else as it is.
func local(path string) adapters.Adapter {
	a := Adapter
	a.Open = func(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
		d, err := database(settings)
		if err != nil {
			return nil, err
		}
		d.Source, d.Extension, d.Setup = path, "", nil
		return open(ctx, settings, d)
	}
	return a
}

func TestSuiteOnDuckDB(t *testing.T) {
	w := adaptertest.Open(t, local(filepath.Join(t.TempDir(), "shop.duckdb")), target("shop", "unused"))
	adaptertest.Run(t, adaptertest.Suite{Warehouse: w, Indexes: true, Lists: true, Structs: true})
}

func TestBuildsOnDuckDB(t *testing.T) {
	cloudtest.Builds{
		Adapter: Adapter, Warehouse: adaptertest.Open(t, local(filepath.Join(t.TempDir(), "shop.duckdb")),
			target("shop", "unused")),
		Names: adaptertest.AwkwardNames, Narrow: "INTEGER", Wide: "BIGINT",
		Skip: map[string]string{"Recovery": "a rename commits with its record"},
	}.Run(t)
}

// TestLive takes md:DATABASE, and the token from its usual variable.
func TestLive(t *testing.T) {
	settings := adaptertest.Live(t, Adapter, "dsn")
	settings.Database = strings.TrimPrefix(settings.Values["dsn"], "md:")
	adaptertest.Run(t, adaptertest.Suite{Warehouse: adaptertest.Open(t, Adapter, settings), Indexes: true, Lists: true,
		Structs: true})
}

func TestConnection(t *testing.T) {
	t.Setenv("motherduck_token", "")
	t.Setenv("MOTHERDUCK_TOKEN", "from-env\n")
	for token, spelled := range map[string]string{"": "from-env", "it's": "it''s"} {
		d, err := database(target("shop's", token))
		got := fmt.Sprintln(err, d.Extension, d.Setup, d.AttachStatement(true))
		if want := "<nil> motherduck [SET motherduck_token = '" + spelled + "'] ATTACH 'md:shop''s'\n"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	t.Setenv("MOTHERDUCK_TOKEN", "")
	for _, c := range [][3]string{{"shop", "", "no token"}, {"", "secret", "database"}, {"md:shop?motherduck_token=secret", "", "plain name"}} {
		_, err := database(target(c[0], c[1]))
		adaptertest.WantDiagnostic(t, err, diag.WarehouseSetting, c[2])
	}
}

func TestErrorsHoldNoToken(t *testing.T) {
	_, err := local(filepath.Join(t.TempDir(), "missing", "t0ken.duckdb")).Open(context.Background(), target("shop", "t0ken"))
	adaptertest.WantDiagnostic(t, err, diag.WarehouseUnreachable, "***.duckdb")
}

// The extension reaches the service as it loads, so its words come from init_sql here.
func TestARefusedVersionHasAWayOut(t *testing.T) {
	for words, code := range map[string]diag.Code{
		"Your DuckDB version (v2.0.0) is not yet supported by MotherDuck. The latest supported version is v1.5.6.": diag.ExtensionMissing,
		`Failed to download extension "motherduck" at URL "…/v2.0.0/…" (HTTP 404)`:                                 diag.ExtensionMissing,
		"Invalid token": diag.WarehouseSetting,
	} {
		settings := target("shop", "unused")
		settings.Values["init_sql"] = "SELECT error('" + words + "')"
		_, err := local(filepath.Join(t.TempDir(), "shop.duckdb")).Open(context.Background(), settings)
		adaptertest.WantDiagnostic(t, err, code, words)
		if got := strings.Contains(fmt.Sprint(err), "go build"); got != (code == diag.ExtensionMissing) {
			t.Errorf("the hint of %q", err)
		}
	}
}
