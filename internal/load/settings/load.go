package settings

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/seed"
	"github.com/moult/moult/internal/model"
)

var (
	projectKeys = []string{"name", "default_target", "model_paths", "schema_folders", "vars", "defaults", "retention",
		"targets", "temporal", "dbt"}
	retentionKeys = []string{"archives", "old_name_views"}
	temporalKeys  = []string{"address", "namespace", "task_queue"}
)

const day = 24 * time.Hour

// Request is what the command line says. A zero field leaves the choice to the
// environment and the file.
type Request struct {
	Dir, Target string
	Concurrency int
	Adapters    []adapters.Adapter
}

type loader struct {
	header.Reader
	*layers
	request Request
	config  *Config
}

// Load reads the settings of the native project that holds request.Dir. If the list has
// errors, only the Config's Root may be used, and it is empty if no project was found.
func Load(request Request) (*Config, diag.List) {
	root, err := FindRoot(request.Dir)
	config := &Config{Settings: model.Settings{Root: root, Seeds: seed.Reader{}}}
	if err != nil {
		return config, diag.From(err, diag.NoProject)
	}
	if IsDbt(root) {
		return config, diag.List{diag.Unsupported.Errorf("this needs a native project, and %s is a dbt project", root)}
	}
	layers, diags := readSettings(root)
	if diags.HasErrors() {
		return config, diags
	}
	config.Path = layers.top.File.Path
	l := loader{layers: layers, request: request, config: config}
	l.load()
	return config, l.Diags
}

func (l *loader) load() {
	c := l.config
	keys := l.Known(l.Items(l.top), projectKeys...)
	l.Bool(keys["dbt"], false)
	c.File = l.top.File
	c.Name = l.setting("name").text
	if c.Named = c.Name != ""; !c.Named {
		c.Name = filepath.Base(c.Root)
	}
	c.Defaults = l.Items(keys["defaults"])
	c.ModelPaths = l.modelPaths(keys["model_paths"])
	if folders := l.setting("schema_folders"); folders.text != "" {
		var ok bool
		if c.SchemaFolders, ok = header.ParseBool(folders.text); !ok {
			l.wrong(folders, "true or false")
		}
	}
	l.retentionAndTemporal(keys)
	c.vars = map[string]header.Entry{}
	l.addVars(keys["vars"])
	l.targets(keys["targets"])
	if c.Adapter.Dialect != nil {
		c.Secrets = c.findSecrets(nil)
	}
}

func (l *loader) retentionAndTemporal(keys map[string]header.Entry) {
	c := l.config
	l.Known(l.Items(keys["retention"]), retentionKeys...)
	l.Known(l.Items(keys["temporal"]), temporalKeys...)
	c.Retention = model.Retention{Archives: l.retention("archives", 14*day),
		OldNameViews: l.retention("old_name_views", 30*day)}
	c.Temporal = Temporal{
		Address:   l.setting("temporal", "address").text,
		Namespace: l.setting("temporal", "namespace").text,
		TaskQueue: l.setting("temporal", "task_queue").text,
	}
}

// setting reads a value that every command needs, and so expands it at once.
func (l *loader) setting(path ...string) setting {
	return l.expandNow(l.get(&l.Reader, false, path...))
}

func (l *loader) expandNow(s setting) setting {
	text, err := s.expanded()
	l.Diags.Add(diag.From(err, diag.UnsetVariable)...)
	s.text = text
	return s
}

func (l *loader) wrong(s setting, what string, choices ...string) {
	d := diag.BadValue.Errorf("%s must be %s", s.name, what).WithHint("%s", suggest.Hint(s.text, choices, ""))
	l.Diags.Add(s.place(d))
}

func (l *loader) choice(s setting, choices ...string) string {
	text := strings.ToLower(s.text)
	if text != "" && !slices.Contains(choices, text) {
		l.wrong(s, suggest.Choices(choices), choices...)
	}
	return text
}

func (l *loader) retention(key string, unset time.Duration) time.Duration {
	s := l.setting("retention", key)
	duration, ok := ParseDuration(s.text)
	if s.text == "" {
		return unset
	} else if !ok {
		l.wrong(s, "a time such as 14d or 12h")
	}
	return duration
}

var durationUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}

// ParseDuration reads a whole number and one of the units s, m, h, d and w. It
// refuses M, which is a month elsewhere.
func ParseDuration(text string) (time.Duration, bool) {
	cut := max(len(text)-1, 0)
	unit := durationUnits[strings.ToLower(text[cut:])]
	count, err := strconv.ParseUint(text[:cut], 10, 63)
	if err != nil || unit == 0 || text[cut:] == "M" || count > uint64(200*365*day/unit) {
		return 0, false
	}
	return time.Duration(count) * unit, true
}

func (l *loader) modelPaths(key header.Entry) []string {
	var written []setting
	l.viper.MustBindEnv("model_paths")
	switch value := l.viper.Get("model_paths").(type) {
	case string:
		for _, folder := range filepath.SplitList(value) {
			written = append(written, setting{name: envName("model_paths"), text: folder})
		}
	case header.Entry:
		for _, folder := range l.List(key, "a list of folders") {
			written = append(written, setting{name: key.Text, text: folder.Text, entry: folder})
		}
	default:
		return []string{"models"}
	}
	var paths []string
	for _, s := range written {
		folder := filepath.Clean(cmp.Or(s.text, "."))
		if relative, err := filepath.Rel(l.config.Root, folder); err == nil {
			folder = relative
		}
		if folder == "." {
			l.wrong(s, "a list of folders other than the project's own")
		}
		paths = append(paths, filepath.ToSlash(folder))
	}
	return paths
}
