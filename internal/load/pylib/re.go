package pylib

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/moult/moult/internal/load/jinja"
)

// matchTimeout bounds one search, which may backtrack without end. Tests shorten it.
var matchTimeout = 5 * time.Second

var flagNames = []struct {
	long, short string
	value       int
}{
	{"IGNORECASE", "I", reIgnoreCase}, {"LOCALE", "L", reLocale}, {"MULTILINE", "M", reMultiline},
	{"DOTALL", "S", reDotAll}, {"UNICODE", "U", reUnicode}, {"VERBOSE", "X", reVerbose}, {"ASCII", "A", reASCII},
}

var patternMethods = []string{"match", "search", "fullmatch", "findall", "finditer", "sub", "subn", "split"}

var reModule = newREModule()

func newREModule() jinja.Vars {
	module := jinja.Vars{"NOFLAG": 0, "purge": constant(nil), "escape": unary("pattern", escapePattern)}
	for _, flag := range flagNames {
		module[flag.long], module[flag.short] = flag.value, flag.value
	}
	for _, name := range append([]string{"compile"}, patternMethods...) {
		module[name] = func(c *jinja.Call) (jinja.Value, error) {
			var source jinja.Value
			var flags int
			r := newRequest(name)
			pairs := slices.Concat([]any{"pattern", &source}, r.parameters(), []any{"flags?", &flags})
			if err := c.Bind(pairs...); err != nil {
				return nil, err
			}
			p, err := compile(source, flags)
			if err != nil || name == "compile" {
				return p, err
			}
			return r.run(c, p)
		}
	}
	return module
}

func escapePattern(s string) (jinja.Value, error) {
	var out strings.Builder
	for _, r := range s {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String(), nil
}

// pattern is a compiled re.Pattern.
type pattern struct {
	source string
	flags  int
	groups []string
	// programs are by method. The one named "advance" searches for what does not end where the search starts.
	programs map[string]func() (*regexp2.Regexp, error)
}

type patternKey struct {
	source string
	flags  int
}

const maxCachedPatterns = 512

var patterns = struct {
	sync.Mutex
	cached map[patternKey]*pattern
}{cached: map[patternKey]*pattern{}}

func compile(v jinja.Value, flags int) (*pattern, error) {
	if p, ok := v.(*pattern); ok && flags == 0 {
		return p, nil
	}
	source, ok := v.(jinja.Str)
	if !ok {
		return nil, fmt.Errorf("expected a string, or a compiled pattern and no flags, not %s", jinja.TypeName(v))
	}
	key := patternKey{source.String(), flags}
	patterns.Lock()
	defer patterns.Unlock()
	if p := patterns.cached[key]; p != nil {
		return p, nil
	}
	p, err := newPattern(key.source, flags)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid regular expression: %w", repr(source), err)
	}
	if len(patterns.cached) == maxCachedPatterns {
		clear(patterns.cached)
	}
	patterns.cached[key] = p
	return p, nil
}

func newPattern(source string, flags int) (*pattern, error) {
	t, err := translate(source, flags)
	if err != nil {
		return nil, err
	}
	var options regexp2.RegexOptions
	for flag, option := range map[int]regexp2.RegexOptions{
		reIgnoreCase: regexp2.IgnoreCase, reMultiline: regexp2.Multiline, reDotAll: regexp2.Singleline,
	} {
		if t.flags&flag != 0 {
			options |= option
		}
	}
	p := &pattern{source, t.flags, t.groups, map[string]func() (*regexp2.Regexp, error){}}
	for method, frame := range map[string]string{
		"search": "%s", "match": `\G(?:%s)`, "fullmatch": `\G(?:%s)\z`, "advance": `(?:%s)(?!\G)`,
	} {
		p.programs[method] = sync.OnceValues(func() (*regexp2.Regexp, error) {
			program, err := regexp2.Compile(fmt.Sprintf(frame, t.out), options)
			if err == nil {
				program.MatchTimeout = matchTimeout
			}
			return program, err
		})
	}
	_, err = p.programs["search"]()
	return p, err
}

func (p *pattern) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "pattern":
		return p.source, true
	case "flags":
		return p.flags | cmp.Or(p.flags&reASCII, reUnicode), true
	case "groups":
		return len(p.groups) - 1, true
	case "groupindex":
		return p.byName(func(number int) jinja.Value { return number }), true
	}
	return func(c *jinja.Call) (jinja.Value, error) {
		r := newRequest(name)
		pairs := r.parameters()
		if len(pairs) == 2 {
			pairs = append(pairs, "pos?", &r.pos, "endpos?", &r.endPos)
		}
		if err := c.Bind(pairs...); err != nil {
			return nil, err
		}
		return r.run(c, p)
	}, slices.Contains(patternMethods, name)
}

func (p *pattern) byName(value func(number int) jinja.Value) *jinja.Dict {
	dict := &jinja.Dict{}
	for number, name := range p.groups {
		if name != "" {
			dict.Set(name, value(number))
		}
	}
	return dict
}

func (p *pattern) TypeName() string { return "Pattern" }
func (p *pattern) Key() string      { return p.String() }

func (p *pattern) String() string {
	var names []string
	for _, flag := range flagNames {
		if p.flags&^reUnicode&flag.value != 0 {
			names = append(names, "re."+flag.long)
		}
	}
	return "re.compile(" + strings.TrimSuffix(repr(p.source)+", "+strings.Join(names, "|"), ", ") + ")"
}

// request is a call of one of patternMethods, on the module or on a pattern.
type request struct {
	method             string
	subject            jinja.Str
	replacement        jinja.Value
	limit, pos, endPos int
}

func newRequest(method string) *request { return &request{method: method, endPos: math.MaxInt} }

func (r *request) parameters() []any {
	switch r.method {
	case "compile":
		return nil
	case "sub", "subn":
		return []any{"repl", &r.replacement, "string", &r.subject, "count?", &r.limit}
	case "split":
		return []any{"string", &r.subject, "maxsplit?", &r.limit}
	}
	return []any{"string", &r.subject}
}
