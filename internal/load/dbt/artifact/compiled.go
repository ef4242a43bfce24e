package artifact

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

// compiledPath is from target/. A node that shares its file with others gets a folder of that file's name.
func compiledPath(pkg, originalFilePath, nodePath string) string {
	if path.Base(nodePath) != path.Base(originalFilePath) {
		originalFilePath = path.Join(originalFilePath, nodePath)
	}
	// Rooted, a path such as ../shared/a.sql cannot climb out of its package's folder.
	return path.Join("compiled", path.Join("/", pkg), path.Join("/", filepath.ToSlash(originalFilePath)))
}

// WriteCompiled writes each node's SQL under compiled/. Like dbt, it writes none for a snapshot.
func WriteCompiled(dir string, m *manifest.Manifest, compiled map[string]Compiled) error {
	failures := make([]error, len(m.Nodes))
	parallel.Times(len(m.Nodes), func(i int) {
		n := m.Nodes[i]
		code, ok := compiled[n.UniqueID]
		if !ok || !hasCode(n) || n.Type == manifest.Snapshot {
			return
		}
		nodePath := n.Path
		if n.Type == manifest.UnitTest {
			nodePath = path.Join(path.Dir(n.OriginalFilePath), n.Name+".sql")
		}
		file := filepath.FromSlash(compiledPath(n.Package, n.OriginalFilePath, nodePath))
		if !filepath.IsLocal(file) {
			failures[i] = fmt.Errorf("the compiled SQL of %s would lie outside %s", n.UniqueID, dir)
			return
		}
		file = filepath.Join(dir, file)
		failures[i] = writeIfChanged(file, []byte(code.SQL))
	})
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

// writeIfChanged makes a new file directly, which takes a third of the system calls. Replacing an old one instead
// of writing into it follows no link.
func writeIfChanged(path string, data []byte) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := os.OpenFile(path, flags, 0o644)
	if err == nil {
		_, err = file.Write(data)
		return errors.Join(err, file.Close())
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return replaceFile(path, data)
}
