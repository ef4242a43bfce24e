package deps

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// fixture is a project, with a hub on loopback.
type fixture struct {
	*testing.T
	root, url string
	served    map[string]string
	lines     []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, root: filepath.Join(t.TempDir(), "project"), served: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, ok := f.served[r.URL.Path]; ok {
			_, _ = w.Write([]byte(body))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	t.Setenv("DBT_PACKAGE_HUB_URL", f.url+"/")
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	f.write("dbt_project.yml", "name: p")
	f.publish("org/a", "0.9.0", `1.0.0 "packages":[{"package":"org/b","version":[">=1.0.0","<2.0.0"]}]`, "1.1.0-rc1")
	f.publish("org/b", "1.0.0", "1.5.0", `1.6.0 "require_dbt_version":[">=3.0.0"]`, "2.0.0")
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// publish takes versions, each of which may be followed by more of its JSON.
func (f *fixture) publish(name string, versions ...string) {
	var releases []string
	project := "p_" + filepath.Base(name)
	for _, text := range versions {
		version, more, _ := strings.Cut(text, " ")
		path := "/" + project + version
		f.served[path] = f.archive(tar.Header{Name: "top/dbt_project.yml"}, tar.Header{Name: "top/" + version})
		releases = append(releases, fmt.Sprintf(`%q:{%s}`, version,
			strings.TrimSuffix(fmt.Sprintf(`"name":%q,"downloads":{"tarball":%q},%s`, project, f.url+path, more), ",")))
	}
	f.served["/api/v1/"+name+".json"] = `{"versions":{` + strings.Join(releases, ",") + "}}"
}

func (f *fixture) archive(entries ...tar.Header) string {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, entry := range entries {
		f.check(archive.WriteHeader(&entry))
	}
	f.check(archive.Close())
	f.check(zipped.Close())
	return out.String()
}

func (f *fixture) write(name, text string) {
	path := filepath.Join(f.root, name)
	f.check(os.MkdirAll(filepath.Dir(path), 0o777))
	f.check(os.WriteFile(path, []byte(text), 0o666))
}

func (f *fixture) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(f.root, name))
	return string(data)
}

// installed lists what lies two deep in the packages' folder.
func (f *fixture) installed() string {
	folder := filepath.Join(f.root, "dbt_packages")
	paths, _ := filepath.Glob(filepath.Join(folder, "*", "*"))
	return strings.NewReplacer(folder+"/", "", "dbt_project.yml", "").Replace(strings.Join(paths, " "))
}

func (f *fixture) install(packages string, request Request) error {
	f.write("packages.yml", "packages: "+packages)
	request.Root, request.Report = f.root, func(line string) { f.lines = append(f.lines, line) }
	return Install(f.Context(), request)
}

func (f *fixture) git(args string) string {
	command := exec.Command("git", strings.Fields("-c user.name=a -c user.email=a@example.com "+args)...)
	command.Dir = filepath.Join(f.root, "..", "repo")
	output, err := command.Output()
	f.check(err)
	return strings.TrimSpace(string(output))
}

func (f *fixture) expect(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
