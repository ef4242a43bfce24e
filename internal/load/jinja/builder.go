package jinja

import (
	"slices"
	"strings"
	"sync"
)

// builder makes a Str within the render's limits. It doubles its own buffers, to charge for what it really allocates.
type builder struct {
	st       *state
	text     strings.Builder
	segments []segment
	room     int // the segments charged for; a reused buffer may hold more

	prints  int   // how many texts and expressions a template has written here
	printed Value // and the last of them
}

// outputs holds builders with room for segments. Growing those again for each macro call was most of a render's garbage.
var outputs = sync.Pool{New: func() any { return new(builder) }}

func (st *state) newOutput() *builder {
	b := outputs.Get().(*builder)
	b.st = st
	return b
}

// finish returns what an output holds, and gives the builder up.
func (b *builder) finish() Str {
	const worthKeeping = 1024 // segments
	s := b.str()
	if cap(b.segments) <= worthKeeping {
		s.segments = slices.Clone(s.segments)
		*b = builder{segments: b.segments[:0]}
		outputs.Put(b)
	}
	return s
}

func (b *builder) str() Str { return Str{text: b.text.String(), segments: slices.Clip(b.segments)} }

func (b *builder) writeString(s string) {
	b.st.checkLength(b.text.Len() + len(s))
	if len(s) > b.text.Cap()-b.text.Len() {
		more := max(len(s), 32)
		b.st.allocate(2*b.text.Cap()+more, 1)
		b.text.Grow(more)
	}
	b.text.WriteString(s)
}

func (b *builder) reserve(segments int) {
	if need := len(b.segments) + segments; need > b.room {
		b.room = max(need, 2*b.room, 4)
		b.st.allocate(b.room, segmentCost)
		if b.room > cap(b.segments) {
			b.segments = append(make([]segment, 0, b.room), b.segments...)
		}
	}
}

func (b *builder) repeat(s string, count int) {
	if count > 0 && s != "" {
		b.st.checkLength(min(count, b.st.limits.String+1) * len(s))
		b.writeString(strings.Repeat(s, count))
	}
}

func (b *builder) add(g segment) {
	b.reserve(1)
	b.segments = append(b.segments, g)
}

func (b *builder) write(s Str) {
	base := int32(b.text.Len())
	b.writeString(s.text)
	b.reserve(len(s.segments))
	for _, g := range s.segments {
		g.at += base
		b.add(g)
	}
}

func (b *builder) writePart(s Str, start, end int) {
	shift := int32(b.text.Len() - start)
	b.writeString(s.text[start:end])
	for _, g := range s.overlapping(start, end) {
		g = g.clip(int32(start), int32(end))
		g.at += shift
		b.add(g)
	}
}

// print writes the value of the expression at source. That becomes the origin of whatever has none.
func (b *builder) print(s Str, source pos) {
	base, tpl := int32(b.text.Len()), b.st.tpl
	b.writeString(s.text)
	b.reserve(len(s.segments))
	var placed int32
	var via *printing
	for _, g := range s.segments {
		if g.at > placed {
			b.add(segment{at: base + placed, size: g.at - placed, source: source, tpl: tpl})
		}
		if via == nil || via.earlier != g.via {
			b.st.allocate(1, segmentCost)
			via = &printing{tpl, source, g.via}
		}
		placed = g.at + g.size
		g.at, g.via = base+g.at, via
		b.add(g)
	}
	if rest := int32(len(s.text)) - placed; rest > 0 {
		b.add(segment{at: base + placed, size: rest, source: source, tpl: tpl})
	}
}

// holds reports whether s is all that b has built.
func (b *builder) holds(s Str) bool {
	return b != nil && b.text.Len() == len(s.text) && len(b.segments) == len(s.segments) &&
		(len(s.segments) == 0 || &b.segments[0] == &s.segments[0]) && b.text.String() == s.text
}

// concat joins strings. Templates build long SQL with `ns.sql = ns.sql ~ more`, which copying would make quadratic,
// so the builders of the last few long results are kept and appended to. Earlier results are prefixes, and stay valid.
func (st *state) concat(parts ...Str) Str {
	const long = 512
	b := &builder{st: st}
	if len(parts) > 0 && len(parts[0].text) >= long {
		st.step(len(parts[0].text) / (64 * long))
		if i := slices.IndexFunc(st.tails[:], func(t *builder) bool { return t.holds(parts[0]) }); i >= 0 {
			b, parts = st.tails[i], parts[1:]
		} else {
			st.tails[st.nextTail] = b
			st.nextTail = (st.nextTail + 1) % len(st.tails)
		}
	}
	for _, part := range parts {
		b.write(part)
	}
	return b.str()
}
