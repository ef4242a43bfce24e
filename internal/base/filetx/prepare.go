package filetx

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// entry is one change, with all that is needed to take it back. An empty hash
// stands for a file that does not exist.
type entry struct {
	Path    string      `json:"path"`
	Old     []byte      `json:"old"`
	OldHash string      `json:"old_hash"`
	NewHash string      `json:"new_hash"`
	Mode    fs.FileMode `json:"mode"`
	// NewFolders counts the folders above the file that the write creates.
	NewFolders int `json:"new_folders"`
	// Home is the home of the project that made the write.
	Home string `json:"home,omitempty"`

	// file is where the bytes are, past any links.
	file    string
	content []byte
	like    fs.FileInfo
}

// prepare reads every file and reports all that stand in the way.
func prepare(root string, changes []Change) ([]entry, error) {
	var entries []entry
	var refused diag.List
	pathOf := map[string]string{}
	for _, change := range changes {
		e, err := newEntry(root, change)
		if other, twice := pathOf[e.file]; err == nil && twice {
			err = diag.BadRequest.Errorf("%s and %s are one file, which cannot be written twice", other, change.Path).
				At(diag.Pos{Path: change.Path})
		}
		refused.Add(diag.From(err, diag.WriteFailed)...)
		pathOf[e.file] = change.Path
		if e.OldHash != e.NewHash {
			entries = append(entries, e)
		}
	}
	return entries, refused.Err()
}

func newEntry(root string, change Change) (entry, error) {
	e := entry{Path: change.Path, content: change.Content}
	at := diag.Pos{Path: change.Path}
	var err error
	if e.file, e.NewFolders, err = resolve(root, change.Path); err != nil {
		return e, failure(change.Path, err)
	}
	if !change.Remove {
		e.NewHash = Hash(change.Content)
	}
	switch e.Old, err = os.ReadFile(e.file); {
	case err == nil:
		e.OldHash = Hash(e.Old)
	case !errors.Is(err, fs.ErrNotExist):
		return e, failure(change.Path, err)
	}
	if e.OldHash != change.Expected {
		return e, changed(change.Path, change.Expected, e.OldHash)
	}
	if e.like, err = os.Stat(join(root, cmp.Or(change.Like, change.Path))); err == nil {
		e.Mode = e.like.Mode() & keptModeBits
	}
	if e.OldHash != "" && e.Mode&0o222 == 0 {
		return e, diag.ReadOnlyFile.Errorf("the file is read-only, so nothing was written").At(at).
			WithHint("Make it writable, with chmod u+w.")
	}
	if link, err := os.Lstat(join(root, change.Path)); err == nil && change.Remove && link.Mode()&fs.ModeSymlink != 0 {
		return e, diag.WriteFailed.Errorf("the file is a link, which moult does not move").At(at).
			WithHint("Put a copy in its place first.")
	}
	return e, nil
}

func join(root, path string) string { return filepath.Join(root, filepath.FromSlash(path)) }

// Resolve gives the absolute place of a project's file, past any links. The file
// and its folders need not exist, but a link must lead somewhere.
func Resolve(root, path string) (string, error) {
	file, _, err := follow(join(root, path))
	return file, err
}

// resolve also limits writes to SQL, YAML and CSV, since a journal may arrive with a
// copied project and name any path.
func resolve(root, path string) (file string, newFolders int, err error) {
	file, missing, err := follow(join(root, path))
	if err == nil && !IsSource(file) && !strings.EqualFold(filepath.Ext(file), ".csv") {
		err = errors.New("it is no SQL, YAML or CSV file")
	}
	return file, max(missing-1, 0), err
}

// follow also counts the parts at the path's end that do not exist.
func follow(path string) (file string, missing int, err error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		file, err := filepath.EvalSymlinks(path)
		return file, 0, err
	}
	folder, missing, err := follow(filepath.Dir(path))
	return filepath.Join(folder, filepath.Base(path)), missing + 1, err
}
