package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```$")

// The pages that a new user follows are run as written: each text block has to be a
// part of what the commands before it print.
func TestManualWalks(t *testing.T) {
	t.Parallel()
	for name, page := range map[string]string{
		"readme": "../../../README.md", "tutorial": "../../../docs/tutorial.md", "dbt": "../../../docs/tutorial-dbt.md",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "")
			s.dir = t.TempDir()
			text, err := os.ReadFile(page)
			s.must(err)
			if strings.Contains(string(text), "\ndbt build") {
				need(t, "dbt", "pip install 'dbt-core==1.11.*' dbt-duckdb")
			}
			const ended = "-- end of a block --"
			var script string
			expected := map[int][]string{}
			for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
				if block[1] == "text" {
					last := strings.Count(script, ended) - 1
					expected[last] = append(expected[last], block[2])
				} else if !strings.HasPrefix(block[2], "go ") {
					script += block[2] + "echo '" + ended + "'\n"
				}
			}
			if len(expected) == 0 {
				t.Fatal("the page shows no output")
			}
			printed := strings.Split(s.spawn("bash", "-ec", script).exits(0).stdout.String(), ended)
			for i, texts := range expected {
				for _, want := range texts {
					if !strings.Contains(printed[i], want) {
						t.Errorf("the page shows\n%s\nand the commands print\n%s", want, printed[i])
					}
				}
			}
		})
	}
}
