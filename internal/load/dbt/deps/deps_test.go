package deps

import (
	"archive/tar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

// The lock files are those that dbt 1.11 wrote for the same lists and the same hub.
func TestLockFiles(t *testing.T) {
	for _, c := range []struct{ packages, lock, hash, installed string }{
		{
			"[{local: ../libs/l}]", "local: ../libs/l,name: p_l;local: ../m,name: p_m",
			"52f46454f2995eee1cdef2d8b72d14fe2f6541ea", "p_l/ p_l/packages.yml p_m/",
		},
		{
			`[{package: org/a, version: [">=0.9.0", "<2.0.0"]}, {package: old/c, version: 1.0.0}]`,
			"name: p_a,package: org/a,version: 1.0.0;name: p_c,package: old/c,version: 1.0.0;" +
				"name: p_b,package: org/b,version: 1.5.0",
			"0d96a77b2fca79fb32bb455518a4ea672c547a38", "p_a/1.0.0 p_a/ p_b/1.5.0 p_b/ p_c/1.0.0 p_c/",
		},
		{
			`[{package: org/a, version: ">=0.9.0", install_prerelease: true}]`,
			"name: p_a,package: org/a,version: 1.1.0-rc1",
			"787a416d8b6f80dad6dd678b20cfbc2039c2a8e5", "p_a/1.1.0-rc1 p_a/",
		},
		{
			`[{local: "{{ '../m' }}"}, {package: org/b, version: "{{ '1.0.0' }}"}]`,
			"local: ../m,name: p_m;name: p_b,package: org/b,version: 1.0.0",
			"d954edb1848a2ccf11f0dce20cae7ba7ca736a54", "p_b/1.0.0 p_b/ p_m/",
		},
	} {
		f := newFixture(t)
		f.publish("old/c", "1.0.0")
		f.write("../libs/l/dbt_project.yml", "name: p_l")
		f.write("../libs/l/packages.yml", "packages: [{local: ../m}]")
		f.write("../m/dbt_project.yml", "name: p_m")
		for range 2 { // the second time, from the lock file
			f.check(f.install(c.packages, Request{}))
			f.expect(f.read(lockFile),
				"packages:\n  - "+strings.NewReplacer(",", "\n    ", ";", "\n  - ").Replace(c.lock)+
					"\nsha1_hash: "+c.hash+"\n")
			f.expect(f.installed(), c.installed)
		}
	}
}

func TestTheLockHoldsUntilAnUpgrade(t *testing.T) {
	f := newFixture(t)
	const packages = `[{package: org/b, version: ">=1.0.0"}]`
	f.check(f.install(packages, Request{LockOnly: true}))
	f.expect(f.installed(), "")
	f.publish("org/b", "2.0.0", "2.10.0", "2.9.0")
	f.write("dbt_packages/gone/dbt_project.yml", "")
	f.write("dbt_packages/notes/keep", "")
	f.check(f.install(packages, Request{}))
	f.expect(f.installed(), "notes/keep p_b/2.0.0 p_b/")
	f.check(f.install(packages, Request{Upgrade: true}))
	f.expect(f.installed(), "notes/keep p_b/2.10.0 p_b/")
}

func TestAnOlderVersionDropsTheNeedsOfTheNewer(t *testing.T) {
	f := newFixture(t)
	f.publish("org/c", `1.0.0 "packages":[{"package":"org/a","version":"<1.0.0"}]`)
	f.served["/api/v1/org/c.json"] = `{"name":"c","redirectnamespace":"new",` + f.served["/api/v1/org/c.json"][1:]
	f.check(f.install(`[{package: org/a, version: ">=0.1.0"}, {package: org/c, version: 1.0.0}]`, Request{}))
	f.expect(f.installed(), "p_a/0.9.0 p_a/ p_c/1.0.0 p_c/")
	f.expect(f.lines[0], "Warning: org/c has moved to new/c. List it under that name.")
}

func TestGit(t *testing.T) {
	f := newFixture(t)
	f.write("../repo/dbt_project.yml", "name: top")
	f.write("../repo/sub/dbt_project.yml", "name: below")
	for _, args := range []string{"init -b main", "add .", "commit -m one", "tag -a v1 -m one"} {
		f.git(args)
	}
	first := f.git("rev-parse HEAD")
	f.write("../repo/sub/new", "")
	f.git("add .")
	f.git("commit -m two")
	for entry, want := range map[string]string{
		"": "top/ top/sub", "subdirectory: sub, revision: main": "below/ below/new",
		"subdirectory: sub, revision: v1": "below/", "subdirectory: sub, revision: '" + first[:9] + "'": "below/",
	} {
		f.check(f.install("[{git: ../repo, "+entry+"}]", Request{}))
		f.expect(f.installed(), want)
	}

	t.Setenv("DBT_ENV_SECRET_PLACE", "../repo")
	const url = "{{ env_var('DBT_ENV_SECRET_PLACE') }}"
	for range 2 {
		f.lines = nil
		f.check(f.install(`[{git: "`+url+`", revision: v1}]`, Request{}))
		if all := f.read(lockFile) + strings.Join(f.lines, "\n"); strings.Contains(all, "../repo") ||
			!strings.Contains(all, "revision: "+first) {
			t.Error(all)
		}
	}
	for packages, want := range map[string]string{
		`[{git: "` + url + `", revision: v9}]`:                           "cannot get the revision v9 of *****",
		"[{git: ../repo, revision: v1}, {git: ../repo, revision: main}]": "no revision of",
		"[{git: ../repo, revision: --all}]":                              "is not the name of a tag",
		"[{git: ../repo, subdirectory: absent}]":                         "has no dbt_project.yml",
	} {
		if err := f.install(packages, Request{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", packages, err)
		}
	}
}

func TestAFailureLeavesTheOldPackages(t *testing.T) {
	f := newFixture(t)
	f.served["/flat"] = f.archive(tar.Header{Name: "./dbt_project.yml"}, tar.Header{Name: "./x"})
	f.check(f.install("[{tarball: '"+f.url+"/flat', name: old}]", Request{}))
	lock := f.read(lockFile)
	f.served["/up"] = f.archive(tar.Header{Name: "../../../../../escaped"})
	f.served["/linked"] = f.archive(tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: filepath.Dir(f.root)},
		tar.Header{Name: "out/escaped"})
	f.served["/chained"] = f.archive(tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "."},
		tar.Header{Name: "a/b", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "a/b/escaped"})
	f.served["/cut"] = f.served["/flat"][:len(f.served["/flat"])-4]
	delete(f.served, "/p_b2.0.0")
	f.write("twin/dbt_project.yml", "name: p_b")
	for _, c := range []struct {
		packages string
		code     diag.Code
		want     string
	}{
		{"{package: org/none, version: 1.0.0}", diag.PackageUnavailable, "the hub has no package"},
		{"{package: org/b, version: 7.0.0}", diag.PackageUnavailable, "no version 7.0.0"},
		{"{package: org/b, version: 1.6.0}", diag.PackageUnavailable, "is not for dbt"},
		{"{package: org/a, version: 0.9.0}, {package: org/b, version: 2.0.0}", diag.PackageUnavailable,
			"cannot download"},
		{"{package: org/a, version: 1.0.0}, {package: org/b, version: 2.0.0}", diag.PackageConflict,
			"no version of org/b"},
		{"{package: org/b, version: 1.0.0}, {local: twin}", diag.PackageConflict, "both named p_b"},
		{"{package: org/b, version: 1.0}", diag.BadValue, "three numbers"},
		{"{package: org/b}", diag.BadValue, "needs a version"},
		{"{git: x, revison: v1}", diag.BadValue, "does not take revison"},
		{"{local: absent}", diag.PackageUnavailable, "has no dbt_project.yml"},
		{"{tarball: 'URL/flat', name: ../escaped}", diag.PackageUnavailable, "cannot be its folder's"},
		{"{tarball: 'URL/up', name: n}", diag.PackageUnavailable, "outside the package"},
		{"{tarball: 'URL/linked', name: n}", diag.PackageUnavailable, "has no dbt_project.yml"},
		{"{tarball: 'URL/chained', name: n}", diag.PackageUnavailable, "cannot download"},
		{"{tarball: 'URL/cut', name: n}", diag.PackageUnavailable, "unexpected EOF"},
	} {
		found, _ := diag.Of(f.install("["+strings.ReplaceAll(c.packages, "URL", f.url)+"]", Request{}))
		if len(found) != 1 || found[0].Code != c.code || !strings.Contains(found[0].Message, c.want) {
			t.Errorf("%s: got %v", c.packages, found)
		}
		f.expect(f.installed()+f.read(lockFile), "old/ old/x"+lock)
	}
	if _, err := os.Stat(filepath.Join(f.root, "..", "escaped")); err == nil {
		t.Error("an archive wrote outside its folder")
	}

	// The packages are in place by the time that the lock file is written.
	f.write(lockFile+".new/in-the-way", "")
	if err := f.install("[{package: org/b, version: 1.0.0}]", Request{}); err == nil {
		t.Error("the lock file cannot have been written")
	}
	f.expect(f.installed(), "old/ old/x")
}

