package dbt

import (
	"cmp"
	"encoding/json"
	"os"
	"time"

	"github.com/google/uuid"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// Flags is a command line in dbt's terms. Its JSON is what a worker needs to load the project as the starter did,
// and leaves out what each machine has its own of.
type Flags struct {
	// Which is the command, such as build or run.
	Which string `json:"which"`
	// Vars is the text of --vars.
	Vars string `json:"vars,omitempty"`

	Select               []string `json:"select,omitempty"`
	Exclude              []string `json:"exclude,omitempty"`
	Selector             string   `json:"selector,omitempty"`
	IndirectSelection    string   `json:"indirect_selection,omitempty"`
	ResourceTypes        []string `json:"resource_types,omitempty"`
	ExcludeResourceTypes []string `json:"exclude_resource_types,omitempty"`
	State                string   `json:"state,omitempty"`

	FullRefresh   bool `json:"full_refresh,omitempty"`
	StoreFailures bool `json:"store_failures,omitempty"`
	FailFast      bool `json:"fail_fast,omitempty"`
	WarnError     bool `json:"warn_error,omitempty"`
	Empty         bool `json:"empty,omitempty"`
	// WarnErrorOptions is a mapping in YAML.
	WarnErrorOptions string `json:"warn_error_options,omitempty"`

	Target         string `json:"-"`
	Profile        string `json:"-"`
	ProfilesDir    string `json:"-"`
	TargetPath     string `json:"-"`
	Threads        int    `json:"-"`
	NoVersionCheck bool   `json:"-"`
	NoWriteJSON    bool   `json:"-"`
}

// Encode gives the flags for a build's request.
func (f Flags) Encode() string {
	text, _ := json.Marshal(f) // plain data always encodes
	return string(text)
}

// With returns the flags of an encoded request, on the machine that f is about.
func (f Flags) With(encoded string) (Flags, error) {
	asked := Flags{
		Which: "build", Target: f.Target, Profile: f.Profile, ProfilesDir: f.ProfilesDir, TargetPath: f.TargetPath,
	}
	return asked, json.Unmarshal([]byte(cmp.Or(encoded, "{}")), &asked)
}

// invocation is what templates see of the flags. Its Target is yet to be set.
func (f Flags) invocation() (*manifest.Invocation, error) {
	vars, err := ParseMapping("--vars", f.Vars)
	policy, otherErr := f.warningPolicy()
	tuple := func(texts []string) jinja.Value { return jinja.NewTuple(manifest.Elements(jinja.ValueOf(texts))...) }
	return &manifest.Invocation{
		Which: f.Which, Vars: vars, ID: uuid.NewString(), StartedAt: time.Now().UTC(), LookupEnv: os.LookupEnv,
		Flags: manifest.NewDict("FULL_REFRESH", f.FullRefresh, "STORE_FAILURES", f.StoreFailures,
			"FAIL_FAST", f.FailFast, "WARN_ERROR", f.WarnError, "EMPTY", f.Empty, "SELECT", tuple(f.Select),
			"EXCLUDE", tuple(f.Exclude), "VERSION_CHECK", !f.NoVersionCheck,
			"INDIRECT_SELECTION", cmp.Or(f.IndirectSelection, "eager")),
		WarningsFail: policy.fails("JinjaLogWarning"), WarningsSilenced: policy.silences("JinjaLogWarning"),
	}, cmp.Or(err, otherErr)
}

// ParseMapping reads the YAML that a flag such as --vars takes.
func ParseMapping(flag, text string) (*jinja.Dict, error) {
	value, err := pyyaml.Load(text)
	mapping, ok := value.(*jinja.Dict)
	switch {
	case err == nil && value == nil:
		return &jinja.Dict{}, nil
	case !ok:
		return nil, diag.BadValue.Errorf("%s must be a mapping in YAML or JSON", flag).
			WithHint("Write %s '{name: value}', with a space after the colon.", flag)
	}
	return mapping, nil
}

// arguments is the flags as run_results.json has them.
func (f Flags) arguments(vars *jinja.Dict) *jinja.Dict {
	args := manifest.NewDict("select", f.Select, "exclude", f.Exclude, "vars", vars, "full_refresh", f.FullRefresh,
		"store_failures", f.StoreFailures, "fail_fast", f.FailFast, "indirect_selection",
		cmp.Or(f.IndirectSelection, "eager"),
		"empty", f.Empty, "resource_types", f.ResourceTypes, "exclude_resource_types", f.ExcludeResourceTypes)
	for _, flag := range [][2]string{{"selector", f.Selector}, {"target", f.Target}, {"state", f.State}} {
		if flag[1] != "" {
			args.Set(flag[0], flag[1])
		}
	}
	return args
}
