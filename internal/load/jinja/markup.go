package jinja

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

func markSafe(s Str) Str   { s.safe = true; return s }
func markUnsafe(s Str) Str { s.safe = false; return s }
func (s Str) isSafe() bool { return s.safe }

// strLike returns what b holds, as safe as model.
func (b *builder) strLike(model Str) Str {
	s := b.str()
	s.safe = model.safe
	return s
}

func (st *state) escape(s Str) Str {
	if s.safe {
		return s
	}
	return markSafe(st.mapRunes(s, func(r rune) (Str, bool) {
		if i := strings.IndexRune(`&<>"'`, r); i >= 0 {
			return plain([]string{"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"}[i]), true
		}
		return Str{}, false
	}))
}

func (st *state) escapeIf(escape bool, s Str) Str {
	if escape {
		return st.escape(s)
	}
	return s
}

// concatMarkup joins strings. If any is safe, the others are escaped.
func (st *state) concatMarkup(parts ...Str) Str {
	if !slices.ContainsFunc(parts, Str.isSafe) {
		return st.concat(parts...)
	}
	for i, part := range parts {
		parts[i] = st.escape(part)
	}
	return markSafe(st.concat(parts...))
}

func stripTagsFilter(c *Call) Value {
	text := c.st.str(c.only()).text
	c.st.step(len(text))
	b := builder{st: c.st}
	for {
		before, tag, found := strings.Cut(text, "<")
		closer := ">"
		if strings.HasPrefix(tag, "!--") {
			closer = "-->"
		}
		_, after, closed := strings.Cut(tag, closer)
		if !found || !closed {
			break
		}
		b.writeString(before)
		text = after
	}
	b.writeString(text)
	return plain(html.UnescapeString(c.st.join(plain(" "), c.st.words(b.str(), -1, false)).text))
}

func urlEncodeFilter(c *Call) Value {
	st, v := c.st, c.only()
	encode := func(v Value) string {
		text := st.str(v).text
		st.step(len(text))
		return url.QueryEscape(text)
	}
	b := builder{st: st}
	if is[Str](v) || !isIterable(v) {
		b.writeString(strings.ReplaceAll(strings.ReplaceAll(encode(v), "+", "%20"), "%2F", "/"))
		return b.str()
	}
	if d, ok := v.(*Dict); ok {
		v = &view{d, "items"}
	}
	for item := range st.each(v) {
		key, value := st.pair(item)
		b.repeat("&", min(b.text.Len(), 1))
		b.writeString(encode(key) + "=" + encode(value))
	}
	return b.str()
}

func xmlAttrFilter(c *Call) Value {
	st, v, space := c.st, c.shift(), true
	c.bind("autospace?", &space)
	b := builder{st: st}
	for key, value := range st.needDict(c.name, v).All() {
		if st.step(1); value == nil || isUndefined(value) {
			continue
		}
		name := c.strArg("key", key)
		if strings.ContainsAny(name.text, " \t\n\r\f\v/>=") {
			st.fail("%s is not a valid name for an attribute", quote(abbreviate(name.text)))
		}
		if space {
			b.writeString(" ")
		}
		space = true
		b.writeString(fmt.Sprintf(`%s="%s"`, st.escape(name), st.escape(st.str(value))))
	}
	return b.strLike(Str{safe: st.autoescape})
}

var (
	webAddress = sync.OnceValue(func() *regexp.Regexp {
		const label = `[\pL\pN_%-]`
		return regexp.MustCompile(`(?i)^(` +
			`(https?://|www\.)(` + label + `+\.)*([a-z]{2,}|xn--\w+)|` +
			`(` + label + `{2,}\.)+(com|net|int|edu|gov|org|info|mil)|` +
			`https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\])` +
			`)(:\d{1,5})?([/?#].*)?$`)
	})
	mailAddress = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^.+@[\pL\pN_][\pL\pN_.-]*\.[\pL\pN_]+$`)
	})
)

// linker turns addresses into links.
type linker struct {
	limit      int // of a link's text, or -1
	attributes string
	schemes    []string
}

func urlizeFilter(c *Call) Value {
	st, text := c.st, c.st.escape(c.st.str(c.shift())).text
	l := linker{limit: -1}
	var noFollow bool
	var target, rel string
	var schemes Value
	c.bind("trim_url_limit?", &l.limit, "nofollow?", &noFollow, "target?", &target, "rel?", &rel,
		"extra_schemes?", &schemes)
	if schemes != nil {
		for scheme := range st.each(schemes) {
			l.schemes = append(l.schemes, c.strArg("extra_schemes", scheme).text)
		}
	}
	st.step((len(text) + len(rel)) * (8 + len(l.schemes)))
	relations := strings.Fields(rel + " noopener")
	if noFollow {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	l.attributes = fmt.Sprintf(` rel="%s"`, st.escape(plain(strings.Join(slices.Compact(relations), " "))))
	if target != "" {
		l.attributes += fmt.Sprintf(` target="%s"`, st.escape(plain(target)))
	}
	b := builder{st: st}
	for text != "" {
		rest := strings.TrimLeftFunc(text, isSpace)
		after := strings.TrimLeftFunc(rest, func(r rune) bool { return !isSpace(r) })
		head, middle, tail := splitPunctuation(rest[:len(rest)-len(after)])
		b.writeString(text[:len(text)-len(rest)] + head + l.link(middle) + tail)
		text = after
	}
	return b.strLike(Str{safe: st.autoescape})
}

// splitPunctuation takes the brackets and stops off a word, but for brackets that the word itself opens.
func splitPunctuation(word string) (head, middle, tail string) {
	trim := func(s string, cut func(s, affix string) string, affixes ...string) string {
		for size := -1; size != len(s); {
			size = len(s)
			for _, affix := range affixes {
				s = cut(s, affix)
			}
		}
		return s
	}
	rest := trim(word, strings.TrimPrefix, "(", "<", "&lt;")
	end := len(trim(rest, strings.TrimSuffix, ")", ">", "&gt;", ".", ","))
	for _, pair := range [][2]string{{"(", ")"}, {"<", ">"}, {"&lt;", "&gt;"}} {
		open := strings.Count(rest[:end], pair[0]) - strings.Count(rest[:end], pair[1])
		for ; open > 0 && strings.Contains(rest[end:], pair[1]); open-- {
			end += strings.Index(rest[end:], pair[1]) + len(pair[1])
		}
	}
	return word[:len(word)-len(rest)], rest[:end], rest[end:]
}

func (l linker) link(word string) string {
	address, hasMailto := strings.CutPrefix(word, "mailto:")
	mayBeMail := hasMailto || !strings.Contains(word, ":") && !strings.HasPrefix(word, "www.")
	hasScheme := func(scheme string) bool { return word != scheme && strings.HasPrefix(word, scheme) }
	switch {
	case webAddress().MatchString(word):
		href, label := word, word
		if !strings.HasPrefix(word, "https://") && !strings.HasPrefix(word, "http://") {
			href = "https://" + word
		}
		if end := byteOffset(word, l.limit); end < len(word) {
			label = word[:end] + "..."
		}
		return fmt.Sprintf(`<a href="%s"%s>%s</a>`, href, l.attributes, label)
	case mayBeMail && mailAddress().MatchString(address):
		return fmt.Sprintf(`<a href="mailto:%s">%[1]s</a>`, address)
	case slices.ContainsFunc(l.schemes, hasScheme):
		return fmt.Sprintf(`<a href="%s"%s>%[1]s</a>`, word, l.attributes)
	}
	return word
}
