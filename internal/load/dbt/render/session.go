package render

import (
	"context"
	"maps"
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// session is the context of one render, and what that render has found out.
type session struct {
	ctx context.Context
	inv *manifest.Invocation
	// r is nil for a value in YAML, which has a scope instead.
	r     *Renderer
	scope Scope
	// node is nil for a macro that is called by itself, and for ad-hoc SQL.
	node *manifest.Node
	// pkg is the package whose macros and vars come first.
	pkg     string
	execute bool
	run     Run
	refs    refRule
	trace   *tracer

	// members and vars hold what has been read, so that a change to a value lasts until the render ends.
	members, vars map[string]jinja.Value
	// results holds what store_result was given, and nil for a result that has been loaded.
	results map[string]*jinja.Dict
	graph   *jinja.Dict
	native  nativeState
	// secrets holds each secret's value by its placeholder.
	secrets map[string]string

	parsed Parsed
	// watching is set while parsing, outside any macro.
	watching   bool
	ephemerals []*manifest.Node
}

var (
	strictEnv = &jinja.Env{
		Filters: map[string]jinja.Func{
			"as_bool": convertLater(asBool), "as_number": convertLater(asNumber), "as_native": convertLater(asNative),
			"as_text": convertLater(asText), "is_list": isList,
		},
		Tests: map[string]jinja.Func{"mapping": isMapping},
	}
	// parsingEnv lets a template get past names that exist only when it is executed.
	parsingEnv = &jinja.Env{Filters: strictEnv.Filters, Tests: strictEnv.Tests, Lenient: true}
)

// newSession starts a render with `execute` false. The node may be nil.
func (r *Renderer) newSession(ctx context.Context, n *manifest.Node) *session {
	s := &session{ctx: ctx, inv: r.inv, r: r, node: n, pkg: r.manifest.Root().Name, trace: &tracer{}}
	if n != nil {
		s.pkg = n.Package
	}
	return s
}

// newExecution starts a render with `execute` true, which must be closed.
func (r *Renderer) newExecution(ctx context.Context, n *manifest.Node, run Run, refs refRule) *session {
	s := r.newSession(ctx, n)
	s.execute, s.run, s.refs = true, run, refs
	return s
}

func (s *session) close() {
	if s.graph != nil {
		s.r.graphs.put(s.graph)
		s.graph = nil
		delete(s.members, "graph")
	}
}

func (s *session) env() *jinja.Env {
	if s.r != nil && !s.execute {
		return parsingEnv
	}
	return strictEnv
}

// Attr implements jinja.Object: it resolves a name in a template. Macros hide the members of the context.
func (s *session) Attr(name string) (jinja.Value, bool) {
	s.native.readName = true
	if v, ok := s.run.Extra[name]; ok {
		return v, true
	}
	if s.r != nil {
		if v, ok := s.macroOrPackage(name); ok {
			return v, true
		}
	}
	return s.member(name)
}

// member gives what `builtins` has under a name.
func (s *session) member(name string) (jinja.Value, bool) {
	if fn, ok := functions[name]; ok {
		return fn, true
	}
	if v, ok := s.members[name]; ok {
		return v, true
	}
	build := baseMembers[name]
	if build == nil && s.r != nil {
		build = nodeMembers[name]
	}
	if build == nil {
		return nil, false
	}
	v := build(s)
	if isUndefined(v) {
		return nil, false
	}
	if s.members == nil {
		s.members = map[string]jinja.Value{}
	}
	s.members[name] = v
	return v, true
}

func (s *session) memberNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(baseMembers))
	if s.r != nil {
		names = slices.AppendSeq(names, maps.Keys(nodeMembers))
	}
	return names
}

func (s *session) allNames() []string {
	names := slices.AppendSeq(s.memberNames(), maps.Keys(s.run.Extra))
	if s.r != nil {
		names = slices.AppendSeq(names, maps.Keys(s.r.macros))
		names = slices.Concat(names, s.macroNames(s.pkg), s.macroNames(s.rootName()), s.macroNames(builtInPackage))
	}
	return names
}

func (s *session) rootName() string { return s.r.manifest.Root().Name }
