package web

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// need skips a test for want of a tool. In CI that is a failure.
func need(t *testing.T, err error, how string) {
	t.Helper()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%v: %s", err, how)
	} else if err != nil {
		t.Skipf("%v: %s", err, how)
	}
}

// With SCREENSHOTS set to a folder, the steps leave pictures there.
func TestInChromium(t *testing.T) {
	_, err := fs.Stat(assets, "assets/bundle/main.js")
	need(t, err, "run go generate ./internal/ide/web")
	chromium, err := exec.LookPath("chromium")
	need(t, err, "install Chromium")

	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS("../../../examples/shop")))
	must(t, os.WriteFile(filepath.Join(root, "moult.yaml"), []byte("name: shop\nvars: {regular_from: 100}\n"), 0o666))
	steps := exec.CommandContext(t.Context(), "node", "--test", "--test-reporter=spec", "test/editor.test.js")
	steps.Dir = "client"
	steps.Env = append(os.Environ(), "PROJECT="+root, "CHROMIUM="+chromium,
		"EDITOR_URL="+serve(t, root, Tokens{}).URL, "GUARDED_URL="+serve(t, root, Tokens{Read: "looking"}).URL)
	output, err := steps.CombinedOutput()
	t.Logf("%s", output)
	must(t, err)
}
