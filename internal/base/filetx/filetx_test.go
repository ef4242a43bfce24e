package filetx

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

var (
	allOld = map[string]string{"m": "folder", "m/a.sql": "640 old a", "m/b.sql": "755 old b", "m/gone.sql": "600 moves"}
	allNew = map[string]string{"m": "folder", "m/a.sql": "640 new a", "m/b.sql": "755 new b", "m/x": "folder",
		"m/x/y": "folder", "m/x/y/here.sql": "600 moved"}

	changes = []Change{
		{Path: "m/a.sql", Content: []byte("new a"), Expected: Hash([]byte("old a"))},
		{Path: "m/x/y/here.sql", Content: []byte("moved"), Like: "m/gone.sql"},
		{Path: "m/gone.sql", Remove: true, Expected: Hash([]byte("moves"))},
		{Path: "m/b.sql", Content: []byte("new b"), Expected: Hash([]byte("old b"))},
	}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oldProject(t *testing.T) string {
	root := t.TempDir()
	must(t, os.Mkdir(join(root, "m"), 0o755))
	for path, state := range allOld {
		if mode, content, isFile := strings.Cut(state, " "); isFile {
			bits, _ := strconv.ParseUint(mode, 8, 32)
			must(t, os.WriteFile(join(root, path), []byte(content), 0o600))
			must(t, os.Chmod(join(root, path), fs.FileMode(bits)))
		}
	}
	return root
}

// look gives the mode and content of all that lies under m, stray files included.
func look(t *testing.T, root string) map[string]string {
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), "m", func(path string, d fs.DirEntry, err error) error {
		if found[path] = "folder"; err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		must(t, err)
		content, err := os.ReadFile(join(root, path))
		found[path] = fmt.Sprintf("%o %s", info.Mode().Perm(), content)
		return err
	}))
	return found
}

func expect(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if got := look(t, root); !maps.Equal(got, want) {
		t.Fatalf("the files are\n%v, want\n%v", got, want)
	}
}

func apply(t *testing.T, root string, changes []Change, before func() error) error {
	w, err := lock(t.Context(), root, before)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Apply(changes)
}

func never() error { return nil }

func code(err error) diag.Code {
	if list, ok := diag.Of(err); ok {
		return list[0].Code
	}
	return ""
}

// counted calls act with the number of each step, from 1.
func counted(act func(step int) error) func() error {
	step := 0
	return func() error { step++; return act(step) }
}

func countSteps(t *testing.T) (steps int) {
	root := oldProject(t)
	must(t, apply(t, root, changes, counted(func(step int) error { steps = step; return nil })))
	expect(t, root, allNew)
	return steps
}

func TestAFailureAtEachStep(t *testing.T) {
	steps := countSteps(t)
	for failing := 1; failing <= steps; failing++ {
		for _, lasts := range []bool{false, true} {
			root := oldProject(t)
			err := apply(t, root, changes, counted(func(step int) error {
				if step == failing || lasts && step > failing {
					return errors.New("no space left on device")
				}
				return nil
			}))
			want := allOld
			if failing == steps {
				want = allNew
				must(t, err)
			} else if code(err) != diag.WriteFailed {
				t.Fatalf("step %d: got %v", failing, err)
			}
			if !lasts {
				expect(t, root, want)
			}
			_, err = Recover(t.Context(), root)
			must(t, err)
			expect(t, root, want)
		}
	}
}

// TestDyingWriter is the process that killAt starts.
func TestDyingWriter(t *testing.T) {
	fatal, err := strconv.Atoi(os.Getenv("FILETX_DIE_AT"))
	if err != nil {
		t.Skip("runs as the child of other tests")
	}
	self, err := os.FindProcess(os.Getpid())
	must(t, err)
	must(t, apply(t, os.Getenv("FILETX_ROOT"), changes, counted(func(step int) error {
		if step == fatal {
			must(t, self.Kill())
			select {}
		}
		return nil
	})))
}

func killAt(t *testing.T, root string, step int) {
	child := exec.Command(os.Args[0], "-test.run=^TestDyingWriter$")
	child.Env = append(os.Environ(), "FILETX_ROOT="+root, "FILETX_DIE_AT="+strconv.Itoa(step))
	if output, _ := child.CombinedOutput(); child.ProcessState.Success() || strings.Contains(string(output), "FAIL") {
		t.Fatalf("the writer was not killed at step %d: %s", step, output)
	}
}

