package imports

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/moult/moult"
	root   = "../../.."
)

// graph maps each package to its imports. This module's packages are named from its root, as in ./starter.
type graph map[string][]string

func isOwn(pkg string) bool { return strings.HasPrefix(pkg, ".") }

func load(t *testing.T) graph {
	t.Helper()
	statSources(t)
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir, list.Stderr = root, os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	g := graph{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, ".")) {
		fields := strings.Fields(line)
		g[fields[0]] = fields[1:]
	}
	return g
}

// statSources keeps `go test` from reusing a result after an import has changed. Its cache knows of the files and
// folders that the test looks at, and not of those that `go list` reads.
func statSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(name) == ".go" || entry.Name() == "go.mod":
			_, err = os.Stat(name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (g graph) packages() []string { return slices.Sorted(maps.Keys(g)) }

// shortestChain returns the imports that lead from a package to the nearest target, both included, or nil.
func (g graph) shortestChain(from string, isTarget func(string) bool) []string {
	seen := map[string]bool{from: true}
	for queue := [][]string{{from}}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g[queue[0][len(queue[0])-1]] {
			if seen[next] {
				continue
			}
			seen[next] = true
			chain := append(slices.Clone(queue[0]), next)
			if isTarget(next) {
				return chain
			}
			queue = append(queue, chain)
		}
	}
	return nil
}

// patterns name packages. A * stands for one element of a path, and a final /... adds all that lies below.
type patterns []string

func (p patterns) and(more ...string) patterns { return slices.Concat(p, more) }

func (p patterns) match(pkg string) bool {
	elements := strings.Split(pkg, "/")
	return slices.ContainsFunc(p, func(pattern string) bool {
		name := pkg
		pattern, withBelow := strings.CutSuffix(pattern, "/...")
		if withBelow {
			name = strings.Join(elements[:min(len(elements), strings.Count(pattern, "/")+1)], "/")
		}
		matched, _ := path.Match(pattern, name) // a malformed pattern matches no package, which is reported
		return matched
	})
}
