package filetx

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/base/diag"
)

// journalName holds the old content of each file, from before the first is
// touched until the last is in place.
const journalName = stateFolder + "/write-journal.json"

func journalPath(root string) string { return join(root, journalName) }

func (w *Writer) writeJournal(entries []entry) error {
	file, home := journalPath(w.root), w.home()
	for i := range entries {
		entries[i].Home = home
	}
	encoded, err := json.Marshal(entries)
	if err == nil {
		err = w.stage(file, encoded, 0o600, nil)
	}
	if err == nil {
		err = commit(file, true)
	}
	if err != nil {
		return failure(journalName, err)
	}
	syncFolder(filepath.Dir(file))
	return nil
}

func (w *Writer) removeJournal() error {
	if err := w.before(); err != nil {
		return err
	}
	return os.Remove(journalPath(w.root))
}

func (w *Writer) decodeJournal(encoded []byte) (entries []entry, err error) {
	if err := json.Unmarshal(encoded, &entries); err != nil {
		return nil, err
	}
	home := w.home()
	for i, e := range entries {
		if entries[i].file, _, err = resolve(w.root, e.Path); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Path, err)
		}
		// A model folder may lie outside, but a journal that came with a copy has no say there.
		if (home == "" || e.Home != home) && !within(w.root, entries[i].file) {
			return nil, fmt.Errorf("%s lies outside the project, and the write was not made in this folder", e.Path)
		}
	}
	return entries, nil
}

// home tells the project's folder from a copy of the folder, even a copy at the same path. The result is empty on a
// system that cannot tell.
func (w *Writer) home() string {
	folder, err := filepath.EvalSymlinks(join(w.root, stateFolder))
	if err != nil {
		return ""
	}
	info, err := os.Stat(folder)
	if err != nil || inode(info) == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", folder, inode(info))
}

// within reports whether a resolved file lies below a folder.
func within(folder, file string) bool {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return false
	}
	below, err := filepath.Rel(folder, file)
	return err == nil && filepath.IsLocal(below)
}

func (w *Writer) recover() (diag.List, error) {
	encoded, err := os.ReadFile(journalPath(w.root))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, removeIfThere(neighbour(journalPath(w.root)))
	}
	var entries []entry
	if err == nil {
		entries, err = w.decodeJournal(encoded)
	}
	if err != nil {
		return nil, diag.WriteFailed.Errorf("cannot undo an interrupted write: %v", err).At(diag.Pos{Path: journalName}).
			WithHint("Check the project's files against version control, then delete this file.")
	}
	unfinished := slices.ContainsFunc(entries, func(e entry) bool {
		now, err := hashOf(e.file)
		return err != nil || now != e.NewHash
	})
	if !unfinished {
		return nil, w.removeJournal()
	}
	kept, err := w.undo(entries)
	if err != nil {
		return nil, err
	}
	undone := diag.WriteUndone.Warnf("a write to the project's files was interrupted, and has been undone").
		WithHint("Run that rename, mv or save again.")
	return append(diag.List{undone}, kept...), nil
}

// undo puts back each file that still holds the write's content, and warns of the files that someone has edited
// since. It may be cut short and run again.
func (w *Writer) undo(entries []entry) (diag.List, error) {
	var kept diag.List
	for _, e := range slices.Backward(entries) {
		now, err := hashOf(e.file)
		switch {
		case err != nil:
		case now == e.NewHash:
			err = w.putBack(e)
		case now != e.OldHash:
			var warning diag.Diagnostic
			warning, err = w.setAside(e)
			kept.Add(warning)
		}
		if err == nil {
			err = removeIfThere(neighbour(e.file))
		}
		if err != nil {
			return kept, diag.From(failure(e.Path, err), diag.WriteFailed)[0].
				WithHint("Some files are half way through a write. Mend this, and the next command undoes it.")
		}
		removeEmptyFolders(e)
	}
	syncFolders(entries)
	return kept, w.removeJournal()
}

func (w *Writer) putBack(e entry) error {
	if e.OldHash != "" {
		owner, _ := os.Stat(e.file) // nil for a file that the write removed
		if err := w.stage(e.file, e.Old, e.Mode, owner); err != nil {
			return err
		}
	}
	if err := w.before(); err != nil {
		return err
	}
	return commit(e.file, e.OldHash != "")
}

func (w *Writer) setAside(e entry) (diag.Diagnostic, error) {
	warning := diag.WriteUndone.Warnf("this file was edited meanwhile, and stays as it is").At(diag.Pos{Path: e.Path})
	if e.OldHash == "" {
		return warning.WithHint("The write was to create it."), nil
	}
	aside := path.Join(stateFolder, "undone", Hash(e.Old)[:8]+"-"+path.Base(e.Path))
	file, err := Resolve(w.root, aside)
	if err == nil && !within(join(w.root, stateFolder), file) {
		err = fmt.Errorf("%s leads out of %s", aside, stateFolder)
	}
	if err == nil {
		err = w.stage(file, e.Old, e.Mode, nil)
	}
	if err == nil {
		err = commit(file, true)
	}
	return warning.WithHint("Its content from before the write is in %s.", aside), err
}

func removeEmptyFolders(e entry) {
	folder := filepath.Dir(e.file)
	for range e.NewFolders {
		if info, err := os.Lstat(folder); err == nil && (!info.IsDir() || os.Remove(folder) != nil) {
			return
		}
		folder = filepath.Dir(folder)
	}
}
