package deps

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// bound is one condition on a version, such as >=1.0.0. A prerelease compares as any other version does.
type bound struct {
	operator string
	version  *semver.Version
}

// dbt also takes a prerelease without its hyphen, as in 1.0.0b1.
var boundText = regexp.MustCompile(`^\s*(>=|<=|>|<|=)?\s*(\d+\.\d+\.\d+)(?:-?([0-9A-Za-z][0-9A-Za-z.-]*))?(\+\S+)?\s*$`)

func parseBound(text string) (b bound, err error) {
	if parts := boundText.FindStringSubmatch(text); parts != nil {
		if b.version, err = semver.NewVersion(strings.TrimSuffix(parts[2]+"-"+parts[3], "-")); err == nil {
			b.operator = parts[1]
			return b, nil
		}
	}
	return b, fmt.Errorf("%q is not a version with three numbers, such as 1.2.0 or >=1.2.0", text)
}

// parseBounds reads a condition, several with commas between them, or a list.
func parseBounds(value jinja.Value) (bounds []bound, err error) {
	items := []jinja.Value{value}
	if list, ok := value.(*jinja.List); ok {
		items, _ = jinja.Items(list) // a list always has items
	}
	for _, item := range items {
		for text := range strings.SplitSeq(manifest.Text(item), ",") {
			b, err := parseBound(text)
			if err != nil {
				return nil, err
			}
			bounds = append(bounds, b)
		}
	}
	return bounds, nil
}

func within(version *semver.Version, bounds []bound) bool {
	return !slices.ContainsFunc(bounds, func(b bound) bool {
		order := version.Compare(b.version)
		if order == 0 {
			return b.operator == "<" || b.operator == ">"
		}
		return !strings.HasPrefix(b.operator, "<=>"[order+1:order+2])
	})
}
