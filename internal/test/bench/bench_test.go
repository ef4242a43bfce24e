package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == scriptCommand {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestTheCheckFindsOneWrongValue(t *testing.T) {
	ctx, statements, all := t.Context(), bareTool(), newLayers(30)
	b := &bench{results: &results{Measurements: map[string]measurement{},
		path: filepath.Join(t.TempDir(), "results.json")}, work: t.TempDir(), runs: 1}
	if _, err := (installer{}).install(ctx, statements); err != nil {
		t.Fatal(err)
	}
	for _, cells := range all {
		for i := range cells {
			cells[i].kind = table
		}
	}
	s, err := b.layeredSite(ctx, statements, all)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.run(ctx, statements.build, all.checks(statements)...); err != nil {
		t.Fatal(err)
	}
	if _, err := s.sql(ctx, "UPDATE m9_002 SET c7 = c7 + 1 WHERE id = 0"); err != nil {
		t.Fatal(err)
	}
	if err := s.verify(ctx, all.checks(statements)...); err == nil || !strings.Contains(err.Error(), "m9_002") {
		t.Errorf("got %v, want a complaint about m9_002", err)
	}
}

func TestTargetsAreJudgedByTheFastestRival(t *testing.T) {
	w := work{idling, 1000}
	r := results{Measurements: map[string]measurement{
		w.by(moult):   {{Seconds: 0.1}, {Seconds: 2}, {Seconds: 9}},
		w.by(bare):    {{Seconds: 1}},
		w.by(dbt1):    {{Seconds: 30}},
		w.by(sqlmesh): {{Seconds: 12}},
	}}
	for want, judged := range map[string]target{
		"dbt1: 30.0 s|15.0× faster|10× faster|yes":                          {tools: []string{dbt1}, faster: 10},
		"sqlmesh: 12.0 s|6.0× faster|10× faster|**no**":                     {tools: []string{dbt1, sqlmesh}, faster: 10},
		"sqlmesh: 12.0 s|6.0× faster|5× faster|yes, without dbt2, sqlbuild": {tools: peers, faster: 5},
		"sqlmesh: 12.0 s|0.17×|at most 0.2×|yes":                            {tools: []string{sqlmesh}, atMost: 0.2},
		"sqlmesh: 12.0 s|0.17×|at most 0.1×|**no**":                         {tools: []string{sqlmesh}, atMost: 0.1},
		"||at most 2×|not measured":                                         {tools: []string{dbt2}, atMost: 2},
		"bare: 1.00 s|2.0× slower|faster|**no**":                            {tools: []string{bare}, faster: 1},
	} {
		judged.work, judged.against = w, w
		if got := strings.Join(r.judge(judged)[2:], "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
