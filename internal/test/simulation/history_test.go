package simulation

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
)

// action is a kind of step. do reports whether it changed or ran anything.
type action struct {
	name   string
	weight int
	do     func(*world, step) bool
}

// step is one action of a history. It makes its choices from its own seed, and does nothing where it does not apply,
// so any part of a history is a history too.
type step struct {
	*action
	seed uint64
	// serial is the step's place in the whole history, from 1, and today is the source's day.
	serial, today int
}

func (st step) roll(question string, option any) uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, question, option) // a hash takes every write
	return rand.NewPCG(st.seed, hash.Sum64()).Uint64()
}

func (st step) chance(question string, percent uint64) bool {
	return st.roll(question, "")%100 < percent
}

// pick takes the option with the lowest roll, so the choice stays the same when shrinking takes other options away.
func pick[T any](st step, question string, options ...T) (chosen T) {
	lowest := ^uint64(0)
	for _, option := range options {
		if roll := st.roll(question, option); roll <= lowest {
			chosen, lowest = option, roll
		}
	}
	return chosen
}

// rounds is the number of commands in a history, without the first build, repeats and those that follow a stop.
const rounds = 7

type generator struct {
	*rand.Rand
	steps []step
	today int
}

// newHistory draws from a random part of the actions, so that a few of them meet each other often.
// withDbt gives real dbt some turns.
func newHistory(seed, stream uint64, dbtForm, withDbt bool) []step {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, stream))}
	someEdits := g.some(slices.Concat(columnEdits, keyEdits, modelEdits), 35)
	someChanges, someCommands := append(g.some(sourceChanges, 60), newRow), append(g.some(commands, 60), build)
	if dbtForm {
		someCommands = append(someCommands, g.some([]*action{refill}, 60)...)
	}
	// now adds a step in one case out of some, if dbt takes turns.
	now := func(from []*action, outOf int) {
		if withDbt && g.IntN(outOf) == 0 {
			g.add(from, 1)
		}
	}

	g.add(shapes, 1)
	if shape := g.steps[0].name; strings.Contains(shape, "snapshot") {
		someEdits = append(someEdits, snapshotEdits...)
		g.add(snapshotEdits, g.IntN(3))
	} else if strings.Contains(shape, "child") {
		someEdits, someCommands = append(someEdits, middleEdit), append(someCommands, selection)
	}
	g.add(settingEdits, g.IntN(5))
	for range 3 {
		g.today += g.IntN(3)
		g.add([]*action{newRow}, 1)
	}
	g.add(someChanges, g.IntN(2))
	if withDbt && g.IntN(2) == 0 {
		g.add([]*action{dbtFirst}, 1)
	} else {
		g.command([]*action{build})
	}
	for range rounds {
		g.today += g.IntN(4)
		g.add(someChanges, g.IntN(4))
		now(dbtTurns, 2)
		g.add([]*action{lateDeclaration}, g.IntN(2))
		g.add(checkouts, g.IntN(6)/5)
		g.add(someEdits, g.IntN(3))
		now([]*action{dbtCompiles}, 12)
		g.command(someCommands)
	}
	return g.steps
}

func (g *generator) command(from []*action) {
	g.add([]*action{loseConnection}, g.IntN(8)/7)
	g.add(from, 1)
	g.add([]*action{goOn}, 2)
	g.add([]*action{buildAgain}, g.IntN(6)/5)
	g.add([]*action{regret}, g.IntN(4)/3)
}

func (g *generator) some(actions []*action, percent int) []*action {
	return slices.DeleteFunc(slices.Clone(actions), func(*action) bool { return g.IntN(100) >= percent })
}

func (g *generator) add(from []*action, steps int) {
	var weighted []*action
	for _, a := range from {
		weighted = append(weighted, slices.Repeat([]*action{a}, a.weight)...)
	}
	for ; steps > 0 && weighted != nil; steps-- {
		g.steps = append(g.steps, step{weighted[g.IntN(len(weighted))], g.Uint64(), len(g.steps) + 1, g.today})
	}
}

// shrink leaves out as many steps as it can. fails gives the steps that ran, if they broke the same promise.
func shrink(steps []step, fails func([]step) ([]step, bool)) []step {
	for size := max(len(steps)/4, 1); ; size = max(size/2, 1) {
		before := len(steps)
		for end := len(steps); end > 0; end = min(end-size, len(steps)) {
			if ran, ok := fails(slices.Concat(steps[:max(end-size, 0)], steps[end:])); ok {
				steps = ran
			}
		}
		if size == 1 && len(steps) == before {
			return steps
		}
	}
}
