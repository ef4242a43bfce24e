package plan

// awaitsRows reports whether the query's columns depend on rows that this build has yet to write, as a PIVOT's may.
func (n *node) awaitsRows(r reading) bool {
	return n.step.DynamicColumns && (r.notYetBuilt || n.inputsAreWritten(map[*node]bool{}))
}

// assumeColumns has a model with history keep the columns of its last build, until its write sees the real ones.
func (n *node) assumeColumns() {
	built, _ := n.stored.facts().Settled(n.Naming)
	for _, column := range built.Produced(n.Naming) {
		if _, bound := n.Naming.Find(n.step.QueryColumns, column.Name); !bound {
			n.step.QueryColumns = append(n.step.QueryColumns, column.Column)
		}
	}
	n.step.Next.Outputs = n.step.QueryColumns
}
