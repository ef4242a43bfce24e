// Bench measures moult beside the bare statements and other tools, checks what each
// built, and says which of the project's targets are met. See docs/performance.md.
//
//	go run ./internal/test/bench
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

// sizes are what the targets are stated for, unless a flag shrinks them.
type sizes struct{ Models, Rows int }

func (s sizes) manyModels() int { return s.Models * 10 }
func (s sizes) halfModels() int { return s.Models / 2 }
func (s sizes) fewerRows() int  { return s.Rows / 100 }
func (s sizes) moreRows() int   { return s.Rows * 2 }

// bench is one run of the benchmark.
type bench struct {
	*results
	// work holds the projects, and is removed at the end.
	work  string
	tools []*tool
	runs  int
}

var suites = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"compile", (*bench).compileAll},
	{"build", (*bench).buildAll},
	{"rename", (*bench).renameAll},
	{"alter", (*bench).alter},
	{"delta", (*bench).delta},
	{"scale", (*bench).scale},
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	run := runBenchmark
	if len(os.Args) > 1 && os.Args[1] == scriptCommand {
		run = runScript
	}
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runBenchmark(ctx context.Context) error {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	var suiteNames, toolNames []string
	for _, suite := range suites {
		suiteNames = append(suiteNames, suite.name)
	}
	for _, t := range allTools() {
		toolNames = append(toolNames, t.name)
	}
	b := &bench{results: &results{Measurements: map[string]measurement{}, Versions: map[string]string{}}}
	var with installer
	only := flag.String("only", strings.Join(suiteNames, ","), "the `suites` to run")
	tools := flag.String("tools", strings.Join(toolNames, ","), "the `tools` to run")
	keep := flag.Bool("keep", false, "keep the measurements in the results file that this run does not repeat")
	flag.IntVar(&b.Sizes.Models, "models", 1000, "models in the project, a multiple of 20 from 40 on")
	flag.IntVar(&b.Sizes.Rows, "rows", 10_000_000, "rows in the large table, at least 100000")
	flag.IntVar(&b.runs, "runs", 5, "the most runs of a command")
	flag.StringVar(&with.cache, "cache", filepath.Join(userCache, "moult", "bench"),
		"the `folder` that tools are installed in")
	flag.StringVar(&with.python, "python", "python3", "Python 3.12 or later, to install the other tools with")
	flag.StringVar(&with.moult, "moult", "", "the `binary` to measure (default: one built from this checkout)")
	flag.StringVar(&b.path, "results", "",
		"the `file` that takes each measurement as it is made (default: results.json in the cache)")
	flag.Parse()
	if b.Sizes.Models < 40 || b.Sizes.Models%20 != 0 || b.Sizes.Rows < 100_000 || b.runs < 1 || flag.NArg() > 0 {
		flag.Usage()
		return errors.New("an argument is out of range")
	}
	chosenSuites, err := choose(*only, suiteNames)
	chosenTools, toolErr := choose(*tools, toolNames)
	if err := errors.Join(err, toolErr); err != nil {
		return err
	}
	if with.cache, err = filepath.Abs(with.cache); err != nil {
		return err
	}
	if err := os.MkdirAll(with.cache, 0o777); err != nil {
		return err
	}
	if b.path == "" {
		b.path = filepath.Join(with.cache, "results.json")
	}
	if *keep {
		if err := b.load(); err != nil {
			return err
		}
	}
	if b.work, err = os.MkdirTemp("", "moult-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.work) }()

	// A tool or a suite that fails leaves the others to run.
	var failures []error
	for _, t := range allTools() {
		if !slices.Contains(chosenTools, t.name) {
			continue
		}
		if b.Versions[t.name], err = with.install(ctx, t); err != nil {
			failures = append(failures, fmt.Errorf("cannot install %s: %w", t.name, err))
		} else {
			b.tools = append(b.tools, t)
		}
	}
	for _, suite := range suites {
		if slices.Contains(chosenSuites, suite.name) && ctx.Err() == nil {
			failures = append(failures, suite.run(b, ctx))
		}
	}
	fmt.Print(b.report())
	return errors.Join(failures...)
}

func choose(list string, known []string) ([]string, error) {
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
	}
	return names, nil
}

// with calls do for each of the named tools that takes part, or for all if none is named.
func (b *bench) with(do func(*tool) error, names ...string) (failures error) {
	for _, t := range b.tools {
		if len(names) > 0 && !slices.Contains(names, t.name) {
			continue
		}
		if err := do(t); err != nil {
			log.Printf("%s failed", t.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	return failures
}
