package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func (st *state) recase(s Str, change func(string) string) Str {
	st.step(1 + len(s.text)/4)
	return st.derive(s, change(s.text))
}

func isLowerRune(r rune) bool {
	return unicode.IsLower(r) || r >= 0xaa && unicode.Is(unicode.Other_Lowercase, r)
}
func isUpperRune(r rune) bool {
	return unicode.IsUpper(r) || r > 0xff && unicode.Is(unicode.Other_Uppercase, r)
}
func isCased(r rune) bool { return isLowerRune(r) || isUpperRune(r) || unicode.IsTitle(r) }

func isLower(s string) bool {
	return strings.ContainsFunc(s, isLowerRune) &&
		!strings.ContainsFunc(s, func(r rune) bool { return isCased(r) && !isLowerRune(r) })
}

func isUpper(s string) bool {
	return strings.ContainsFunc(s, isUpperRune) &&
		!strings.ContainsFunc(s, func(r rune) bool { return isCased(r) && !isUpperRune(r) })
}

func isTitle(s string) bool {
	inWord := false
	for _, r := range s {
		if isCased(r) && isLowerRune(r) != inWord {
			return false
		}
		inWord = isCased(r)
	}
	return strings.ContainsFunc(s, isCased)
}

// spelledOut has the Latin letters whose capitals are several letters.
var spelledOut = map[rune]string{
	'ß': "ss", 'ﬀ': "ff", 'ﬁ': "fi", 'ﬂ': "fl", 'ﬃ': "ffi", 'ﬄ': "ffl", 'ﬅ': "st", 'ﬆ': "st",
}

// changeCase gives each code point the case that choose returns: unicode.UpperCase, LowerCase or TitleCase.
func changeCase(s string, choose func(offset int, r rune, afterCased bool) int) string {
	out := make([]byte, 0, len(s))
	afterCased := false
	for i, r := range s {
		switch to := choose(i, r, afterCased); {
		case r < utf8.RuneSelf:
			out = append(out, byte(unicode.To(to, r)))
		case to == unicode.LowerCase && r == 'İ':
			out = append(out, "i\u0307"...)
		case to == unicode.LowerCase && r == 'Σ' && afterCased && !startsCased(s[i+len("Σ"):]):
			out = append(out, "ς"...)
		case to == unicode.UpperCase && spelledOut[r] != "":
			out = append(out, upper(spelledOut[r])...)
		case to == unicode.TitleCase && spelledOut[r] != "":
			out = append(out, capitalize(spelledOut[r])...)
		default:
			out = utf8.AppendRune(out, unicode.To(to, r))
		}
		afterCased = isCased(r)
	}
	return string(out)
}

func startsCased(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return isCased(r)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return changeCase(s, func(int, rune, bool) int { return unicode.LowerCase })
}

func upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return changeCase(s, func(int, rune, bool) int { return unicode.UpperCase })
}

func caseFold(s string) string { return strings.ReplaceAll(lower(upper(s)), "ς", "σ") }

func lowerUnless(condition bool, otherCase int) int {
	if condition {
		return otherCase
	}
	return unicode.LowerCase
}

func capitalize(s string) string {
	return changeCase(s, func(offset int, _ rune, _ bool) int { return lowerUnless(offset == 0, unicode.TitleCase) })
}

func title(s string) string {
	return changeCase(s, func(_ int, _ rune, afterCased bool) int { return lowerUnless(!afterCased, unicode.TitleCase) })
}

func swapCase(s string) string {
	return changeCase(s, func(_ int, r rune, _ bool) int { return lowerUnless(isLowerRune(r), unicode.UpperCase) })
}

// titleWords is the title filter, for which only whitespace, hyphens and opening brackets start a word.
func titleWords(s string) string {
	return changeCase(s, func(offset int, _ rune, _ bool) int {
		before, _ := utf8.DecodeLastRuneInString(s[:offset])
		return lowerUnless(offset == 0 || isSpace(before) || strings.ContainsRune("-([{<", before), unicode.UpperCase)
	})
}
