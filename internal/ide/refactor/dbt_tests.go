package refactor

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// testArgument is an argument of a generic test, or its where, with the mentions of the old name in it.
type testArgument struct {
	key      string
	setting  bool
	mentions []mention
}

// followTest finds the mentions in a generic test's arguments that must be renamed for it to render the expected SQL.
// An argument reaches a macro as plain text, so only rendering tells a column from a value.
func (r *dbtRenaming) followTest(n *manifest.Node) {
	arguments := r.testArguments(n)
	var mentions []mention
	for _, argument := range arguments {
		mentions = append(mentions, argument.mentions...)
	}
	chosen := make([]bool, len(mentions))
	if r.readsRenamed(n) {
		if chosen = r.chooseArguments(n, arguments, mentions); chosen == nil {
			return
		}
	}
	for i, m := range mentions {
		r.settle(n, m.at, chosen[i], n.Generic.Name)
	}
}

func (r *dbtRenaming) chooseArguments(n *manifest.Node, arguments []testArgument, mentions []mention) []bool {
	blocked, before := len(r.blocked), r.w.variants(n)[0]
	if b, refused := r.refused[n]; refused {
		r.blocked = append(r.blocked, b)
		return nil
	}
	q := r.queryOf(before)
	if q == nil {
		if len(mentions) > 0 && len(r.blocked) == blocked {
			r.block(Unparsed, n, n.Pos, "the test could not be rendered, and its arguments name %s", r.from)
		}
		return nil
	}
	e := r.expect(q, before)
	if r.collectObstacles(q, before); len(r.blocked) > blocked {
		return nil
	}
	options := choices(len(mentions))
	if before.readsCatalog && r.isRenamed(r.w.Loaded.Manifest.ByID[n.Generic.AttachedNode]) {
		slices.Reverse(options) // a test of the catalog has the names of columns as strings
	}
	var found *difference
	for _, chosen := range options {
		foreign := false
		for i, m := range mentions {
			foreign = foreign || chosen[i] && !r.isOwn(n, m.at)
		}
		if foreign {
			continue
		}
		if found = r.check(e, r.renderAfter(r.w.Outline, r.editedTest(n, arguments, chosen), before)); found == nil {
			r.expected = append(r.expected, e)
			if q.renamesOutput() {
				r.followSetting(n, "fail_calc", true)
			}
			return chosen
		}
	}
	r.learnExpectedSeeds(n)
	r.block(TestArgument, n, n.Pos, "no edit of its arguments makes the test %s follow the column: it would %s. "+
		"Its macro may use one name for two tables, or spell the name itself", n.Generic.Name, found.what)
	return nil
}

// testArguments leaves out the column_name that a column's entry gives.
func (r *dbtRenaming) testArguments(n *manifest.Node) (arguments []testArgument) {
	add := func(key string, setting bool, value jinja.Value) {
		var written *pyyaml.Node
		mentions := r.mentionsIn(value, func() (*document, *pyyaml.Node) {
			d := r.w.document(n.Pos.Path)
			if d == nil {
				return nil, nil
			}
			written = writtenArgument(d, n, key, setting)
			return d, written
		})
		if len(mentions) > 0 && (written != nil || key != "column_name") {
			arguments = append(arguments, testArgument{key, setting, mentions})
		}
	}
	for key, value := range n.Generic.Kwargs.All() {
		if name := manifest.Text(key); name != "model" && (name != "column_name" || n.Generic.ColumnName == "" ||
			manifest.Text(value) != n.Generic.ColumnName) {
			add(name, false, value)
		}
	}
	add("where", true, n.Setting("where"))
	return arguments
}

// writtenArgument finds an argument or a setting in the test's item of data_tests, in any of its forms.
func writtenArgument(d *document, n *manifest.Node, key string, setting bool) *pyyaml.Node {
	keys := d.at(n.Pos)
	if keys != nil && keys.Kind == pyyaml.Mapping && len(keys.Items) == 1 && keys.Get("test_name") == nil {
		keys = keys.Items[0]
	}
	under := "arguments"
	if setting {
		under = "config"
	}
	if value := keys.Get(under).Get(key); value != nil {
		return value
	}
	return keys.Get(key)
}

// editedTest is a test as it would be loaded with its column's entry and the chosen mentions renamed.
func (r *dbtRenaming) editedTest(n *manifest.Node, arguments []testArgument, chosen []bool) *manifest.Node {
	edited, test := *n, *n.Generic
	edited.Generic, edited.Config, test.Kwargs = &test, cloneDict(n.Config), cloneDict(test.Kwargs)
	if test.ColumnName != "" && r.isRenamed(r.w.Loaded.Manifest.ByID[test.AttachedNode]) &&
		manifest.Text(manifest.Lookup(test.Kwargs, "column_name")) == test.ColumnName {
		test.ColumnName = r.renamedColumn(test.ColumnName)
		test.Kwargs.Set("column_name", test.ColumnName)
	}
	for _, argument := range arguments {
		in := test.Kwargs
		if argument.setting {
			in = edited.Config
		}
		in.Set(argument.key, r.withRenamed(manifest.Lookup(in, argument.key), chosen))
		chosen = chosen[len(argument.mentions):]
	}
	return &edited
}

func cloneDict(dict *jinja.Dict) *jinja.Dict {
	clone := &jinja.Dict{}
	for key, value := range dict.All() {
		_ = clone.Put(key, value) // it was a key before
	}
	return clone
}
