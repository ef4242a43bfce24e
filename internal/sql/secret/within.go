package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

var (
	keyName = regexp.MustCompile(`(?i)(^|_)(pass(word|wd|phrase)?|secret|token|salt|pepper|key)(_|$)`)
	// jsonString matches the strings of a document, in any of which there may be SQL.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// NamesKey reports whether a variable's name says that it holds a password, a salt or a key.
func NamesKey(variable string) bool { return keyName.MatchString(variable) }

// SealWithin is Seal that also finds a password, a salt or a key inside a longer string literal.
func (s *Set) SealWithin(document []byte) ([]byte, map[Marker]string) {
	if s == nil {
		return document, nil
	}
	document, used := s.Seal(document)
	for marker, key := range s.literals {
		spelled := inJSON(key.text)
		if key.number || !isLong(key.text) || !NamesKey(key.variable) || !bytes.Contains(document, spelled) {
			continue
		}
		document = jsonString.ReplaceAllFunc(document, func(field []byte) []byte {
			var sql string
			if !bytes.Contains(field, spelled) || json.Unmarshal(field, &sql) != nil {
				return field
			}
			var sealed strings.Builder
			done := 0
			for _, l := range s.literalsIn(sql) {
				if !l.number && strings.Contains(l.text, key.text) {
					sealed.WriteString(sql[done:l.Start] + strings.ReplaceAll(l.text, key.text, string(marker)))
					done, used[marker] = l.End, key.variable
				}
			}
			return []byte(`"` + string(inJSON(sealed.String()+sql[done:])) + `"`)
		})
	}
	return document, used
}
