package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestStories runs fixed histories on DuckDB, in this process. Beside testscript's own commands a story has:
//
//	[!] moult VERB [MODEL] [FLAGS]  build, restore or janitor; all that it says is its standard output
//	[!] dbt ARGUMENTS               real dbt
//	sql STATEMENTS
//	rows QUERY EXPECTED             cells joined by commas, and rows by semicolons
//	edit FILE OLD NEW
func TestStories(t *testing.T) { runStories(t, "testdata/stories", nil) }

// TestHandOver runs the stories in which real dbt has a part. Those under long/ need MOULT_TEST_LONG.
func TestHandOver(t *testing.T) {
	dbt := startDbt(t)
	runStories(t, "testdata/hand_over", dbt)
	if os.Getenv("MOULT_TEST_LONG") != "" {
		runStories(t, "testdata/hand_over/long", dbt)
	}
}

func runStories(t *testing.T, dir string, dbt *realDbt) {
	open := func(env *testscript.Env) error {
		db := engines[0].open(t)
		db.root, db.dbt, env.Values["db"] = env.WorkDir, dbt, db
		profile, err := db.profile()
		if err == nil {
			_, err = db.conn.Exec(t.Context(), "CREATE SCHEMA "+homeSchema)
		}
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(env.WorkDir, "profiles.yml"), []byte(profile), 0o666)
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, do := range map[string]func(story, []string) error{
		"moult": story.moult, "dbt": story.runDbt, "sql": story.sql, "rows": story.rows, "edit": story.edit,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if err := do(story{t, ts, ts.Value("db").(*database)}, args); (err != nil) != negated {
				ts.Fatalf("unexpected outcome: %v", err)
			}
		}
	}
	testscript.Run(t, testscript.Params{Dir: dir, Setup: open, Cmds: commands})
}

type story struct {
	t  *testing.T
	ts *testscript.TestScript
	*database
}

func (s story) moult(args []string) error {
	c, flags := command{verb: args[0]}, flag.NewFlagSet("moult", flag.ContinueOnError)
	if args = args[1:]; len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		c.selector, args = args[0], args[1:]
	}
	flags.BoolVar(&c.fullRefresh, "full-refresh", false, "")
	flags.BoolVar(&c.allowLoss, "allow-history-loss", false, "")
	flags.StringVar(&c.refill, "refill", "", "a column of the selected model")
	flags.StringVar(&c.vars, "vars", "", "")
	flags.StringVar(&c.state, "state", "", "")
	s.ts.Check(flags.Parse(args))
	o := drive(s.t.Context(), s.database, c)
	_, _ = fmt.Fprint(s.ts.Stdout(), o.said) // a buffer takes every write
	if !o.ok() {
		return fmt.Errorf("%v", o.errors)
	}
	return nil
}

func (s story) runDbt(args []string) error {
	results, err := s.dbt.run(s.database, args...)
	s.ts.Check(err)
	for _, result := range results {
		if result.Status == "error" {
			return fmt.Errorf("%s: %s", result.Name, result.Message)
		}
	}
	return nil
}

func (s story) sql(args []string) error {
	for statement := range strings.SplitSeq("SET search_path = '"+homeSchema+"'; "+args[0], "; ") {
		if _, err := s.conn.Exec(s.t.Context(), statement); err != nil {
			return err
		}
	}
	return nil
}

func (s story) rows(args []string) error {
	s.ts.Check(s.sql([]string{"SELECT 1"}))
	result, err := s.conn.Query(s.t.Context(), args[0])
	s.ts.Check(err)
	var rows []string
	for _, row := range result.Values {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = fmt.Sprint(cmp.Or(cell, any("NULL")))
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	if got := strings.Join(rows, ";"); got != args[1] {
		return fmt.Errorf("got %s", got)
	}
	return nil
}

func (s story) edit(args []string) error {
	text := s.ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		return fmt.Errorf("%s lacks %s", args[0], args[1])
	}
	return os.WriteFile(s.ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o666)
}
