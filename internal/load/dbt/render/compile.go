package render

import (
	"context"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// Compile renders a model, snapshot, test, analysis or operation, with its ephemeral parents as CTEs.
// Give the error to Diagnose. The Trace is valid after an error too.
func (r *Renderer) Compile(ctx context.Context, n *manifest.Node, run Run) (Compiled, error) {
	s := r.newExecution(ctx, n, run, parentsOnly)
	defer s.close()
	sql, err := s.renderNode()
	if err == nil && n.Type == manifest.Operation {
		sql, _ = unwrapHook(sql)
	}
	return s.finishQuery(sql, err)
}

// Inline renders SQL that is in no file, and may ref any node.
func (r *Renderer) Inline(ctx context.Context, sql string, run Run) (Compiled, error) {
	s := r.newExecution(ctx, nil, run, anyNode)
	defer s.close()
	return s.finishQuery(s.renderText(sql))
}

func (s *session) finishQuery(sql jinja.Str, err error) (Compiled, error) {
	s.close() // The parents can reuse the graph.
	if err == nil {
		sql, err = s.withEphemerals(sql)
	}
	return Compiled{SQL: sql, Header: textAt(s.config(), "sql_header"), Trace: s.trace.Trace}, err
}

// Hook renders a hook, which stands at the given place, in the context of its node. Where the text or its result is
// the JSON that after_commit and its kin give, the SQL is that of the JSON, and inTransaction is what the JSON says.
func (r *Renderer) Hook(
	ctx context.Context, n *manifest.Node, text string, at diag.Pos, run Run,
) (compiled Compiled, inTransaction *bool, err error) {
	s := r.newExecution(ctx, n, run, parentsOnly)
	defer s.close()
	sql, inTransaction := unwrapHook(plain(text))
	if sql, err = s.renderText(sql.String()); err == nil {
		// The SQL inside after_commit('... {{ this }}') is a string, and has yet to be rendered.
		if inner, said := unwrapHook(sql); said != nil {
			inTransaction = said
			sql, err = s.renderText(inner.String())
		}
	}
	if err != nil {
		return Compiled{Trace: s.trace.Trace}, nil, placedError{err, at}
	}
	return Compiled{SQL: sql, Trace: s.trace.Trace}, inTransaction, nil
}

// unwrapHook reads {"sql": ..., "transaction": ...}. It gives other text as it is, and nil.
func unwrapHook(text jinja.Str) (sql jinja.Str, inTransaction *bool) {
	if !strings.HasPrefix(strings.TrimSpace(text.String()), "{") {
		return text, nil
	}
	v, _ := pylib.FromJSON(text.String())
	hook, _ := v.(*jinja.Dict)
	sql, ok := valueAt(hook, "sql").(jinja.Str)
	if !ok {
		return text, nil
	}
	said, set := hook.Get("transaction")
	return sql, new(!set || jinja.Truth(said))
}

// Macro calls the macro that a template of n would reach by that name, which may be package.name.
// If n is nil, as for run-operation, a bare name finds a macro in any package, and the macro may ref any stored node.
func (r *Renderer) Macro(
	ctx context.Context, n *manifest.Node, name string, args []jinja.Value, kwargs *jinja.Dict, run Run,
) (jinja.Value, error) {
	s := r.newExecution(ctx, n, run, anyNode)
	defer s.close()
	pkg, bare, dotted := strings.Cut(name, ".")
	if !dotted {
		pkg, bare = "", name
	}
	if n == nil {
		s.refs = anyStoredNode
		for _, candidate := range r.manifest.Packages {
			if (pkg == "" || pkg == candidate.Name) && r.macros[candidate.Name][bare] != nil {
				s.pkg = candidate.Name
				break
			}
		}
	}
	macro, ok := s.macro(pkg, bare)
	if !ok {
		return nil, failf("there is no macro %s", name).coded(diag.UnknownReference).
			hinting("Check the name's spelling, and install the project's packages with `moult deps`.")
	}
	v, err := strictEnv.Call(ctx, macro, s, args, kwargsOf(kwargs)...)
	if err != nil || s.graph == nil {
		return v, err
	}
	return jinja.Copy(v) // The result may hold parts of the graph, which the next render borrows.
}
