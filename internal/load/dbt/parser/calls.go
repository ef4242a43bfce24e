package parser

import (
	"errors"
	"regexp"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// evalCall reads one call of ref, source, metric or config with constant arguments. Such a call stands outside any
// template, so a project's own macro of that name has no say.
func (p *parser) evalCall(code string, at diag.Pos) (render.Parsed, error) {
	var parsed render.Parsed
	named := func(into *[]manifest.Ref) jinja.Func {
		return func(c *jinja.Call) (jinja.Value, error) {
			ref := manifest.Ref{Pos: at}
			var second string
			var v, version jinja.Value
			if err := c.Bind("name", &ref.Name, "model?", &second, "v?", &v, "version?", &version); err != nil {
				return nil, err
			}
			if ref.Version = orElse(version, v); second != "" {
				ref.Package, ref.Name = ref.Name, second
			}
			*into = append(*into, ref)
			return "", nil
		}
	}
	vars := jinja.Vars{
		"ref": named(&parsed.Refs), "metric": named(&parsed.Metrics),
		"source": jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
			ref := manifest.SourceRef{Pos: at}
			err := c.Bind("source_name", &ref.Source, "table_name", &ref.Table)
			parsed.Sources = append(parsed.Sources, ref)
			return "", err
		}),
		"config": jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
			values := updated(c.Args...)
			for _, kwarg := range c.Kwargs {
				values.Set(kwarg.Name, kwarg.Value)
			}
			parsed.Configs = append(parsed.Configs, render.ConfigCall{Values: values, Pos: at})
			return "", nil
		}),
	}
	template, err := jinja.Parse(fragmentName, "{{ "+code+" }}")
	if err == nil {
		_, err = new(jinja.Env).Render(p.ctx, template, vars)
	}
	if failure, ok := errors.AsType[*jinja.Error](err); ok {
		err = errors.New(failure.Message)
	}
	return parsed, err
}

// addReference adds the edge that a value such as ref('orders') names.
func (p *parser) addReference(d *draft, value *pyyaml.Node) {
	code := textOf(value.Value())
	parsed, err := p.evalCall(code, value.Pos)
	if err != nil || len(parsed.Refs)+len(parsed.Sources)+len(parsed.Metrics) == 0 && d.Type != manifest.Exposure {
		p.report(diag.BadCall.Errorf("%s is no call of ref or source", code).At(value.Pos).
			WithHint("Write ref('model') or source('source', 'table'), without braces."))
		return
	}
	d.addEdges(parsed)
}

var (
	pythonCall = regexp.MustCompile(`\bdbt\s*\.\s*((?:ref|source|config)\s*\()`)
	// pythonToken finds strings and comments, which hide the calls and brackets in them.
	pythonToken = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*`)
)

// readPythonCalls finds a Python model's calls of dbt.ref, dbt.source and dbt.config. Their arguments are constants,
// which Jinja reads as Python does.
func (p *parser) readPythonCalls(d *draft, file *textfile.File) {
	bare := pythonToken.ReplaceAllStringFunc(file.Text, blanked)
	for _, match := range pythonCall.FindAllStringSubmatchIndex(bare, -1) {
		end := match[3]
		for depth := 1; depth > 0 && end < len(bare); end++ {
			switch bare[end] {
			case '(':
				depth++
			case ')':
				depth--
			}
		}
		code := pythonToken.ReplaceAllStringFunc(file.Text[match[2]:end], func(token string) string {
			if strings.HasPrefix(token, "#") {
				return ""
			}
			return token
		})
		at := file.Pos(match[0], end)
		parsed, err := p.evalCall(code, at)
		if err != nil {
			p.report(diag.BadCall.Errorf("this call cannot be read: %v", err).At(at).
				WithHint("In a Python model, dbt.ref, dbt.source and dbt.config take only constants."))
			continue
		}
		d.addEdges(parsed)
		d.addConfigCalls(parsed.Configs)
	}
}
