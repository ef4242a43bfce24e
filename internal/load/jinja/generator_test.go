package jinja_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// generator makes random templates from grammars, in which $X stands for any of the rules of X.
type generator struct {
	*rand.Rand
	mistyped bool // ignore which kind of value an expression wants
}

// A symbol's leaves end the recursion.
type rules struct{ leaves, branches []string }

var separator = regexp.MustCompile(`\s+¦\s+`)

func alternatives(s string) []string {
	return separator.Split(strings.TrimSpace(s), -1)
}

func rule(leaves, branches string) rules {
	if branches == "" {
		branches = leaves
	}
	return rules{alternatives(leaves), alternatives(branches)}
}

var grammar = map[byte]rules{
	// A small integer.
	'K': rule(`0 ¦ 1 ¦ 2 ¦ 3 ¦ 5 ¦ 12 ¦ (-1) ¦ (-2) ¦ (-7)`, ``),
	// A number.
	'N': rule(`$K ¦ $K ¦ 0.5 ¦ 2.5 ¦ (-1.25) ¦ 0.1 ¦ 1e16 ¦ 3e-5 ¦ 1234.5678 ¦ 0.0 ¦ true ¦ 9007199254740993 ¦
		9223372036854775807 ¦ (-100000000000000000000)`,
		`($N + $N) ¦ ($N - $N) ¦ ($N * $N) ¦ ($N / $N) ¦ ($N // $N) ¦ ($N % $N) ¦ ($N ** $K) ¦ (-$N) ¦ ($N|abs) ¦
		($N|int) ¦ ($S|int($K)) ¦ ($S|float) ¦ ($N|string|float) ¦ ($N|round($K)) ¦ ($N|round($K, 'floor')) ¦
		($N|round(1, 'ceil')) ¦ ($S|length) ¦ ($L|length) ¦ $S.find($S) ¦ $S.rfind($S, $K) ¦ $S.count($S, $K, $K) ¦
		([$N, $N]|sum) ¦ ([$N, $N]|max) ¦ $L.count($A) ¦ ($S|wordcount) ¦ $L.index($A)`),
	// A string.
	'S': rule(`'' ¦ 'a' ¦ ' ' ¦ ',' ¦ 'a,b, c' ¦ ' Two  words ' ¦ "it's" ¦ 'é😀ß' ¦ '12' ¦ '-3.5' ¦ 'x\ny\n' ¦ 'aXa-b_c' ¦
		'<&>' ¦ '\t"' ¦ name`,
		`($S ~ $A) ¦ ($S + $S) ¦ ($S * $K) ¦ $S[$K:] ¦ $S[$K:$K] ¦ $S[$K:$K:$K] ¦ $S[::$K] ¦ ($S|upper) ¦ ($S|lower) ¦
		($S|title) ¦ $S.title() ¦ ($S|capitalize) ¦ $S.swapcase() ¦ ($S|trim) ¦ $S.strip($S) ¦ $S.rstrip() ¦
		($S|replace($S, $S)) ¦ $S.replace($S, $S, $K) ¦ ($S|center($K)) ¦ $S.zfill($K) ¦ $S.ljust($K, '.') ¦
		($L|join($S)) ¦ $S.join($W) ¦ ($A|string) ¦ ($S|indent($K, $B, $B)) ¦ ($S|truncate(5, $B, '.', 0)) ¦
		($A|tojson|string ~ '') ¦ ($A|pprint) ¦ ($S|e ~ '') ¦ ($S|urlencode) ¦ ('%s-%r' % ($A, $A)) ¦
		'{}{!r}'.format($A, $A) ¦ $S.removeprefix($S) ¦ $S.expandtabs($K) ¦ ($N|filesizeformat) ¦ ($S|reverse|join)`),
	// A list of strings.
	'W': rule(`words ¦ [] ¦ [$S, $S]`,
		`$S.split() ¦ $S.split($S) ¦ $S.rsplit($S, $K) ¦ $S.split(none, $K) ¦ $S.rsplit(none, $K) ¦ $S.splitlines(not $B) ¦
		($S.partition($S)|list) ¦ ($S.rpartition($S)|list) ¦ ($S|list) ¦ ($W|sort(not $B, $B)) ¦ ($W|unique($B)|list) ¦
		($L|map('string')|list) ¦ ($W|map('trim')|select|list) ¦ ($D|list)`),
	// A list.
	'L': rule(`$W ¦ numbers ¦ rows ¦ [$A] ¦ [$N, $N, $N]`,
		`$W ¦ [$A, $A] ¦ ($L + $L) ¦ ($L * $K) ¦ $L[$K:$K] ¦ $L[$K::$K] ¦ $L[:$K:$K] ¦ (range($K, $K, $K)|list) ¦
		($L|reverse|list) ¦ ($L|batch($K, $A)|list) ¦ ($L|slice($K, $A)|list) ¦ ($L|select('$T')|list) ¦
		($L|reject('eq', $A)|list) ¦ ($D|dictsort) ¦ ($D.items()|list) ¦ ($D.values()|list) ¦ ($L|sort) ¦
		(rows|groupby('kind', case_sensitive=$B)) ¦ ($L|map(attribute='id', default=$A)|list) ¦
		($L|selectattr('0', '$T')|list) ¦ ($L|unique|list)`),
	// A dict.
	'D': rule(`table ¦ {} ¦ {$S: $N}`, `{$S: $A, $S: $A} ¦ dict($D, k=$A) ¦ $D.copy() ¦ {}.fromkeys($W, $A)`),
	// A bool.
	'B': rule(`true ¦ false`,
		`($A == $A) ¦ ($N < $N) ¦ ($N >= $N != $N) ¦ ($S <= $S) ¦ ($W > $W) ¦ ($S in $S) ¦ ($A not in $L) ¦ ($S in $D) ¦
		(not $A) ¦ ($A is $T) ¦ ($N is odd) ¦ $S.startswith($S, $K) ¦ $S.endswith(($S, $S)) ¦ $S.isalpha() ¦
		$S.isdigit() ¦ $S.istitle() ¦ $S.isspace()`),
	'T': rule(`defined ¦ none ¦ string ¦ number ¦ integer ¦ float ¦ mapping ¦ sequence ¦ iterable ¦ boolean ¦ true ¦
		lower ¦ upper ¦ callable`, ``),
	// Any value.
	'A': rule(`$N ¦ $S ¦ none ¦ nothing ¦ $B ¦ numbers ¦ table`,
		`$N ¦ $N ¦ $S ¦ $S ¦ $S ¦ $L ¦ $L ¦ $D ¦ $B ¦ ($A, $A) ¦ ($A or $A) ¦ ($A and $A) ¦ ($A if $A else $A) ¦ $L[$K] ¦
		$S[$K] ¦ $D[$S] ¦ $D.get($S, $A) ¦ ($L|first) ¦ ($L|last) ¦ ($W|min) ¦ ($A|default($A, $B))`),

	// A string made only in ways that keep the place of each letter q.
	'q': rule(`'q' ¦ ' qq,q ' ¦ 'éq\tq' ¦ ''`,
		`($q ~ 1 ~ $q) ¦ ($q + $q) ¦ ([$q, $q]|join($q)) ¦ ($q|trim) ¦ ($q|replace(',', $q)) ¦ $q[1:] ¦ $q[:-2] ¦ $q[::-2] ¦
		m($q) ¦ $q.split(',')[-1] ¦ $q.join($q.split()) ¦ ('q%5s' % $q) ¦ '{}q{x}'.format($q, x=$q) ¦ ($q|indent(2, true)) ¦
		($q * 2) ¦ ($q|list|join) ¦ ($q|lower) ¦ {'k': $q}.k`),

	// A variable, a value and a statement, to try scopes and control flow.
	'v': rule(`a ¦ b ¦ name`, ``),
	'e': rule(`$v ¦ $v ¦ 1 ¦ 0 ¦ 'x' ¦ ns.n`, `$v ¦ $v ~ $e ¦ [$e] ¦ $v is defined ¦ $v == $e ¦ $v|default($e)`),
	's': rule(`{{ $e }}, ¦ {{ $v }}; ¦ {% set $v = $e %} ¦ {% set ns.n = ns.n + 1 %} ¦ {% do numbers.append(1) %}`,
		`$s$s ¦ $s$s$s ¦ {% if $e %}$s{% endif %} ¦ {% if $e %}$s{% else %}$s{% endif %} ¦
		{% if $e %}$s{% elif $e %}$s{% else %}$s{% endif %} ¦ {% for $v in [1, $e] %}$s$l$s{% endfor %} ¦
		{% for $v in 0, 2, 3 if $e %}$l$s{% else %}$s{% endfor %} ¦ {% set $v %}$s{% endset %} ¦
		{% with $v = $e %}$s{% endwith %} ¦ {% filter upper %}$s{% endfilter %} ¦
		{% macro m($v, p=$e) %}{{ p }}$s{% endmacro %}$s{{ m($e) }} ¦ {% call($v) wrap() %}$s{% endcall %} ¦
		{% for $v in [[5], 6] recursive %}$s{{ loop([7]) if loop.depth < 2 }}{% endfor %} ¦ {% set a, b = $e, $e %}`),
	'l': rule(`{{ loop.index }} ¦ {{ loop.last }} ¦ {{ loop.revindex }} ¦ {{ loop.previtem }} ¦ {{ loop.changed($v) }} ¦
		{% if $e %}{% break %}{% endif %} ¦ {% if $e %}{% continue %}{% endif %}`, ``),
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) expand(text string, depth int) string {
	before, rest, found := strings.Cut(text, "$")
	if !found {
		return text
	}
	symbol := rest[0]
	if g.mistyped && strings.IndexByte("NSWLDB", symbol) >= 0 && g.IntN(3) == 0 {
		symbol = 'A'
	}
	choices := grammar[symbol].branches
	if depth <= 0 || g.IntN(8) == 0 {
		choices = grammar[symbol].leaves
	}
	expanded := g.expand(g.pick(choices...), depth-1)
	if symbol >= 'A' && symbol <= 'Z' && symbol != 'T' && depth <= 0 {
		// Jinja2 folds constants, with other results in some corners; a variable in the expression prevents that.
		expanded = "(" + expanded + " if name)"
	}
	return before + expanded + g.expand(rest[1:], depth)
}

