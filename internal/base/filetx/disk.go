package filetx

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const keptModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Hash is the SHA-256 of a file's bytes, in hex.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// IsSource reports whether a file is SQL or YAML.
func IsSource(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".sql" || extension == ".yml" || extension == ".yaml"
}

// hashOf is empty for a file that does not exist.
func hashOf(file string) (string, error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return Hash(content), err
}

// neighbour is where a file's next content waits. Its length is fixed, as the
// file's own name may be the longest that is allowed.
func neighbour(file string) string {
	return filepath.Join(filepath.Dir(file), ".moult-"+Hash([]byte(filepath.Base(file)))[:16]+".tmp")
}

// stage writes a file's neighbour. A zero mode leaves the choice to the umask.
func (w *Writer) stage(file string, content []byte, mode fs.FileMode, owner fs.FileInfo) error {
	if err := w.before(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	if err := removeIfThere(neighbour(file)); err != nil {
		return err
	}
	initial := fs.FileMode(0o666)
	if mode != 0 {
		initial = 0o600
	}
	staged, err := os.OpenFile(neighbour(file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial)
	if err != nil {
		return err
	}
	if err = w.before(); err == nil {
		_, err = staged.Write(content)
	}
	if owner != nil {
		keepOwner(staged, owner)
	}
	if err == nil && mode != 0 {
		err = staged.Chmod(mode)
	}
	if err == nil {
		err = staged.Sync()
	}
	if closeErr := staged.Close(); err == nil {
		err = closeErr
	}
	return err
}

// commit moves the staged neighbour into place, or removes a file that is to go.
func commit(file string, staged bool) error {
	if staged {
		return os.Rename(neighbour(file), file)
	}
	return os.Remove(file)
}

func removeIfThere(file string) error {
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func syncFolders(entries []entry) {
	synced := map[string]bool{}
	for _, e := range entries {
		if folder := filepath.Dir(e.file); !synced[folder] {
			synced[folder] = true
			syncFolder(folder)
		}
	}
}

// syncFolder makes renames outlast a power cut, on the file systems that can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
