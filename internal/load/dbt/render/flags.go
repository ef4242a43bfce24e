package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

var defaultFlags = jinja.Vars{
	"CACHE_SELECTED_ONLY": false, "DEBUG": false, "EMPTY": false, "FAIL_FAST": false, "FULL_REFRESH": false,
	"INDIRECT_SELECTION": "eager", "INTROSPECT": true, "LOG_CACHE_EVENTS": false, "LOG_FORMAT": "default",
	"LOG_PATH": "logs", "NO_PRINT": nil, "PARTIAL_PARSE": true, "PRINTER_WIDTH": 80, "PROFILES_DIR": nil,
	"QUIET": false, "SEND_ANONYMOUS_USAGE_STATS": false, "STATIC_PARSER": true, "STORE_FAILURES": false,
	"TARGET_PATH": nil, "USE_COLORS": true, "USE_EXPERIMENTAL_PARSER": false, "VERSION_CHECK": true,
	"WARN_ERROR": nil, "WRITE_JSON": true,
}

func (s *session) flagValues() jinja.Vars {
	flags := maps.Clone(defaultFlags)
	flags["WHICH"], flags["INVOCATION_COMMAND"] = s.inv.Which, "dbt "+s.inv.Which
	for _, flag := range kwargsOf(s.inv.Flags) {
		flags[flag.Name] = copyOf(flag.Value)
	}
	return flags
}

func (s *session) flags() jinja.Value { return s.flagValues() }

// invocationArgs gives invocation_args_dict: the flags in lower case, without those that are not set.
func (s *session) invocationArgs() jinja.Value {
	flags := s.flagValues()
	for _, name := range []string{"FULL_REFRESH", "STORE_FAILURES", "DEBUG", "FAIL_FAST"} {
		if !jinja.Truth(flags[name]) {
			delete(flags, name)
		}
	}
	flags["SELECT"] = cmp.Or[jinja.Value](flags["SELECT"], jinja.NewTuple())
	flags["EXCLUDE"] = cmp.Or[jinja.Value](flags["EXCLUDE"], jinja.NewTuple())
	flags["VARS"] = copyOf(s.inv.Vars)
	args := &jinja.Dict{}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if flags[name] != nil {
			args.Set(strings.ToLower(name), flags[name])
		}
	}
	return args
}
