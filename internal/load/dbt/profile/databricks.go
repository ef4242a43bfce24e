package profile

import (
	"cmp"

	"github.com/moult/moult/internal/load/jinja"
)

var databricks = warehouse{
	aliases: map[string]string{"catalog": "database"},
	// compute only names what a model may choose, and query_tags only label the history of queries.
	harmless: words(`connect_retries connect_timeout connect_max_idle retry_all connection_parameters compute
		query_tags oauth_redirect_url oauth_scopes`),
	unsupported: words("session_properties azure_client_id azure_client_secret"),
	read:        readDatabricks,
}

func readDatabricks(o *output) {
	o.database, o.schema = cmp.Or(o.text("database"), "hive_metastore"), o.required("schema")
	o.set("host", o.text("host"))
	o.set("http_path", o.text("http_path"))
	token, id, secret := o.credential("token"), o.text("client_id"), o.credential("client_secret")
	switch kind := o.text("auth_type"); {
	case token != "":
		o.set("token", token)
	case secret != "":
		o.set("client_id", id)
		o.set("client_secret", secret)
	case id != "":
		o.refuse("client_id", "its own OAuth application for the browser", "Leave client_id out, or add client_secret.")
	case kind == "oauth":
		o.set("auth", "browser")
	}
	o.show(jinja.Vars{"database": o.database}, words("host http_path schema database")...)
	o.target.Set("catalog", o.database)
}
