package diag

// Codes for dbt projects.
var (
	TemplateFailed = define("M060", "A template cannot be rendered",
		"The message is about the line that is shown, and the hint lists the macro calls that led there. "+
			"A render may take 50 million steps, give 64 MiB of text and call macros 250 deep.")
	NotBuildable = define("M061", "moult cannot build this node",
		"A Python model, a custom materialization or a setting that moult does not have fails alone, and its "+
			"descendants are skipped. Build it with dbt and leave it out with --exclude: its table then serves them.")
	OverrideUnused = define("M059", "An override has no effect on a build",
		"moult writes tables itself and runs none of dbt's materializations, so a macro that only those call, "+
			"such as get_merge_sql or apply_grants, changes nothing. A hook can often do the same.")
	PlannedLate = define("M130", "A model is planned when its turn comes",
		"Its SQL or its columns depend on something that the build has yet to write. It is planned by the same rules "+
			"once its parents are built, and what would have stopped the build then fails only its branch.")
	TestFailed = define("M213", "A test found rows",
		"A test runs after its models are written. At severity error it fails the build and holds back their "+
			"descendants; the models stay as they were written. A unit test runs before its model and holds that back too.")
	HookFailed = define("M214", "A hook failed",
		"A hook inside the model's transaction takes the write back with it. "+
			"One outside it, like on-run-start and on-run-end, leaves what was committed before.")
	MacroMessage = define("M215", "A macro has something to say",
		"A template called log() with info=true, print() or exceptions.warn().")
)
