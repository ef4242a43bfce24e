package builds

import (
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/report"
)

// Observer is told what a build does, in order and on the caller's goroutine.
type Observer interface {
	Planned(plan.Outline)
	// ModelStarted may come more than once for a model, and does not come for one that is skipped.
	ModelStarted(name string)
	ModelEnded(report.ModelResult)
	Report(...diag.Diagnostic)
	// Tick is called several times a second while a build is followed.
	Tick()
}

// NopObserver is an Observer that does nothing.
type NopObserver struct{}

func (NopObserver) Planned(plan.Outline)          {}
func (NopObserver) ModelStarted(string)           {}
func (NopObserver) ModelEnded(report.ModelResult) {}
func (NopObserver) Report(...diag.Diagnostic)     {}
func (NopObserver) Tick()                         {}