func TestSIGKILLAtEachStep(t *testing.T) {
	steps, torn := countSteps(t), 0
	for step := 1; step <= steps; step++ {
		root := oldProject(t)
		killAt(t, root, step)
		left := look(t, root)
		undone, err := Recover(t.Context(), root)
		must(t, err)
		if step == steps {
			expect(t, root, allNew)
			continue
		}
		expect(t, root, allOld)
		if left["m/a.sql"] == allNew["m/a.sql"] {
			if torn++; len(undone) != 1 {
				t.Errorf("step %d: the undo said %v", step, undone)
			}
		}
		must(t, apply(t, root, changes, never))
	}
	if torn != len(changes)-1 {
		t.Errorf("%d kills fell between two files, want %d", torn, len(changes)-1)
	}
}

func TestSIGKILLAtEachStepOfTheUndo(t *testing.T) {
	const undoSteps = 8
	beforeLastFile := countSteps(t) - 1
	for step := 1; step <= undoSteps; step++ {
		root := oldProject(t)
		killAt(t, root, beforeLastFile)
		killAt(t, root, step)
		_, err := Recover(t.Context(), root)
		must(t, err)
		expect(t, root, allOld)
	}
}

func TestTheUndoSparesALaterEdit(t *testing.T) {
	root := oldProject(t)
	killAt(t, root, countSteps(t)-1)
	must(t, os.WriteFile(join(root, "m/a.sql"), []byte("an hour's work"), 0))
	undone, err := Recover(t.Context(), root)
	must(t, err)
	want := maps.Clone(allOld)
	want["m/a.sql"] = "640 an hour's work"
	expect(t, root, want)
	aside, _ := filepath.Glob(join(root, ".moult/undone/*a.sql"))
	if len(undone) != 2 || undone[1].Path != "m/a.sql" || len(aside) != 1 {
		t.Fatalf("said %v and kept %v", undone, aside)
	}
	if content, _ := os.ReadFile(aside[0]); string(content) != "old a" {
		t.Errorf("kept %q", content)
	}
}

func TestALinkToNothingDoesNotHideTheJournal(t *testing.T) {
	root := oldProject(t)
	killAt(t, root, countSteps(t)-1)
	file, away := join(root, "m/b.sql"), join(root, "away.sql")
	must(t, os.Rename(file, away))
	must(t, os.Symlink("nowhere.sql", file))
	if _, err := Recover(t.Context(), root); code(err) != diag.WriteFailed || !strings.Contains(err.Error(), "m/b.sql") {
		t.Errorf("got %v", err)
	}
	must(t, os.Rename(away, file))
	_, err := Recover(t.Context(), root)
	must(t, err)
	expect(t, root, allOld)
}

func TestOnlyItsOwnJournalTakesAProjectOutsideItsFolder(t *testing.T) {
	for _, path := range []string{"../shared/a.sql", "linked/a.sql"} {
		top := t.TempDir()
		root, shared := join(top, "shop"), join(top, "shared/a.sql")
		must(t, os.Mkdir(root, 0o755))
		must(t, os.Mkdir(filepath.Dir(shared), 0o755))
		must(t, os.Symlink("../shared", join(root, "linked")))
		must(t, os.WriteFile(shared, []byte("old"), 0o644))
		w, err := Lock(t.Context(), root)
		must(t, err)
		entries, err := prepare(root, []Change{{Path: path, Content: []byte("new"), Expected: Hash([]byte("old"))},
			{Path: "b.sql"}})
		must(t, err)
		must(t, w.writeJournal(entries))
		must(t, w.place(entries[:1]))
		w.Close()
		holds := func(want string) {
			t.Helper()
			if content, _ := os.ReadFile(shared); string(content) != want {
				t.Errorf("%s holds %q, want %q", path, content, want)
			}
		}
		refuses := func(copied string) {
			t.Helper()
			if _, err := Recover(t.Context(), copied); code(err) != diag.WriteFailed || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: got %v", path, err)
			}
			holds("new")
		}

		must(t, os.CopyFS(join(top, "copy"), os.DirFS(root)))
		refuses(join(top, "copy"))

		must(t, os.Rename(root, join(top, "away")))
		must(t, os.Rename(join(top, "copy"), root))
		refuses(root)

		must(t, os.RemoveAll(root))
		must(t, os.Rename(join(top, "away"), root))
		_, err = Recover(t.Context(), root)
		must(t, err)
		holds("old")
	}
}

