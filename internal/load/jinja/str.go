package jinja

import (
	"slices"
	"sort"
)

// Str is a string that knows where in the templates its bytes came from. The zero value is the empty string.
type Str struct {
	text     string
	segments []segment // in order, and not overlapping; text that was computed has none until it is printed
	safe     bool      // Jinja's Markup: not to be escaped again
}

// segment places size bytes of a string, from the offset at.
type segment struct {
	at, size int32
	source   pos // an end of 0 means that the bytes are a copy of those from source.start
	tpl      *Template
	via      *printing
}

// printing is an expression that printed some text, after those in earlier had.
type printing struct {
	tpl     *Template
	source  pos
	earlier *printing
}

const segmentCost = 32 // bytes

func (g segment) verbatim() bool { return g.source.end == 0 }

func (g segment) covers() pos {
	if g.verbatim() {
		return pos{g.source.start, g.source.start + g.size}
	}
	return g.source
}

// clip returns the part of g between two offsets of its string.
func (g segment) clip(from, to int32) segment {
	from, to = max(from, g.at), min(to, g.at+g.size)
	if g.verbatim() {
		g.source.start += from - g.at
	}
	g.at, g.size = from, to-from
	return g
}

func plain(s string) Str { return Str{text: s} }

// StrAt returns text that a host computed, with span as its origin: often that of the Call which asked for it.
func StrAt(text string, span Span) Str {
	if text == "" || span.End == 0 {
		return plain(text)
	}
	source := pos{int32(span.Start), int32(span.End)}
	return Str{text: text, segments: []segment{{size: int32(len(text)), source: source, tpl: span.Template}}}
}

// String returns the text.
func (s Str) String() string { return s.text }

// Origin says where the bytes from Start up to End of a Str came from.
type Origin struct {
	Start, End int
	// Span is the template's text or string literal that gave the bytes, or else the expression that computed them.
	Span Span
	// Verbatim reports that the bytes are those of Span, so that editing the one edits the other.
	Verbatim bool
	// Via lists the expressions that printed the bytes on their way out of macros and blocks, innermost first.
	Via []Span
}

// Origin returns the origin of one byte. Every byte of a render's output has one.
func (s Str) Origin(offset int) (Origin, bool) {
	if origins := s.Origins(offset, offset+1); len(origins) > 0 {
		return origins[0], true
	}
	return Origin{}, false
}

// Origins returns, in order, the origins of the bytes from start up to end.
func (s Str) Origins(start, end int) []Origin {
	start, end = max(start, 0), min(end, len(s.text))
	var origins []Origin
	for _, g := range s.overlapping(start, end) {
		g = g.clip(int32(start), int32(end))
		o := Origin{Start: int(g.at), End: int(g.at + g.size), Span: g.tpl.span(g.covers()), Verbatim: g.verbatim()}
		for p := g.via; p != nil; p = p.earlier {
			o.Via = append(o.Via, p.tpl.span(p.source))
		}
		slices.Reverse(o.Via)
		if n := len(origins); n > 0 && origins[n-1].continuedBy(o) {
			origins[n-1].End, origins[n-1].Span.End = o.End, o.Span.End
			continue
		}
		origins = append(origins, o)
	}
	return origins
}

func (o Origin) continuedBy(next Origin) bool {
	return o.Verbatim && next.Verbatim && o.End == next.Start && o.Span.Template == next.Span.Template &&
		o.Span.End == next.Span.Start && slices.Equal(o.Via, next.Via)
}

func (s Str) overlapping(start, end int) []segment {
	if start >= end {
		return nil
	}
	all := s.segments
	all = all[sort.Search(len(all), func(i int) bool { return int(all[i].at+all[i].size) > start }):]
	return all[:sort.Search(len(all), func(i int) bool { return int(all[i].at) >= end })]
}

// Slice returns the bytes from start up to end, with their origins.
func (s Str) Slice(start, end int) Str {
	if start == 0 && end == len(s.text) {
		return s
	}
	part := Str{s.text[start:end], slices.Clone(s.overlapping(start, end)), s.safe}
	for i, g := range part.segments {
		g = g.clip(int32(start), int32(end))
		g.at -= int32(start)
		part.segments[i] = g
	}
	return part
}

// Concat joins strings, with their origins.
func Concat(parts ...Str) (Str, error) {
	return detached(func(st *state) Str { return st.concat(parts...) })
}

func (st *state) substring(s Str, start, end int) Str {
	part := s.Slice(start, end)
	st.allocate(len(part.segments), segmentCost)
	return part
}

// derive returns text, which was computed from s, as coming from where s did.
func (st *state) derive(s Str, text string) Str {
	if text == s.text {
		return s
	}
	st.checkLength(len(text))
	st.allocate(len(text)+len(s.segments)*segmentCost, 1)
	d := Str{text: text, safe: s.safe}
	switch {
	case len(text) == len(s.text):
		d.segments = slices.Clone(s.segments)
		for i, g := range d.segments {
			if text[g.at:g.at+g.size] != s.text[g.at:g.at+g.size] {
				d.segments[i].source = g.covers()
			}
		}
	case len(s.segments) == 1 && text != "":
		g := s.segments[0]
		d.segments = []segment{{0, int32(len(text)), g.covers(), g.tpl, g.via}}
	}
	return d
}
