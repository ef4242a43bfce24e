package protocol

import (
	"fmt"
	"strings"
)

// Tally counts models, tests and hooks by how they ended.
type Tally struct {
	Built     int `json:"built"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
	Skipped   int `json:"skipped"`
	Passed    int `json:"passed,omitempty"`
	Warned    int `json:"warned,omitempty"`
	Ran       int `json:"ran,omitempty"`
}

// Add counts one model.
func (t *Tally) Add(status Status) {
	switch status {
	case Built:
		t.Built++
	case Unchanged:
		t.Unchanged++
	case Failed:
		t.Failed++
	case Skipped:
		t.Skipped++
	case Passed:
		t.Passed++
	case Warned:
		t.Warned++
	case Ran:
		t.Ran++
	}
}

// Total is the number of models that have ended.
func (t Tally) Total() int {
	return t.Built + t.Unchanged + t.Failed + t.Skipped + t.Passed + t.Warned + t.Ran
}

// String leaves out the counts that are zero: "3 built, 1 failed".
func (t Tally) String() string {
	var parts []string
	add := func(n int, status Status) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", status))
		}
	}
	add(t.Built, Built)
	add(t.Unchanged, Unchanged)
	add(t.Ran, Ran)
	add(t.Passed, Passed)
	add(t.Warned, Warned)
	add(t.Failed, Failed)
	add(t.Skipped, Skipped)
	if parts == nil {
		return "no models"
	}
	return strings.Join(parts, ", ")
}
