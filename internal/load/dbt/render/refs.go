package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// refRule says what ref may name while executing.
type refRule int

const (
	parentsOnly refRule = iota // the nodes that parsing saw
	anyNode
	anyStoredNode // all but ephemeral models, for a macro that has no query to hold their CTEs
)

func packageAndName(function string, args []jinja.Value) (pkg, name string, err error) {
	if len(args) != 1 && len(args) != 2 {
		return "", "", failf("%s takes a name, or a package and a name, but got %s",
			function, diag.Count(len(args), "argument"))
	}
	for _, arg := range args {
		text, ok := arg.(jinja.Str)
		if undefined, is := arg.(*jinja.Undefined); is {
			return "", "", failf("%s takes strings, but %s", function, undefined.Reason()).
				hinting("Put the name in quotes.")
		} else if !ok {
			return "", "", failf("%s takes strings, not %s", function, jinja.TypeName(arg))
		}
		pkg, name = name, text.String()
	}
	return pkg, name, nil
}

func (s *session) readRef(function string, c *jinja.Call) (ref manifest.Ref, err error) {
	if ref.Package, ref.Name, err = packageAndName(function, c.Args); err != nil {
		return ref, err
	}
	for _, kwarg := range c.Kwargs {
		// Other keywords are allowed, for the sake of a project's own ref.
		if (kwarg.Name == "version" || kwarg.Name == "v") && kwarg.Value != nil && !isUndefined(kwarg.Value) {
			ref.Version = kwarg.Value
		}
	}
	if !s.execute {
		ref.Pos = s.callPos(c)
	}
	return ref, nil
}

func (s *session) ref(c *jinja.Call) (jinja.Value, error) {
	ref, err := s.readRef("ref", c)
	if err != nil {
		return nil, err
	}
	if !s.execute {
		s.parsed.Refs = append(s.parsed.Refs, ref)
		return s.ownRelation(), nil
	}
	parent := s.r.manifest.ResolveRef(s.node, ref)
	switch {
	case parent == nil:
		return nil, notFound("model, seed or snapshot", refCall(ref))
	case s.refs == parentsOnly && s.node != nil && !slices.Contains(s.node.DependsOn, parent.UniqueID):
		return nil, failf("parsing did not reach %s, so %s does not depend on it", refCall(ref), s.node.Name).
			coded(diag.UnknownReference).
			hinting("Add this line at the top, outside any condition: -- depends_on: {{ " + refCall(ref) + " }}")
	case !parent.IsEphemeral():
		return s.replaced(parent, s.r.Relation(parent)), nil
	case s.refs == anyStoredNode:
		return nil, failf("an operation cannot ref the ephemeral model %s", parent.Name).
			hinting("Materialize that model as a view or a table.")
	}
	cte := s.r.adapter.CTE(parent.Alias)
	v := s.replaced(parent, cte)
	if strings.Contains(printed(v), cte.Render()) && !slices.Contains(s.ephemerals, parent) {
		s.ephemerals = append(s.ephemerals, parent)
	}
	return v, nil
}

func refCall(ref manifest.Ref) string {
	args := "'" + ref.Name + "'"
	if ref.Package != "" {
		args = "'" + ref.Package + "', " + args
	}
	if ref.Version != nil {
		version, _ := jinja.Repr(ref.Version)
		args += ", v=" + version
	}
	return "ref(" + args + ")"
}

func notFound(kind, call string) error {
	return failf("%s names no enabled %s", call, kind).coded(diag.UnknownReference).
		hinting("Check the name's spelling, and that its config does not disable it.")
}

func (s *session) source(c *jinja.Call) (jinja.Value, error) {
	if len(c.Args) != 2 {
		return nil, failf("source takes the names of a source and a table, but got %s",
			diag.Count(len(c.Args), "argument"))
	}
	var ref manifest.SourceRef
	var err error
	if ref.Source, ref.Table, err = packageAndName("source", c.Args); err != nil {
		return nil, err
	}
	if !s.execute {
		ref.Pos = s.callPos(c)
		s.parsed.Sources = append(s.parsed.Sources, ref)
		return s.ownRelation(), nil
	}
	table := s.r.manifest.ResolveSource(s.node, ref)
	if table == nil {
		return nil, notFound("source table", fmt.Sprintf("source('%s', '%s')", ref.Source, ref.Table))
	}
	relation, err := s.r.sourceRelation(table)
	if err != nil {
		return nil, err
	}
	return s.replaced(table, relation), nil
}

func (s *session) function(c *jinja.Call) (jinja.Value, error) {
	ref, err := s.readRef("function", c)
	if err != nil {
		return nil, err
	}
	if !s.execute {
		s.parsed.Functions = append(s.parsed.Functions, ref)
		return s.ownRelation(), nil
	}
	function := s.r.manifest.ResolveFunction(s.node, ref)
	if function == nil {
		return nil, notFound("function", fmt.Sprintf("function('%s')", ref.Name))
	}
	return s.r.Relation(function), nil
}

func (s *session) metric(c *jinja.Call) (jinja.Value, error) {
	ref, err := s.readRef("metric", c)
	if err != nil {
		return nil, err
	}
	if !s.execute {
		s.parsed.Metrics = append(s.parsed.Metrics, ref)
		return &nodeView{node: &manifest.Node{Type: manifest.Metric, Name: ref.Name, Package: ref.Package}}, nil
	}
	for _, n := range s.r.manifest.Nodes {
		if n.Type == manifest.Metric && n.Name == ref.Name && (ref.Package == "" || ref.Package == n.Package) {
			return &nodeView{node: n}, nil
		}
	}
	return nil, notFound("metric", fmt.Sprintf("metric('%s')", ref.Name))
}

func (s *session) replaced(n *manifest.Node, relation *adapter.Relation) jinja.Value {
	if s.run.Relation != nil {
		if v := s.run.Relation(n, relation); v != nil {
			return jinja.ValueOf(v)
		}
	}
	if s.ctx.Value(emptyInputs{}) != nil {
		return relation.Limited(0)
	}
	return relation
}

type emptyInputs struct{}

// WithEmptyInputs has ref and source give no rows in the renders of a context, as under --empty.
func WithEmptyInputs(ctx context.Context) context.Context {
	return context.WithValue(ctx, emptyInputs{}, true)
}

func (s *session) this() jinja.Value {
	switch {
	case s.node == nil:
		return absent
	case s.node.Type == manifest.Operation:
		return nil
	}
	return s.r.Relation(s.node)
}

// ownRelation is what ref and source give while parsing.
func (s *session) ownRelation() *adapter.Relation {
	name := ""
	if s.node != nil {
		name = s.node.Alias
	}
	return s.r.adapter.Relation(manifest.Text(s.database()), manifest.Text(s.schema()), name, s.r.quoting)
}
