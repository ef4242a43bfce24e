package pylib

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The flags of the re module.
const (
	reIgnoreCase = 2
	reLocale     = 4
	reMultiline  = 8
	reDotAll     = 16
	reUnicode    = 32
	reVerbose    = 64
	reASCII      = 256
)

var (
	flagLetters = map[rune]int{
		'i': reIgnoreCase, 'L': reLocale, 'm': reMultiline, 's': reDotAll, 'u': reUnicode, 'x': reVerbose, 'a': reASCII,
	}
	globalFlags = regexp.MustCompile(`^\(\?([aimsux]+)\)`)
	groupStart  = regexp.MustCompile(`^\((?:\?(?:P<(\w+)>|P=(\w+)\)|\((\w+)\)|[:=!>]|<[=!]|#[^)]*\)|` +
		`([aimsux]*)(?:-([imsx]+))?:))?`)
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{(?:\d+|\d*,\d*)\})([?+]?)`)
	codeEscape = regexp.MustCompile(`^\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|0[0-7]{0,2}|[0-7]{3})`)
	reference  = regexp.MustCompile(`^\\\d\d?`)
	// asciiClasses stand inside brackets. Each capital is the complement.
	asciiClasses = map[rune]string{
		'd': `0-9`, 'w': `0-9A-Z_a-z`, 's': `\t-\r\x20`,
		'D': "\\x00-/:-\U0010ffff", 'W': "\\x00-/:-@\\x5b-\\x5e`{-\U0010ffff",
		'S': "\\x00-\\x08\\x0e-\\x1f!-\U0010ffff",
	}
)

// translator turns Python's syntax into that of regexp2, which is .NET's. It makes named groups plain ones, since .NET
// numbers them after the others.
type translator struct {
	rest   string
	out    []byte
	flags  int
	groups []string // their names, with "" for the whole match and for those that have none
	atom   int      // where in out the last thing that can be repeated starts, or -1
	open   []openGroup
}

type openGroup struct{ start, outerFlags int }

func translate(source string, flags int) (*translator, error) {
	t := &translator{rest: source, flags: flags, groups: []string{""}, atom: -1}
	for t.rest != "" {
		if err := t.next(); err != nil {
			return nil, err
		}
	}
	if len(t.open) > 0 {
		return nil, errors.New("a ( is not closed")
	}
	return t, nil
}

func (t *translator) take(n int) string {
	taken := t.rest[:n]
	t.rest = t.rest[n:]
	return taken
}

func (t *translator) takeRune() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.take(size)
	return r
}

func (t *translator) write(s string) { t.out = append(t.out, s...) }

func (t *translator) setFlags(letters string, on bool) {
	for _, letter := range letters {
		if t.flags &^= flagLetters[letter]; on {
			t.flags |= flagLetters[letter]
		}
	}
}

func (t *translator) next() error {
	if m := quantifier.FindStringSubmatch(t.rest); m != nil {
		if t.atom < 0 {
			return fmt.Errorf("%s has nothing to repeat", m[0])
		}
		repeat := strings.Replace(t.take(len(m[0])), "{,", "{0,", 1)
		if m[1] == "+" { // possessive
			repeat = "(?>" + string(t.out[t.atom:]) + repeat[:len(repeat)-1] + ")"
			t.out = t.out[:t.atom]
		}
		t.write(repeat)
		t.atom = -1
		return nil
	}
	switch c, verbose := t.rest[0], t.flags&reVerbose != 0; {
	case verbose && c == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case verbose && strings.IndexByte(" \t\n\r\f\v", c) >= 0:
		t.take(1)
	case c == '(':
		return t.group()
	case c == ')' && len(t.open) == 0:
		return errors.New("a ) has no (")
	case c == ')':
		closed := t.open[len(t.open)-1]
		t.open, t.atom, t.flags = t.open[:len(t.open)-1], closed.start, closed.outerFlags
		t.write(t.take(1))
	case c == '[':
		t.atom = len(t.out)
		return t.class()
	case c == '\\':
		t.atom = len(t.out)
		return t.escape(false)
	case c == '|' || c == '^':
		t.atom = -1
		t.write(t.take(1))
	default:
		t.atom = len(t.out)
		t.write(string(t.takeRune()))
	}
	return nil
}

