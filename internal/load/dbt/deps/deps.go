// Package deps installs a dbt project's packages, and keeps package-lock.yml as dbt does.
package deps

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Request says what to install.
type Request struct {
	Root string
	// Project may be nil: installing needs no profile, and so no more of dbt_project.yml than can be read without.
	Project    *manifest.Package
	Invocation *manifest.Invocation
	// Upgrade chooses the versions again, even if the lock file is up to date. LockOnly installs nothing.
	Upgrade, LockOnly bool
	// Report, if set, is told of each step and warning.
	Report func(line string)
}

// installer is one run of Install.
type installer struct {
	Request
	// scratch holds what has been fetched, on the file system of the packages' folder.
	scratch string
	hub     map[string]*hubPackage
	pins    map[string]*pin
}

// Install brings the lock file and the packages' folder up to date with packages.yml or dependencies.yml. If it
// fails, both are as they were. Its error is the context's, or a diag.List that holds no secret.
func Install(ctx context.Context, request Request) error {
	if request.Invocation == nil {
		request.Invocation = &manifest.Invocation{Vars: &jinja.Dict{}, Flags: &jinja.Dict{}, LookupEnv: os.LookupEnv}
	}
	in := &installer{Request: request, hub: map[string]*hubPackage{}, pins: map[string]*pin{}}
	err := in.run(ctx)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	found := diag.From(err, diag.PackageUnavailable)
	for i, d := range found {
		found[i].Message, found[i].Hint = redact(d.Message), redact(d.Hint)
	}
	return found.Err()
}

func (in *installer) run(ctx context.Context) error {
	wanted, err := in.readSpecs(in.Root, "")
	if err != nil {
		return err
	} else if len(wanted) == 0 {
		in.report("The project lists no packages.")
		return nil
	}
	name, folder, err := in.project()
	if err != nil {
		return err
	}
	hash, err := specsHash(wanted)
	if err != nil {
		return err
	}
	var locked []spec
	if !in.Upgrade {
		if locked, err = in.readLock(hash); err != nil {
			return err
		}
	}
	cleanUp, err := in.makeScratch(folder)
	if err != nil {
		return err
	}
	defer cleanUp()
	var pins []*pin
	if locked == nil {
		pins, err = in.resolve(ctx, wanted)
	} else if !in.LockOnly {
		pins, err = in.pinAll(ctx, locked)
	}
	if err = cmp.Or(err, checkNames(name, pins)); err != nil {
		return err
	}
	saveLock := func() error {
		if locked != nil {
			return nil
		}
		return in.writeLock(pins, hash)
	}
	if in.LockOnly {
		return saveLock()
	}
	return in.install(ctx, folder, pins, saveLock)
}

// project gives the project's name and the folder for its packages.
func (in *installer) project() (name, folder string, err error) {
	var values []string
	if in.Project != nil && in.Project.Project != nil {
		values = []string{in.Project.Name, textIn(in.Project.Project, "packages-install-path")}
	} else if values, err = in.projectValues(in.Root, "", "name", "packages-install-path"); err != nil {
		return "", "", err
	}
	if folder = cmp.Or(values[1], "dbt_packages"); !filepath.IsAbs(folder) {
		folder = filepath.Join(in.Root, folder)
	}
	if contains(folder, in.Root) {
		return "", "", diag.BadValue.Errorf("packages-install-path holds the project itself").
			At(diag.Pos{Path: projectFile}).WithHint("Name a folder of its own, such as dbt_packages.")
	}
	return values[0], folder, nil
}

func (in *installer) report(format string, args ...any) {
	if in.Report != nil {
		in.Report(redact(fmt.Sprintf(format, args...)))
	}
}

var userInfo = regexp.MustCompile(`(https?://)[^/@\s]+@`)

// redact takes out the credentials of a URL, and the values of dbt's secret variables.
func redact(text string) string { return userInfo.ReplaceAllString(withoutSecrets(text), "$1*****@") }

func withoutSecrets(text string) string {
	secrets := map[string]bool{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "DBT_ENV_SECRET") && value != "" {
			secrets[value] = true
		}
	}
	for _, value := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, value, "*****")
	}
	return text
}
