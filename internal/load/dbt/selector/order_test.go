package selector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/load/dbt/manifest"
)

func built(m *manifest.Manifest, r Request, flags string) ([]*manifest.Node, map[string][]string) {
	r = withFlags(r, flags)
	r.Invocation.Which = "build"
	r.Types = []manifest.ResourceType{manifest.Model, manifest.Seed, manifest.Snapshot, manifest.Test,
		manifest.UnitTest, manifest.Exposure, manifest.SavedQuery}
	nodes, _ := Select(m, r)
	return Order(m, nodes, true)
}

func TestOrderIsThatOfDBTOnOneThread(t *testing.T) {
	m, r := project(t, "shop")
	ordered, _ := built(m, r, "")
	want := "lib_m after_blank broken dim.v1 dim.u_bad_v2 dim.v2 dim.v3 spine raw source_not_null_ext_one_id t_none " +
		"lib_user.u_err lib_user dash2 after_broken t_fail t_err after_eph_bad sq stg_a.u_ok stg_a stg_b " +
		"not_null_after_broken_id after_eph_broken pos_stg_a__id_ t_warn unique_stg_a__id_ both snap " +
		"relationships_both_id__id__ref_stg_a_ not_null_eph_id orders dash t_src t_two a.b"
	if got := strings.Join(names(ordered), " "); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestFailuresSkipWhatDBTSkips(t *testing.T) {
	m, r := project(t, "held")
	r.IndirectSelection = "empty"
	failing := []string{"t_a_b", "t_a_a1", "t_e", "t_s", "ab.u_ab", "e.u_e"}
	// A minus marks a node that dbt skipped.
	for flags, want := range map[string]string{
		"": "-ab -ab.u_ab -ab.u_ab2 -ab1 -e1 -on_e -on_e1 -s1 -t_ab -t_e " +
			"a a1 b bad1 e.u_e t_a_a1 t_a_b t_s",
		"-s a b a1 ab ab1 t_a_b":    "-ab -ab.u_ab -ab.u_ab2 -ab1 a a1 b t_a_b",
		"-s t_a_b ab1 t_ab":         "-ab1 -t_ab t_a_b",
		"-s t_a_a1 t_ab":            "-t_ab t_a_a1",
		"-s u_ab ab1":               "ab1",
		"-s u_ab u_ab2 ab ab1 t_ab": "-ab -ab1 -t_ab ab.u_ab ab.u_ab2",
		"-s e e1 u_e":               "-e1 e.u_e",
		"-s e1 t_e on_e":            "-e1 on_e t_e",
	} {
		ordered, after := built(m, r, flags)
		stopped := map[string]bool{}
		got := names(ordered)
		for i, n := range ordered {
			skipped := slices.ContainsFunc(after[n.UniqueID], func(id string) bool { return stopped[id] })
			if stopped[n.UniqueID] = skipped || slices.Contains(failing, got[i]); skipped {
				got[i] = "-" + got[i]
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", flags, got, want)
		}
	}
}

// generated has models that read earlier ones, and tests that read any. pick gives a node's parents among the first n.
func generated(models, tests int, pick func(n int) []int) *manifest.Manifest {
	m := &manifest.Manifest{}
	for i := range models + tests {
		n := &manifest.Node{Type: manifest.Model}
		if i >= models {
			n.Type = manifest.Test
		}
		n.UniqueID = fmt.Sprintf("%s.p.n%05d", n.Type, i)
		if i > 0 {
			for _, parent := range pick(min(i, models)) {
				n.DependsOn = append(n.DependsOn, m.Nodes[parent].UniqueID)
			}
		}
		m.Nodes = append(m.Nodes, n)
	}
	return m
}

func ancestors(parents map[string][]string, id string) []string {
	found := slices.Clone(parents[id])
	for i := 0; i < len(found); i++ {
		for _, parent := range parents[found[i]] {
			if !slices.Contains(found, parent) {
				found = append(found, parent)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestFewEdgesImplyEveryEdge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := generated(9, 6, func(n int) []int {
			return rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 3).Draw(t, "parents")
		})
		parents, every, chosen := map[string][]string{}, map[string][]string{}, map[string]bool{}
		var selected []*manifest.Node
		for _, n := range m.Nodes {
			parents[n.UniqueID], every[n.UniqueID] = n.DependsOn, slices.Clone(n.DependsOn)
			if chosen[n.UniqueID] = rapid.Bool().Draw(t, "selected"); chosen[n.UniqueID] {
				selected = append(selected, n)
			}
		}
		for _, model := range m.Nodes[:9] {
			above := ancestors(parents, model.UniqueID)
			for _, test := range m.Nodes[9:] {
				if !slices.ContainsFunc(test.DependsOn, func(id string) bool { return !slices.Contains(above, id) }) {
					every[model.UniqueID] = append(every[model.UniqueID], test.UniqueID)
				}
			}
		}
		ordered, after := Order(m, selected, true)
		if len(ordered) != len(selected) {
			t.Fatalf("ordered %d of %d nodes", len(ordered), len(selected))
		}
		done := map[string]bool{}
		for _, n := range ordered {
			want := slices.DeleteFunc(ancestors(every, n.UniqueID), func(id string) bool { return !chosen[id] })
			if got := ancestors(after, n.UniqueID); !slices.Equal(got, want) {
				t.Fatalf("%s waits for %v, want %v", n.UniqueID, got, want)
			}
			if done[n.UniqueID] = true; slices.ContainsFunc(want, func(id string) bool { return !done[id] }) {
				t.Fatalf("%s comes before one of %v", n.UniqueID, want)
			}
		}
	})
}

func BenchmarkOrder(b *testing.B) {
	calls := 0
	m := generated(10_000, 30_000, func(n int) []int {
		if calls++; calls > 10_000 && calls%10 != 0 {
			return []int{calls % n}
		}
		return []int{calls * 7919 % 10_007 % n, max(0, n-1-calls*31%200)}
	})
	for b.Loop() {
		_, after := Order(m, m.Nodes, true)
		edges := 0
		for _, ids := range after {
			edges += len(ids)
		}
		b.ReportMetric(float64(edges), "edges")
	}
}