func (g *generator) typedPrint() string { return g.expand("{{ [$A] }}", 2+g.IntN(3)) }

func (g *generator) mistypedPrint() string {
	g.mistyped = true
	return g.expand("{{ [$"+g.pick("N", "S", "W", "L", "D", "B")+"] }}", 1)
}

func (g *generator) program() string {
	return "{% set ns = namespace(n=0) %}{% macro wrap() %}<{{ caller(4) }}>{% endmacro %}" +
		g.expand("$s$s{{ a }}{{ b }}{{ name }}{{ ns.n }}{{ numbers }}", 3)
}

func (g *generator) formatPrint() string {
	maybe := func(choices ...string) string { return g.pick("", "", g.pick(choices...)) }
	value, size := g.expand(g.pick("$N", "$N", "$S"), 0), maybe("1", "8", "13")+maybe(".0", ".2", ".17")
	if g.IntN(2) == 0 {
		return "{{ '%" + maybe("-", "0") + maybe("+", " ") + maybe("#") + size + g.pick(strings.Split("srdxXoeEfgG", "")...) +
			"' % " + value + " }}"
	}
	width, precision, _ := strings.Cut(strings.Replace(size, ".", "|.", 1), "|")
	return "{{ '{:" + maybe("<", ">", "^", "=", "é^", "0=") + maybe("+", "-", " ") + maybe("#") + maybe("0") + width +
		maybe(",", "_") + precision + g.pick("", g.pick(strings.Split("sdbxoeEfgGn%", "")...)) + "}'.format(" + value + ") }}"
}

