package refactor

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/sql/parse"
)

// moveConfigs carries the block that dbt_project.yml has for the model to its new name and folder.
func (v *dbtMover) moveConfigs() error {
	d, n := v.w.document(projectFile), v.nodes[0]
	if d == nil {
		return nil
	}
	for _, test := range v.w.Loaded.Manifest.Nodes {
		if at := len(test.FQN) - 2; test.Type == manifest.UnitTest && at > 0 && test.FQN[at] == v.from {
			if key, _ := keyAt(d.root.Get("unit_tests"), test.FQN[:at+1]); key != nil {
				v.draft.add(d.File, d.setScalar(key, v.to))
			}
		}
	}
	// The path is the package, the folders below the one for such nodes, and the file or the model.
	section, oldPath := d.root.Get(string(n.Type)+"s"), n.FQN
	if n.Version != nil {
		oldPath = oldPath[:len(oldPath)-1]
	}
	if n.Type == manifest.Snapshot {
		for i := len(oldPath) - 1; i > 0 && i >= len(oldPath)-2; i-- {
			if key, _ := keyAt(section, oldPath[:i+1]); key != nil && oldPath[i] == v.from {
				v.draft.add(d.File, d.setScalar(key, v.to))
			}
		}
		return nil
	}
	key, block := keyAt(section, oldPath)
	if key == nil {
		return nil
	}
	top := strings.TrimSuffix(n.Pos.Path, n.Path)
	folder := path.Dir(strings.TrimPrefix(v.paths[n], top))
	newPath := slices.DeleteFunc(slices.Concat(oldPath[:1], strings.Split(folder, "/"), []string{v.to}),
		func(part string) bool { return part == "." })
	if slices.Equal(oldPath[:len(oldPath)-1], newPath[:len(newPath)-1]) {
		v.draft.add(d.File, d.setScalar(key, v.to))
		return nil
	}
	return v.moveBlock(d, section, key, block, newPath)
}

// keyAt follows a path of keys, and gives the last with its value, or nil.
func keyAt(mapping *pyyaml.Node, keys []string) (key, value *pyyaml.Node) {
	for _, name := range keys {
		if value = mapping.Get(name); value == nil {
			return nil, nil
		}
		i := slices.IndexFunc(mapping.Keys, func(key *pyyaml.Node) bool { return textOf(key) == name })
		key, mapping = mapping.Keys[i], value
	}
	return key, value
}

// moveBlock moves the lines of a key and its value, with their comments, below other keys.
func (v *dbtMover) moveBlock(d *document, section, key, block *pyyaml.Node, newPath []string) error {
	parent := section
	for ; len(newPath) > 1 && parent.Get(newPath[0]) != nil; newPath = newPath[1:] {
		parent = parent.Get(newPath[0])
	}
	first, start := d.Line(key.Pos.Line)
	indent := d.indent(key.Start)
	if parent.Kind != pyyaml.Mapping || d.isFlow(parent) || parent == block || !strings.HasPrefix(first, indent) ||
		parent.Get(newPath[0]) != nil {
		return diag.MoveBlocked.Errorf("the settings of %s cannot be moved to its new folder", v.from).At(key.Pos).
			WithHint("Move them into the model's config() first.")
	}
	last := key.Pos.Line
	for number := last + 1; ; number++ {
		line, offset := d.Line(number)
		if offset == len(d.Text) || strings.TrimSpace(line) != "" && !strings.HasPrefix(line, indent+" ") {
			break
		}
		if strings.TrimSpace(line) != "" {
			last = number
		}
	}
	nl, at := d.Newline(), d.start(parent)
	var moved strings.Builder
	below := d.indent(at)
	for _, folder := range newPath[:len(newPath)-1] {
		moved.WriteString(below + yamlScalar(folder) + ":" + nl)
		below += "  "
	}
	moved.WriteString(below + yamlScalar(v.to) + d.Text[key.End:start+len(first)] + nl)
	for number := key.Pos.Line + 1; number <= last; number++ {
		if line, _ := d.Line(number); strings.TrimSpace(line) != "" {
			moved.WriteString(below + line[len(indent):])
		}
		moved.WriteString(nl)
	}
	_, end := d.Line(last + 1)
	_, lineStart := d.Line(d.Pos(at, at).Line)
	cut := parse.Span{Start: start, End: end}
	// A ref in a hook of the block moves with it.
	text := moved.String()
	v.draft[d.File] = slices.DeleteFunc(v.draft[d.File], func(s splice) bool { return cut.Contains(s.Span) })
	inner := &dbtMover{from: v.from, to: v.to, nodes: v.nodes, draft: draft{}}
	file := &textfile.File{Text: text}
	inner.renameCalls(file, parse.Span{End: len(text)})
	v.draft.add(d.File, insertion(lineStart, spliced(text, inner.draft[file])), splice{Span: cut})
	return nil
}

// noteSelectors tells of a selector that names the model, since a value there may as well be a folder or a tag.
func (v *dbtMover) noteSelectors() {
	const name = "selectors.yml"
	data, _ := os.ReadFile(filepath.Join(v.w.Settings.Root, name)) // most projects have none
	file, err := textfile.Decode(name, data)
	if err != nil || v.from == v.to {
		return
	}
	if found := wordFinder(v.from)(file.Text); found != nil {
		v.notices.Add(diag.LeftUnedited.Noticef("a selector names %s, and is left as it is", v.from).
			At(file.Pos(found[0].Start, found[0].End)).WithHint("If it means the model, change it to %s.", v.to))
	}
}
