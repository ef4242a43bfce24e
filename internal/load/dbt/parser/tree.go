package parser

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/filetree"
)

// The limits on a file's size.
const (
	maxTemplateSize = 16 << 20
	maxYAMLSize     = 32 << 20
)

// tree lists a project's files by dbt's rules.
type tree struct{ filetree.Tree }

func newTree(root string, overlay map[string][]byte) tree {
	return tree{filetree.Tree{Root: root, Overlay: overlay, TooLarge: "Split it, or list it in .dbtignore."}}
}

// list gives the files below a folder, sorted, by their paths from that folder. Like dbt, it does not follow a link
// to a folder that it meets on the way, and it passes over the files that editors leave behind.
func (t tree) list(folder string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(t.OnDisk(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, replaced := t.Overlay[path.Join(folder, name)]; !replaced {
			files = append(files, name)
		}
		return nil
	})
	// A link that leads nowhere stays an error, since its models would look removed.
	if _, absent := os.Lstat(t.OnDisk(folder)); errors.Is(absent, fs.ErrNotExist) {
		err = nil
	}
	for name, content := range t.Overlay {
		if below, ok := strings.CutPrefix(name, folder+"/"); content != nil && (ok || folder == ".") {
			files = append(files, below)
		}
	}
	files = slices.DeleteFunc(files, func(name string) bool { return strings.ContainsAny(path.Base(name)[:1], ".#~") })
	slices.Sort(files)
	return files, err
}

// readFile adds a file to the manifest, or reports why it cannot and gives nil.
func (p *parser) readFile(name string, limit int64) *textfile.File {
	file, err := p.tree.Text(name, limit)
	if err != nil {
		p.report(diag.From(err, diag.UnreadableFile)...)
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.manifest.Files[name] = file
	return file
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
