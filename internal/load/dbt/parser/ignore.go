package parser

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreRule is a line of .dbtignore, which has the syntax of .gitignore.
type ignoreRule struct {
	glob                 string
	negated, foldersOnly bool
}

type ignoreRules []ignoreRule

func parseIgnoreRules(text string) ignoreRules {
	var rules ignoreRules
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		rule.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		rules = append(rules, rule)
	}
	return rules
}

// ignores lets the last rule decide that matches the file or a folder above it.
func (rules ignoreRules) ignores(file string) bool {
	ignored := false
	for _, rule := range rules {
		for name := file; name != "." && name != "/"; name = path.Dir(name) {
			if (name != file || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, name) {
				ignored = !rule.negated
				break
			}
		}
	}
	return ignored
}
