package protocol

// Place is one target of one project, as a Temporal cluster knows it.
type Place struct {
	Project   string `json:"project"`
	Target    string `json:"target"`
	TaskQueue string `json:"task_queue"`
}

// WorkflowID is shared by all builds of the target, so Temporal runs one at a time.
func (p Place) WorkflowID() string { return "moult:" + p.Project + ":" + p.Target }

// ScheduleID is the ID of the target's schedule of that name.
func (p Place) ScheduleID(name string) string { return p.WorkflowID() + ":" + name }

// ScheduleQueue is served only by long-running workers. An overdue schedule therefore
// starts no build inside a `moult build` that is about to exit.
func (p Place) ScheduleQueue() string { return p.TaskQueue + "-schedules" }
