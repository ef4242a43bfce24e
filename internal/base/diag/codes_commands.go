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
)
