package selector

import (
	"slices"
	"strconv"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

var termKeys = []string{"method", "value", "parents", "parents_depth", "children", "children_depth",
	"childrens_parents", "indirect_selection", "exclude"}

// definitionReader turns the entries of selectors.yml into expressions.
type definitionReader struct {
	mode    mode
	defined []*definition
	// warnings holds those of the entry that is being read.
	warnings diag.List
}

func textOf(n *pyyaml.Node) string { return manifest.Text(n.Value()) }

func (r *definitionReader) add(entry *pyyaml.Node) (err error) {
	d := &definition{name: textOf(entry.Get("name")), entry: entry}
	if d.name == "" || entry.Get("definition") == nil {
		return badDefinition(entry, "this selector lacks its name or its definition")
	}
	if flag := entry.Get("default"); flag.Value() != nil {
		var ok bool
		if d.isDefault, ok = flag.Value().(bool); !ok {
			return badDefinition(flag, "default is neither true nor false").
				WithHint("Write true or false, or end a template's expression with `| as_bool`.")
		}
	}
	if first, _ := choose(r.defined, ""); first != nil && d.isDefault {
		return badDefinition(entry, "both %s and %s are the default selector", first.name, d.name).
			WithHint("Keep `default: true` on one of them.")
	}
	r.warnings = nil
	d.expression, err = r.read(entry.Get("definition"))
	d.warnings = r.warnings
	r.defined = append(r.defined, d)
	return err
}

func (r *definitionReader) read(n *pyyaml.Node) (*expression, error) {
	if text, ok := n.Scalar.(jinja.Str); ok {
		t, err := parseTerm(text.String(), r.mode)
		if err != nil {
			return nil, placed(err, n.Pos)
		}
		t.pos = n.Pos
		return &expression{term: t}, nil
	}
	for op, key := range []string{union: "union", intersection: "intersection"} {
		if n.Get(key) != nil {
			if len(n.Keys) > 1 {
				r.ignored(n, key)
			}
			return r.readOperands(operator(op), n.Get(key))
		}
	}
	switch {
	case n.Kind == pyyaml.Mapping && len(n.Keys) == 1 && n.Items[0].Kind == pyyaml.Scalar:
		return &expression{term: r.newTerm(n.Keys[0], n.Items[0])}, nil
	case n.Get("method") == nil || textOf(n.Get("value")) == "" || n.Get("value").Kind != pyyaml.Scalar:
		return nil, badDefinition(n, "this is no definition of a selector")
	case textOf(n.Get("method")) == "selector":
		r.ignored(n, "method", "value")
		used, err := choose(r.defined, textOf(n.Get("value")))
		if err != nil {
			return nil, placed(err, n.Get("value").Pos)
		}
		r.warnings.Add(used.warnings...)
		return used.expression, nil
	}
	r.ignored(n, termKeys...)
	t, err := r.readTerm(n)
	if err != nil {
		return nil, err
	}
	return r.without(&expression{term: t}, n.Get("exclude"))
}

// ignored warns of each key beyond those that count. dbt passes over them in silence.
func (r *definitionReader) ignored(n *pyyaml.Node, known ...string) {
	for _, key := range n.Keys {
		if !slices.Contains(known, textOf(key)) {
			r.warnings.Add(diag.BadSelector.Warnf("%s has no effect here", textOf(key)).At(key.Pos).
				WithHint("%s", suggest.Key(textOf(key), known)))
		}
	}
}

func (r *definitionReader) readOperands(op operator, list *pyyaml.Node) (*expression, error) {
	if list.Kind != pyyaml.Sequence {
		return nil, badDefinition(list, "a list of definitions belongs here")
	}
	e := &expression{operator: op}
	var excluded *pyyaml.Node
	for _, item := range list.Items {
		if exclude := item.Get("exclude"); exclude != nil {
			if excluded != nil {
				return nil, badDefinition(item, "this list has a second exclude").WithHint("Join the two lists.")
			}
			r.ignored(item, "exclude")
			excluded = exclude
			continue
		}
		operand, err := r.read(item)
		if err != nil {
			return nil, err
		}
		e.operands = append(e.operands, operand)
	}
	return r.without(e, excluded)
}

func (r *definitionReader) without(e *expression, list *pyyaml.Node) (*expression, error) {
	if list == nil {
		return e, nil
	}
	excluded, err := r.readOperands(union, list)
	return &expression{operator: difference, operands: []*expression{e, excluded}}, err
}

func (r *definitionReader) newTerm(method, value *pyyaml.Node) *term {
	t := &term{value: textOf(value), mode: r.mode, pos: method.Pos}
	switch value.Scalar.(type) {
	case int, float64:
		t.typed = value.Scalar
	}
	t.setMethod(textOf(method))
	return t
}

func (r *definitionReader) readTerm(n *pyyaml.Node) (t *term, err error) {
	t = r.newTerm(n.Get("method"), n.Get("value"))
	if t.parents, err = readDepth(n, "parents"); err != nil {
		return nil, err
	}
	if t.children, err = readDepth(n, "children"); err != nil {
		return nil, err
	}
	t.childrensParents = jinja.Truth(n.Get("childrens_parents").Value())
	if t.childrensParents && t.children > 0 {
		return nil, badDefinition(n, "childrens_parents and children are both set").
			WithHint("Leave out children, since childrens_parents selects the descendants too.")
	}
	if given := n.Get("indirect_selection"); given.Value() != nil {
		if t.mode, err = parseMode(textOf(given)); err != nil {
			return nil, placed(err, given.Pos)
		}
	}
	return t, nil
}

func readDepth(n *pyyaml.Node, direction string) (int, error) {
	given := n.Get(direction + "_depth")
	switch {
	case !jinja.Truth(n.Get(direction).Value()):
		return 0, nil
	case textOf(given) == "":
		return dag.All, nil
	}
	generations, err := strconv.Atoi(textOf(given))
	if err != nil || generations < 0 {
		return 0, badDefinition(given, "%s_depth is no count of generations", direction).
			WithHint("Write a whole number, or leave it out for every generation.")
	}
	return generations, nil
}