func TestACopyOfAProjectIsUndoneInsideItsFolder(t *testing.T) {
	root, copied := oldProject(t), t.TempDir()
	killAt(t, root, countSteps(t)-1)
	must(t, os.CopyFS(copied, os.DirFS(root)))
	_, err := Recover(t.Context(), copied)
	must(t, err)
	expect(t, copied, allOld)
}

func TestOldContentIsNotSetAsideThroughALink(t *testing.T) {
	root, outside := oldProject(t), t.TempDir()
	killAt(t, root, countSteps(t)-1)
	must(t, os.WriteFile(join(root, "m/a.sql"), []byte("edited"), 0))
	must(t, os.Symlink(outside, join(root, ".moult/undone")))
	_, err := Recover(t.Context(), root)
	if written, _ := os.ReadDir(outside); code(err) != diag.WriteFailed || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}

func TestAnEditDuringTheWriteWins(t *testing.T) {
	root, beforeLastFile := oldProject(t), countSteps(t)-1
	err := apply(t, root, changes, counted(func(step int) error {
		if step == beforeLastFile {
			must(t, os.WriteFile(join(root, "m/b.sql"), []byte("typed"), 0))
		}
		return nil
	}))
	want := maps.Clone(allOld)
	want["m/b.sql"] = "755 typed"
	if expect(t, root, want); code(err) != diag.FileChanged {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		change Change
		want   diag.Code
	}{
		"stale hash":       {Change{Path: "other.sql", Expected: Hash([]byte("earlier"))}, diag.FileChanged},
		"new file exists":  {Change{Path: "other.sql"}, diag.FileChanged},
		"file is gone":     {Change{Path: "none.sql", Expected: Hash(nil)}, diag.FileChanged},
		"no write bit":     {Change{Path: "other.sql", Content: []byte("x"), Expected: Hash(nil)}, diag.ReadOnlyFile},
		"one file twice":   {Change{Path: "link.sql", Expected: Hash([]byte("old a"))}, diag.BadRequest},
		"not SQL or YAML":  {Change{Path: "run.sh"}, diag.WriteFailed},
		"link to nothing":  {Change{Path: "dangling.sql"}, diag.WriteFailed},
		"removal of links": {Change{Path: "link.sql", Remove: true, Expected: Hash([]byte("old a"))}, diag.WriteFailed},
	} {
		t.Run(name, func(t *testing.T) {
			root := oldProject(t)
			must(t, os.WriteFile(join(root, "other.sql"), nil, 0o444))
			must(t, os.Symlink("m/a.sql", join(root, "link.sql")))
			must(t, os.Symlink("nowhere.sql", join(root, "dangling.sql")))
			if err := apply(t, root, append(changes[:len(changes):len(changes)], c.change), never); code(err) != c.want {
				t.Errorf("got %v, want %s", err, c.want)
			}
			expect(t, root, allOld)
		})
	}
}

func TestALinkStaysALink(t *testing.T) {
	root := oldProject(t)
	must(t, os.Symlink("m/a.sql", join(root, "link.sql")))
	must(t, apply(t, root, []Change{{Path: "link.sql", Content: []byte("new a"), Expected: Hash([]byte("old a"))}}, never))
	if _, err := os.Readlink(join(root, "link.sql")); err != nil || look(t, root)["m/a.sql"] != "640 new a" {
		t.Errorf("the link gave %v, and its file is %q", err, look(t, root)["m/a.sql"])
	}
}

func TestOneOfManyWritersWins(t *testing.T) {
	root := oldProject(t)
	errs := make([]error, 8)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = apply(t, root, changes, never) })
	}
	writers.Wait()
	outcomes := map[diag.Code]int{}
	for _, err := range errs {
		outcomes[code(err)]++
	}
	if expect(t, root, allNew); outcomes[""] != 1 || outcomes[diag.FileChanged] != len(errs)-1 {
		t.Errorf("got %v", errs)
	}
}

func TestRecoverLeavesAQuietProjectAlone(t *testing.T) {
	root := oldProject(t)
	undone, err := Recover(t.Context(), root)
	if _, statErr := os.Stat(join(root, stateFolder)); err != nil || undone != nil || statErr == nil {
		t.Errorf("said %v, %v; looking for %s gave %v", undone, err, stateFolder, statErr)
	}
}
