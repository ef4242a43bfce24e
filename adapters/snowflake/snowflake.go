// Package snowflake is the adapter for Snowflake.
package snowflake

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/url"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/youmark/pkcs8"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/secret"
)

// Adapter is the adapter snowflake.
var Adapter = adapters.Adapter{
	Name:    "snowflake",
	Dialect: newDialect(),
	Keys: []string{
		"dsn", "account", "user", "password", "warehouse", "role", "authenticator", "token",
		"private_key", "private_key_file", "private_key_passphrase", "client_id", "client_secret", "token_url",
		"workload_identity_provider",
		cloud.ExemptKey, cloud.ViewGrantsKey,
	},
	DefaultSchema: "PUBLIC",
	Open:          open,
}

// dsnParameters gives the driver's names for the keys whose values are passed on unchanged.
var dsnParameters = map[string]string{
	"warehouse": "warehouse", "role": "role", "token": "token", "client_id": "oauthClientId",
	"client_secret": "oauthClientSecret",
	"token_url":     "oauthTokenRequestUrl", "workload_identity_provider": "workloadIdentityProvider",
}

// sessionParameters hold whatever the account's or the user's defaults are.
var sessionParameters = map[string]string{
	"timezone":                        "UTC",
	"quoted_identifiers_ignore_case":  "false",
	"autocommit":                      "true",
	"transaction_abort_on_error":      "true",
	"error_on_nondeterministic_merge": "true",
	"opt_out_error_logging":           "true",
	"rows_per_resultset":              "0",
	"abort_detached_query":            "true",
	"client_telemetry_enabled":        "false",
}

// cleanupTimeout bounds the cancelling of a statement and the end of a session.
const cleanupTimeout = 10 * time.Second

func parseSettings(settings adapters.Settings) (*gosnowflake.Config, error) {
	values := settings.Values
	key, err := privateKey(settings)
	if err != nil {
		return nil, err
	}
	dsn := strings.TrimPrefix(strings.TrimSpace(values["dsn"]), "snowflake://")
	if (dsn == "") == (values["account"] == "") || dsn != "" && values["user"]+values["password"] != "" {
		return nil, diag.WarehouseSetting.Errorf("the snowflake target needs either account and user, or a dsn").
			WithHint("Set account, as in myorg-myaccount, with user and one of private_key_file, token and password.")
	}
	if dsn == "" {
		account := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(values["account"], "https://"), "/"),
			".snowflakecomputing.com")
		dsn = url.QueryEscape(values["user"]) + ":" + url.QueryEscape(values["password"]) + "@" + account
	}
	// The driver looks for the password's end before the last slash.
	if secret.PasswordSpills(dsn) && strings.LastIndex(dsn, "/") < strings.LastIndex(dsn, "@") {
		return nil, unreadable(nil)
	}
	config, err := gosnowflake.ParseDSN(withParameters(dsn, values, authenticator(values, key)))
	if err != nil {
		return nil, unreadable(err)
	}
	if config.Protocol != "https" && !cloud.IsLoopback(config.Host) {
		return nil, diag.WarehouseSetting.Errorf("the snowflake target must be reached by https").
			WithHint("Take protocol out of the dsn.")
	}
	if settings.Database != "" {
		config.Database = syntax.QuoteIfNeeded(settings.Database)
	}
	config.PrivateKey = cmp.Or(key, config.PrivateKey)
	// With a CleanupTimeout the driver cancels a statement in the background, and a session
	// that is closed first leaves it running for minutes. The transport bounds the wait.
	config.Application, config.CleanupTimeout = "moult", 0
	// A build has several sessions, and one visit to the browser or the phone should do for all.
	config.ClientStoreTemporaryCredential = cmp.Or(config.ClientStoreTemporaryCredential, gosnowflake.ConfigBoolTrue)
	config.ClientRequestMfaToken = cmp.Or(config.ClientRequestMfaToken, gosnowflake.ConfigBoolTrue)
	for name, value := range sessionParameters {
		config.Params[name] = &value
	}
	return config, nil
}

// authenticator is the authenticator that the target names, or else follows from the kind of secret that is given.
func authenticator(values map[string]string, key *rsa.PrivateKey) string {
	switch {
	case values["authenticator"] != "":
		return values["authenticator"]
	case key != nil:
		return "snowflake_jwt"
	case values["token"] != "":
		return "programmatic_access_token"
	case values["client_secret"] != "":
		return "oauth_client_credentials"
	case values["workload_identity_provider"] != "":
		return "workload_identity"
	}
	return ""
}

func withParameters(dsn string, values map[string]string, authenticator string) string {
	parameters := url.Values{}
	for key, name := range dsnParameters {
		if values[key] != "" {
			parameters.Set(name, values[key])
		}
	}
	if authenticator != "" {
		parameters.Set("authenticator", authenticator)
	}
	switch {
	case len(parameters) == 0:
		return dsn
	case strings.Contains(dsn[strings.LastIndex(dsn, "@")+1:], "?"):
		return dsn + "&" + parameters.Encode()
	}
	return dsn + "?" + parameters.Encode()
}

// unreadable repeats only those of the driver's errors that quote no part of the dsn.
func unreadable(err error) error {
	reason := "they are not in the driver's form"
	if failure := driverError(err); failure != nil && len(failure.MessageArgs) == 0 {
		reason = failure.Message
	}
	return diag.WarehouseSetting.Errorf("the connection settings of the snowflake target cannot be used: %s", reason).
		WithHint("Check account, user and authenticator, and give one of private_key_file, token and password.\n" +
			"A dsn is USER:PASSWORD@ACCOUNT/DATABASE?warehouse=NAME, with the password percent-encoded.")
}

// privateKey reads PEM, or only the base64 between its lines.
func privateKey(settings adapters.Settings) (*rsa.PrivateKey, error) {
	text, err := cloud.Secret(settings, "private_key")
	if len(text) == 0 {
		return nil, err
	}
	// A secret store often writes a line break as \n.
	text = []byte(strings.ReplaceAll(string(text), `\n`, "\n"))
	der, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(string(text)))
	if block, _ := pem.Decode(text); block != nil {
		der = block.Bytes
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	key, err := pkcs8.ParsePKCS8PrivateKeyRSA(der, []byte(settings.Values["private_key_passphrase"]))
	if err != nil {
		return nil, diag.WarehouseSetting.Errorf("the private key of the snowflake target cannot be read").
			WithHint("It has to be an RSA key in PEM form, with private_key_passphrase if and only if it is encrypted.")
	}
	return key, nil
}
