package simulation

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// refill is a command of the dbt form. It fills a column of a model whose files have been built.
var refill = &action{"--refill", 4, func(w *world, st step) bool {
	m := w.project.resolved(w.someModel(st))
	column := m.nameOf(pick(st, "measure", m.measures()...))
	return w.isDeployed() && m.materialized == incremental && column != "" &&
		w.run(command{verb: "refill", selector: m.name, refill: column})
}}

// isDeployed reports whether the last command has built every model from the files as they are now.
func (w *world) isDeployed() bool { return w.deployed && maps.Equal(w.project.files(), w.files) }

// dbtFirst has dbt build the project before moult ever has.
var dbtFirst = &action{"dbt builds first", 1, func(w *world, _ step) bool {
	return w.last.verb == "" && w.run(command{verb: "build", byDbt: []string{"build"}})
}}

// dbtTurns are what a user does with dbt between moult's commands. dbt writes only from files that moult has built,
// as it keeps no promise about an edit.
var dbtTurns = []*action{
	{"dbt builds", 6, func(w *world, st step) bool {
		commands := []string{"build"}
		if after := pick(st, "after", "", "test", "parse"); after != "" {
			commands = append(commands, after)
		}
		return w.isDeployed() && w.run(command{verb: "build", byDbt: commands})
	}},
	{"target/ removed", 1, func(w *world, _ step) bool {
		if w.adopted {
			w.must(os.RemoveAll(filepath.Join(w.db.root, "target")))
			w.script.remove("target")
		}
		return w.adopted
	}},
}

// dbtCompiles leaves artifacts of edits that nothing has built.
var dbtCompiles = &action{"dbt compiles", 1, func(w *world, st step) bool {
	return w.adopted && w.run(command{verb: "compile", byDbt: []string{pick(st, "command", "compile", "parse")}})
}}

// checkDbtsTurn holds dbt to the same rules of loading, which tests the rules, and lets go of what dbt has dropped.
func (w *world) checkDbtsTurn(was warehouse) {
	if w.last.verb != "build" {
		return
	}
	for r := range roles {
		if !w.project[r].exists() {
			continue
		}
		c := w.changeOf(r, was)
		c.checkDbtGoesOn()
		c.checkDbtLoading()
		c.checkDbtVersions()
		kept := countValues(slices.Concat(c.now.tables(r), c.now.archives(r))...)
		for v, n := range c.ledger {
			c.ledger[v] = min(n, kept[v])
		}
		c.remember()
	}
	w.settled = false
}

// checkDbtGoesOn objects if dbt cannot build on a table that moult has left, but for the reasons that dbt has anyway.
func (c *change) checkDbtGoesOn() {
	if !c.last.tried[c.m.name] || c.built || c.m.role == middle {
		return
	}
	keptColumn := c.before != nil && c.m.materialized == incremental && c.m.onSchemaChange == "" &&
		(c.everHad(model.isStamped) || c.tracks[parent].everHad(model.isStamped) ||
			slices.ContainsFunc(c.before.columns, func(name string) bool { return !c.query.has(name) }))
	repeated := slices.ContainsFunc(c.given, func(e entry) bool { return len(matching(c.given, c.m.uniqueKey, e)) > 1 })
	if !keptColumn && !repeated && c.m.forbidden.null() {
		c.fail("dbt cannot build on moult's table", "", "%v", c.last.errors)
	}
}
