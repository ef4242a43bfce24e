package starter

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// canAsk reports whether someone is there to read a question and answer it.
func (c *cli) canAsk() bool { return !c.json && isTerminal(c.stdin) && isTerminal(c.stderr) }

// confirm asks a question on a terminal and returns nil for yes. Elsewhere it
// refuses, and names the flag that answers it.
func (c *cli) confirm(ctx context.Context, question, flag string) error {
	if !c.canAsk() {
		return diag.Unanswered.Errorf("there is no terminal to ask on: %s", question).
			WithHint("Pass %s to go ahead.", flag)
	}
	_, _ = fmt.Fprintf(c.stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		_, _ = fmt.Fprintln(c.stderr)
		return ctx.Err()
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
		return diag.Unanswered.Errorf("not confirmed, so nothing was changed")
	}
}
