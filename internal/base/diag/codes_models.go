package diag

// Codes for which table is which model's.
var (
	MaybeRenamedModel = define("M140", "A new model may continue one that is gone",
		"A model with history has no file any more, and a new one has its inputs and most of its columns. "+
			"`migrate_from old` in the new model's header moves the table to it, and `migrate_from []` starts it "+
			"empty. A file that is only renamed needs neither. If the janitor has archived the table, "+
			"`moult restore` brings it back first.")
	ExchangedNames = define("M141", "A model has the query of another model's table",
		"Files were renamed in a chain or a swap, or onto a name that has a table, so one model's rows would be "+
			"written into another's history. Rename one file at a time, to a free name, and build after each. "+
			"`migrate_from []` says that the tables are right where they are.")
	OnlyCopy = define("M142", "An expired archive is the only copy",
		"The janitor drops an archive only if the model's table still has each of its keys, or without a key each row, "+
			"and each of its columns that has values. `moult janitor --allow-history-loss` drops the others too.")
	OtherFolder = define("M143", "The janitor leaves what another folder built",
		"Two folders of one name may be two projects, so the janitor of a project without a `name` touches only what "+
			"was built from its own folder. With a `name` in moult.yaml it clears up after every clone.")
	OtherTargetsTable = define("M144", "A query names a model's table on another target",
		"A qualified name means a model only on the target that stores the model there. "+
			"On other targets it is read as written, and the model is not built first. "+
			"Write the model's name, or ref('name'), to read each target's own.")
)
