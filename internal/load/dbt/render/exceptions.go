package render

import (
	"errors"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/jinja"
)

// exceptions is `exceptions`.
type exceptions struct{ s *session }

// raisers holds how the message starts for each function that fails the render. Its arguments follow.
var raisers = map[string]string{
	"raise_compiler_error":               "",
	"raise_database_error":               "",
	"raise_dependency_error":             "",
	"raise_fail_fast_error":              "",
	"raise_not_implemented":              "not implemented: ",
	"raise_cache_inconsistent":           "the cache of relations is inconsistent: ",
	"raise_ambiguous_alias":              "two nodes have one relation: ",
	"raise_ambiguous_catalog_match":      "two relations match one node: ",
	"raise_contract_error":               "the columns differ from the contract: ",
	"raise_dataclass_not_dict":           "this is not a dict: ",
	"raise_dep_not_found":                "a dependency is missing: ",
	"raise_duplicate_patch_name":         "a node has its properties twice: ",
	"raise_duplicate_resource_name":      "two resources have one name: ",
	"raise_invalid_property_yml_version": "a properties file has a wrong version: ",
	"column_type_missing":                "a contract needs a data_type for these columns: ",
	"missing_config":                     "a required config is not set: ",
	"missing_materialization":            "there is no such materialization: ",
	"missing_relation":                   "there is no such relation: ",
	"relation_wrong_type":                "a relation is not of the expected type: ",
}

// Attr implements jinja.Object.
func (e exceptions) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "warn":
		return jinja.Func(e.warn), true
	case "warn_snapshot_timestamp_data_types":
		return jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
			e.s.say(c, Warn, "the snapshot's timestamps and updated_at differ in type: "+describe(c))
			return "", nil
		}), true
	}
	start, ok := raisers[name]
	return jinja.Func(func(c *jinja.Call) (jinja.Value, error) { return nil, failf("%s%s", start, describe(c)) }), ok
}

// describe joins the arguments of a call, with a node as its name. After a message, a node is left out.
func describe(c *jinja.Call) string {
	args := c.Args
	for _, kwarg := range c.Kwargs {
		args = append(args[:len(args):len(args)], kwarg.Value)
	}
	var parts []string
	for i, arg := range args {
		node, _ := arg.(*jinja.Dict)
		if id := textAt(node, "unique_id"); id != "" && i == 0 {
			parts = append(parts, id)
		} else if id == "" && (arg != nil || i == 0) {
			parts = append(parts, strings.TrimSpace(printed(arg)))
		}
	}
	return strings.Join(parts, ", ")
}

func (e exceptions) warn(c *jinja.Call) (jinja.Value, error) {
	var message, node jinja.Value
	if err := c.Bind("msg", &message, "node?", &node); err != nil {
		return nil, err
	}
	if e.s.inv.WarningsSilenced {
		return "", nil
	}
	if e.s.inv.WarningsFail || jinja.Truth(valueAt(e.s.inv.Flags, "WARN_ERROR")) {
		return nil, failf("%s", printed(message)).hinting("This warning is an error because of --warn-error.")
	}
	e.s.say(c, Warn, printed(message))
	return "", nil
}

func (s *session) log(c *jinja.Call) (jinja.Value, error) {
	var message jinja.Value
	var info bool
	if err := c.Bind("msg", &message, "info?", &info); err != nil {
		return nil, err
	}
	if info {
		s.say(c, Info, printed(message))
	} else if s.run.Log != nil {
		s.run.Log(Debug, printed(message))
	}
	return "", nil
}

func (s *session) print(c *jinja.Call) (jinja.Value, error) {
	var message jinja.Value
	if err := c.Bind("msg", &message); err != nil {
		return nil, err
	}
	s.say(c, Print, printed(message))
	return "", nil
}

func (s *session) say(c *jinja.Call, level Level, message string) {
	switch {
	case s.run.Log != nil:
		s.run.Log(level, message)
	case s.execute || s.r == nil:
	case level == Warn:
		s.parsed.Messages.Add(diag.MacroMessage.Warnf("%s", message).At(s.callPos(c)))
	default:
		s.parsed.Messages.Add(diag.MacroMessage.Noticef("%s", message).At(s.callPos(c)))
	}
}

func tryOrCompilerError(c *jinja.Call) (jinja.Value, error) {
	if len(c.Args) < 2 {
		return nil, failf("try_or_compiler_error takes a message, a function and that function's arguments")
	}
	v, err := c.Invoke(c.Args[1], c.Args[2:], c.Kwargs...)
	if _, failed := errors.AsType[*jinja.Error](err); !failed || errors.Is(err, jinja.ErrLimit) {
		return v, err
	}
	f := failf("%s", printed(c.Args[0]))
	f.cause = err
	return nil, f
}
