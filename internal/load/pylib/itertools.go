package pylib

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/moult/moult/internal/load/jinja"
)

// iterator gives the next item, or false at the end.
type iterator = func() (jinja.Value, bool, error)

var itertoolsModule = jinja.Vars{
	"count": count, "cycle": cycle, "repeat": repeat, "accumulate": accumulate, "compress": compress, "islice": islice,
	"starmap": starmap, "tee": tee, "zip_longest": zipLongest, "product": product,
	"chain": &class{name: "itertools.chain", Func: chain, Vars: jinja.Vars{"from_iterable": chainFromIterable}},

	"permutations": permutations, "combinations": combinations(1), "combinations_with_replacement": combinations(0),
}

// bindIterable binds a call whose first parameter is an iterable.
func bindIterable(c *jinja.Call, name string, pairs ...any) (iterator, error) {
	var iterable jinja.Value
	if err := c.Bind(append([]any{name, &iterable}, pairs...)...); err != nil {
		return nil, err
	}
	return c.Iterate(iterable)
}

// addition is Jinja's +, which the package offers only to templates.
var addition = sync.OnceValues(func() (*jinja.Template, error) { return jinja.Parse("itertools", "{{ a + b }}") })

func add(ctx context.Context, a, b jinja.Value) (jinja.Value, error) {
	x, xSmall := a.(int)
	if y, ySmall := b.(int); xSmall && ySmall && (x+y > x) == (y > 0) {
		return x + y, nil
	}
	t, err := addition()
	if err != nil {
		return nil, err
	}
	return new(jinja.Env).Eval(ctx, t, jinja.Vars{"a": a, "b": b})
}

func count(c *jinja.Call) (jinja.Value, error) {
	var next, step jinja.Value = 0, 1
	err := c.Bind("start?", &next, "step?", &step)
	return c.Generate(func(c *jinja.Call) (item jinja.Value, ok bool, err error) {
		item = next
		next, err = add(c.Context(), item, step)
		return item, true, err
	}), err
}

func cycle(c *jinja.Call) (jinja.Value, error) {
	next, err := bindIterable(c, "iterable")
	source, i := &replay{next: next}, 0
	return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
		item, ok, err := source.at(i)
		if i++; !ok && err == nil {
			i = 1
			return source.at(0)
		}
		return item, ok, err
	}), err
}

// replay keeps the items of an iterator, so that they can be read again.
type replay struct {
	next iterator
	seen []jinja.Value
}

const maxReplayed = 10_000_000

func (r *replay) at(i int) (jinja.Value, bool, error) {
	if i == maxReplayed {
		return nil, false, jinja.ErrLimit
	}
	if i == len(r.seen) {
		item, ok, err := r.next()
		if !ok {
			return nil, false, err
		}
		r.seen = append(r.seen, item)
	}
	return r.seen[i], true, nil
}

func repeat(c *jinja.Call) (jinja.Value, error) {
	var item jinja.Value
	times := math.MaxInt
	err := c.Bind("object", &item, "times?", &times)
	return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
		times = max(times, 0) - 1
		return item, times >= 0, nil
	}), err
}

func accumulate(c *jinja.Call) (jinja.Value, error) {
	var combine, total jinja.Value
	next, err := bindIterable(c, "iterable", "func?", &combine, "initial?", &total)
	started := false
	return c.Generate(func(c *jinja.Call) (jinja.Value, bool, error) {
		first := !started
		if started = true; first && total != nil {
			return total, true, nil
		}
		item, ok, err := next()
		switch {
		case !ok || first:
			total = item
		case combine == nil:
			total, err = add(c.Context(), total, item)
		default:
			total, err = c.Invoke(combine, []jinja.Value{total, item})
		}
		return total, ok, err
	}), err
}

func chain(c *jinja.Call) (jinja.Value, error) {
	c.Args = []jinja.Value{jinja.NewTuple(c.Args...)}
	return chainFromIterable(c)
}

func chainFromIterable(c *jinja.Call) (jinja.Value, error) {
	outer, err := bindIterable(c, "iterable")
	inner := func() (jinja.Value, bool, error) { return nil, false, nil }
	return c.Generate(func(c *jinja.Call) (jinja.Value, bool, error) {
		for {
			if item, ok, err := inner(); ok || err != nil {
				return item, ok, err
			}
			iterable, ok, err := outer()
			if !ok {
				return nil, false, err
			}
			if inner, err = c.Iterate(iterable); err != nil {
				return nil, false, err
			}
		}
	}), err
}

func compress(c *jinja.Call) (jinja.Value, error) {
	var selectors jinja.Value
	next, err := bindIterable(c, "data", "selectors", &selectors)
	if err != nil {
		return nil, err
	}
	nextSelector, err := c.Iterate(selectors)
	return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
		for {
			item, ok, err := next()
			if !ok {
				return nil, false, err
			}
			if selector, ok, err := nextSelector(); !ok || jinja.Truth(selector) {
				return item, ok, err
			}
		}
	}), err
}

func islice(c *jinja.Call) (jinja.Value, error) {
	wanted, stop, step, read := 0, math.MaxInt, 1, 0
	pairs := []any{"start?", &wanted, "stop?", &stop, "step?", &step}
	if len(c.Args) == 2 {
		pairs = pairs[2:4]
	}
	next, err := bindIterable(c, "iterable", pairs...)
	if err == nil && (wanted < 0 || stop < 0 || step < 1) {
		err = errors.New("islice() takes no negative position, and a positive step")
	}
	return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
		for read < stop {
			item, ok, err := next()
			if read++; !ok || read > wanted {
				wanted += min(step, stop-wanted)
				return item, ok, err
			}
		}
		return nil, false, nil
	}), err
}

func starmap(c *jinja.Call) (jinja.Value, error) {
	var function, iterable jinja.Value
	if err := c.Bind("function", &function, "iterable", &iterable); err != nil {
		return nil, err
	}
	next, err := c.Iterate(iterable)
	return c.Generate(func(c *jinja.Call) (jinja.Value, bool, error) {
		item, ok, err := next()
		if !ok {
			return nil, false, err
		}
		args, err := jinja.Items(item)
		if err == nil {
			item, err = c.Invoke(function, args)
		}
		return item, true, err
	}), err
}

func tee(c *jinja.Call) (jinja.Value, error) {
	n := 2
	next, err := bindIterable(c, "iterable", "n?", &n)
	if err = errors.Join(err, checkWidth(n)); err != nil {
		return nil, err
	}
	source, copies := &replay{next: next}, make([]jinja.Value, n)
	for i := range copies {
		read := 0
		copies[i] = c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
			read++
			return source.at(read - 1)
		})
	}
	return jinja.NewTuple(copies...), nil
}

func zipLongest(c *jinja.Call) (jinja.Value, error) {
	var fill jinja.Value
	sources := make([]iterator, len(c.Args))
	for i, iterable := range c.Args {
		var err error
		if sources[i], err = c.Iterate(iterable); err != nil {
			return nil, err
		}
	}
	c.Args = nil
	err := c.Bind("fillvalue?", &fill)
	return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
		items, more := make([]jinja.Value, len(sources)), false
		for i, next := range sources {
			item, ok, err := next()
			if err != nil {
				return nil, false, err
			}
			if items[i] = fill; ok {
				items[i], more = item, true
			}
		}
		return jinja.NewTuple(items...), more, nil
	}), err
}
