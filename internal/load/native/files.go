package native

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/seed"
	"github.com/moult/moult/internal/model"
)

// The limits on what is read.
const (
	maxModels    = 50_000
	maxModelSize = 4 << 20
	maxYAMLSize  = 32 << 20
)

// tree is the project's folder, with some files perhaps replaced in memory.
type tree struct {
	root    string
	overlay map[string][]byte
}

func (t tree) onDisk(name string) string { return filepath.Join(t.root, filepath.FromSlash(name)) }

// list gives the files below a folder, sorted. It follows links, and leaves out
// what editors and file managers drop there: names that start with a dot or ~$.
func (t tree) list(folder string, diags *diag.List) []string {
	var files []string
	var walk func(folder string, above []os.FileInfo)
	walk = func(folder string, above []os.FileInfo) {
		info, err := os.Stat(t.onDisk(folder))
		if err != nil {
			diags.Add(t.unreached(folder, err)...)
			return
		}
		if slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return
		}
		entries, err := os.ReadDir(t.onDisk(folder))
		if err != nil {
			diags.Add(unreadable(folder, err))
		}
		for _, entry := range entries {
			name, isFolder := folder+"/"+entry.Name(), entry.IsDir()
			if entry.Type()&fs.ModeSymlink != 0 {
				target, err := os.Stat(t.onDisk(name))
				isFolder = err == nil && target.IsDir() || err != nil && extension(name) == ""
			}
			switch _, replaced := t.overlay[name]; {
			case replaced || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$"):
			case isFolder:
				walk(name, append(above, info))
			default:
				files = append(files, name)
			}
		}
	}
	walk(folder, nil)
	for name, content := range t.overlay {
		if content != nil && strings.HasPrefix(name, folder+"/") {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return files
}

// unreached refuses a folder that is there but cannot be followed, as a link to a
// disk that is not mounted: its models would look removed, and the janitor would take their tables away.
func (t tree) unreached(folder string, err error) diag.List {
	if _, absent := os.Lstat(t.onDisk(folder)); errors.Is(absent, fs.ErrNotExist) {
		return nil
	}
	return diag.List{diag.FileNotRead.Errorf("this folder cannot be reached, so nothing in it is read: %v",
		errors.Unwrap(err)).
		At(diag.Pos{Path: folder}).WithHint("Mend the link, or remove it if what it held is gone.")}
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func unreadable(name string, err error) diag.Diagnostic {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return diag.UnreadableFile.Errorf("cannot be read: %v", err).At(diag.Pos{Path: name}).
		WithHint("Make it readable, or move it out of the project.")
}

// open refuses a file beyond limit before reading any of it. Its error is a diag.Diagnostic.
func (t tree) open(name string, limit int64) (io.ReadCloser, int64, error) {
	reader, size, err := t.openAny(name)
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	if size > limit {
		_ = reader.Close()
		return nil, 0, diag.OverLimit.Errorf("the file has %d bytes, and the limit is %d MiB", size, limit>>20).
			At(diag.Pos{Path: name}).
			WithHint("Split it. Rows belong in a seed, and more than a seed holds in a source.")
	}
	return reader, size, nil
}

func (t tree) openAny(name string) (io.ReadCloser, int64, error) {
	if content, replaced := t.overlay[name]; replaced {
		return io.NopCloser(bytes.NewReader(content)), int64(len(content)), nil
	}
	// Without O_NONBLOCK a named pipe would hang here, and each file cost four more system calls.
	file, err := os.OpenFile(t.onDisk(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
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

func (t tree) text(name string, limit int64) (*textfile.File, diag.List) {
	reader, size, err := t.open(name, limit)
	if err != nil {
		return nil, diag.From(err, diag.UnreadableFile)
	}
	defer func() { _ = reader.Close() }()
	data := make([]byte, size)
	if _, err := io.ReadFull(reader, data); err != nil {
		return nil, diag.List{unreadable(name, err)}
	}
	file, err := textfile.Decode(name, data)
	return file, diag.From(err, diag.UnreadableFile)
}

func (t tree) seed(name string) (*model.SeedFile, diag.List) {
	file := &model.SeedFile{Path: name}
	reader, _, err := t.open(name, seed.MaxSize)
	if err != nil {
		return file, diag.From(err, diag.UnreadableFile)
	}
	defer func() { _ = reader.Close() }()
	hash := sha256.New()
	if file.Size, err = io.Copy(hash, reader); err != nil {
		return file, diag.List{unreadable(name, err)}
	}
	file.Hash = hex.EncodeToString(hash.Sum(nil))
	return file, nil
}
