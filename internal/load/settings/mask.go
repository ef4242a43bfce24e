package settings

import (
	"regexp"
	"slices"
	"strings"
)

var (
	keyInLine = regexp.MustCompile(`(?:^\s*|[{,]\s*)([\w.-]+)(?::(?:\s|$)|\s+=)`)
	tomlTable = regexp.MustCompile(`^\s*\[[\w.-]+\]\s*$`)
	// quotedReference has a reference's fallback as its group.
	quotedReference = regexp.MustCompile(`\$\$\{|["']?\$\{\w+(?::-([^}]*))?\}["']?`)
)

// MaskSecrets hides the values in a line of the settings file, bar those of
// moult's own keys, references to the environment, and the code points from keepFrom
// to keepTo. A key that it does not know may be a misspelt password. Every character
// keeps its column.
func MaskSecrets(line string, keepFrom, keepTo int) string {
	if tomlTable.MatchString(line) {
		return line
	}
	keys := keyInLine.FindAllStringSubmatchIndex(line, -1)
	references := referenceBytes(line)
	if !strings.Contains(strings.ReplaceAll(line, "${", ""), "{") {
		// Outside braces a comma is a part of the value.
		keys = keys[:min(len(keys), 1)]
	}
	var masked strings.Builder
	column, public := 0, false
	for offset, char := range line {
		if len(keys) > 0 && offset >= keys[0][1] {
			key := strings.ToLower(line[keys[0][2]:keys[0][3]])
			public = slices.Contains(projectKeys, key) || slices.Contains(targetKeys, key) ||
				slices.Contains(retentionKeys, key)
			keys = keys[1:]
		}
		inKey := len(keys) > 0 && offset >= keys[0][0]
		if !public && !inKey && !references[offset] && (column < keepFrom || column >= keepTo) &&
			!strings.ContainsRune(" \t{}", char) {
			char = '*'
		}
		masked.WriteRune(char)
		column++
	}
	return masked.String()
}

// referenceBytes marks each ${NAME} of a line with its quotes, but not a fallback, which may be a password.
func referenceBytes(line string) []bool {
	marked := make([]bool, len(line))
	for _, at := range quotedReference.FindAllStringSubmatchIndex(line, -1) {
		for i := at[0]; i < at[1] && line[at[0]:at[1]] != "$${"; i++ {
			marked[i] = i < at[2] || i >= at[3]
		}
	}
	return marked
}