func (t *translator) group() error {
	if m := globalFlags.FindStringSubmatch(t.rest); m != nil {
		if len(t.out) > 0 {
			return fmt.Errorf("%s must stand at the start", m[0])
		}
		t.take(len(m[0]))
		t.setFlags(m[1], true)
		return nil
	}
	m := groupStart.FindStringSubmatch(t.rest)
	start, number := t.take(len(m[0])), groupNumber(t.groups, m[2]+m[3])
	opened := openGroup{len(t.out), t.flags}
	switch {
	case strings.HasPrefix(start, "(?#"):
		return nil
	case start == "(" && strings.HasPrefix(t.rest, "?"):
		return errors.New("(? starts no group that Python has; a named one is (?P<name>...)")
	case m[1] != "" && (groupNumber(t.groups, m[1]) >= 0 || unicode.IsDigit(rune(m[1][0]))):
		return fmt.Errorf("a group cannot be named %s", m[1])
	case start == "(" || m[1] != "":
		t.groups, start = append(t.groups, m[1]), "("
	case m[2]+m[3] != "" && number < 0:
		return fmt.Errorf("there is no group %s", m[2]+m[3])
	case m[2] != "":
		t.atom = len(t.out)
		t.write(fmt.Sprintf(`\k<%d>`, number))
		return nil
	case m[3] != "":
		start = fmt.Sprintf("(?(%d)", number)
	case m[4]+m[5] != "":
		t.setFlags(m[4], true)
		t.setFlags(m[5], false)
		start = strings.NewReplacer("a", "", "u", "", "x", "").Replace(start)
		start = strings.Replace(start, "-:", ":", 1)
	}
	t.open, t.atom = append(t.open, opened), -1
	t.write(start)
	return nil
}

// groupNumber finds a group by its name or its number in digits, or gives -1.
func groupNumber(groups []string, name string) int {
	for i, known := range groups {
		if name != "" && (name == known || name == strconv.Itoa(i)) {
			return i
		}
	}
	return -1
}

func (t *translator) class() error {
	t.write(t.take(1))
	if strings.HasPrefix(t.rest, "^") {
		t.write(t.take(1))
	}
	for first := true; t.rest != ""; first = false {
		switch c := t.rest[0]; {
		case c == ']' && !first:
			t.write(t.take(1))
			return nil
		case c == '\\':
			if err := t.escape(true); err != nil {
				return err
			}
		case c == '[' || c == ']':
			t.literal(t.takeRune())
		default:
			t.write(string(t.takeRune()))
		}
	}
	return errors.New("a [ is not closed")
}

func (t *translator) literal(r rune) {
	if r < utf8.RuneSelf {
		t.write(fmt.Sprintf(`\x%02x`, r))
	} else {
		t.write(string(r))
	}
}

func (t *translator) escape(inClass bool) error {
	if code := codeEscape.FindString(t.rest); code != "" {
		digits, base := t.take(len(code))[1:], 8
		if !unicode.IsDigit(rune(digits[0])) {
			digits, base = digits[1:], 16
		}
		n, err := strconv.ParseInt(digits, base, 32)
		t.literal(rune(n))
		return err
	}
	if digits := reference.FindString(t.rest); digits != "" && !inClass {
		t.write(`\k<` + t.take(len(digits))[1:] + ">")
		return nil
	}
	if t.take(1); t.rest == "" {
		return errors.New("it ends in a backslash")
	}
	const asciiEdge = `(?:(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z]))`
	switch r, ascii := t.takeRune(), t.flags&reASCII != 0; {
	case ascii && asciiClasses[r] != "" && inClass:
		t.write(asciiClasses[r])
	case ascii && asciiClasses[r] != "":
		t.write("[" + asciiClasses[r] + "]")
	case ascii && r == 'b' && !inClass:
		t.write(asciiEdge)
	case ascii && r == 'B' && !inClass:
		t.write("(?!" + asciiEdge + ")")
	case r == 'Z' && !inClass:
		t.write(`\z`)
	case strings.ContainsRune("AbBdDsSwWafnrtv1234567", r):
		t.write(`\` + string(r))
	case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		return fmt.Errorf(`\%c is not an escape that it may have`, r)
	default:
		t.literal(r)
	}
	return nil
}
