package tasks

import "slices"

// Queue hands out a page's tasks in dependency order, and settles those that need
// no running. The workflow and whoever follows its history each keep one, so they
// agree on what was unchanged and what was skipped without an event for it.
type Queue struct {
	nodes    []node
	ready    []Task
	onSettle func(Task, Status)
}

type node struct {
	task     Task
	children []int
	waiting  int
	blocked  bool
	settled  bool
}

// NewQueue returns a queue that calls onSettle once for each task of the page.
func NewQueue(page Page, onSettle func(Task, Status)) *Queue {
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
func (q *Queue) Task(id int) Task { return q.node(id).task }

// maxShared is the most views that share an activity.
const maxShared = 32

// Next returns what the next activity does: a task whose parents have all succeeded,
// or several light ones, or for now nothing. It leaves enough light ones to keep
// `concurrency` activities busy.
func (q *Queue) Next(concurrency int) []Task {
	if len(q.ready) == 0 {
		return nil
	}
	taken := []Task{q.ready[0]}
	q.ready = q.ready[1:]
	if !taken[0].Light {
		return taken
	}
	light := 1
	for _, task := range q.ready {
		if task.Light {
			light++
		}
	}
	share := min(light/concurrency, maxShared)
	q.ready = slices.DeleteFunc(q.ready, func(task Task) bool {
		joins := task.Light && len(taken) < share
		if joins {
			taken = append(taken, task)
		}
		return joins
	})
	return taken
}

// PutBack takes back the tasks that a shared activity did not finish. The first may
// be what stopped it, and goes next, alone.
func (q *Queue) PutBack(unfinished []Task) {
	if len(unfinished) > 0 {
		q.ready = slices.Concat(unfinished, q.ready)
		q.ready[0].Light = false
	}
}

// Settle records how a task ended.
func (q *Queue) Settle(id int, status Status) {
	n := q.node(id)
	n.settled = true
	q.onSettle(n.task, status)
	for _, id := range n.children {
		child := q.node(id)
		child.blocked = child.blocked || status == Failed || status == Skipped
		if child.waiting--; child.waiting == 0 {
			q.release(child)
		}
	}
}

func (q *Queue) release(n *node) {
	switch {
	case n.blocked && n.task.Outcome != Failed:
		q.Settle(n.task.ID, Skipped)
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
			q.Settle(n.task.ID, Skipped)
		}
	}
	q.ready = nil
}
