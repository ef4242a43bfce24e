package profile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/secret"
)

var (
	// autoloaded holds the extensions that are built in, or that DuckDB fetches and loads on their first use. A
	// project that lists one without using it then builds offline too.
	autoloaded = words("parquet json icu core_functions httpfs aws azure")
	// passedOver holds the settings that only a terminal shows, and the token, which the adapter sets.
	passedOver = words(`enable_progress_bar enable_progress_bar_print progress_bar_time custom_user_agent
		motherduck_token`)
	// reserved holds the settings that moult makes itself, or that DuckDB takes only before it starts.
	reserved = words("search_path schema errors_as_json allow_unsigned_extensions")

	plainWord = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func isCredential(key string) bool {
	return secret.Is("-", key) || slices.Contains(words("connection_string key_id encryption_key"), strings.ToLower(key))
}

// word gives a name for a place in SQL where it has no quotes.
func (o *output) word(key string, name jinja.Value) string {
	if !plainWord.MatchString(manifest.Text(name)) {
		o.wrong(key, "written with names of letters, digits and _")
	}
	return manifest.Text(name)
}

func literal(value jinja.Value) string {
	var items []string
	switch value := value.(type) {
	case bool:
		return strconv.FormatBool(value)
	case int, float64:
		return manifest.Text(value)
	case *jinja.List:
		for i := range value.Len() {
			items = append(items, literal(value.At(i)))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case *jinja.Dict:
		for key, item := range value.All() {
			items = append(items, literal(key)+": "+literal(item))
		}
		return "MAP {" + strings.Join(items, ", ") + "}"
	}
	return parse.DuckDB.QuoteString(manifest.Text(value))
}

// settingStatements makes the settings global, as moult opens sessions of its own.
func (o *output) settingStatements(key string) (statements []string) {
	for name, value := range o.dict(key).All() {
		switch setting := strings.ToLower(o.word(key, name)); {
		case slices.Contains(passedOver, setting) || value == nil:
		case setting == "access_mode" && !strings.EqualFold(manifest.Text(value), "read_only"):
		case setting == "allow_unsigned_extensions" && strings.EqualFold(manifest.Text(value), "false"):
		case slices.Contains(reserved, setting) || setting == "access_mode":
			o.refuse(key, "DuckDB's "+setting, "Leave it out of "+key+".")
		default:
			statements = append(statements, "SET GLOBAL "+setting+" = "+literal(value))
		}
	}
	return statements
}

func (o *output) extensionStatements() (statements []string) {
	for _, item := range o.list("extensions") {
		name, repository := manifest.Text(item), ""
		if entry, ok := item.(*jinja.Dict); ok {
			name, repository = textIn(entry, "name"), textIn(entry, "repo")
		}
		if repository == "" && slices.Contains(autoloaded, name) {
			continue
		}
		install := "INSTALL " + literal(name)
		if plainWord.MatchString(repository) {
			install += " FROM " + repository
		} else if repository != "" {
			install += " FROM " + literal(repository)
		}
		o.downloads = append(o.downloads, install)
		statements = append(statements, "LOAD "+literal(name))
	}
	return statements
}

func (o *output) secretStatements() (statements []string) {
	switch o.text("use_credential_provider") {
	case "":
	case "aws":
		statements = append(statements, "CREATE OR REPLACE SECRET _dbt_aws (TYPE s3, PROVIDER credential_chain)")
	default:
		o.wrong("use_credential_provider", "aws")
	}
	for i, item := range o.list("secrets") {
		entry, ok := item.(*jinja.Dict)
		if !ok || textIn(entry, "type") == "" {
			o.wrong("secrets", "a list of mappings that each have a type")
			continue
		}
		var options []string
		create := "CREATE OR REPLACE SECRET "
		for name, value := range entry.All() {
			switch key := strings.ToLower(o.word("secrets", name)); {
			case key == "name" || value == nil:
			case key == "persistent":
				if jinja.Truth(value) {
					create = "CREATE OR REPLACE PERSISTENT SECRET "
				}
			case key == "type" || key == "provider":
				options = append(options, key+" "+o.word("secrets", value))
			default:
				if isCredential(key) {
					o.hide(key, manifest.Text(value))
				}
				o.withoutCredentials(key, value)
				options = append(options, key+" "+literal(value))
			}
		}
		name := cmp.Or(textIn(entry, "name"), "_dbt_secret_"+strconv.Itoa(i+1))
		statements = append(statements, create+parse.DuckDB.Quote(name)+" ("+strings.Join(options, ", ")+")")
	}
	return statements
}

func (o *output) attachStatement(a attachment) string {
	source := a.path
	if a.isFile() {
		source = absolute(source)
	}
	statement := "ATTACH IF NOT EXISTS " + literal(source)
	if !a.isMotherDuck() || a.name != databaseName(a.path) {
		statement += " AS " + parse.DuckDB.Quote(a.name)
	}
	var options []string
	if a.kind != "" {
		options = append(options, "TYPE "+o.word("attach", a.kind))
	}
	if a.secret != "" {
		options = append(options, "SECRET "+literal(a.secret))
	}
	if a.readOnly {
		options = append(options, "READ_ONLY")
	}
	for name, value := range a.options.All() {
		if value != nil {
			options = append(options, strings.ToUpper(o.word("attach", name))+" "+literal(value))
		}
	}
	if len(options) > 0 {
		statement += " (" + strings.Join(options, ", ") + ")"
	}
	return statement
}
