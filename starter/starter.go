// Package starter is moult's command line: flags, calls to Temporal, and the exit
// status. Each command has a file of its own, which registers it.
package starter

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/worker"
)

// Parts are the heavy pieces that the binary hands in, so that this package links
// neither a warehouse driver nor the Temporal server.
type Parts struct {
	Adapters    []adapters.Adapter
	StartServer worker.StartServer
}

const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Main runs this process's command line and returns its exit status. A first
// interrupt asks the command to stop, and a second ends the process at once.
func Main(parts Parts) int {
	// Pages that are never touched take no memory, but spare a small heap most collections.
	ballast := make([]byte, 48<<20)
	defer runtime.KeepAlive(ballast)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(exitInterrupted)
	}()
	return run(ctx, parts, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

func run(ctx context.Context, parts Parts, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &cli{parts: parts, stdin: stdin, stdout: stdout, stderr: stderr}
	var cobraText strings.Builder
	root := rootCommand(c)
	root.SetArgs(inDbtsGrammar(args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	if c.json = asksForJSON(args); c.json {
		c.stdout, c.documentOut = io.Discard, stdout
		root.SetOut(&cobraText)
	}

	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		c.command = cmd.CommandPath()
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		if understood = err == nil; !understood {
			return err
		}
		if err := c.noteDbtFlags(cmd); err != nil {
			return unusable{err}
		}
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	for _, folder := range c.temporary {
		err = cmp.Or(err, os.RemoveAll(folder))
	}

	status := exitOK
	switch {
	case err != nil && !understood:
		c.report(diag.Usage.Errorf("%s", strings.TrimSpace(err.Error())).
			WithHint("See `%s --help`.", cmd.CommandPath()))
		status = exitUsage
	case err != nil && ctx.Err() != nil:
		c.report(diag.Interrupted.Errorf("interrupted"))
		status = exitInterrupted
	case errors.Is(err, errUnparsed):
		status = exitUsage
	case err != nil:
		if !errors.Is(err, errReported) {
			c.report(diag.From(err, diag.CommandFailed)...)
		}
		status = exitFailure
		if _, is := errors.AsType[unusable](err); is {
			status = exitUsage
		}
	}
	if cobraText.Len() > 0 {
		c.result(map[string]string{"text": cobraText.String()})
	}
	c.flushDocument()
	if status == exitOK && c.diagnostics.HasErrors() {
		return exitFailure
	}
	return status
}

// asksForJSON reads the arguments itself, since a command line that cannot be
// parsed must be answered in JSON too.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}