func TestInstallPath(t *testing.T) {
	f := newFixture(t)
	f.write("kit/dbt_project.yml", "name: kit")
	for folder, want := range map[string]string{"..": "holds the project itself", "kit": "is inside the folder"} {
		f.write("dbt_project.yml", "name: p\npackages-install-path: "+folder)
		if err := f.install("[{local: kit}]", Request{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", folder, err)
		}
	}
	f.write("dbt_project.yml", "name: p\npackages-install-path: vendor/dbt")
	f.check(os.Remove(filepath.Join(f.root, "packages.yml")))
	f.write("dependencies.yml", "packages: [{local: kit}]")
	f.check(Install(t.Context(), Request{Root: f.root}))
	target, _ := os.Readlink(filepath.Join(f.root, "vendor", "dbt", "kit"))
	f.expect(target, realPath(filepath.Join(f.root, "kit")))
}

// The hash is the one that dbt 1.11 wrote.
func TestHashOfGitAndNamedEntries(t *testing.T) {
	f := newFixture(t)
	f.write("packages.yml", `packages:
  - {git: "https://example.com/r.git", revision: v1, subdirectory: sub, warn-unpinned: false}
  - {git: "https://example.com/r.git"}
  - {local: ../m, name: x}`)
	in := installer{Request: Request{Invocation: &manifest.Invocation{}}}
	specs, err := in.readSpecs(f.root, "")
	f.check(err)
	hash, err := specsHash(specs)
	f.check(err)
	f.expect(hash, "9af6be398154c88cb376e9e7eeaa962a2a02155b")
}
