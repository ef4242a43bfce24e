package adapter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// Host is what one render lends to `adapter`.
type Host struct {
	// Catalog is nil while parsing.
	Catalog model.Catalog
	// Quoting is the project's.
	Quoting Quoting
	// Dispatch is adapter.dispatch. Execute is adapter.execute and adapter.add_query.
	Dispatch, Execute jinja.Func

	// ProjectName and Target are shown by adapter.config.
	ProjectName string
	Target      *jinja.Dict
	// Flags holds `flags` of dbt_project.yml, for adapter.behavior. It may be nil.
	Flags *jinja.Dict
}

// object is `adapter`.
type object struct {
	*Adapter
	Host
}

// Object returns `adapter` for one render.
func (a *Adapter) Object(host Host) jinja.Object { return &object{a, host} }

type objectMethod func(*object, *jinja.Call) (jinja.Value, error)

// warehouseMethod is a method that asks or changes the warehouse.
type warehouseMethod struct {
	call objectMethod
	// whileParsing is the result, for any arguments, where there is no catalog.
	whileParsing jinja.Value
}

var emptyList = []jinja.Value{}

var warehouseMethods = map[string]warehouseMethod{
	"get_relation":                   {(*object).getRelation, nil},
	"load_relation":                  {(*object).loadRelation, nil},
	"already_exists":                 {(*object).alreadyExists, false},
	"list_relations_without_caching": {(*object).listRelations, emptyList},
	"get_relations_table":            {(*object).relationsTable, nil},
	"get_columns_in_relation":        {(*object).getColumnsInRelation, emptyList},
	"get_columns_in_table":           {(*object).getColumnsInTable, emptyList},
	"get_missing_columns":            {(*object).getMissingColumns, emptyList},
	"get_column_schema_from_query":   {(*object).getColumnSchemaFromQuery, emptyList},
	"list_schemas":                   {(*object).listSchemas, emptyList},
	"check_schema_exists":            {(*object).checkSchemaExists, false},
	"create_schema":                  {(*object).createSchema, nil},
	"drop_schema":                    {(*object).dropSchema, nil},
	"drop_relation":                  {(*object).dropRelation, nil},
	"rename_relation":                {(*object).renameRelation, nil},
	"truncate_relation":              {(*object).truncateRelation, nil},
	"alter_column_type":              {(*object).alterColumnType, nil},
	"expand_target_column_types":     {(*object).expandTargetColumnTypes, nil},
}

var plainMethods = map[string]objectMethod{
	"quote":                   (*object).quoteFunc,
	"quote_as_configured":     (*object).quoteAsConfigured,
	"quote_seed_column":       (*object).quoteSeedColumn,
	"convert_type":            (*object).convertType,
	"standardize_grants_dict": (*object).standardizeGrants,
	"verify_database":         (*object).verifyDatabase,
}

func (o *object) TypeName() string { return "adapter" }

func (o *object) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "dispatch":
		return o.Dispatch, o.Dispatch != nil
	case "execute", "add_query":
		return o.Execute, o.Execute != nil
	case "type":
		return constant(o.name), true
	case "commit":
		// Whoever runs a statement also ends its transaction.
		return constant(nil), true
	case "cache_added", "cache_dropped", "cache_renamed":
		return always(""), true
	case "is_motherduck", "is_ducklake":
		return always(false), o.syntax == parse.DuckDB
	case "Relation":
		return o.relationClass(), true
	case "Column":
		return columnClass{o.Adapter}, true
	case "config":
		return o.config(), true
	case "behavior":
		return behavior{o.Flags}, true
	}
	call := plainMethods[name]
	if method, ok := warehouseMethods[name]; ok {
		if o.Catalog == nil {
			return always(method.whileParsing), true
		}
		call = method.call
	}
	return jinja.Func(func(c *jinja.Call) (jinja.Value, error) { return call(o, c) }), call != nil
}

func always(v jinja.Value) jinja.Func {
	return func(*jinja.Call) (jinja.Value, error) { return v, nil }
}

func (o *object) config() jinja.Object {
	config := jinja.Vars{"quoting": o.Quoting.policy().record().dict(), "project_name": o.ProjectName}
	if o.Target != nil {
		config["credentials"] = o.Target
		for _, name := range []string{"target_name", "profile_name", "threads"} {
			config[name], _ = o.Target.Get(name)
		}
	}
	return config
}

// behavior is adapter.behavior. A flag is off unless the project sets it.
type behavior struct{ flags *jinja.Dict }

func (b behavior) Attr(name string) (jinja.Value, bool) {
	if b.flags == nil {
		return behaviorFlag(false), true
	}
	v, _ := b.flags.Get(name)
	return behaviorFlag(jinja.Truth(v)), true
}

type behaviorFlag bool

// Len gives the flag its truth.
func (f behaviorFlag) Len() int {
	if f {
		return 1
	}
	return 0
}

func (f behaviorFlag) Attr(name string) (jinja.Value, bool) {
	return bool(f), name == "no_warn" || name == "setting"
}

// quoteFunc keeps the name's place in the templates, so that a rename can find it.
func (a *Adapter) quoteFunc(c *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	if err := c.Bind("identifier", &v); err != nil {
		return nil, err
	}
	return a.quoteIf(true, v, c)
}

func (a *Adapter) quoteIf(wanted bool, v jinja.Value, c *jinja.Call) (jinja.Value, error) {
	name, err := jinja.ToStr(v)
	if err != nil || !wanted {
		return v, err
	}
	if strings.ContainsAny(name.String(), a.quote+`\`) {
		return a.Quote(name.String()), nil
	}
	quote := jinja.StrAt(a.quote, c.Span())
	return jinja.Concat(quote, name, quote)
}

func (o *object) quoteAsConfigured(c *jinja.Call) (jinja.Value, error) {
	var name jinja.Value
	var key string
	if err := c.Bind("identifier", &name, "quote_key", &key); err != nil {
		return nil, err
	}
	i := slices.Index(partNames[:], key)
	return o.quoteIf(i >= 0 && o.Quoting.policy()[i], name, c)
}

func (o *object) quoteSeedColumn(c *jinja.Call) (jinja.Value, error) {
	var name, setting jinja.Value
	if err := c.Bind("column", &name, "quote_config", &setting); err != nil {
		return nil, err
	}
	wanted, isBool := setting.(bool)
	if setting == nil {
		wanted = o.syntax != parse.Snowflake
	} else if !isBool {
		return nil, wrongType("quote_columns", "true or false", setting)
	}
	return o.quoteIf(wanted, name, c)
}

func (o *object) verifyDatabase(c *jinja.Call) (jinja.Value, error) {
	var database string
	if err := c.Bind("database", &database); err != nil {
		return nil, err
	}
	if o.syntax == parse.Postgres && !o.isOwnDatabase(database) {
		return nil, fmt.Errorf("PostgreSQL cannot reach database %s from database %s", database, o.database)
	}
	return "", nil
}
