package pylib

import (
	"errors"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/load/jinja"
)

// maxWidth bounds the tuples that itertools makes.
const maxWidth = 10_000

func checkWidth(n int) error {
	if n < 0 || n > maxWidth {
		return fmt.Errorf("expected a count from 0 to %d, not %d", maxWidth, n)
	}
	return nil
}

// arrangements generates tuples that take an item from each pool. It starts at the given positions, which advance
// changes in place until it reports false.
func arrangements(c *jinja.Call, pools [][]jinja.Value, positions []int, advance func() bool) jinja.Value {
	more := true
	for i, pool := range pools {
		more = more && positions[i] < len(pool)
	}
	return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
		if !more {
			return nil, false, nil
		}
		items := make([]jinja.Value, len(pools))
		for i, pool := range pools {
			items[i] = pool[positions[i]]
		}
		more = advance()
		return jinja.NewTuple(items...), true, nil
	})
}

func product(c *jinja.Call) (jinja.Value, error) {
	pools, times := make([][]jinja.Value, len(c.Args)), 1
	for i, iterable := range c.Args {
		var err error
		if pools[i], err = jinja.Items(iterable); err != nil {
			return nil, err
		}
	}
	c.Args = nil
	if err := c.Bind("repeat?", &times); err != nil {
		return nil, err
	}
	if err := errors.Join(checkWidth(times), checkWidth(len(pools)*max(times, 0))); err != nil {
		return nil, err
	}
	pools = slices.Repeat(pools, times)
	positions := make([]int, len(pools))
	return arrangements(c, pools, positions, func() bool {
		for i := len(pools) - 1; i >= 0; i-- {
			if positions[i]++; positions[i] < len(pools[i]) {
				return true
			}
			positions[i] = 0
		}
		return false
	}), nil
}

// bindPool binds an iterable and a length, which is by default that of the iterable.
func bindPool(c *jinja.Call, lengthName string) (pool []jinja.Value, length int, err error) {
	var iterable jinja.Value
	if err = c.Bind("iterable", &iterable, lengthName, &length); err != nil {
		return nil, 0, err
	}
	if pool, err = jinja.Items(iterable); err != nil {
		return nil, 0, err
	}
	length = len(pool)
	if err = c.Bind("iterable", &iterable, lengthName, &length); err != nil {
		return nil, 0, err
	}
	return pool, length, checkWidth(length)
}

// combinations takes positions that rise by at least gap.
func combinations(gap int) jinja.Func {
	return func(c *jinja.Call) (jinja.Value, error) {
		pool, length, err := bindPool(c, "r")
		if err != nil {
			return nil, err
		}
		positions := make([]int, length)
		restart := func(from, at int) {
			for i := from; i < length; i++ {
				positions[i] = at + (i-from)*gap
			}
		}
		restart(0, 0)
		return arrangements(c, slices.Repeat([][]jinja.Value{pool}, length), positions, func() bool {
			for i := length - 1; i >= 0; i-- {
				if positions[i]+1+(length-1-i)*gap < len(pool) {
					restart(i, positions[i]+1)
					return true
				}
			}
			return false
		}), nil
	}
}

func permutations(c *jinja.Call) (jinja.Value, error) {
	pool, length, err := bindPool(c, "r?")
	if err != nil {
		return nil, err
	}
	order := upTo(max(len(pool), length))
	return arrangements(c, slices.Repeat([][]jinja.Value{pool}, length), order, func() bool {
		// The unused positions rise. Once they fall, the next order differs among the used ones.
		slices.Reverse(order[length:])
		i := len(order) - 2
		for i >= 0 && order[i] > order[i+1] {
			i--
		}
		if i < 0 {
			return false
		}
		j := len(order) - 1
		for order[j] < order[i] {
			j--
		}
		order[i], order[j] = order[j], order[i]
		slices.Reverse(order[i+1:])
		return true
	}), nil
}
