package selector

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// rendered is a setting as it is written, with each template replaced by the final value in the same place.
func rendered(written, final any) any {
	if object, ok := written.(map[string]any); ok {
		result := map[string]any{}
		for key, value := range object {
			result[key] = rendered(value, at(final, key))
		}
		return result
	}
	if text := fmt.Sprint(written); strings.Contains(text, "{{") || strings.Contains(text, "{%") {
		return final
	}
	return written
}

func at(v any, keys ...string) any {
	for _, key := range keys {
		object, _ := v.(map[string]any)
		v = object[key]
	}
	return v
}

func sameColumns(old, now map[string]any, keys ...string) bool {
	before, _ := old["columns"].(map[string]any)
	after, _ := now["columns"].(map[string]any)
	for name, column := range after {
		if before[name] == nil ||
			slices.ContainsFunc(keys, func(key string) bool { return !same(at(before[name], key), at(column, key)) }) {
			return false
		}
	}
	return len(before) == len(after)
}

// same compares decoded JSON. A key that holds nothing counts as absent, since each version of dbt adds such keys.
func same(a, b any) bool { return reflect.DeepEqual(pruned(a), pruned(b)) }

func pruned(v any) any {
	switch v := v.(type) {
	case map[string]any:
		object := map[string]any{}
		for key, value := range v {
			if value = pruned(value); value != nil {
				object[key] = value
			}
		}
		if len(object) == 0 {
			return nil
		}
		return object
	case []any:
		if len(v) == 0 {
			return nil
		}
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = pruned(item)
		}
		return list
	}
	return v
}
