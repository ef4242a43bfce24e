package profile

import (
	"cmp"
	"crypto/rand"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

const (
	inMemory = ":memory:"
	// keepNullType stores a column of bare NULLs as dbt does, where a native project makes it an INTEGER.
	keepNullType = "SET GLOBAL legacy_disable_null_type = false"
)

var duckDB = warehouse{
	aliases: map[string]string{"dbname": "database"},
	// Macros read external_root from `target`, and module_paths serves only nodes that fail by their own name.
	harmless:    words("retries keep_open disable_transactions external_root module_paths"),
	unsupported: words("plugins filesystems remote extension_repositories"),
	read:        readDuckDB,
}

// attachment is a database that DuckDB opens: the target's path, or an entry of its attach.
type attachment struct {
	path, name, kind, secret string
	readOnly, lake           bool
	options                  *jinja.Dict
}

var (
	// scheme matches the start of a path that is not a local file's.
	scheme       = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]+:`)
	pathPassword = regexp.MustCompile(`(?i)(?:password|token)\s*=\s*(?:'([^']*)'|([^\s&;]+))|://[^:/@]*:([^@]+)@`)
)

func (a attachment) isMotherDuck() bool {
	return strings.HasPrefix(a.path, "md:") || strings.HasPrefix(a.path, "motherduck:")
}

func (a attachment) isFile() bool {
	return a.path != inMemory && !scheme.MatchString(a.path) &&
		slices.Contains([]string{"", "duckdb", "sqlite"}, strings.ToLower(a.kind))
}

// databaseName is the name of a database that has no alias.
func databaseName(path string) string {
	if path == inMemory {
		return "memory"
	}
	rest, _, _ := strings.Cut(scheme.ReplaceAllString(path, ""), "?")
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(rest), "."), ".")
	if name == "" && (attachment{path: path}).isMotherDuck() {
		return "my_db"
	}
	return name
}

func readDuckDB(o *output) {
	path := cmp.Or(o.text("path"), inMemory)
	attached := append([]attachment{{path: path, name: databaseName(path), lake: o.flag("is_ducklake", false),
		options: &jinja.Dict{}}}, o.attachments()...)
	o.database, o.schema = cmp.Or(o.text("database"), attached[0].name), cmp.Or(o.text("schema"), "main")
	// moult opens the database that it builds in, and attaches the others.
	own := slices.IndexFunc(attached, func(a attachment) bool { return a.name == o.database })
	if own < 0 {
		o.diags.Add(diag.BadValue.Errorf("the database %s is neither the target's path nor attached", o.database).
			At(o.pos("database")).WithHint("Leave database out, or set it to %s.", attached[0].name))
		return
	}
	var script []string
	if strings.EqualFold(o.database, "memory") {
		// DuckDB starts with an empty database of this name.
		script = append(script, "ATTACH ':memory:' AS _moult_start", "USE _moult_start", "DETACH memory")
	}
	if o.open(attached[own]); o.adapter == "duckdb" {
		script = append(script, keepNullType)
	}
	script = slices.Concat(script, o.settingStatements("config_options"), o.extensionStatements(),
		o.settingStatements("settings"), o.secretStatements())
	for i, a := range attached {
		if i != own && (i > 0 || a.path != inMemory) {
			script = append(script, o.attachStatement(a))
		}
	}
	o.set(adapters.LikeDbtKey, "true")
	o.set("init_sql", strings.Join(script, ";\n"))

	o.show(jinja.Vars{"database": o.database, "schema": "main", "path": inMemory, "settings": &jinja.Dict{},
		"external_root": ".", "disable_transactions": false},
		words(`database schema path config_options extensions extension_repositories settings external_root
			use_credential_provider attach filesystems plugins disable_transactions`)...)
	for _, key := range words("path config_options settings attach filesystems plugins") {
		value, _ := o.target.Get(key)
		o.target.Set(key, o.withoutCredentials(key, value))
	}
}

