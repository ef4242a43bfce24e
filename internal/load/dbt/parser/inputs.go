package parser

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/filetree"
	"github.com/moult/moult/internal/load/seed"
)

// The roles of a file that are no resource types of nodes.
const (
	macroFile      manifest.ResourceType = "macro"
	docsFile       manifest.ResourceType = "docs"
	propertiesFile manifest.ResourceType = "properties"
	fixtureFile    manifest.ResourceType = "fixture"
)

// input is a file that dbt would read.
type input struct {
	project *project
	role    manifest.ResourceType
	// path is from the folder of its kind, and original from the package's folder.
	path, original string
	// file is nil for a seed, and for a file that could not be read.
	file *textfile.File
}

func (in *input) fromRoot() string { return in.project.fromRoot(in.original) }

// resourceFolders gives each kind's default folder and the keys of dbt_project.yml that replace it.
var resourceFolders = []struct {
	role       manifest.ResourceType
	fallback   string
	keys       []string
	extensions []string
}{
	{manifest.Model, "models", []string{"model-paths", "source-paths"}, []string{".sql", ".py"}},
	{manifest.Seed, "seeds", []string{"seed-paths", "data-paths"}, []string{".csv"}},
	{manifest.Snapshot, "snapshots", []string{"snapshot-paths"}, []string{".sql"}},
	{manifest.Analysis, "analyses", []string{"analysis-paths"}, []string{".sql"}},
	{manifest.Test, "tests", []string{"test-paths"}, []string{".sql"}},
	{manifest.Function, "functions", []string{"function-paths"}, []string{".sql", ".py"}},
	{macroFile, "macros", []string{"macro-paths"}, []string{".sql"}},
}

// readInputs finds and reads the files of all packages.
func (p *parser) readInputs() []*input {
	inputs := gather(p.projects, p.findInputs)
	parallel.Each(inputs, func(in *input) {
		switch in.role {
		case manifest.Seed:
		case propertiesFile:
			in.file = p.readFile(in.fromRoot(), maxYAMLSize)
		default:
			in.file = p.readFile(in.fromRoot(), maxTemplateSize)
		}
	})
	return inputs
}

func (p *parser) findInputs(proj *project) []*input {
	var rules ignoreRules
	if name := proj.fromRoot(".dbtignore"); p.tree.Exists(name) {
		if file := p.readFile(name, maxYAMLSize); file != nil {
			rules = parseIgnoreRules(file.Text)
		}
	}
	var inputs []*input
	// Folders may overlap, and a file has each role once.
	seen := map[[2]string]bool{}
	walk := func(folder string, roleOf func(name, extension string) manifest.ResourceType) {
		names, err := p.tree.list(proj.fromRoot(folder))
		if err != nil {
			p.report(filetree.Unreadable(proj.fromRoot(folder), err))
		}
		for _, name := range names {
			role, original := roleOf(name, strings.ToLower(path.Ext(name))), path.Join(folder, name)
			key := [2]string{string(role), original}
			if role != "" && !seen[key] && original != projectFile && !rules.ignores(original) {
				seen[key] = true
				inputs = append(inputs, &input{project: proj, role: role, path: name, original: original})
			}
		}
	}
	docsEverywhere := isNull(proj.yaml.Get("docs-paths"))
	for _, kind := range resourceFolders {
		for _, folder := range proj.folders(kind.fallback, kind.keys...) {
			walk(folder, func(name, extension string) manifest.ResourceType {
				switch inTests := kind.role == manifest.Test; {
				case extension == ".yml" || extension == ".yaml":
					return propertiesFile
				case extension == ".md" && docsEverywhere:
					return docsFile
				case inTests && strings.HasPrefix(name, "fixtures/") && (extension == ".sql" || extension == ".csv"):
					return fixtureFile
				case !slices.Contains(kind.extensions, extension):
					return ""
				case inTests && strings.HasPrefix(name, "generic/"):
					return macroFile
				}
				return kind.role
			})
		}
	}
	for _, folder := range proj.folders("", "docs-paths") {
		walk(folder, func(_, extension string) manifest.ResourceType {
			if extension == ".md" {
				return docsFile
			}
			return ""
		})
	}
	return inputs
}

// withRole gives the files of one role that could be read.
func withRole(inputs []*input, role manifest.ResourceType) []*input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return in.role != role || in.file == nil })
}

// checksum is dbt's hash of a file's text.
func checksum(text string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(text)))
	return hex.EncodeToString(sum[:])
}

// maxChecksumSize is the size beyond which dbt takes no checksum of a seed.
const maxChecksumSize = 1 << 20

// hashSeed reads a seed's file without keeping it. A large seed's Checksum is its path, as in dbt.
func (p *parser) hashSeed(n *manifest.Node) {
	reader, size, err := p.tree.Open(n.Pos.Path, seed.MaxSize)
	if err != nil {
		p.report(diag.From(err, diag.UnreadableFile)...)
		return
	}
	defer func() { _ = reader.Close() }()
	hash := sha256.New()
	var text strings.Builder
	sink := io.Writer(hash)
	if size <= maxChecksumSize {
		sink = io.MultiWriter(hash, &text)
	}
	if n.FileSize, err = io.Copy(sink, reader); err != nil {
		p.report(filetree.Unreadable(n.Pos.Path, err))
	}
	n.FileHash = hex.EncodeToString(hash.Sum(nil))
	n.Checksum = n.OriginalFilePath
	if size <= maxChecksumSize {
		n.Checksum = checksum(text.String())
	}
}
