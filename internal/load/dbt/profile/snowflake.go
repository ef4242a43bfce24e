package profile

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

var snowflake = warehouse{
	harmless: words(`client_session_keep_alive connect_retries connect_timeout retry_on_database_errors retry_all
		reuse_connections platform_detection_timeout_seconds s3_stage_vpce_dns_name`),
	unsupported: words("proxy_host proxy_port insecure_mode workload_identity_entra_resource"),
	read:        readSnowflake,
}

func readSnowflake(o *output) {
	o.database, o.schema = o.required("database"), o.required("schema")
	for _, key := range words("warehouse role workload_identity_provider") {
		o.set(key, o.text(key))
	}
	for _, key := range words("token private_key private_key_passphrase") {
		o.set(key, o.credential(key))
	}
	if path := o.text("private_key_path"); path != "" {
		o.set("private_key_file", absolute(path))
	}
	switch authenticator := o.text("authenticator"); {
	case o.text("oauth_client_id")+o.credential("oauth_client_secret") != "":
		o.refuse("oauth_client_id", "an OAuth refresh token",
			"Sign in with a key pair, a password, an access token or `authenticator: externalbrowser`.")
	case strings.EqualFold(authenticator, "jwt"):
		o.set("authenticator", "oauth")
	default:
		o.set("authenticator", authenticator)
	}

	// These reach the driver only in a dsn, which then also holds the account and the user.
	parameters := url.Values{}
	for _, key := range words("query_tag protocol") {
		if value := o.text(key); value != "" {
			parameters.Set(key, value)
		}
	}
	account, user, password := o.required("account"), o.text("user"), o.credential("password")
	address := account
	if host := o.text("host"); host != "" {
		address = host + ":" + strconv.Itoa(o.number("port", 443))
		parameters.Set("account", account)
	}
	if len(parameters) > 0 {
		o.set("dsn", url.QueryEscape(user)+":"+o.hide("password", url.QueryEscape(password))+"@"+address+
			"?"+parameters.Encode())
	} else {
		o.set("account", account)
		o.set("user", user)
		o.set("password", password)
	}
	o.asked["port"] = true
	o.show(jinja.Vars{"client_session_keep_alive": false, "connect_retries": 1, "retry_on_database_errors": false,
		"retry_all": false, "insecure_mode": false},
		words(`account user database warehouse role schema authenticator oauth_client_id query_tag
			client_session_keep_alive host port proxy_host proxy_port protocol connect_retries connect_timeout
			retry_on_database_errors retry_all insecure_mode reuse_connections`)...)
}
