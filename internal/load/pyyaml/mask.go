package pyyaml

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Each stand-in is a character for private use, and replaces one character so that columns stay right.
const (
	maskedQuestionMark = "\U0010fffd"
	maskedBackslash    = "\U0010fffc"
)

var (
	// textQuestionMarks finds question marks that follow a word, and so cannot start a key.
	textQuestionMarks = regexp.MustCompile(`(?:[^\s\[{,:?\\-] *|[^\s\[{,?\\][:-])\?+`)
	escapedSlashes    = strings.NewReplacer(`\\`, `\\`, `\/`, maskedBackslash+"/")
	newerVersion      = regexp.MustCompile(`^((?:\s*#.*\n)*\s*%YAML +1\.)2`)
)

// mask hides from the library what it refuses and PyYAML accepts: a question mark in a plain scalar within brackets,
// the escape \/ and the directive %YAML 1.2. It reports false, and hides nothing, if the text has a stand-in.
func mask(text string) (string, bool) {
	if strings.ContainsAny(text, maskedQuestionMark+maskedBackslash) {
		return text, false
	}
	if strings.Contains(text, "?") {
		text = textQuestionMarks.ReplaceAllStringFunc(text, func(match string) string {
			return strings.ReplaceAll(match, "?", maskedQuestionMark)
		})
	}
	return newerVersion.ReplaceAllString(escapedSlashes.Replace(text), "${1}1"), true
}

// unmask returns the text of a scalar that was read from masked text.
func unmask(n *yaml.Node) string {
	backslash := `\`
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		backslash = ""
	}
	return strings.ReplaceAll(strings.ReplaceAll(n.Value, maskedQuestionMark, "?"), maskedBackslash, backslash)
}
