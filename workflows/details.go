package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
)

// maxRunningShown keeps the details under the 20 KB that Temporal allows them.
const maxRunningShown = 32

// showProgress sets the web UI's "current details". It adds no event.
func showProgress(ctx workflow.Context, b *order.Build) {
	var text strings.Builder
	fmt.Fprintf(&text, "**%d of %d models done**", b.Tally.Total(), b.Models)
	if b.Tally.Total() > 0 {
		fmt.Fprintf(&text, ": %s", b.Tally)
	}
	running := b.Running()
	if len(running) > 0 {
		text.WriteString("\n\nRunning:\n")
	}
	for _, summary := range running[:min(len(running), maxRunningShown)] {
		fmt.Fprintf(&text, "\n- %s", protocol.Code(summary))
	}
	if len(b.Failures) > 0 {
		text.WriteString("\n\nFailed:\n")
	}
	for _, failure := range b.Failures {
		fmt.Fprintf(&text, "\n- %s", protocol.Code(failure))
	}
	workflow.SetCurrentDetails(ctx, text.String())
}
