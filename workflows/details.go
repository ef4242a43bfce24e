package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/protocol"
)

// These keep the details under the 20 KB that Temporal allows them.
const (
	maxRunningShown  = 32
	maxFailuresShown = 10
	maxFailureBytes  = 1000
)

func (b *build) noteFailure(text string) {
	if len(b.Failures) < maxFailuresShown {
		b.Failures = append(b.Failures, tasks.Clip(text, maxFailureBytes))
	}
}

// showProgress sets the web UI's "current details". It adds no event.
func (b *build) showProgress(ctx workflow.Context) {
	var text strings.Builder
	fmt.Fprintf(&text, "**%d of %d models done**", b.Tally.Total(), b.Models)
	if b.Tally.Total() > 0 {
		fmt.Fprintf(&text, ": %s", b.Tally)
	}
	if len(b.running) > 0 {
		text.WriteString("\n\nRunning:\n")
	}
	for _, task := range b.running[:min(len(b.running), maxRunningShown)] {
		fmt.Fprintf(&text, "\n- %s", protocol.Code(task.Summary))
	}
	if len(b.Failures) > 0 {
		text.WriteString("\n\nFailed:\n")
	}
	for _, failure := range b.Failures {
		fmt.Fprintf(&text, "\n- %s", protocol.Code(failure))
	}
	workflow.SetCurrentDetails(ctx, text.String())
}
