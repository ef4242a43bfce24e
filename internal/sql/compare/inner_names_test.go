package compare

import "testing"

func TestInnerNames(t *testing.T) {
	const old = "WITH s AS (SELECT id, amount AS a, gross AS b FROM t) "
	const now = "WITH s AS (SELECT id, amount AS x, gross AS b FROM t) "
	for _, s := range []scenario{
		{old: old + "SELECT id, a FROM s WHERE a > 0", now: now + "SELECT id, x FROM s WHERE x > 0", want: "a>x"},
		{old: old + "SELECT s.a AS a FROM s", now: now + "SELECT s.x AS x FROM s", want: "a>x"},
		{old: old + "SELECT sum(a) AS a FROM s GROUP BY id", now: now + "SELECT sum(x) AS x FROM s GROUP BY id", want: "a>x"},
		{old: old + "SELECT id, a FROM s", now: now + "SELECT id, x AS a FROM s", want: "none"},
		{
			old:      "SELECT id, amount FROM t WHERE id > (SELECT max(gross) FROM t)",
			now:      "SELECT id, amount AS x FROM t WHERE id > (SELECT max(net) FROM t)",
			upstream: "gross>net", want: "amount>x",
		},

		{old: old + "SELECT id, a FROM s WHERE a > 0", now: now + "SELECT id, x FROM s WHERE b > 0"},
		{old: old + "SELECT id, a FROM s", now: now + "SELECT id, b AS x FROM s"},
		{old: old + "SELECT a, to_json(s) AS j FROM s", now: now + "SELECT x, to_json(s) AS j FROM s"},
		{old: old + "SELECT a, struct_pack(a) AS j FROM s", now: now + "SELECT x, struct_pack(x) AS j FROM s"},
		{old: old + "SELECT a FROM s, unknown", now: now + "SELECT x FROM s, unknown"},
		{
			old: old + "SELECT a FROM s NATURAL JOIN u",
			now: "WITH s AS (SELECT id, amount AS tax, gross AS b FROM t) SELECT tax FROM s NATURAL JOIN u",
		},
		{
			old: old + "SELECT id, a FROM s",
			now: "WITH s AS (SELECT id, amount AS b, gross AS a FROM t) SELECT id, a FROM s",
		},
		{
			old: "WITH s AS (SELECT random() AS a, random() AS b FROM t) SELECT a FROM s WHERE a > 0.5",
			now: "WITH s AS (SELECT random() AS x, random() AS b FROM t) SELECT x FROM s WHERE b > 0.5",
		},
	} {
		edit := s.edit(t)
		edit.InnerNames = true
		verdict := Compare(edit)
		if want := parseRenames(s.want); verdict.Changed != (s.want == "") ||
			(s.want != "none" && len(verdict.Renames) != len(want)) ||
			(len(verdict.Renames) > 0 && verdict.Renames[0] != want[0]) {
			t.Errorf("%s\n%s\ngave %s, not %q", s.old, s.now, verdict, s.want)
		}
	}
}
