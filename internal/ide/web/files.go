package web

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/ide/refactor"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
)

type listedFile struct {
	Path         string                `json:"path"`
	Model        string                `json:"model,omitempty"`
	Materialized model.Materialization `json:"materialized,omitempty"`
}

func listFiles(r *request) (any, error) {
	p, _ := native.Load(r.config)
	models := map[string]*model.Model{}
	for _, m := range slices.Concat(p.Models, p.Disabled) {
		models[m.Path] = m
	}
	files := []listedFile{}
	for _, path := range refactor.ForeignPaths(r.config.Root) {
		files = append(files, listedFile{Path: path})
	}
	for _, file := range p.Files {
		listed := listedFile{Path: file.Path}
		if m := models[file.Path]; m != nil {
			listed.Model, listed.Materialized = m.Name, m.Materialized
		}
		files = append(files, listed)
	}
	slices.SortFunc(files, func(a, b listedFile) int { return cmp.Compare(a.Path, b.Path) })
	return map[string]any{
		"name": r.config.Name, "target": r.config.Target.Name, "dialect": p.Syntax().String(),
		"can_write": r.granted == write, "model_paths": r.config.ModelPaths, "files": slices.Compact(files),
	}, nil
}

func (r *request) onDisk(path string) string {
	return filepath.Join(r.config.Root, filepath.FromSlash(path))
}

// bytesOf reads one of the project's files, and gives nil for one that does not exist.
func (r *request) bytesOf(path string) ([]byte, error) {
	if err := checkPath(r.config, path); err != nil {
		return nil, err
	}
	switch info, err := os.Stat(r.onDisk(path)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxBody):
		return nil, refuse(http.StatusBadRequest, "%s is not a regular file of at most %d MiB", path, maxBody>>20)
	}
	data, err := os.ReadFile(r.onDisk(path))
	if err != nil {
		return nil, diag.UnreadableFile.Errorf("cannot be read: %v", errors.Unwrap(err)).At(diag.Pos{Path: path})
	}
	return data, nil
}

func readFile(r *request) (any, error) {
	path := r.param("path")
	data, err := r.bytesOf(path)
	if err != nil {
		return nil, err
	} else if data == nil {
		return nil, refuse(http.StatusNotFound, "there is no file %s", path)
	}
	file, err := textfile.Decode(path, data)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(r.onDisk(path))
	return struct {
		refactor.File
		ReadOnly bool `json:"read_only"`
	}{refactor.File{Path: path, Content: refactor.Content(file), Hash: file.Hash}, err == nil && info.Mode()&0o222 == 0}, nil
}

// sentFile is a file in a request. Content is a pointer so that leaving it out empties no file.
type sentFile struct {
	Path     string  `json:"path"`
	Content  *string `json:"content"`
	Expected string  `json:"expected_hash"`
}

func (r *request) change(sent sentFile) (filetx.Change, error) {
	current, err := r.bytesOf(sent.Path)
	if err != nil {
		return filetx.Change{}, err
	}
	if sent.Content == nil || strings.Contains(*sent.Content, "\x00") {
		return filetx.Change{}, refuse(http.StatusBadRequest, "%s needs a content, with no NUL in it", sent.Path)
	}
	return filetx.Change{Path: sent.Path, Content: encodeLike(current, *sent.Content), Expected: sent.Expected}, nil
}

// encodeLike spells content in the encoding of a file's present bytes.
func encodeLike(current []byte, content string) []byte {
	file, err := textfile.Decode("", current)
	if err != nil || file.Encoding == textfile.UTF8 {
		return []byte(content)
	}
	return file.Encode(strings.TrimPrefix(content, refactor.ByteOrderMark))
}

func (r *request) changes(sent []sentFile) (changes []filetx.Change, err error) {
	changes = make([]filetx.Change, len(sent))
	for i, file := range sent {
		if changes[i], err = r.change(file); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func saveFiles(r *request) (any, error) {
	var body struct {
		Files []sentFile `json:"files"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if len(body.Files) == 0 {
		return nil, refuse(http.StatusBadRequest, "files must list at least one file")
	}
	changes, err := r.changes(body.Files)
	if err != nil {
		return nil, err
	}
	return r.write(changes)
}

// write makes all the changes or none, and answers with the new hashes.
func (r *request) write(changes []filetx.Change) (any, error) {
	if err := r.writer.Apply(changes); err != nil {
		return nil, err
	}
	files := make([]map[string]string, len(changes))
	for i, change := range changes {
		files[i] = map[string]string{"path": change.Path, "file_hash": filetx.Hash(change.Content)}
	}
	return map[string]any{"files": files}, nil
}
