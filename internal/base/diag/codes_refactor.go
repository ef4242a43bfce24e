package diag

// Codes for refactoring and the editor.
var (
	RenameBlocked = define("M500", "A rename met places that it cannot see through",
		"Each blocker is listed with its file and reason, and nothing was written. Mend those places first, "+
			"or pass --force to rename everything else and leave them to you. --follow-stars passes the rename through stars.")
	NameCollides = define("M501", "The new name is taken",
		"A model on the rename's way already has a column of that name, or the name would change what another "+
			"reference means and no qualifier can prevent it. --force does not override this. "+
			"Choose another name, or rename the other column first.")
	BadRename = define("M502", "This cannot be renamed so",
		"rename takes MODEL.COLUMN NEW or MODEL COLUMN NEW, and mv takes MODEL NEW. "+
			"The new name must differ from the old one and be one that the warehouse and the file system can store. "+
			"mv does not move a seed, or one version alone.")
	FileChanged = define("M503", "A file changed since it was read",
		"The edits were planned for other content, so no file was written. "+
			"Run the command again, or reload the file in the editor.")
	ReadOnlyFile = define("M504", "A file is read-only",
		"A file without a write bit is never replaced, whoever runs moult, and no other file is written either. "+
			"Make it writable with chmod u+w.")
	WriteFailed = define("M505", "A file could not be written",
		"The files that were already written are put back. If that fails too, the journal in .moult stays and the next "+
			"command tries again.")
	WriteUndone = define("M506", "An interrupted write was undone",
		"A rename, mv or save ended before all its files were in place, so those files have their old content again. "+
			"Run it once more. A file that was edited since is left as it is, and its old content is kept under .moult/undone.")
	RenameBreaksProject = define("M507", "The project would not compile after the edits",
		"moult compiles the result of each rename and mv before it writes. "+
			"The errors that follow are those of the edited files, and nothing was written.")
	ServeRefused = define("M508", "The editor cannot listen there",
		"Without MOULT_READ_TOKEN or MOULT_WRITE_TOKEN, `moult serve` listens on loopback only, "+
			"since anyone who reaches it can change the models. --addr takes HOST:PORT, and port 0 picks a free one.")
	BadRequest = define("M509", "The editor's API refused a request",
		"The HTTP status gives the kind: 400 a malformed request, 401 no valid token, 403 a read token, "+
			"a foreign host or a path outside the project's model, source, schema, metric and contract files, "+
			"404 nothing of that name, 413 a body over 32 MiB.")
	WarehouseUnasked = define("M510", "The warehouse could not be asked for columns",
		"A rename needs no warehouse, but asks it for the columns of tables that the project does not declare. "+
			"Without them an unqualified name may stay an unresolved_reference. Qualify it, or list the columns under sources/.")
	ForeignMention = define("M511", "Another tool's file names a model that was renamed",
		"mv searches metrics/ and contracts/ as plain text and edits nothing there. "+
			"The view at the old name keeps such files working until retention.old_name_views has passed.")
	UnboundColumn = define("M512", "The editor finds no such column",
		"The columns of every relation in that scope are known from the project's files, and none has the name. "+
			"It is a warning, since a warehouse has names of its own, such as rowid. `moult validate` asks the warehouse.")
)
