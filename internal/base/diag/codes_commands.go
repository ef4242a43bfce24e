package diag

// The codes of unit tests, and of the commands that only a dbt project has.
var (
	UnitTestDiffers = define("M075", "A unit test's rows differ",
		"On the test's fixtures the model gives other rows than the test expects. Order does not count, and repeats "+
			"do. In a build, the model and its descendants are skipped.")
	BadUnitTest = define("M076", "A unit test cannot run",
		"Every ref and source of the model needs an input under `given`. Rows in the formats dict and csv take their "+
			"types from the input's table, which must exist. A test of an incremental model must override "+
			"is_incremental, and give `this` as an input if that is true.")
	SourceStale = define("M077", "A source is not fresh",
		"The source's last load is older than its warn_after or error_after, or its time cannot be read. That time "+
			"comes from loaded_at_field or loaded_at_query, and is in UTC unless it has a zone.")
	FlagRefused = define("M078", "A command or flag of dbt's is refused",
		"moult does not have this command or flag, or following it would destroy something. It is refused because "+
			"going on without it would give another result. A flag may also come from its DBT_ variable.")
	NothingSelected = define("M079", "Nothing is selected",
		"The command has no node to work on, and --warn-error or --warn-error-options makes that an error.")
)
