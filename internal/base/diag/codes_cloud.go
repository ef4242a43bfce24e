package diag

// The codes of Databricks, Snowflake and BigQuery.
var (
	LayoutUnsupported = define("M450", "The warehouse cannot lay a table out so",
		"partition_by or cluster_by asks for something that this warehouse does not have. "+
			"BigQuery partitions by one date or timestamp column and clusters by up to four columns. "+
			"A Delta table is either partitioned or clustered. Nothing was changed.")
	ChangeRefused = define("M451", "The warehouse cannot make this change to a column",
		"The column lays the table out, the table lacks a feature that the change needs, or the change takes a copy of "+
			"the table that would lose a constraint or a policy. The table was not changed, and the hint says what "+
			"would let the change through.")
)
