package parser

import (
	"bytes"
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
)

// The limits on a file's size.
const (
	maxTemplateSize = 16 << 20
	maxYAMLSize     = 32 << 20
)

// tree is the project's folder, with some files perhaps replaced in memory. Names are from its root, with slashes.
type tree struct {
	root    string
	overlay map[string][]byte
}

func (t tree) onDisk(name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.root, name)
}

func (t tree) exists(name string) bool {
	if content, replaced := t.overlay[name]; replaced {
		return content != nil
	}
	_, err := os.Stat(t.onDisk(name))
	return err == nil
}

// list gives the files below a folder, sorted, by their paths from that folder. Like dbt, it does not follow a link
// to a folder that it meets on the way, and it passes over the files that editors leave behind.
func (t tree) list(folder string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(t.onDisk(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, replaced := t.overlay[path.Join(folder, name)]; !replaced {
			files = append(files, name)
		}
		return nil
	})
	// A link that leads nowhere stays an error, since its models would look removed.
	if _, absent := os.Lstat(t.onDisk(folder)); errors.Is(absent, fs.ErrNotExist) {
		err = nil
	}
	for name, content := range t.overlay {
		if below, ok := strings.CutPrefix(name, folder+"/"); content != nil && (ok || folder == ".") {
			files = append(files, below)
		}
	}
	files = slices.DeleteFunc(files, func(name string) bool { return strings.ContainsAny(path.Base(name)[:1], ".#~") })
	slices.Sort(files)
	return files, err
}

// open refuses a file beyond limit before reading any of it. Its error is a diag.Diagnostic.
func (t tree) open(name string, limit int64) (io.ReadCloser, int64, error) {
	reader, size, err := t.openAnySize(name)
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	if size > limit {
		_ = reader.Close()
		return nil, 0, diag.OverLimit.Errorf("the file has %d bytes, and the limit is %d MiB", size, limit>>20).
			At(diag.Pos{Path: name}).WithHint("Split it, or list it in .dbtignore.")
	}
	return reader, size, nil
}

func (t tree) openAnySize(name string) (io.ReadCloser, int64, error) {
	if content, replaced := t.overlay[name]; replaced {
		if content == nil {
			return nil, 0, fs.ErrNotExist
		}
		return io.NopCloser(bytes.NewReader(content)), int64(len(content)), nil
	}
	// Without O_NONBLOCK a named pipe would hang here.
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

// text reads and decodes a file. Its error is a diag.Diagnostic.
func (t tree) text(name string, limit int64) (*textfile.File, error) {
	reader, size, err := t.open(name, limit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	data := make([]byte, size)
	if _, err := io.ReadFull(reader, data); err != nil {
		return nil, unreadable(name, err)
	}
	return textfile.Decode(name, data)
}

// readFile adds a file to the manifest, or reports why it cannot and gives nil.
func (p *parser) readFile(name string, limit int64) *textfile.File {
	file, err := p.tree.text(name, limit)
	if err != nil {
		p.report(diag.From(err, diag.UnreadableFile)...)
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.manifest.Files[name] = file
	return file
}

func unreadable(name string, err error) diag.Diagnostic {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return diag.UnreadableFile.Errorf("cannot be read: %v", err).At(diag.Pos{Path: name}).
		WithHint("Make it readable, or move it out of the project.")
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
