package diag

// Codes for what planning finds.
var (
	QueryRejected = define("M100", "The warehouse rejects a query",
		"Each model's query is checked against the warehouse before anything is built, with its selected parents as "+
			"they will be. The message is the warehouse's own. The model fails, its descendants are skipped, "+
			"and other models are built. If it reads a column that the build would rename or drop, nothing is built.")
	InputMissing = define("M101", "A source or parent is not in the warehouse",
		"A declared source must exist. A parent that is not selected is read as it is stored, "+
			"so it must have been built: put + before the model's name to select its parents too. "+
			"The model fails, its descendants are skipped, and other models are built.")
	ColumnNotProduced = define("M102", "A header names a column that the query lacks",
		"Keys, cursors, audits, declared types and migrate_from refer to the query's output columns, under their present names.")
	BadOutput = define("M103", "A query's columns cannot be stored",
		"Each output column needs a name of its own that the warehouse can store, and a snapshot keeps two names for "+
			"its validity range.")
	BadCursor = define("M104", "A cursor does not fit its settings",
		"A cursor is an integer, a date or a timestamp. lookback, batch_size and bounded replays are a count for "+
			"integers and a time such as 3d otherwise.")
	BadWindow = define("M105", "A backfill is refused",
		"--start is included and --end excluded. A start above the stored watermark is refused, because the watermark "+
			"would move past rows that were never loaded.")
	ForeignRelation = define("M106", "A relation belongs to another target or project",
		"moult records which project, target, schema and schema_prefix built each relation, "+
			"and does not write another's. A project without a `name` goes by its folder's name, "+
			"so set `name` where folders differ. Give each environment its own schema and schema_prefix, "+
			"or take the relation over with --adopt.")
	ContractBreach = define("M107", "A contract is broken",
		"With `contract true` the query must give the declared columns in the declared types, and no column that has "+
			"been built may go, be renamed or change its type, other than to a wider one that is declared. "+
			"Make such a change in a new version of the model.")
	MigrationDone = define("M108", "A migrate_from has done its work",
		"The column or model is stored under its new name on this target. "+
			"Remove the declaration once every target has been built with it.")
	MigrationOriginMissing = define("M109", "Neither name of a rename is stored",
		"There is nothing to rename, so the new name starts empty. The target's missing_migration_origin decides: "+
			"allow warns, require_confirmation needs --allow-missing-migration-origin, and deny stops the build.")
	MigrationConflict = define("M110", "Both names of a rename are stored",
		"Renaming would overwrite one with the other. Give the one that is in the way another name, "+
			"or declare `migrate_from []` to keep both as they are. A column that moult itself added while the old one "+
			"left the query is joined with it instead.")
	MigrationOriginProduced = define("M111", "The old name of a rename is still produced",
		"A rename needs the old name to be gone from the query. To use that name for something else, "+
			"build the rename first and add it again afterwards.")
	MigrationUnsupported = define("M112", "The warehouse cannot rename this column in place",
		"A declared rename stops the build, and the message gives the remedy. A detected one is skipped, "+
			"and the columns follow on_schema_change.")
	SchemaChangeStopped = define("M113", "on_schema_change does not allow a change",
		"append_new_columns adds and widens. sync_all_columns also drops and converts, after archiving the table. "+
			"ignore changes nothing, and fail stops at any difference.")
	ColumnLeft = define("M114", "A column is in the table or the query, but not in both",
		"A stored column that the query no longer has keeps its values, and is NULL in new rows. "+
			"Under `on_schema_change ignore` a new column is not written.")
	ChangeUnsupported = define("M115", "The warehouse cannot make a change to this table",
		"The message gives the warehouse's restriction and what lifts it.")
	KeyChanged = define("M116", "Stored rows cannot be matched any more",
		"The stored rows have no values for the model's key or cursor, their keys would not match after a change of "+
			"type, a snapshot's key has changed, or an adopted snapshot needs valid_to_current. "+
			"If the column was renamed, declare migrate_from; otherwise rebuild with --full-refresh, which archives the table.")
	SnapshotRefresh = define("M117", "A full refresh would discard a snapshot's versions",
		"No source can give a snapshot's history back, so --full-refresh needs --allow-snapshot-full-refresh as well. "+
			"The old table is archived.")
	RestoredGuard = define("M118", "A destructive step would undo a restore",
		"After `moult restore`, the model's next destructive step stops, so that a schedule cannot repeat it. "+
			"Change the model, or pass --allow-history-loss.")
	Displaced = define("M119", "A model takes the place of a relation that moult did not build",
		"A table is archived first, and `moult restore` brings it back. A view holds no rows and is replaced.")
	StartsEmpty = define("M120", "A model starts with no history",
		"Its table is built from what the sources hold today. A new version can start from an older one's rows with "+
			"history_from, and a table that is gone may have an archive for `moult restore`.")
	NotDetected = define("M121", "Renames cannot be detected in this query",
		"moult renames a column by itself only when it can prove that nothing else changed, which needs a query that "+
			"it can parse. Declare the rename with migrate_from.")
	NewerState = define("M122", "The warehouse was built by a newer moult",
		"State tables carry a format version. A newer moult reads every older format, but not the other way round.")
	DamagedState = define("M123", "A state table cannot be read",
		"Only moult should write the tables whose names start with _moult_.")
	BadSetting = define("M124", "The warehouse does not know a declared type",
		"A column's `type` is used in a CAST, so it must be spelled as the target's warehouse spells it.")
	LikelyRename = define("M126", "A column may have been renamed",
		"A stored column with values leaves the query while a similar one arrives, or its expression now has another "+
			"name. Going on would split its history, or give one column two meanings. "+
			"Declare `migrate_from old` for a rename, or `migrate_from []` for a new column.")
	ViewLeftBehind = define("M125", "A view that is not selected will stop working",
		"This warehouse resolves a view's column names at each read, so a view that names a renamed or dropped column "+
			"fails until it is built again. Put + after the model's name to select its descendants.")
)
