package profile

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

var bigQuery = warehouse{
	aliases: map[string]string{"project": "database", "dataset": "schema", "retries": "job_retries",
		"timeout_seconds": "job_execution_timeout_seconds", "dataproc_region": "compute_region"},
	// The last line serves only Python models.
	harmless: words(`priority job_retries job_creation_timeout_seconds job_retry_deadline_seconds
		job_execution_timeout_seconds scopes job_link_info_level_log
		gcs_bucket compute_region dataproc_cluster_name dataproc_batch submission_method`),
	unsupported: words("quota_project reservation workload_pool_provider_path service_account_impersonation_url"),
	read:        readBigQuery,
}

func readBigQuery(o *output) {
	o.database, o.schema = o.required("database"), o.required("schema")
	o.set("project", o.text("execution_project"))
	o.set("location", o.text("location"))
	o.set("impersonate", o.text("impersonate_service_account"))
	o.set("maximum_bytes_billed", o.text("maximum_bytes_billed"))
	o.set("endpoint", o.text("api_endpoint"))
	keyfile, key, token := o.text("keyfile"), o.serviceAccountKey(), o.credential("token")
	user := map[string]string{"type": "authorized_user", "refresh_token": o.credential("refresh_token"),
		"client_id": o.text("client_id"), "client_secret": o.credential("client_secret"), "token_uri": o.text("token_uri")}
	// A missing key must not fall back on the machine's own credentials.
	need := func(key, value string) string {
		if value == "" {
			o.refuse("method", "this method without "+key, "Set "+key+".")
		}
		return value
	}
	switch method := o.required("method"); {
	case method == "oauth":
	case method == "service-account":
		o.set("credentials_file", absolute(need("keyfile", keyfile)))
	case method == "service-account-json":
		o.set("credentials", need("keyfile_json", key))
	case method == "oauth-secrets" && user["refresh_token"] != "":
		document, _ := json.Marshal(user) // strings always can be
		o.set("credentials", string(document))
	case method == "oauth-secrets":
		o.set("token", need("token", token))
	default:
		o.refuse("method", "the method "+method, "Use oauth, oauth-secrets, service-account or service-account-json.")
	}
	o.show(jinja.Vars{"execution_project": o.database, "job_retries": 1},
		words(`method database execution_project schema location priority maximum_bytes_billed
			impersonate_service_account job_retry_deadline_seconds job_retries job_creation_timeout_seconds
			job_execution_timeout_seconds client_id token_uri compute_region dataproc_cluster_name gcs_bucket
			dataproc_batch`)...)
	for _, alias := range [][2]string{{"project", "database"}, {"dataset", "schema"}, {"retries", "job_retries"},
		{"timeout_seconds", "job_execution_timeout_seconds"}} {
		value, _ := o.target.Get(alias[1])
		o.target.Set(alias[0], value)
	}
}

// serviceAccountKey gives keyfile_json, which is a mapping, JSON or JSON in base64, as JSON.
func (o *output) serviceAccountKey() string {
	dict, ok := o.get("keyfile_json").(*jinja.Dict)
	if !ok {
		text := o.credential("keyfile_json")
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			return o.hide("keyfile_json", string(decoded))
		}
		return text
	}
	fields := map[string]string{}
	for name, value := range dict.All() {
		fields[manifest.Text(name)] = manifest.Text(value)
	}
	// A variable often holds the key's line breaks as \n.
	fields["private_key"] = o.hide("private_key", strings.ReplaceAll(fields["private_key"], `\n`, "\n"))
	document, _ := json.Marshal(fields) // strings always can be
	return o.hide("keyfile_json", string(document))
}
