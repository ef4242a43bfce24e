package model

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// notHashed lists the fields of Model that Definition leaves out, each with all that lies below it. Those of the
// last line come from settings that a loader hands to Define as they were written.
var notHashed = strings.Fields(`
	Relation MigrateFrom HistoryRelation Version.Alias Audits.To Audits.ToRelation Audits.SQL
	Path Places Rendered Origin Seed.Path Columns.Pos Audits.Pos
	Description Tags Columns.Description Version.Deprecation
	Lookback.Text BatchSize.Text Replay.Bounded.Text Audits.Written
	Definition Parents Version.Number Disabled DeclaredNew Columns.DeclaredNew SetsSchemaPolicy
	Shape.Pos Shape.Description Shape.MigrateFrom Shape.DeclaredNew
	Stable Unrendered ResultColumns DependsOn Messages Conventions Prior Orphans Comments
	KeySQL Predicates UpdateColumns KeptColumns FullRefresh Hooks Header Grants MaterializedView`)

func definitionOf(m Model) string {
	m.Define(parse.DuckDB)
	return m.Definition
}

// samples holds a value of each type that counts as a leaf, numbers and maps aside.
var samples = []any{
	"x", true, time.Unix(1, 0), schema.Type{Kind: schema.Date},
	Query{Parts: []Part{{Text: "SELECT 1"}}}, Rendered{SQL: "SELECT 1"},
}

// eachLeaf gives every slice and pointer one element, and visits each leaf.
func eachLeaf(v reflect.Value, path string, visit func(path string, leaf reflect.Value)) {
	switch {
	case strings.Count(path, ".") > 8:
		panic(path + " is of a recursive type: add one to samples")
	case v.Kind() == reflect.Struct && slices.ContainsFunc(samples, func(s any) bool { return reflect.TypeOf(s) == v.Type() }):
		visit(path, v)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			eachLeaf(v.Field(i), strings.TrimPrefix(path+"."+v.Type().Field(i).Name, "."), visit)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachLeaf(v.Elem(), path, visit)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachLeaf(v.Index(0), path, visit)
	default:
		visit(path, v)
	}
}

func setNonZero(t *testing.T, path string, leaf reflect.Value) {
	switch {
	case leaf.CanInt():
		leaf.SetInt(1)
	case leaf.CanUint():
		leaf.SetUint(1)
	case leaf.Kind() == reflect.Map:
		leaf.Set(reflect.MakeMap(leaf.Type()))
		leaf.SetMapIndex(reflect.Zero(leaf.Type().Key()), reflect.Zero(leaf.Type().Elem()))
	default:
		i := slices.IndexFunc(samples, func(sample any) bool { return reflect.TypeOf(sample).ConvertibleTo(leaf.Type()) })
		if i < 0 {
			t.Fatalf("this test has no value for %s", path)
		}
		leaf.Set(reflect.ValueOf(samples[i]).Convert(leaf.Type()))
	}
}

func TestEachFieldIsHashedOrDeclaredNotToBe(t *testing.T) {
	var m Model
	leaves := map[string]reflect.Value{}
	eachLeaf(reflect.ValueOf(&m).Elem(), "", func(path string, leaf reflect.Value) { leaves[path] = leaf })
	before, used := definitionOf(m), map[string]bool{}
	for path, leaf := range leaves {
		setNonZero(t, path, leaf)
		hashed := definitionOf(m) != before
		leaf.SetZero()
		declared := slices.IndexFunc(notHashed, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
		if declared >= 0 {
			used[notHashed[declared]] = true
		}
		if hashed == (declared >= 0) {
			t.Errorf("%s: hashed is %t. Add the field to either definition or notHashed.", path, hashed)
		}
	}
	if len(used) != len(notHashed) {
		t.Errorf("notHashed names a field that Model lacks; it has %v", used)
	}
}

type duckDB struct{}

func (duckDB) Syntax() parse.Dialect { return parse.DuckDB }

func (duckDB) Name(r schema.Relation) string { return `"` + strings.Join(r.Parts(), `"."`) + `"` }

func ordersIn(relation schema.Relation) Resolver {
	return func(id ID) (schema.Relation, bool) { return relation, id == "model:orders" }
}

func TestAResolverChangesTheSQLAndNotTheDefinition(t *testing.T) {
	query := Query{
		Parts: []Part{
			{Text: "SELECT orders.id FROM "}, {Hole: InputHole, Alias: `"orders"`},
			{Text: ", "}, {Text: "raw.rates", Hole: InputHole, Input: 1},
		},
		Inputs: []Input{{Kind: ModelInput, ID: "model:orders", Cursor: "day"}, {Kind: ExternalInput, SQL: "raw.rates"}},
	}
	// Records hold this hash. If it changes, every stored model counts as modified.
	const stored = "86a8a25e9efcfa60e3d8997bbbfe49ca"
	m := Model{Name: "totals", Materialized: Incremental, Cursor: "day"}
	for relation, from := range map[schema.Relation]string{
		{Schema: "dev", Name: "orders"}:                    `"dev"."orders"`,
		{Database: "live", Schema: "prod", Name: "orders"}: `"live"."prod"."orders"`,
		{Schema: "dev", Name: "sales"}:                     `"dev"."sales" AS "orders"`,
	} {
		m.Query = query.Resolve(duckDB{}, ordersIn(relation))
		if want := "SELECT orders.id FROM " + from + ", raw.rates"; m.Query.SQL() != want || definitionOf(m) != stored {
			t.Errorf("in %s: got %s with the definition %s", relation, m.Query.SQL(), definitionOf(m))
		}
	}
	for name, edit := range map[string]func(*Input){
		"another parent": func(in *Input) { in.ID = "model:returns" },
		"another cursor": func(in *Input) { in.Cursor = "placed" },
	} {
		m.Query.Inputs = slices.Clone(query.Inputs)
		if edit(&m.Query.Inputs[0]); definitionOf(m) == stored {
			t.Errorf("%s leaves the definition as it was", name)
		}
	}
}

func TestAModelWaitsForWhatEitherQueryReads(t *testing.T) {
	reading := func(names ...string) (q Query) {
		for _, name := range names {
			q.Inputs = append(q.Inputs, Input{Kind: ModelInput, Name: name})
		}
		return q
	}
	m := Model{Query: reading("orders")}
	if !reflect.DeepEqual(m.DeltaQuery(), m.Query) {
		t.Errorf("without a Delta, the delta query is %v", m.DeltaQuery())
	}
	m.Delta = new(reading("loads", "orders"))
	if got := strings.Join(m.Reads(), " "); got != "orders loads" {
		t.Errorf("it reads %s", got)
	}
}
