// Package taskstest makes random plans, and says how each of their models must end.
package taskstest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/sql/schema"
)

// Case is a plan, with the step at which some of its models fail.
type Case struct {
	Plan    *plan.Plan
	FailsAt map[string]protocol.Kind
}

// Random returns a case with new and unchanged views, moves, renames and about three failures.
func Random(seed uint64, models int) Case {
	random := rand.New(rand.NewPCG(seed, 0))
	c := Case{Plan: &plan.Plan{}, FailsAt: map[string]protocol.Kind{}}
	for i := range models {
		m := &decide.Step{Model: &model.Model{Name: fmt.Sprint("m", i), Materialized: model.Incremental}, Action: decide.Delta}
		for range min(i, random.IntN(3)) {
			if parent := random.IntN(i); !slices.Contains(m.After, parent) {
				m.After = append(m.After, parent)
			}
		}
		steps := []protocol.Kind{protocol.BuildTask}
		switch random.IntN(4) {
		case 0:
			m.Materialized, m.Action, steps = model.View, decide.Skip, nil
		case 1:
			m.Materialized, m.Action = model.View, decide.Create
		}
		if steps != nil && random.IntN(8) == 0 {
			m.Moves, steps = []decide.Move{{}}, append(steps, protocol.MoveTask)
		}
		if steps != nil && random.IntN(8) == 0 {
			m.Renaming = &decide.Renaming{Steps: []state.Migration{{Rename: schema.Rename{From: "amount", To: "revenue"}}}}
			steps = append(steps, protocol.RenameTask)
		}
		if steps != nil && random.IntN(models) < 4 {
			c.FailsAt[m.Name] = steps[random.IntN(len(steps))]
		}
		c.Plan.Models = append(c.Plan.Models, m)
	}
	return c
}

// Expected gives each model's status. Moves come before renames and renames before
// builds, so a model may fail at a migration although a parent fails later.
func (c Case) Expected() map[string]protocol.Status {
	statuses := map[string]protocol.Status{}
	for _, step := range []protocol.Kind{protocol.MoveTask, protocol.RenameTask, protocol.BuildTask} {
		for _, m := range c.Plan.Models {
			blocked := slices.ContainsFunc(m.After, func(parent int) bool {
				status := statuses[c.Plan.Models[parent].Name]
				return status == protocol.Failed || status == protocol.Skipped
			})
			switch {
			case statuses[m.Name] != "":
			case blocked:
				statuses[m.Name] = protocol.Skipped
			case c.FailsAt[m.Name] == step:
				statuses[m.Name] = protocol.Failed
			case step == protocol.BuildTask && m.Action == decide.Skip:
				statuses[m.Name] = protocol.Unchanged
			case step == protocol.BuildTask:
				statuses[m.Name] = protocol.Built
			}
		}
	}
	return statuses
}
