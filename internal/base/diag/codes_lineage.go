package diag

// Codes of the lineage command.
var (
	UnknownColumn = define("M580", "Unknown column",
		"The model's query gives no column of that name. A model's columns are read from its file, "+
			"so a column that only its table still holds has no lineage.")
	LineageOffline = define("M581", "Lineage without the warehouse",
		"The warehouse could not be reached, so the columns of sources are known only as far as they are declared. "+
			"A name that could belong to several tables is marked as uncertain.")
)
