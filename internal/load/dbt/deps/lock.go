package deps

import (
	"crypto/sha1"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

const lockFile = "package-lock.yml"

// specsHash is the lock file's sha1_hash, by which dbt tells whether the list of packages has changed.
func specsHash(specs []spec) (string, error) {
	lines := make([]string, len(specs))
	for i, s := range specs {
		entry := &jinja.Dict{}
		for _, key := range otherKeys[s.kind] {
			entry.Set(key, nil)
		}
		if s.kind == hub {
			entry.Set("install_prerelease", false)
		}
		for key, value := range s.values.All() {
			entry.Set(manifest.Text(key), value)
		}
		entry.Set("unrendered", s.written)
		var err error
		if lines[i], err = jinja.JSON(entry, true); err != nil {
			return "", diag.BadValue.Errorf("the package's entry cannot be read: %v", err).At(s.pos)
		}
	}
	slices.Sort(lines)
	sum := sha1.Sum([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:]), nil
}

// readLock gives the locked packages, or nil if there is no lock file for this list.
func (in *installer) readLock(hash string) ([]spec, error) {
	top, err := readYAML(in.Root, "", lockFile)
	var specs []spec
	if err == nil && manifest.Text(top.Get("sha1_hash").Value()) == hash {
		specs, err = in.specsOf(top.Get("packages"), "")
	}
	if err != nil {
		return nil, diag.From(err, diag.BadValue)[0].WithHint("`moult deps --upgrade` writes the file again.")
	}
	return specs, nil
}

func (p *pin) lockEntry() *jinja.Dict {
	entry := &jinja.Dict{}
	entry.Set("name", p.name)
	// A URL stays as written, since it may take a token from the environment.
	source := p.source
	if p.kind == git || p.kind == tarball {
		source = textIn(p.written, p.kind)
	}
	entry.Set(p.kind, withoutSecrets(source))
	switch p.kind {
	case hub:
		entry.Set("version", p.version)
	case git:
		if entry.Set("revision", p.version); p.text("subdirectory") != "" {
			entry.Set("subdirectory", p.text("subdirectory"))
		}
	}
	return entry
}

func (in *installer) writeLock(pins []*pin, hash string) error {
	text := "packages:\n"
	for _, p := range pins {
		entry, err := pyyaml.Dump(p.lockEntry(), true)
		if err != nil {
			return err
		}
		text += "  - " + strings.ReplaceAll(strings.TrimSpace(entry), "\n", "\n    ") + "\n"
	}
	path := filepath.Join(in.Root, lockFile)
	err := os.WriteFile(path+".new", []byte(text+"sha1_hash: "+hash+"\n"), 0o666)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		_ = os.Remove(path + ".new")
		return diag.PackageUnavailable.Errorf("cannot write the lock file: %v", err).At(diag.Pos{Path: lockFile})
	}
	in.report("Wrote %s", lockFile)
	return nil
}
