package settings

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIsDbt(t *testing.T) {
	for text, want := range map[string]bool{"": false, "dbt: false": false, "dbt: true": true, "dbt: [": false} {
		root := folderWith(t, DbtProjectFile, "")
		if !IsDbt(root) {
			t.Error("dbt_project.yml alone makes a dbt project")
		}
		if err := os.WriteFile(filepath.Join(root, "moult.yaml"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if IsDbt(root) != want {
			t.Errorf("%q: want %v", text, want)
		}
		if _, diags := Load(Request{Dir: root, Adapters: testAdapters}); want && !diags.HasErrors() {
			t.Error("Load takes a dbt project for a native one")
		}
	}
}

func TestFindRootOfADbtProject(t *testing.T) {
	dbt, native := folderWith(t, DbtProjectFile, ""), folderWith(t, "moult.yaml", "")
	models := filepath.Join(dbt, "models")
	if err := os.MkdirAll(models, 0o777); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ working, variable, want string }{
		{models, "", dbt}, {t.TempDir(), dbt, dbt}, {native, dbt, native},
	} {
		t.Chdir(c.working)
		t.Setenv("DBT_PROJECT_DIR", c.variable)
		want, _ := filepath.EvalSymlinks(c.want)
		if root, err := FindRoot(""); root != want {
			t.Errorf("%+v: got %s, %v", c, root, err)
		}
	}
}
