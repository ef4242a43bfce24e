package render

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Parsed is what a render with `execute` false found. Calls are in the order made, with their repeats.
type Parsed struct {
	SQL     jinja.Str
	Refs    []manifest.Ref
	Sources []manifest.SourceRef
	// Metrics and Functions are the calls of metric and function.
	Metrics, Functions []manifest.Ref
	Configs            []ConfigCall
	// Macros is depends_on.macros: the unique ids of the macros that the template itself called, without repeats.
	Macros []string
	// Messages holds what log with info=true, print and exceptions.warn said.
	Messages diag.List
}

// ConfigCall is a call of config or config.set. It has pre_hook and post_hook as pre-hook and post-hook.
type ConfigCall struct {
	Values *jinja.Dict
	Pos    diag.Pos
}

// Parse renders the node's template, or one of its hooks, with `execute` false. For a generic test, whose template
// may be nil, it calls the test's macro. Give the error to Diagnose.
func (r *Renderer) Parse(ctx context.Context, n *manifest.Node, t *jinja.Template) (Parsed, error) {
	s := r.newSession(ctx, n)
	s.watching = true
	var err error
	if t == nil || t == n.Template {
		s.parsed.SQL, err = s.renderNode()
	} else {
		s.parsed.SQL, err = s.renderTemplate(t)
	}
	return s.parsed, err
}

// watchedMacro is a macro whose call goes into Parsed.Macros.
type watchedMacro struct {
	s     *session
	id    string
	macro jinja.Value
}

func (s *session) watched(pkg, name string, macro jinja.Value) jinja.Value {
	if !s.watching {
		return macro
	}
	return &watchedMacro{s, "macro." + pkg + "." + name, macro}
}

func (w *watchedMacro) record() {
	if w.s.watching && !slices.Contains(w.s.parsed.Macros, w.id) {
		w.s.parsed.Macros = append(w.s.parsed.Macros, w.id)
	}
}

// Call implements jinja.Callable.
func (w *watchedMacro) Call(c *jinja.Call) (jinja.Value, error) {
	w.record()
	defer func(watching bool) { w.s.watching = watching }(w.s.watching)
	w.s.watching = false
	if fn, ok := w.macro.(jinja.Func); ok {
		return fn(c)
	}
	return c.Invoke(w.macro, c.Args, c.Kwargs...)
}

func (s *session) renderNode() (jinja.Str, error) {
	switch {
	case s.node.Generic != nil:
		return s.renderGenericTest()
	case s.node.Template == nil:
		return jinja.Str{}, failf("the %s %s has no SQL", s.node.Type, s.node.Name)
	}
	return s.renderTemplate(s.node.Template)
}

// renderTemplate renders t, or only the node's own block if t is a file of snapshots.
func (s *session) renderTemplate(t *jinja.Template) (jinja.Str, error) {
	if s.node.Type == manifest.Snapshot {
		for _, block := range t.Macros() {
			if block.Tag() == "snapshot" && block.Name() == s.node.Name {
				return s.callForText(block, nil)
			}
		}
	}
	return s.env().Render(s.ctx, t, s)
}

func (s *session) callForText(macro jinja.Value, kwargs *jinja.Dict) (jinja.Str, error) {
	v, err := s.env().Call(s.ctx, macro, s, nil, kwargsOf(kwargs)...)
	if err != nil {
		return jinja.Str{}, err
	}
	return jinja.ToStr(v)
}

// Name calls generate_database_name, generate_schema_name or generate_alias_name, of which kind says which. It takes
// the macro of the node's package, or else the project's, or else the built-in one. It gives "" for None.
func (r *Renderer) Name(ctx context.Context, kind string, custom jinja.Value, n *manifest.Node) (string, error) {
	name := "generate_" + kind + "_name"
	s := r.newSession(ctx, nil)
	if r.macros[n.Package][name] != nil {
		s.pkg = n.Package
	}
	macro, ok := s.macro("", name)
	if !ok {
		return "", failf("there is no macro %s", name)
	}
	v, err := strictEnv.Call(ctx, macro, s, []jinja.Value{custom, &nodeView{node: n}})
	if err != nil || v == nil {
		return "", err
	}
	return strings.TrimSpace(printed(v)), nil
}
