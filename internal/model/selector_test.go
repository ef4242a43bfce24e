package model

import (
	"reflect"
	"testing"

	"github.com/moult/moult/internal/base/dag"
)

func TestParseSelectors(t *testing.T) {
	got, err := parseSelectors([]string{"+a,TAG:b+2 3+c", "2026_sales"}, termNames{})
	want := [][]selector{
		{{Text: "+a", Value: "a", Ancestors: dag.All}, {Text: "TAG:b+2", Method: "tag", Value: "b", Descendants: 2}},
		{{Text: "3+c", Value: "c", Ancestors: 3}},
		{{Text: "2026_sales", Value: "2026_sales"}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
