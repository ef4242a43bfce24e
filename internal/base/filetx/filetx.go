// Package filetx writes several files of a project as one unit: all of them or
// none, one writer at a time, whenever the process dies.
package filetx

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/moult/moult/internal/base/diag"
)

const (
	stateFolder = ".moult"
	lockRetry   = 10 * time.Millisecond
)

// Change is the new state of one file.
type Change struct {
	// Path is relative to the project's root, with slashes.
	Path    string
	Content []byte
	// Expected is the Hash that the file must have now, or empty if it must not exist.
	Expected string
	Remove   bool
	// Like is the path of a file whose mode and owner a new file takes.
	Like string
}

// Writer has the sole right to write a project's files, until it is closed.
type Writer struct {
	// Undone tells of an interrupted write that Lock found and undid.
	Undone diag.List

	root string
	lock *flock.Flock
	// before is called ahead of each step that touches the disk. Tests fail it.
	before func() error
}

// Lock waits for other writers, and undoes a dead writer's unfinished write.
func Lock(ctx context.Context, root string) (*Writer, error) {
	return lock(ctx, root, func() error { return nil })
}

func lock(ctx context.Context, root string, before func() error) (*Writer, error) {
	w := &Writer{root: root, lock: flock.New(filepath.Join(root, stateFolder, "files.lock")), before: before}
	err := os.MkdirAll(filepath.Join(root, stateFolder), 0o700)
	if err == nil {
		_, err = w.lock.TryLockContext(ctx, lockRetry)
	}
	if err != nil {
		return nil, failure(stateFolder, err)
	}
	if w.Undone, err = w.recover(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Recover undoes an interrupted write, and waits for a write that is under way. Otherwise it touches nothing.
func Recover(ctx context.Context, root string) (diag.List, error) {
	if _, err := os.Lstat(journalPath(root)); err != nil {
		return nil, nil
	}
	w, err := Lock(ctx, root)
	if err != nil {
		return nil, err
	}
	w.Close()
	return w.Undone, nil
}

// Close lets the next writer in.
func (w *Writer) Close() {
	_ = w.lock.Close() // the lock goes with the file's descriptor, whatever is reported
}

// Apply makes every change or none. Its error holds a diagnostic, whose code is
// FileChanged or ReadOnlyFile if the write was refused before it began.
func (w *Writer) Apply(changes []Change) error {
	entries, err := prepare(w.root, changes)
	if err != nil || len(entries) == 0 {
		return err
	}
	if err := w.writeJournal(entries); err != nil {
		return err
	}
	if err := w.place(entries); err != nil {
		found := diag.From(err, diag.WriteFailed)
		kept, undoErr := w.undo(entries)
		found.Add(kept...)
		found.Add(diag.From(undoErr, diag.WriteFailed)...)
		return found
	}
	// A journal that stays describes a finished write, which recovery leaves alone.
	_ = w.removeJournal()
	return nil
}

// Check gives the error with which Apply would refuse the changes, and writes nothing.
func Check(root string, changes []Change) error {
	_, err := prepare(root, changes)
	return err
}

// place stages every file before it replaces the first, so that a full disk is met early.
func (w *Writer) place(entries []entry) error {
	for _, e := range entries {
		if e.NewHash != "" {
			if err := w.stage(e.file, e.content, e.Mode, e.like); err != nil {
				return failure(e.Path, err)
			}
		}
	}
	for _, e := range entries {
		if err := w.before(); err != nil {
			return failure(e.Path, err)
		}
		// A text editor takes no lock, so the file is read once more.
		if now, err := hashOf(e.file); err != nil {
			return failure(e.Path, err)
		} else if now != e.OldHash {
			return changed(e.Path, e.OldHash, now)
		}
		if err := commit(e.file, e.NewHash != ""); err != nil {
			return failure(e.Path, err)
		}
	}
	syncFolders(entries)
	return nil
}

func failure(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return diag.WriteFailed.Errorf("cannot write %s: %v", path, err).At(diag.Pos{Path: path})
}

func changed(path, expected, found string) diag.Diagnostic {
	what := "changed since it was read"
	switch {
	case expected == "":
		what = "already exists"
	case found == "":
		what = "is gone"
	}
	return diag.FileChanged.Errorf("the file %s, so nothing was written", what).At(diag.Pos{Path: path})
}
