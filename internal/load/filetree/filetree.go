// Package filetree reads a project's files, some of which an editor or a refactoring may have replaced in memory.
package filetree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
)

// Tree is a project's folder. Names are from its root, with slashes.
type Tree struct {
	Root string
	// Overlay replaces files by name; nil removes one.
	Overlay map[string][]byte
	// TooLarge is the hint for a file beyond its limit.
	TooLarge string
}

// OnDisk gives the path that the operating system knows a name by.
func (t Tree) OnDisk(name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.Root, name)
}

// Exists reports whether there is a file or a folder of that name.
func (t Tree) Exists(name string) bool {
	if content, replaced := t.Overlay[name]; replaced {
		return content != nil
	}
	_, err := os.Stat(t.OnDisk(name))
	return err == nil
}

// Open gives a file and its size, and refuses one beyond limit before reading any of it. Its error is a
// diag.Diagnostic.
func (t Tree) Open(name string, limit int64) (io.ReadCloser, int64, error) {
	reader, size, err := t.openAnySize(name)
	if err != nil {
		return nil, 0, Unreadable(name, err)
	}
	if size > limit {
		_ = reader.Close()
		return nil, 0, diag.OverLimit.Errorf("the file has %d bytes, and the limit is %d MiB", size, limit>>20).
			At(diag.Pos{Path: name}).WithHint("%s", t.TooLarge)
	}
	return reader, size, nil
}

func (t Tree) openAnySize(name string) (io.ReadCloser, int64, error) {
	if content, replaced := t.Overlay[name]; replaced {
		if content == nil {
			return nil, 0, fs.ErrNotExist
		}
		return io.NopCloser(bytes.NewReader(content)), int64(len(content)), nil
	}
	// Without O_NONBLOCK a named pipe would hang here, and each file cost four more system calls.
	file, err := os.OpenFile(t.OnDisk(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// Text reads and decodes a file. Its error is a diag.Diagnostic.
func (t Tree) Text(name string, limit int64) (*textfile.File, error) {
	reader, size, err := t.Open(name, limit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	data := make([]byte, size)
	if _, err := io.ReadFull(reader, data); err != nil {
		return nil, Unreadable(name, err)
	}
	return textfile.Decode(name, data)
}

// Unreadable reports the failure to read a file or a folder.
func Unreadable(name string, err error) diag.Diagnostic {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return diag.UnreadableFile.Errorf("cannot be read: %v", err).At(diag.Pos{Path: name}).
		WithHint("Make it readable, or move it out of the project.")
}
