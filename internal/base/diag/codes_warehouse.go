package diag

// The codes of the warehouse adapters.
var (
	WarehouseSetting = define("M400", "A target's connection is not set up right",
		"A key that the adapter needs is missing, or has a value that it cannot use. "+
			"The keys of each adapter are listed in docs/warehouses/.")
	WarehouseLocked = define("M401", "Another process holds the database file",
		"A DuckDB file has either one process that writes or several that read. "+
			"moult waits a few seconds for the file, then names the process that has it. Let that one finish, or close it.")
	WarehouseUnreadable = define("M402", "The database file cannot be opened",
		"The file is damaged, is no DuckDB database, was written by a newer DuckDB, or may not be read. "+
			"moult leaves it as it is.")
	WarehouseUnreachable = define("M403", "The warehouse refused the connection",
		"The server answered, but did not accept the user, the password or the database. Trying again would not help.")
	ViewInTheWay = define("M404", "A view would break",
		"A view reads a table that the build changes, its query does not fit the table any more, and this build has no "+
			"new query for it. moult never drops such a view. Select the view's model too, or change or drop the view.")
	ObjectInTheWay = define("M405", "Something else depends on the table",
		"A foreign key, a function or another object stands in the way of a change, and moult cannot put it back "+
			"afterwards. Nothing was changed. Remove the object, build, and create it again. "+
			"The same code stops a step when a mask or a policy may hide a part of the table from moult, "+
			"which would store what it is shown: the hint says how to let it see all.")
	NameTooLongToStore = define("M406", "The warehouse would cut a name",
		"PostgreSQL keeps the first 63 bytes of a name and drops the rest without an error, so two names could become "+
			"one. Choose a shorter name.")
	RenameCaution = define("M407", "A rename may break code in the warehouse",
		"SQL Server renames a column with sp_rename, which does not update the stored procedures, functions, "+
			"triggers and views that use the old name. moult rebuilds its own models; look for the others in sys.sql_modules.")
	ExtensionMissing = define("M408", "A DuckDB extension cannot be loaded",
		"The adapters ducklake and motherduck need the extension of that name, built for the DuckDB version inside "+
			"moult. It is downloaded on first use. On a machine without internet, "+
			"copy it to <extension_directory>/v<version>/<platform>/. "+
			"MotherDuck may also refuse that version of DuckDB; the hint then says how to build moult on an older one.")
	EasierToRead = define("M409", "A copy would be easier to read than its original",
		"A new version, an archive, an old-name view or a rebuilt table must not show a reader what the grants, "+
			"row policies or masks of the original keep from them. Here the warehouse has no way to see to that, "+
			"or moult lacks a right for it. No row was shown, and the hint says what would let the build go on.")
	ReadersLockedOut = define("M410", "Some readers will lose a name",
		"On PostgreSQL an alias or an old-name view checks each reader's own rights on the table behind it, "+
			"so that it follows a later policy or REVOKE. A role that was granted only some columns, or only a view, "+
			"is then refused. Grant it the table, or have it read the table by its new name.")
)
