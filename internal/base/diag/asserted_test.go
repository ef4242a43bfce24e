package diag

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	definition = regexp.MustCompile(`(\w+) += define\("(M\d+)"`)
	// A test names a code by its number or its variable. A method call on the variable only makes a diagnostic.
	mention = regexp.MustCompile(`\b(M\d{3})\b|\bdiag\.(\w+)(?:[^.\w]|$)`)
	// Comments, checks that a code is absent, and look-ups in the manual do not show that moult reports the code.
	noAssertion = regexp.MustCompile(`^\s*(//|#)|! (stdout|stderr|grep) |neverSaid|\bexplain\b`)
	testFile    = regexp.MustCompile(`_test\.go$|(adaptertest|cloudtest)/.*\.go$|testdata/.*\.(txtar|txt|golden)$`)
)

func TestEveryCodeIsAssertedBySomeTest(t *testing.T) {
	repository := os.DirFS("../../..")
	variables, asserted := map[Code]string{}, map[string]bool{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		defines := path.Dir(name) == "internal/base/diag"
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.IsDir() || !defines && !testFile.MatchString(name):
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		for line := range strings.Lines(string(text)) {
			if defines {
				if found := definition.FindStringSubmatch(line); found != nil {
					variables[Code(found[2])] = found[1]
				}
			} else if (strings.Contains(line, "M") || strings.Contains(line, "diag.")) && !noAssertion.MatchString(line) {
				for _, found := range mention.FindAllStringSubmatch(line, -1) {
					asserted[found[1]+found[2]] = true
				}
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range Entries() {
		if variable := variables[entry.Code]; !asserted[string(entry.Code)] && !asserted[variable] {
			t.Errorf("no test asserts %s (diag.%s): %s", entry.Code, variable, entry.Title)
		}
	}
}
