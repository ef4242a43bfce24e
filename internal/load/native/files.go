package native

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/filetree"
	"github.com/moult/moult/internal/load/seed"
	"github.com/moult/moult/internal/model"
)

// The limits on what is read.
const (
	maxModels    = 50_000
	maxModelSize = 4 << 20
	maxYAMLSize  = 32 << 20
)

// tree lists and reads a native project's files.
type tree struct{ filetree.Tree }

func newTree(root string, overlay map[string][]byte) tree {
	const tooLarge = "Split it. Rows belong in a seed, and more than a seed holds in a source."
	return tree{filetree.Tree{Root: root, Overlay: overlay, TooLarge: tooLarge}}
}

// list gives the files below a folder, sorted. It follows links, and leaves out
// what editors and file managers drop there: names that start with a dot or ~$.
func (t tree) list(folder string, diags *diag.List) []string {
	var files []string
	var walk func(folder string, above []os.FileInfo)
	walk = func(folder string, above []os.FileInfo) {
		info, err := os.Stat(t.OnDisk(folder))
		if err != nil {
			diags.Add(t.unreached(folder, err)...)
			return
		}
		if slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return
		}
		entries, err := os.ReadDir(t.OnDisk(folder))
		if err != nil {
			diags.Add(filetree.Unreadable(folder, err))
		}
		for _, entry := range entries {
			name, isFolder := folder+"/"+entry.Name(), entry.IsDir()
			if entry.Type()&fs.ModeSymlink != 0 {
				target, err := os.Stat(t.OnDisk(name))
				isFolder = err == nil && target.IsDir() || err != nil && extension(name) == ""
			}
			switch _, replaced := t.Overlay[name]; {
			case replaced || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$"):
			case isFolder:
				walk(name, append(above, info))
			default:
				files = append(files, name)
			}
		}
	}
	walk(folder, nil)
	for name, content := range t.Overlay {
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
	if _, absent := os.Lstat(t.OnDisk(folder)); errors.Is(absent, fs.ErrNotExist) {
		return nil
	}
	return diag.List{diag.FileNotRead.Errorf("this folder cannot be reached, so nothing in it is read: %v",
		errors.Unwrap(err)).
		At(diag.Pos{Path: folder}).WithHint("Mend the link, or remove it if what it held is gone.")}
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func (t tree) text(name string, limit int64) (*textfile.File, diag.List) {
	file, err := t.Text(name, limit)
	return file, diag.From(err, diag.UnreadableFile)
}

func (t tree) seed(name string) (*model.SeedFile, diag.List) {
	file := &model.SeedFile{Path: name}
	reader, _, err := t.Open(name, seed.MaxSize)
	if err != nil {
		return file, diag.From(err, diag.UnreadableFile)
	}
	defer func() { _ = reader.Close() }()
	hash := sha256.New()
	if file.Size, err = io.Copy(hash, reader); err != nil {
		return file, diag.List{filetree.Unreadable(name, err)}
	}
	file.Hash = hex.EncodeToString(hash.Sum(nil))
	return file, nil
}
