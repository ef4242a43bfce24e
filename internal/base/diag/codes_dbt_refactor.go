package diag

// The codes of lineage, rename and mv in a dbt project.
var (
	LineageUnrendered = define("M513", "Lineage could not render a model in full",
		"Lineage answers a template's questions about models from their queries, and runs only those statements that "+
			"read. A Python model, a template that fails, and one that needs rows of a table not yet built have "+
			"columns that it cannot know.")
	InstalledModel = define("M514", "The model belongs to a package",
		"rename and mv never edit an installed package, since the next `deps` would undo that. "+
			"Change the package at its source, or give the new name in a model of your own that reads it.")
	LeftUnedited = define("M515", "A file may still have the old name",
		"rename and mv prove their edits by rendering the project again. They leave alone what is not rendered, "+
			"such as a disabled model or a selector. Look at the place, and change the name there if it is meant.")
	MoveBlocked = define("M516", "A model cannot be renamed without changing a query",
		"mv renders each reader again, and requires the same SQL but for the model's name. A name that is computed, "+
			"that a package has, or that is also a value in the query, must be separated by hand first.")
	MoveChanges = define("M517", "A model's new name or folder changes more than its table's name",
		"dbt takes settings from a model's folder, and a template can make a value of a relation's name. "+
			"mv lists each setting and each such value that will differ.")
	ExpectedRowsRenamed = define("M518", "A rename reaches a seed of expected rows",
		"A test such as equality matches a model's columns with a seed's by name. If only tests read that seed, "+
			"rename edits its first row and its column_types too. No other seed is ever edited.")
)
