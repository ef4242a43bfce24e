package settings

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/viper"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
)

// keySeparator is not a dot, which a target's name may hold.
const keySeparator = "\x1f"

var envSpelling = strings.NewReplacer(keySeparator, "_", "-", "_", ".", "_")

// layers is the settings file under the MOULT_* variables and the flags. Viper
// picks the winner. Viper reads the file through Decode, and so gets each value
// as a header.Entry: Viper's own decoders drop places and the case of
// keys, and turn a password 0123 into the number 83.
type layers struct {
	viper *viper.Viper
	// top is a key whose Value is the whole file.
	top header.Entry
}

// readSettings reads a root's settings file. A root without one is read as if it had an empty one.
func readSettings(root string) (*layers, diag.List) {
	switch names := settingsFiles(root); len(names) {
	case 0:
		l := newLayers(FileNames[0])
		return l, diag.From(l.Decode(nil, map[string]any{}), diag.BadSyntax)
	case 1:
		return readLayers(root, names[0])
	default:
		return nil, diag.List{diag.DuplicateName.Errorf("the project has both %s and %s", names[0], names[1]).
			At(diag.Pos{Path: names[1]}).WithHint("Keep one of the two.")}
	}
}

func newLayers(name string) *layers {
	l := &layers{top: header.Entry{File: &textfile.File{Path: name}}}
	l.viper = viper.NewWithOptions(viper.KeyDelimiter(keySeparator), viper.WithDecoderRegistry(l),
		viper.EnvKeyReplacer(envSpelling))
	l.viper.SetEnvPrefix("MOULT")
	return l
}

func readLayers(root, name string) (*layers, diag.List) {
	l := newLayers(name)
	l.viper.SetConfigFile(filepath.Join(root, name))
	if err := l.viper.ReadInConfig(); err != nil {
		if list, ok := diag.Of(err); ok {
			return nil, list
		}
		return nil, diag.List{diag.UnreadableFile.Errorf("cannot read the file: %v", errors.Unwrap(err)).
			At(diag.Pos{Path: name})}
	}
	return l, nil
}

// Decoder is for Viper.
func (l *layers) Decoder(string) (viper.Decoder, error) { return l, nil }

// Decode is for Viper.
func (l *layers) Decode(data []byte, into map[string]any) error {
	file, err := textfile.Decode(l.top.File.Path, data)
	if err != nil {
		return err
	}
	parse := header.ParseYAML
	if strings.HasSuffix(file.Path, ".toml") {
		parse = parseTOML
	}
	root, diags := parse(file)
	if diags.HasErrors() {
		return diags
	}
	l.top = header.Entry{Node: &header.Node{Text: file.Path, YAML: true, Value: root}, File: file}
	addEntries(into, "", l.top)
	return nil
}

func addEntries(into map[string]any, prefix string, group header.Entry) {
	for _, key := range group.Value.Items {
		if key.Value == nil {
			continue
		}
		into[prefix+key.Key()] = group.With(key)
		if key.Value.Kind == header.Group {
			addEntries(into, prefix+key.Key()+keySeparator, group.With(key))
		}
	}
}

// setting is a value with where it came from.
type setting struct {
	// name is the key, or the variable that overrode it.
	name string
	text string
	// entry is zero unless the value is the file's.
	entry header.Entry
}

// get reads the scalar at a path of keys. The variable of the whole path
// overrides it, and so does that of the last key if short is set.
func (l *layers) get(r *header.Reader, short bool, path ...string) setting {
	key, s := strings.Join(path, keySeparator), setting{name: path[len(path)-1]}
	variables := []string{envName(key)}
	if short {
		variables = append(variables, envName(s.name))
	}
	l.viper.MustBindEnv(append([]string{key}, variables...)...)
	switch value := l.viper.Get(key).(type) {
	case header.Entry:
		if s.entry = value; value.Value.IsScalar() {
			s.text = value.Value.Text
		} else {
			// The caret stays off the value, which may be a password that starts with a bracket.
			r.Diags.Add(diag.BadValue.Errorf("%s must be text", value.Text).At(value.Pos()).
				WithHint("Put quotes around a value that starts with [ or {."))
		}
	case string:
		s.text = value
		for _, variable := range variables {
			if os.Getenv(variable) == value {
				s.name = variable
			}
		}
	}
	return s
}

func envName(key string) string { return "MOULT_" + strings.ToUpper(envSpelling.Replace(key)) }

// place puts a diagnostic at the setting's value if that is in the file.
func (s setting) place(d diag.Diagnostic) diag.Diagnostic {
	if s.entry.Node == nil {
		return d
	}
	return d.At(s.entry.ValuePos())
}

// expanded is the text with the file's ${NAME}s replaced. The error is a diag.Diagnostic.
func (s setting) expanded() (string, error) {
	if s.entry.Node == nil {
		return s.text, nil
	}
	return Expand(s.text, s.entry)
}

var jinjaVariable = regexp.MustCompile(`\{\{\s*(env_)?var\(`)

// Expand replaces ${NAME} and ${NAME:-fallback} in a key's text; $${ gives ${. Any
// other $ is itself, since passwords have them. Its error is a diag.Diagnostic.
func Expand(text string, key header.Entry) (string, error) {
	if jinjaVariable.MatchString(text) {
		return "", diag.Jinja.Errorf("%s holds Jinja, and a native project has no templates", key.Text).At(key.Pos()).
			WithHint("For an environment variable, write ${NAME} or ${NAME:-fallback}.")
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		inside, rest, closed := strings.Cut(after, "}")
		if !found || !closed {
			return out.String() + text, nil
		}
		out.WriteString(before)
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		value, set := os.LookupEnv(name)
		if hasFallback && value == "" {
			value = fallback
		} else if !set {
			return "", diag.UnsetVariable.Errorf("%s needs the environment variable %s, which is not set", key.Text,
				name).
				At(key.Pos()).WithHint("Set it, or give a fallback: ${%s:-value}.", name)
		}
		out.WriteString(value)
		text = rest
	}
}
