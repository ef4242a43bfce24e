package selector

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

const (
	separator = string(filepath.Separator)
	wildcards = "*?[]"
)

var globPart = regexp.MustCompile(`(?s)\[!?\]?[^\]]*\]|.`)

// glob matches as Python's fnmatch does: a star also crosses dots and slashes, and a backslash is a letter.
func glob(pattern string) func(string) bool {
	if !strings.ContainsAny(pattern, wildcards) {
		return func(text string) bool { return text == pattern }
	}
	re, err := regexp.Compile(`(?s)^` + globPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case part[0] != '[' || len(part) < 3:
			return regexp.QuoteMeta(part)
		case part[1] == '!':
			return "[^" + regexp.QuoteMeta(part[2:len(part)-1]) + "]"
		}
		return "[" + regexp.QuoteMeta(part[1:len(part)-1]) + "]"
	}) + `$`)
	if err != nil { // a range that runs backwards holds nothing
		return func(string) bool { return false }
	}
	return re.MatchString
}

// byFQN matches a node's name, or the start of its fully qualified name with or without the package.
func (s *selection) byFQN(value string) predicate {
	if s.flatFQNs == nil {
		for _, n := range s.m.Nodes {
			s.flatFQNs = append(s.flatFQNs, strings.Split(strings.Join(n.FQN, "."), "."))
		}
	}
	parts := strings.Split(value, ".")
	plain := slices.IndexFunc(parts, func(part string) bool { return strings.ContainsAny(part, wildcards) })
	if plain < 0 {
		plain = len(parts)
	}
	whole, rest := glob(value), glob(strings.Join(parts[plain:], "."))
	if len(parts) > 1 {
		whole = func(name string) bool { return name == value }
	}
	versioned := strings.Join(parts[max(0, len(parts)-2):], "_")
	starts := func(fqn []string) bool {
		return len(fqn) >= len(parts) && slices.Equal(fqn[:plain], parts[:plain]) &&
			(plain == len(parts) || rest(strings.Join(fqn[plain:], ".")))
	}
	return func(n *manifest.Node) bool {
		last := len(n.FQN) - 1
		switch {
		case n.Type == manifest.Source || last < 1:
			return false
		case n.Type == manifest.Model && n.Version != nil:
			if whole(n.FQN[last-1]) || n.FQN[last-1]+"_"+n.FQN[last] == versioned {
				return true
			}
		case whole(n.FQN[last]):
			return true
		}
		fqn := s.flatFQNs[s.index[n.UniqueID]]
		return starts(fqn) || starts(fqn[1:])
	}
}

// byPath matches a node's file, a folder above that file, or the node's properties file. As in dbt, a package's node
// is known by its path inside the package, and matches where the project has a file or folder of that name.
func (s *selection) byPath(value string) (predicate, error) {
	if filepath.IsAbs(value) {
		return nil, diag.BadSelector.Errorf("the path %s is absolute", value).
			WithHint("Write it from the project's folder, as in models/staging.")
	}
	pattern := strings.NewReplacer(`\`, `\\`, "{", `\{`, "}", `\}`).Replace(path.Clean(filepath.ToSlash(value)))
	known := map[string]bool{}
	matches := func(file string) bool {
		found, ok := known[file]
		if !ok {
			if found = doublestar.MatchUnvalidated(pattern, file); found {
				_, err := os.Stat(filepath.Join(s.request.Root, file))
				found = err == nil
			}
			known[file] = found
		}
		return found
	}
	return func(n *manifest.Node) bool {
		if _, patch, ok := strings.Cut(n.PatchPath, "://"); ok && matches(patch) {
			return true
		}
		for file := path.Clean(n.OriginalFilePath); !matches(file); file = path.Dir(file) {
			if file == path.Dir(file) {
				return false
			}
		}
		return true
	}, nil
}

func byFile(value string) predicate {
	matches := glob(value)
	return func(n *manifest.Node) bool {
		name := path.Base(n.OriginalFilePath)
		return matches(name) || matches(strings.TrimSuffix(name, path.Ext(name)))
	}
}

func bySource(value string) (predicate, error) {
	parts := strings.Split(value, ".")
	switch len(parts) {
	case 1:
		parts = []string{"*", value, "*"}
	case 2:
		parts = []string{"*", parts[0], parts[1]}
	case 3:
	default:
		return nil, diag.BadSelector.Errorf("source:%s has too many parts", value).
			WithHint("Write source:SOURCE, source:SOURCE.TABLE or source:PACKAGE.SOURCE.TABLE.")
	}
	pkg, source, table := glob(parts[0]), glob(parts[1]), glob(parts[2])
	return func(n *manifest.Node) bool {
		return n.Type == manifest.Source && pkg(n.Package) && source(n.SourceName) && table(n.Name)
	}, nil
}

// byName is for the methods that are called after a kind of node.
func byName(kind manifest.ResourceType, value string) (predicate, error) {
	parts := strings.Split(value, ".")
	if len(parts) > 2 {
		return nil, diag.BadSelector.Errorf("%s:%s has too many parts", kind, value).
			WithHint("Write %[1]s:NAME or %[1]s:PACKAGE.NAME.", kind)
	}
	if len(parts) == 1 {
		parts = []string{"*", value}
	}
	pkg, name := glob(parts[0]), glob(parts[1])
	return func(n *manifest.Node) bool { return n.Type == kind && pkg(n.Package) && name(n.Name) }, nil
}
