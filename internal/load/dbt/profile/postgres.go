package profile

import (
	"strconv"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/jinja"
)

var postgres = warehouse{
	aliases:  map[string]string{"dbname": "database", "pass": "password"},
	harmless: words("keepalives_idle retries autocommit"),
	read:     readPostgres,
}

var libpqEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func readPostgres(o *output) {
	o.database, o.schema = o.required("database"), o.required("schema")
	port := o.number("port", 5432)
	o.set(adapters.LikeDbtKey, "true")
	o.set("host", o.text("host"))
	o.set("port", strconv.Itoa(port))
	o.set("user", o.text("user"))
	o.set("password", o.credential("password"))
	o.set("sslmode", o.text("sslmode"))
	// The driver sends a keyword that is not its own, such as role, as a setting of the session.
	dsn := []string{"connect_timeout=" + strconv.Itoa(o.number("connect_timeout", 10))}
	for _, key := range words("role search_path application_name sslcert sslkey sslrootcert") {
		if value := o.text(key); value != "" {
			dsn = append(dsn, key+"='"+libpqEscaper.Replace(value)+"'")
		}
	}
	o.set("dsn", strings.Join(dsn, " "))
	o.show(jinja.Vars{"connect_timeout": 10, "keepalives_idle": 0, "application_name": "dbt", "autocommit": false,
		"retries": 1},
		words(`host port user database schema connect_timeout role search_path keepalives_idle sslmode sslcert sslkey
			sslrootcert application_name autocommit retries`)...)
	o.target.Set("port", port)
	o.target.Set("dbname", o.database)
}
