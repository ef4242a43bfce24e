package jinja

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
)

var globals map[string]Value

func init() {
	globals = map[string]Value{
		"range":  builtin(makeRange),
		"cycler": builtin(makeCycler),
		"joiner": builtin(makeJoiner),
		"lipsum": builtin(lipsum),
		"dict": builtin(func(c *Call) Value {
			d := &Dict{}
			d.update(c)
			return d
		}),
		"namespace": builtin(func(c *Call) Value {
			ns := &namespace{}
			ns.attrs.update(c)
			return ns
		}),
	}
}

type namespace struct{ attrs Dict }

func (*namespace) TypeName() string { return "namespace" }

type rangeValue struct{ start, stop, step, count int }

func makeRange(c *Call) Value {
	r := &rangeValue{step: 1}
	if len(c.positional()) == 1 {
		c.bind("stop", &r.stop)
	} else {
		c.bind("start", &r.start, "stop", &r.stop, "step?", &r.step)
	}
	if r.step == 0 {
		c.st.fail("the step of a range cannot be zero")
	}
	// The count is the distance divided by the step, rounded up.
	negated := c.st.arithmetic("//", c.st.arithmetic("-", r.start, r.stop), r.step)
	if _, huge := negated.(*big.Int); huge && bigInt(negated).Sign() > 0 {
		return r
	}
	if c.st.compare("<", negated, -c.st.limits.Range) {
		c.st.failWith(ErrLimit, "a range cannot have more than %d items", c.st.limits.Range)
	}
	r.count = max(-negated.(int), 0)
	return r
}

func (r *rangeValue) Len() int       { return r.count }
func (r *rangeValue) At(i int) Value { return r.start + i*r.step }
func (*rangeValue) TypeName() string { return "range" }

func (r *rangeValue) Repr() string {
	if r.step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.start, r.stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.start, r.stop, r.step)
}

// Key makes ranges with the same items equal.
func (r *rangeValue) Key() string {
	return fmt.Sprint("range ", r.count, r.start*min(r.count, 1), r.step*min(r.count/2, 1))
}

func (r *rangeValue) Attr(name string) (Value, bool) {
	switch name {
	case "start":
		return r.start, true
	case "stop":
		return r.stop, true
	case "step":
		return r.step, true
	case "count", "index":
		return builtin(func(c *Call) Value { return sequenceMethod(c.st.collect(r), name, c) }), true
	}
	return nil, false
}

type cycler struct {
	items []Value
	index int
}

func makeCycler(c *Call) Value {
	if len(c.positional()) == 0 {
		c.st.fail("cycler() needs items to cycle through")
	}
	c.st.allocate(len(c.Args), valueCost)
	return &cycler{items: c.Args}
}

func (*cycler) TypeName() string { return "cycler" }

func (y *cycler) Attr(name string) (Value, bool) {
	switch name {
	case "current":
		return y.items[y.index], true
	case "items":
		return tupleOf(y.items...), true
	case "reset":
		return builtin(func(c *Call) Value { c.bind(); y.index = 0; return nil }), true
	case "next":
		return builtin(func(c *Call) Value {
			c.bind()
			v := y.items[y.index]
			y.index = (y.index + 1) % len(y.items)
			return v
		}), true
	}
	return nil, false
}

func makeJoiner(c *Call) Value {
	separator, used := Value(plain(", ")), false
	c.bind("sep?", &separator)
	c.st.allocate(1, valueCost)
	return builtin(func(c *Call) Value {
		if c.bind(); used {
			return separator
		}
		used = true
		return Str{}
	})
}

var loremWords = strings.Fields(`lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor
	incididunt ut labore et dolore magna aliqua enim ad minim veniam quis nostrud`)

func lipsum(c *Call) Value {
	paragraphs, html, least, most := 5, true, 20, 100
	c.bind("n?", &paragraphs, "html?", &html, "min?", &least, "max?", &most)
	if least < 0 || most <= least {
		c.st.fail("lipsum() needs 0 <= min < max")
	}
	before, after, between := "", ".", "\n\n"
	if html {
		before, after, between = "<p>", ".</p>", "\n"
	}
	b := builder{st: c.st}
	for i := range paragraphs {
		b.repeat(between, min(i, 1))
		b.writeString(before + "Lorem")
		for range least + rand.IntN(most-least) - 1 {
			b.writeString(" " + loremWords[rand.IntN(len(loremWords))])
		}
		b.writeString(after)
	}
	return b.strLike(Str{safe: html})
}
