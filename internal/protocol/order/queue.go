package order

import (
	"slices"

	"github.com/moult/moult/internal/protocol"
)

// Queue hands out a page's tasks in dependency order, and settles those that need
// no running. The workflow and whoever follows its history each keep one, so they
// agree on what was unchanged and what was skipped without an event for it.
type Queue struct {
	nodes    []node
	ready    []protocol.Task
	onSettle func(protocol.Task, protocol.Status)
}

type node struct {
	task     protocol.Task
	children []int
	waiting  int
	blocked  bool
	settled  bool
}

// NewQueue returns a queue that calls onSettle once for each task of the page.
func NewQueue(page protocol.Page, onSettle func(protocol.Task, protocol.Status)) *Queue {
	q := &Queue{nodes: make([]node, len(page.Tasks)), onSettle: onSettle}
	for i, task := range page.Tasks {
		q.nodes[i] = node{task: task, waiting: len(task.After)}
		for _, id := range task.After {
			parent := q.node(id)
			parent.children = append(parent.children, task.ID)
		}
	}
	for _, task := range page.Tasks {
		if len(task.After) == 0 {
			q.release(q.node(task.ID))
		}
	}
	return q
}

func (q *Queue) node(id int) *node { return &q.nodes[id-q.nodes[0].task.ID] }

// Task returns the page's task with this ID.
func (q *Queue) Task(id int) protocol.Task { return q.node(id).task }

// maxBatch is the most tasks in one batch.
const maxBatch = 32

// Next returns what the next activity does: a task whose parents have all succeeded, or a batch of such tasks,
// or for now nothing. It leaves enough batchable tasks to keep `concurrency` activities busy.
func (q *Queue) Next(concurrency int) []protocol.Task {
	if len(q.ready) == 0 {
		return nil
	}
	taken := []protocol.Task{q.ready[0]}
	q.ready = q.ready[1:]
	if !taken[0].Batchable {
		return taken
	}
	batchable := 1
	for _, task := range q.ready {
		if task.Batchable {
			batchable++
		}
	}
	size := min(batchable/concurrency, maxBatch)
	q.ready = slices.DeleteFunc(q.ready, func(task protocol.Task) bool {
		joins := task.Batchable && len(taken) < size
		if joins {
			taken = append(taken, task)
		}
		return joins
	})
	return taken
}

// PutBack takes back the tasks that a batch did not finish. The first may be what stopped the batch,
// so it goes next, alone.
func (q *Queue) PutBack(unfinished []protocol.Task) {
	if len(unfinished) > 0 {
		q.ready = slices.Concat(unfinished, q.ready)
		q.ready[0].Batchable = false
	}
}

// Settle records how a task ended.
func (q *Queue) Settle(id int, status protocol.Status) {
	n := q.node(id)
	n.settled = true
	q.onSettle(n.task, status)
	for _, id := range n.children {
		child := q.node(id)
		child.blocked = child.blocked || !status.Succeeded()
		if child.waiting--; child.waiting == 0 {
			q.release(child)
		}
	}
}

func (q *Queue) release(n *node) {
	switch {
	case n.blocked && n.task.Outcome != protocol.Failed:
		q.Settle(n.task.ID, protocol.Skipped)
	case n.task.Outcome != "":
		q.Settle(n.task.ID, n.task.Outcome)
	default:
		q.ready = append(q.ready, n.task)
	}
}

// SkipRest settles every task that has not ended.
func (q *Queue) SkipRest() {
	for _, n := range q.nodes {
		if !q.node(n.task.ID).settled {
			q.Settle(n.task.ID, protocol.Skipped)
		}
	}
	q.ready = nil
}
