package render

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// DbtVersion is the version of dbt that templates are told they run under.
const DbtVersion = "1.11.17"

// member makes a value of the context, once for each render that reads it. It gives absent if this context has none.
type member func(*session) jinja.Value

var absent = jinja.NewUndefined("")

// Every context has baseMembers, and that of a node or macro has nodeMembers too.
var baseMembers, nodeMembers map[string]member

// The tables are filled here because their members lead back to them.
func init() {
	baseMembers = map[string]member{
		"context":        func(s *session) jinja.Value { return &mapping{find: s.Attr, list: s.allNames} },
		"builtins":       func(s *session) jinja.Value { return &mapping{find: s.member, list: s.memberNames} },
		"dbt_version":    fixed(DbtVersion),
		"var":            func(s *session) jinja.Value { return varFunction{s} },
		"env_var":        method((*session).envVar),
		"log":            method((*session).log),
		"print":          method((*session).print),
		"flags":          (*session).flags,
		"target":         (*session).target,
		"project_name":   (*session).projectName,
		"doc":            (*session).docFunction,
		"modules":        func(s *session) jinja.Value { return pylib.Modules(s.now) },
		"run_started_at": varying((*session).startedAt),
		"invocation_id":  varying(func(s *session) jinja.Value { return cmp.Or(s.run.ID, s.inv.ID) }),
		"thread_id":      varying((*session).threadID),
	}
	nodeMembers = map[string]member{
		"execute":  func(s *session) jinja.Value { return s.execute },
		"ref":      method((*session).ref),
		"source":   method((*session).source),
		"metric":   method((*session).metric),
		"function": method((*session).function),
		"this":     (*session).this,
		"config":   func(s *session) jinja.Value { return configObject{s} },
		"model":    (*session).model,
		"graph":    (*session).borrowGraph,
		"database": (*session).database,
		"schema":   (*session).schema,
		"env":      (*session).target,

		"adapter": (*session).adapterObject,
		"api":     func(s *session) jinja.Value { return s.r.adapter.API() },
		"column":  func(s *session) jinja.Value { return attribute(s.r.adapter.API(), "Column") },

		"load_result":      method((*session).loadResult),
		"store_result":     method((*session).storeResult),
		"store_raw_result": method((*session).storeRawResult),

		"exceptions":            func(s *session) jinja.Value { return exceptions{s} },
		"try_or_compiler_error": fixed(jinja.Func(tryOrCompilerError)),
		"validation":            fixed(jinja.Vars{"any": anyOf{}}),
		"render":                method((*session).renderFunction),
		"write":                 fixed(constant("")),

		"sql":           (*session).compiledCode,
		"compiled_code": (*session).compiledCode,
		"pre_hooks":     hooks("pre-hook"),
		"post_hooks":    hooks("post-hook"),

		"invocation_args_dict": (*session).invocationArgs,
		"dbt_metadata_envs":    (*session).metadataEnvs,
		"selected_resources":   (*session).selectedResources,
		"defer_relation":       fixed(nil),
		"results":              atRunEnd((*session).runResults),
		"schemas":              atRunEnd((*session).runSchemas),
		"database_schemas":     atRunEnd((*session).runDatabaseSchemas),

		"adapter_macro":     refusal("adapter_macro was removed from dbt", "Call adapter.dispatch."),
		"load_agate_table":  refusal("load_agate_table is only for materializations", "Query the seed's table."),
		"submit_python_job": refusal("moult runs no Python", "Build this node with dbt."),
	}
}

func fixed(v jinja.Value) member { return func(*session) jinja.Value { return v } }

func method(fn func(*session, *jinja.Call) (jinja.Value, error)) member {
	return func(s *session) jinja.Value {
		return jinja.Func(func(c *jinja.Call) (jinja.Value, error) { return fn(s, c) })
	}
}

func refusal(message, hint string) member {
	err := failf("%s", message).hinting(hint)
	return fixed(jinja.Func(func(*jinja.Call) (jinja.Value, error) { return nil, err }))
}

// varying marks a member that differs from one run to the next.
func varying(build member) member {
	return func(s *session) jinja.Value {
		s.trace.UsedClock = true
		return build(s)
	}
}

func attribute(o jinja.Object, name string) jinja.Value {
	if v, ok := o.Attr(name); ok {
		return v
	}
	return absent
}

func (s *session) now() time.Time {
	s.trace.UsedClock = true
	if s.run.Now != nil {
		return s.run.Now()
	}
	return time.Now()
}

func (s *session) startedAt() jinja.Value {
	return pylib.DateTime(cmp.Or(s.run.StartedAt, s.inv.StartedAt).UTC(), true)
}

func (s *session) threadID() jinja.Value {
	if s.execute && s.node != nil && s.node.Type != manifest.Operation {
		return "Thread-1 (worker)"
	}
	return "MainThread"
}

func (s *session) target() jinja.Value {
	if s.inv.Target == nil {
		return absent
	}
	return copyOf(s.inv.Target)
}

func (s *session) projectName() jinja.Value {
	if s.scope.Root != nil {
		return s.scope.Root.Name
	}
	if s.r != nil {
		return s.rootName()
	}
	return absent
}

func (s *session) database() jinja.Value {
	if s.node != nil && s.node.Database != "" {
		return s.node.Database
	}
	return valueAt(s.inv.Target, "database")
}

func (s *session) schema() jinja.Value {
	if s.node != nil && s.node.Schema != "" {
		return s.node.Schema
	}
	return valueAt(s.inv.Target, "schema")
}

func (s *session) adapterObject() jinja.Value {
	return s.r.adapter.Object(adapter.Host{
		Catalog: s.run.Catalog, Quoting: s.r.quoting, Dispatch: s.dispatch, Execute: s.adapterExecute,
		ProjectName: s.rootName(), Target: s.inv.Target, Flags: dictAt(s.r.manifest.Root().Project, "flags"),
	})
}

func (s *session) compiledCode() jinja.Value {
	if s.run.CompiledCode == "" {
		return nil
	}
	return s.run.CompiledCode
}

func hooks(key string) member {
	return func(s *session) jinja.Value { return copyOf(jinja.NewList(listAt(s.config(), key)...)) }
}

func (s *session) metadataEnvs() jinja.Value {
	envs := &jinja.Dict{}
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(entry, "=")
		if key, ok := strings.CutPrefix(name, "DBT_ENV_CUSTOM_ENV_"); ok {
			if value, set := s.lookupEnv(name); set {
				envs.Set(key, value)
			}
		}
	}
	return envs
}
