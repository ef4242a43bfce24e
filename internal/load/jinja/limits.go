package jinja

import "cmp"

// Limits bound one render, with all that it calls. A zero field takes its default.
type Limits struct {
	Steps     int // expressions, statements and items visited; 50 million
	Memory    int // bytes of values made, whether or not they are still in use; 512 MiB
	String    int // bytes of one string, and so of the output; 64 MiB, and at most 1 GiB
	Range     int // items of one range(); 100,000, as in Jinja's sandbox
	CallDepth int // nested macros, recursive loops and imports; 250
}

const (
	maxSource  = 16 << 20 // bytes of a template
	maxNesting = 200      // of statements and brackets in a template
	maxDepth   = 10_000   // of the evaluator's own recursion, through expressions and nested values
	maxIntBits = 1 << 16
	maxNames   = 1000 // keyword arguments of a call, and parameters of a macro

	slotCost  = 16 // bytes charged for a reference to a value that exists
	valueCost = 96 // and for one that may be new, with room for its container to grow

	bytesPerStep   = 16
	stepsPerCancel = 1 << 14 // how often the context is asked
)

func (l Limits) withDefaults() Limits {
	return Limits{
		Steps:     cmp.Or(l.Steps, 50_000_000),
		Memory:    cmp.Or(l.Memory, 512<<20),
		String:    min(cmp.Or(l.String, 64<<20), 1<<30),
		Range:     cmp.Or(l.Range, 100_000),
		CallDepth: cmp.Or(l.CallDepth, 250),
	}
}

// step charges n units of work.
func (st *state) step(n int) {
	if st.steps += n; st.steps > st.checkpoint {
		st.checkSteps()
	}
}

func (st *state) checkSteps() {
	if st.steps > st.limits.Steps {
		st.failWith(ErrLimit, "rendering takes more than %d steps; look for a loop or recursion that runs away",
			st.limits.Steps)
	}
	st.check(st.ctx.Err())
	st.checkpoint = min(st.steps+stepsPerCancel, st.limits.Steps)
}

// scan charges for reading s once.
func (st *state) scan(s string) { st.step(1 + len(s)/bytesPerStep) }

// allocate charges for count things of size bytes each, before they are made.
func (st *state) allocate(count, size int) {
	if count > st.limits.Memory || count*size > st.limits.Memory-st.memory {
		st.failWith(ErrLimit, "rendering makes more than %d bytes of values; look for a string or list that keeps growing",
			st.limits.Memory)
	}
	st.memory += count * size
}

func (st *state) checkLength(bytes int) {
	if bytes > st.limits.String {
		st.failWith(ErrLimit, "a string or the output grows beyond %d bytes", st.limits.String)
	}
}

// descend guards a recursion whose depth a template controls; ascend ends it.
func (st *state) descend() {
	if st.depth++; st.depth > maxDepth {
		st.failWith(ErrLimit, "expressions or values are nested more than %d deep", maxDepth)
	}
	st.step(1)
}

func (st *state) ascend() { st.depth-- }

// pushCall records a call made at the current place. The caller restores the registers.
func (st *state) pushCall(name string) {
	if len(st.calls) >= st.limits.CallDepth {
		st.failWith(ErrLimit, "calls are nested more than %d deep; look for a macro that calls itself without end",
			st.limits.CallDepth)
	}
	st.calls = append(st.calls, Frame{name, st.tpl.span(st.at)})
}
