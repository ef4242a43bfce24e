package deps

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

const scratchPrefix = ".moult-deps-"

// makeScratch makes the scratch folder inside the packages' own, so that moving a package into place is a rename.
func (in *installer) makeScratch(folder string) (cleanUp func(), err error) {
	_, missing := os.Lstat(folder)
	if in.LockOnly {
		folder, missing = os.TempDir(), nil
	}
	if err = os.MkdirAll(folder, 0o777); err == nil {
		in.scratch, err = os.MkdirTemp(folder, scratchPrefix)
	}
	if err != nil {
		return nil, diag.PackageUnavailable.Errorf("cannot write to the packages' folder: %v", err)
	}
	return func() {
		_ = os.RemoveAll(in.scratch)
		if missing != nil {
			_ = os.Remove(folder) // if it is still empty
		}
	}, nil
}

// install replaces the packages in the folder. If that fails, or commit does, it puts the old ones back.
func (in *installer) install(ctx context.Context, folder string, pins []*pin, commit func() error) error {
	for _, p := range pins {
		if err := in.stage(ctx, folder, p); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var moves [][2]string
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); path != in.scratch && isReplaced(path, entry, pins) {
			moves = append(moves, [2]string{path, filepath.Join(in.scratch, "old-"+entry.Name())})
		}
	}
	for _, p := range pins {
		moves = append(moves, [2]string{p.folder, filepath.Join(folder, p.name)})
	}
	done := 0
	for err = ctx.Err(); err == nil && done < len(moves); {
		if err = os.Rename(moves[done][0], moves[done][1]); err == nil {
			done++
		}
	}
	if err == nil {
		err = commit()
	}
	if err != nil {
		for _, move := range slices.Backward(moves[:done]) {
			_ = os.Rename(move[1], move[0]) // the first error is the one to report
		}
		return err
	}
	for _, p := range pins {
		in.report("Installed %s from %s", p.name, strings.TrimSpace(p.source+" "+p.version))
		for _, note := range p.notes {
			in.report("%s", note)
		}
	}
	return nil
}

// isReplaced spares whatever is not a package, in case the folder holds other work.
func isReplaced(path string, entry fs.DirEntry, pins []*pin) bool {
	_, err := os.Stat(filepath.Join(path, projectFile))
	return err == nil || entry.Type() == fs.ModeSymlink || strings.HasPrefix(entry.Name(), scratchPrefix) ||
		slices.ContainsFunc(pins, func(p *pin) bool { return p.name == entry.Name() })
}

// stage leaves the package's folder in the scratch folder, ready to be moved.
func (in *installer) stage(ctx context.Context, folder string, p *pin) (err error) {
	switch p.kind {
	case hub:
		p.folder, err = in.download(ctx, p.spec, p.url)
		return cmp.Or(err, p.checkIsProject())
	case local:
		original, link := realPath(p.folder), filepath.Join(in.scratch, "link-"+p.name)
		if contains(folder, original) {
			return p.unavailable("the local package %s is inside the folder that installing replaces", p.source).
				WithHint("Move it out of there.")
		}
		p.folder = link
		if err = os.Symlink(original, link); err != nil && !contains(original, folder) {
			err = os.CopyFS(link, os.DirFS(original)) // Windows does not let everyone make links
		}
	}
	return err
}

// realPath follows links, where the path exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// contains reports whether a path is a folder or lies inside it.
func contains(folder, path string) bool {
	relative, err := filepath.Rel(realPath(folder), realPath(path))
	return err == nil && filepath.IsLocal(relative)
}
