package render

import (
	"regexp"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/jinja"
)

// bareCall matches an argument that dbt evaluates although it has no braces.
var bareCall = regexp.MustCompile(`^\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*$`)

func (s *session) renderGenericTest() (jinja.Str, error) {
	test := s.node.Generic
	macro, ok := s.macro(test.Namespace, "test_"+test.Name)
	if !ok {
		return jinja.Str{}, failf("there is no generic test %s", qualified(test.Namespace, test.Name)).
			coded(diag.UnknownReference).
			hinting("Define it with {% test " + test.Name + "(model) %}, or install its package with `moult deps`.")
	}
	// dbt lists these two before the macros that the arguments call.
	subquery, _ := s.macro("", "get_where_subquery")
	for _, first := range []jinja.Value{macro, subquery} {
		if watched, ok := first.(*watchedMacro); ok {
			watched.record()
		}
	}
	kwargs := &jinja.Dict{}
	for _, kwarg := range kwargsOf(test.Kwargs) {
		v := kwarg.Value
		if kwarg.Name != "column_name" {
			var err error
			if v, err = s.renderArgument(v); err != nil {
				return jinja.Str{}, err
			}
		}
		kwargs.Set(kwarg.Name, v)
	}
	return s.callForText(macro, kwargs)
}

// renderArgument gives a copy of a test's argument, with each string in it rendered.
func (s *session) renderArgument(argument jinja.Value) (jinja.Value, error) {
	switch argument := argument.(type) {
	case jinja.Str:
		text := argument.String()
		if bareCall.MatchString(text) {
			text = "{{ " + text + " }}"
		}
		return s.renderNative(text)
	case *jinja.List:
		list := jinja.NewList()
		for i := range argument.Len() {
			item, err := s.renderArgument(argument.At(i))
			if err != nil {
				return nil, err
			}
			list.Append(item)
		}
		return list, nil
	case *jinja.Dict:
		dict := &jinja.Dict{}
		for key, item := range argument.All() {
			item, err := s.renderArgument(item)
			if err == nil {
				err = dict.Put(key, item)
			}
			if err != nil {
				return nil, err
			}
		}
		return dict, nil
	}
	return argument, nil
}