func (o *output) attachments() (attached []attachment) {
	for _, item := range o.list("attach") {
		entry, ok := item.(*jinja.Dict)
		if !ok || textIn(entry, "path") == "" {
			o.wrong("attach", "a list of mappings that each have a path")
			continue
		}
		path := textIn(entry, "path")
		a := attachment{path: path, name: cmp.Or(textIn(entry, "alias"), databaseName(path)),
			kind: textIn(entry, "type"), secret: textIn(entry, "secret"), options: &jinja.Dict{},
			readOnly: strings.EqualFold(textIn(entry, "read_only"), "true"),
			lake:     strings.EqualFold(textIn(entry, "is_ducklake"), "true")}
		options, _ := entry.Get("options")
		if options, ok := options.(*jinja.Dict); ok {
			a.options = options
		}
		// `target` shows each entry with all of its keys.
		for _, key := range words("type alias secret read_only options is_ducklake") {
			if _, set := entry.Get(key); !set {
				entry.Set(key, nil)
			}
		}
		entry.Set("read_only", a.readOnly)
		attached = append(attached, a)
	}
	return attached
}

// open chooses moult's adapter for the database that the project is built in.
func (o *output) open(a attachment) {
	honoured := ""
	switch catalog, isLake := strings.CutPrefix(a.path, "ducklake:"); {
	case a.isMotherDuck() && !a.lake:
		o.adapter = "motherduck"
		_, query, _ := strings.Cut(a.path, "?")
		parameters, _ := url.ParseQuery(query) // what cannot be read holds no token
		o.set("token", o.hide("motherduck_token", cmp.Or(parameters.Get("motherduck_token"), parameters.Get("token"),
			textIn(o.dict("settings"), "motherduck_token"), textIn(o.dict("config_options"), "motherduck_token"))))
		for _, key := range sortedKeys(parameters) {
			if key != "motherduck_token" && key != "token" {
				o.refuse("path", key+" in its path", "Leave it out.")
			}
		}
		if a.name != databaseName(a.path) {
			o.refuse("attach", "an alias for the MotherDuck database that it builds in", "Use the database's own name.")
		}
	case isLake && !strings.HasPrefix(catalog, "md:"):
		o.adapter, honoured = "ducklake", "data_path"
		for _, kind := range []string{"", "duckdb:", "sqlite:"} {
			if scheme.FindString(catalog) == kind {
				catalog = kind + absolute(catalog[len(kind):])
				break
			}
		}
		o.set("catalog", catalog)
	case a.path == inMemory:
		// A build opens its warehouse several times, so the data must outlive a connection.
		o.temporary = filepath.Join(o.request.Root, ".moult", "memory", cmp.Or(o.request.Invocation.ID, rand.Text()))
		o.set("path", filepath.Join(o.temporary, "memory.duckdb"))
	case a.isFile() && !a.lake && !strings.EqualFold(a.kind, "sqlite"):
		o.set("path", absolute(a.path))
	default:
		o.refuse("path", "a database of this kind to build in",
			"Build in a DuckDB file, a MotherDuck database or a DuckLake with its own catalog, and attach the others.")
	}
	if a.readOnly {
		o.refuse("attach", "read_only for the database that it builds in", "Leave it out.")
	}
	for key, value := range a.options.All() {
		switch text := manifest.Text(value); {
		case !strings.EqualFold(manifest.Text(key), honoured):
			o.refuse("attach", "the option "+manifest.Text(key)+" for the database that it builds in", "Leave it out.")
		case scheme.MatchString(text):
			o.set(honoured, text)
		default:
			o.set(honoured, absolute(text))
		}
	}
}

// withoutCredentials copies a value for `target`, with stars in place of each credential, which it also hides.
func (o *output) withoutCredentials(key string, value jinja.Value) jinja.Value {
	const stars = "*****"
	switch value := value.(type) {
	case *jinja.Dict:
		copied := &jinja.Dict{}
		for name, item := range value.All() {
			copied.Set(manifest.Text(name), o.withoutCredentials(manifest.Text(name), item))
		}
		return copied
	case *jinja.List:
		copied := jinja.NewList()
		for i := range value.Len() {
			copied.Append(o.withoutCredentials(key, value.At(i)))
		}
		return copied
	case jinja.Str:
		// An attachment's secret is only the name of one.
		if key != "secret" && isCredential(key) {
			o.hide(key, value.String())
			return stars
		}
		return pathPassword.ReplaceAllStringFunc(value.String(), func(match string) string {
			password := o.hide("password", cmp.Or(pathPassword.FindStringSubmatch(match)[1:]...))
			at := strings.LastIndex(match, password)
			return match[:at] + stars + match[at+len(password):]
		})
	}
	return value
}
