package diag

// Codes for filling a column of stored rows.
var (
	BadRefill = define("M131", "A column cannot be refilled",
		"--refill takes MODEL.COLUMN, for an incremental model that has a table and a unique_key. It runs the full "+
			"query once and sets that column in the stored rows whose key the query gives. If the column has values, "+
			"the table is archived first.")
	EmptyInOldRows = define("M132", "A new column is empty in the stored rows",
		"A build writes a new column only in the rows that it loads. `moult build --refill MODEL.COLUMN` fills it "+
			"in the stored rows that the source still has, and keeps the others.")
)
