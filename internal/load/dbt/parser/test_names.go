package parser

import (
	"crypto/md5"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// A name of maxTestName characters or more gets an alias, which keeps keptOfTestName of them.
const (
	maxTestName    = 64
	keptOfTestName = 30
)

var notInName = regexp.MustCompile(`[^0-9a-zA-Z_]+`)

// testNames gives the name that dbt makes up for a generic test, and a form of it that is short enough for a table.
func testNames(test *manifest.GenericTest, target testTarget) (full, short string) {
	prefix := test.Name + "_" + target.name
	if target.source != "" {
		prefix = "source_" + test.Name + "_" + target.source + "_" + target.name
	}
	if target.version != nil {
		prefix += "_v" + printed(target.version)
	}
	if test.Namespace != "" {
		prefix = test.Namespace + "_" + prefix
	}
	var parts []string
	for key, argument := range sortedByKey(test.Kwargs).All() {
		if printed(key) == "model" {
			continue
		}
		values := []jinja.Value{argument}
		switch argument := argument.(type) {
		case *jinja.List:
			values = listOf(argument)
		case *jinja.Dict:
			values = nil
			for _, value := range argument.All() {
				values = append(values, value)
			}
		}
		for _, value := range values {
			parts = append(parts, notInName.ReplaceAllString(printed(value), "_"))
		}
	}
	full = prefix + "_" + strings.Join(parts, "__")
	if len([]rune(full)) < maxTestName {
		return full, full
	}
	kept := []rune(prefix)
	return full, string(kept[:min(len(kept), keptOfTestName)]) + "_" + md5Hex(full)
}

// testHash ends a generic test's unique id, and tells apart tests of one name.
func testHash(name string, test *manifest.GenericTest) string {
	var namespace jinja.Value
	if test.Namespace != "" {
		namespace = test.Namespace
	}
	metadata := printedLeaves(newDict("kwargs", test.Kwargs, "name", test.Name, "namespace", namespace))
	sum := md5Hex(name + printed(metadata))
	return sum[len(sum)-10:]
}

// printedLeaves sorts each dict by key, and turns all that is no dict or list into text.
func printedLeaves(v jinja.Value) jinja.Value {
	switch v := v.(type) {
	case *jinja.Dict:
		result := &jinja.Dict{}
		for key, value := range sortedByKey(v).All() {
			put(result, key, printedLeaves(value))
		}
		return result
	case *jinja.List:
		result := jinja.NewList()
		for _, item := range listOf(v) {
			result.Append(printedLeaves(item))
		}
		return result
	}
	return printed(v)
}

func sortedByKey(d *jinja.Dict) *jinja.Dict {
	pairs := map[string][2]jinja.Value{}
	for key, value := range d.All() {
		pairs[printed(key)] = [2]jinja.Value{key, value}
	}
	result := &jinja.Dict{}
	for _, text := range slices.Sorted(maps.Keys(pairs)) {
		put(result, pairs[text][0], pairs[text][1])
	}
	return result
}

func md5Hex(text string) string {
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}