func (g *generator) some(most int, choices ...string) string {
	var b strings.Builder
	for range 1 + g.IntN(most) {
		b.WriteString(g.pick(choices...))
	}
	return b.String()
}

func (g *generator) prosePrint() string {
	text := "'" + g.some(30, " ", " ", " ", "a", "word", "longerword", "-", "--", ".", ",", "é", "7", `\n`, "(", ")", "<b>",
		"&amp;", "www.example.com", "me@example.org") + "'"
	return g.expand("{{ "+g.pick(text+"|wordwrap(9, $B, '/', $B)", text+"|truncate(20, $B)", text+"|striptags",
		text+"|urlize", text+"|title", text+"|pprint", "{'k': ["+text+", $L], 'b': ("+text+",)}|pprint")+" }}", 0)
}

func (g *generator) whitespace() string {
	space := func() string { return g.some(3, "", " ", "\t", "\n", "\r\n", "x") }
	tag := func(opener, inside, closer string) string {
		return space() + opener + g.pick("", "", "-", "+") + inside + g.pick("", "", "-", "", "", "-", "+") + closer
	}
	var b strings.Builder
	for range 3 {
		b.WriteString(g.pick(tag("{{", " 1 ", "}}"), tag("{#", " c ", "#}"),
			tag("{%", " if 1 ", "%}")+tag("{%", " endif ", "%}"), tag("{%", " raw ", "%}")+tag("{%", " endraw ", "%}")))
	}
	return b.String() + space()
}

// tokenSoup tries the precedence of operators, and what does not parse.
func (g *generator) tokenSoup() string {
	var b strings.Builder
	for i := range 1 + g.IntN(4) {
		if i > 0 {
			b.WriteString(g.pick("+", "-", "*", "//", "%", "~", "<", "==", " and ", " or ", " in ", " not in ", ",", " if ",
				" if 0 else ", " is eq ", " ", "|d"))
		}
		b.WriteString(g.pick("", "", "", "", "-", "+", " not "))
		b.WriteString(g.pick("numbers.0", "numbers[2]", "rows.1.id", "(numbers.0)", "numbers[1] ", "name"))
		b.WriteString(g.pick("", "", "", "", "", "", "|abs", "|string", " is odd ", " is not none ", "**2", ")", ":"))
	}
	return "{{ " + b.String() + " }}"
}
