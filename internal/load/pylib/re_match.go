package pylib

import (
	"fmt"

	"github.com/moult/moult/internal/load/jinja"
)

// match is a re.Match. The span of a group that took no part is -1 to -1.
type match struct {
	scanner *scanner
	spans   [][2]int
}

func (m *match) group(number int, fallback jinja.Value) jinja.Value {
	if span := m.spans[number]; span[0] >= 0 {
		return m.scanner.slice(span[0], span[1])
	}
	return fallback
}

func (m *match) groups(fallback jinja.Value) []jinja.Value {
	groups := make([]jinja.Value, len(m.spans)-1)
	for i := range groups {
		groups[i] = m.group(i+1, fallback)
	}
	return groups
}

func (m *match) number(key jinja.Value) (int, error) {
	_, isName := key.(jinja.Str)
	names := m.scanner.pattern.groups
	if n := groupNumber(names, text(key)); n >= 0 && isName == (names[n] == text(key)) {
		return n, nil
	}
	return 0, fmt.Errorf("the pattern has no group %s", repr(key))
}

func (m *match) Index(key jinja.Value) (jinja.Value, bool) {
	n, err := m.number(key)
	return m.group(n, nil), err == nil
}

// last returns the number of the group that closed last, or 0.
func (m *match) last() int {
	last, best := 0, [2]int{-1, -1}
	for n, span := range m.spans {
		if n > 0 && span[0] >= 0 && (span[1] > best[1] || span[0] == best[1]) {
			last, best = n, span
		}
	}
	return last
}

func (m *match) Attr(name string) (jinja.Value, bool) {
	switch p := m.scanner.pattern; name {
	case "string":
		return m.scanner.subject, true
	case "re":
		return p, true
	case "lastindex":
		if n := m.last(); n > 0 {
			return n, true
		}
		return nil, true
	case "lastgroup":
		if group := p.groups[m.last()]; group != "" {
			return group, true
		}
		return nil, true
	case "group":
		return m.groupMethod, true
	case "groups", "groupdict":
		return func(c *jinja.Call) (jinja.Value, error) {
			var fallback jinja.Value
			if err := c.Bind("default?", &fallback); err != nil || name == "groups" {
				return jinja.NewTuple(m.groups(fallback)...), err
			}
			return p.byName(func(n int) jinja.Value { return m.group(n, fallback) }), nil
		}, true
	case "start", "end", "span":
		return func(c *jinja.Call) (jinja.Value, error) { return m.place(c, name) }, true
	case "expand":
		return unary("template", func(source jinja.Str) (jinja.Value, error) {
			parsed, err := p.parseTemplate(source)
			if err != nil {
				return nil, err
			}
			return parsed.expand(m)
		}), true
	}
	return nil, false
}

func (m *match) groupMethod(c *jinja.Call) (jinja.Value, error) {
	if len(c.Args) == 0 {
		return m.group(0, nil), c.Bind()
	}
	groups := make([]jinja.Value, len(c.Args))
	for i, key := range c.Args {
		n, err := m.number(key)
		if err != nil {
			return nil, err
		}
		groups[i] = m.group(n, nil)
	}
	if len(groups) == 1 {
		return groups[0], nil
	}
	return jinja.NewTuple(groups...), nil
}

func (m *match) place(c *jinja.Call, method string) (jinja.Value, error) {
	key := jinja.Value(0)
	if err := c.Bind("group?", &key); err != nil {
		return nil, err
	}
	n, err := m.number(key)
	switch method {
	case "start":
		return m.spans[n][0], err
	case "end":
		return m.spans[n][1], err
	}
	return jinja.NewTuple(m.spans[n][0], m.spans[n][1]), err
}

func (m *match) TypeName() string { return "Match" }

func (m *match) String() string {
	return fmt.Sprintf("<re.Match object; span=(%d, %d), match=%.50s>",
		m.spans[0][0], m.spans[0][1], repr(m.group(0, nil)))
}
