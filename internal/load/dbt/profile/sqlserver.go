package profile

import (
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

var sqlServer = warehouse{
	aliases: map[string]string{"user": "UID", "username": "UID", "pass": "PWD", "password": "PWD", "server": "host",
		"trusted_connection": "windows_login", "auth": "authentication", "app_id": "client_id",
		"app_secret": "client_secret", "TrustServerCertificate": "trust_cert", "schema_auth": "schema_authorization"},
	harmless:    words("driver backend retries query_timeout trace_flag access_token_expires_on"),
	unsupported: words("windows_login schema_authorization"),
	read:        readSQLServer,
}

// entraMethods gives the driver's names for the ways to sign in that take no keys of their own.
var entraMethods = map[string]string{
	"sql": "", "cli": "ActiveDirectoryAzCli", "auto": "ActiveDirectoryDefault",
	"environment": "ActiveDirectoryEnvironment", "msi": "ActiveDirectoryManagedIdentity",
	"activedirectorymsi": "ActiveDirectoryManagedIdentity", "activedirectorypassword": "ActiveDirectoryPassword",
	"activedirectoryinteractive": "ActiveDirectoryInteractive",
}

func readSQLServer(o *output) {
	o.database, o.schema = o.required("database"), o.required("schema")
	host, port := o.text("host"), strconv.Itoa(o.number("port", 1433))
	if strings.Contains(host, `\`) {
		port = "" // a named instance tells its own
	}
	o.set("host", host)
	o.set("port", port)
	o.set("encrypt", strconv.FormatBool(o.flag("encrypt", true)))
	o.set("trust_server_certificate", strconv.FormatBool(o.flag("trust_cert", false)))
	if seconds := o.number("login_timeout", 0); seconds > 0 {
		o.set("connect_timeout", strconv.Itoa(seconds))
	}
	user, password := o.text("UID"), o.credential("PWD")
	client, tenant := o.text("client_id"), o.text("tenant_id")
	secret, token := o.credential("client_secret"), o.credential("access_token")
	written := strings.ToLower(o.text("authentication"))
	method, known := entraMethods[written]
	switch {
	case written == "serviceprincipal" || written == "activedirectoryserviceprincipal":
		method, user, password = "ActiveDirectoryServicePrincipal", strings.TrimSuffix(client+"@"+tenant, "@"), secret
	case written == "activedirectoryaccesstoken":
		method, password = "ActiveDirectoryServicePrincipalAccessToken", token
	case !known && written != "":
		o.refuse("authentication", "the authentication "+o.text("authentication"),
			"Use sql, ServicePrincipal, CLI, auto, environment or ActiveDirectoryMsi.")
	}
	o.set("authentication", method)
	o.set("user", user)
	o.set("password", password)
	o.show(jinja.Vars{"port": 1433, "authentication": "sql", "encrypt": true, "trust_cert": false, "retries": 3,
		"login_timeout": 0, "query_timeout": 0},
		words(`host port database schema UID client_id authentication encrypt trust_cert retries login_timeout
			query_timeout`)...)
	o.target.Set("server", host)
	o.target.Set("user", o.get("UID"))
}
