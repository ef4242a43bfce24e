package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// goMacros holds the built-in macros that need the session, and so are not written in Jinja.
var goMacros map[string]member

func init() {
	goMacros = map[string]member{
		"is_incremental": method((*session).isIncremental),
		"run_query":      method((*session).runQuery),
		"statement":      method((*session).statement),
		"noop_statement": method((*session).noopStatement),
	}
}

// HasMacro reports whether a node of the package pkg can call namespace.name, or the bare name if namespace is "".
func (r *Renderer) HasMacro(pkg, namespace, name string) bool {
	s := &session{r: r, pkg: pkg, trace: &tracer{}}
	_, ok := s.macro(namespace, name)
	return ok
}

// macro finds a macro in a package. Without a package it searches as dbt does for a bare name: the node's package,
// the project, the built-in macros. That holds inside a macro too, whichever package the macro is from.
func (s *session) macro(pkg, name string) (jinja.Value, bool) {
	if pkg != "" {
		return s.macroIn(pkg, name)
	}
	if v, ok := s.projectMacro(name); ok {
		return v, true
	}
	return s.macroIn(builtInPackage, name)
}

func (s *session) projectMacro(name string) (jinja.Value, bool) {
	if v, ok := lookUp(s.run.Overrides.Macros, name); ok {
		return constant(v), true
	}
	if s.pkg != builtInPackage && s.pkg != s.rootName() {
		if v, ok := s.macroIn(s.pkg, name); ok {
			return v, true
		}
	}
	return s.macroIn(s.rootName(), name)
}

func (s *session) macroIn(pkg, name string) (jinja.Value, bool) {
	if overrides := s.run.Overrides.Macros; overrides != nil {
		v, ok := overrides.Get(pkg + "." + name)
		if !ok && pkg == builtInPackage {
			v, ok = overrides.Get(name)
		}
		if ok {
			return constant(v), true
		}
	}
	if macro := s.r.macros[pkg][name]; macro != nil {
		s.trace.usedMacro(macro)
		return s.watched(pkg, name, macro.Definition), true
	}
	if build := goMacros[name]; build != nil && pkg == builtInPackage {
		return s.watched(pkg, name, build(s)), true
	}
	return nil, false
}

func (s *session) macroOrPackage(name string) (jinja.Value, bool) {
	if v, ok := s.projectMacro(name); ok {
		return v, true
	}
	if s.r.macros[name] != nil {
		return &mapping{
			find: func(macro string) (jinja.Value, bool) { return s.macroIn(name, macro) },
			list: func() []string { return s.macroNames(name) },
		}, true
	}
	return s.macroIn(builtInPackage, name)
}

func (s *session) macroNames(pkg string) []string {
	names := slices.Collect(maps.Keys(s.r.macros[pkg]))
	if pkg == builtInPackage {
		names = slices.AppendSeq(names, maps.Keys(goMacros))
	}
	return names
}

// dispatch is adapter.dispatch. Each package is tried with every prefix before the next package is.
func (s *session) dispatch(c *jinja.Call) (jinja.Value, error) {
	var name, namespace string
	var packages jinja.Value
	if err := c.Bind("macro_name", &name, "macro_namespace?", &namespace, "packages?", &packages); err != nil {
		return nil, err
	}
	if pkg, bare, dotted := strings.Cut(name, "."); dotted {
		return nil, failf("adapter.dispatch takes a macro's name without its package, not %q", name).
			hinting("Write adapter.dispatch('" + bare + "', '" + pkg + "').")
	}
	if packages != nil {
		return nil, failf("the argument packages of adapter.dispatch was removed from dbt").
			hinting("Give macro_namespace, and set its search_order under dispatch in dbt_project.yml.")
	}
	order, prefixes := s.searchOrder(namespace), s.r.adapter.Prefixes()
	for _, pkg := range order {
		for _, prefix := range prefixes {
			if macro, ok := s.macro(pkg, prefix+"__"+name); ok {
				return macro, nil
			}
		}
	}
	var tried []string
	for _, pkg := range order {
		for _, prefix := range prefixes {
			tried = append(tried, qualified(pkg, prefix+"__"+name))
		}
	}
	return nil, failf("adapter.dispatch found no macro for %q", name).
		hinting("Define one of " + strings.Join(tried, ", ") + ".")
}

// searchOrder gives the packages that dispatch searches. "" stands for the search for a bare name.
func (s *session) searchOrder(namespace string) []string {
	for _, item := range listAt(s.r.manifest.Root().Project, "dispatch") {
		entry, _ := item.(*jinja.Dict)
		if textAt(entry, "macro_namespace") != namespace {
			continue
		}
		var order []string
		for _, pkg := range listAt(entry, "search_order") {
			order = append(order, printed(pkg))
		}
		if len(order) > 0 {
			return order
		}
	}
	if s.r.macros[namespace] != nil {
		return []string{s.rootName(), namespace}
	}
	return []string{""}
}

func qualified(pkg, name string) string {
	if pkg == "" {
		return name
	}
	return pkg + "." + name
}

func (s *session) isIncremental(c *jinja.Call) (jinja.Value, error) {
	if s.node == nil || !s.node.IsEphemeral() {
		s.trace.AskedIncremental = true
	}
	return s.run.Incremental, c.Bind()
}
