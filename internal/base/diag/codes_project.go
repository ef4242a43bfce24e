package diag

// Codes for the settings file.
var (
	NoProject = define("M001", "No project here",
		"A project is the nearest folder, from --project-dir upward, that holds moult.yaml, moult.toml or "+
			"dbt_project.yml. An empty moult.yaml will do. `moult init` writes an example project.")
	UnreadableFile = define("M002", "A file cannot be read",
		"The file or folder is missing, may not be read, or is not text. Files are UTF-8, or UTF-16 with a byte order "+
			"mark, with any line ends. A seed in another encoding needs `encoding` in its YAML entry.")
	BadSyntax = define("M003", "Broken YAML or TOML",
		"The file is not valid YAML or TOML. In YAML, indent with spaces, put a space after each colon, "+
			"and quote a value that starts with one of * & ! % @ { [ or holds `: `.")
	UnknownKey = define("M004", "Unknown key",
		"moult refuses a key that it does not know, since a misspelt key would silently change what is built. "+
			"The message suggests the nearest key.")
	BadValue = define("M005", "A key has a wrong value",
		"The value is missing, has the wrong form, or is not among those that the key takes. The message says what is expected.")
	UnknownTarget = define("M006", "Unknown target",
		"--target, MOULT_TARGET or default_target names a target that is not under `targets`. "+
			"With no `targets` at all there is one, dev, which is the DuckDB file warehouse.duckdb.")
	UnsetVariable = define("M007", "An environment variable is not set",
		"A value of the target in use holds ${NAME}, and NAME is not set. "+
			"Set it, or give a fallback with ${NAME:-value}. Connection values are expanded only by commands that connect.")
	KeySetTwice = define("M008", "A key is set twice",
		"A key may be set once in a header or a mapping. It may stand in both a model's header and its YAML entry only "+
			"with the same value.")
	OverLimit = define("M009", "A limit is exceeded",
		"The limits are 4 MiB for a model file, 500 levels of nesting, 50,000 models, 256 MiB for a seed, "+
			"and the warehouse's own limit on the length of a name.")
)

// Codes for models.
var (
	BadHeader = define("M010", "Broken header",
		"A header is `MODEL (key value, ...);` or leading `-- key: value` lines. Values are words, numbers, types, "+
			"quoted strings, [lists] and (nested entries). A quote inside a string is written twice.")
	NearMissKey = define("M011", "A comment looks like a header key",
		"A leading comment sets a key only if it reads `-- key: value` with a known key, and stands before any MODEL "+
			"header. This one comes close, and has no effect. Correct it, or reword the comment.")
	IgnoredKey = define("M012", "A key has no effect",
		"The key belongs to another materialization or strategy than the model's. Remove it, or check `materialized`: "+
			"a model without that key is a table unless `defaults` says otherwise.")
	BadKeyCombination = define("M013", "Keys that do not go together",
		"delete_insert needs unique_key, replace_key or cursor; merge needs unique_key; append takes no lookback. "+
			"A microbatch model needs cursor and batch_size. A snapshot needs unique_key, and updated_at or check_columns.")
	BadColumnMigration = define("M014", "A column's migrate_from is not allowed",
		"migrate_from names unqualified former names of a column of an incremental or snapshot model. "+
			"It cannot name the column itself, a name that another column migrates from, or a column that itself "+
			"migrates: chains and swaps cannot be renamed in place safely. "+
			"A table or view may use it only beside its own migrate_from.")
	BadModelMigration = define("M015", "A model's migrate_from is not allowed",
		"A model's migrate_from is `old_name` or `schema.old_name`. It cannot name the model itself, "+
			"a place that another model or a source uses, or a place that another model migrates from.")
	DuplicateName = define("M016", "Two things have one name",
		"Models and seeds are named by their file's stem, whatever the case, and share one set of names. "+
			"With `schema_folders: true` a model's first folder is its schema and a part of its name. "+
			"Sources and reusable schemas each have a set of their own.")
	NameTaken = define("M017", "A model would overwrite something else",
		"A model or seed would be stored where a source, another model or the view of a model's latest version is, "+
			"or under a name that starts with _moult_. Rename it, or give it another `schema`.")
	UnknownReference = define("M018", "Unknown reference",
		"ref(), __ref(), __seed(), __source() or a header key names something that the project does not have. "+
			"The message suggests the nearest name.")
	DisabledReference = define("M019", "A disabled model is read",
		"A model with `enabled false` is not built, so nothing may read it. "+
			"Move the reader to another model or version, disable the reader too, or enable the model again.")
	Cycle = define("M020", "Models read each other in a loop",
		"Models are built after what they read, so a loop has no first model. "+
			"A plain table name that is a model's name is a reference too: to read a warehouse table of that name, "+
			"declare it as a source or name its schema.")
	BadQuery = define("M021", "A model is not one query",
		"After its header a model file holds one query, with at most a closing semicolon. "+
			"moult writes the CREATE and INSERT statements itself.")
	Jinja = define("M022", "Jinja in a native project",
		"A folder with a moult.yaml is a native project, whose models are plain SQL with ref(), __source() and __var(). "+
			"moult renders Jinja in a dbt project: a folder with a dbt_project.yml and no moult.yaml, "+
			"or one whose moult.yaml says `dbt: true`.")
	BadCall = define("M023", "A reference is written wrongly",
		"The forms are ref('m'), ref('m', version=1), __ref(\"m\"), __source(\"s\"), __seed(\"s\"), __var(\"x\"), "+
			"__var(\"x\", fallback), __cursor_start() and __cursor_end(). The last two need a model with a `cursor`.")
	UnknownVar = define("M024", "Unknown variable",
		"__var(\"x\") needs x under `vars` in moult.yaml or in the target, the environment variable MOULT_VARS_X, "+
			"or a fallback as its second argument.")
	Unparsed = define("M025", "A query could not be parsed",
		"The model still builds, and the warehouse judges its SQL. But its columns have no lineage, "+
			"its renames are not detected, and `moult rename` cannot edit it. Declare its renames with migrate_from.")
	BadVersion = define("M026", "Versions that do not fit together",
		"Each version of a model has its own number, and a file with the model's plain name and no `version` is v1. "+
			"latest_version must name an enabled version, and be the same wherever it is set.")
	Deprecated = define("M027", "A deprecated model is read",
		"The model's deprecation_date has passed. Move the reader to a newer version; `moult versions` lists who reads which.")
	Unsupported = define("M028", "The warehouse cannot do what a key asks",
		"rename_with_delta needs schema changes that commit with writes. `append` without a cursor needs transactions, "+
			"or a retry could insert its rows twice.")
	BadSchemaBinding = define("M029", "A reusable schema is used wrongly",
		"A file under schemas/ holds `SCHEMA (name x, extends y, columns (...));`. "+
			"A model or schema that inherits a column may add audits, migrate_from or a description to it, "+
			"but may not change its type or nullable. Schemas cannot extend each other in a loop.")
	OrphanEntry = define("M030", "An entry describes nothing",
		"A YAML entry or history_from names a model or seed that has no file, and so has no effect on the project. "+
			"Correct the name, or remove it.")
	BadSelector = define("M031", "A selector is wrong or matches nothing",
		"A selector is a name, a glob, tag:x, path:x, source:x or state:modified, with + before it for ancestors and "+
			"after it for descendants; 2+x and x+2 stop after two generations. Spaces unite and commas intersect.")
	FileInTheWay = define("M032", "init cannot write its files",
		"`moult init` never changes a file that exists. Give it an empty or a new folder.")
	UnknownCode = define("M033", "Unknown code",
		"A code is M and three digits. `moult explain` with no argument lists those of this release.")
	FileNotRead = define("M034", "A file is not read",
		"Models are the .sql files under model_paths, and seeds the .csv and .tsv files under seeds/. "+
			"This file looks meant to be one, and is of another kind or in another folder; "+
			"or it is a link to a folder that cannot be reached.")
	FormulaMarked = define("M036", "Text is marked so that a spreadsheet does not run it",
		"A spreadsheet runs a cell that starts with =, +, - or @ as a formula. "+
			"`--format csv` puts a ' before such text. `--verbatim` and `--format json` write every value exactly.")
)

// Codes for seeds.
var (
	BadSeed = define("M040", "A seed is not a table",
		"A seed needs a header row with a distinct name for each column, and rows with as many values. "+
			"Put a value in double quotes if it holds the delimiter, a quote or a line break. "+
			"`delimiter` and `skip` in the seed's YAML entry settle an unusual layout.")
	AmbiguousSeed = define("M041", "A seed can be read in two ways",
		"moult never guesses whether 01/02/2026 is in January, whether 1,234 is more than a thousand, "+
			"or whether a first line is a title or the header of one column. Set `date_format`, `decimal`, "+
			"`delimiter` or `skip` in the seed's YAML entry, as the message says, or declare the column's data_type as text.")
	BadSeedValue = define("M042", "A seed's value does not fit its column",
		"The value is not of the column's declared type, or is a date that does not exist or does not match "+
			"date_format. Correct it, or declare the column's data_type as text.")
	SeedColumnAsText = define("M043", "A seed's column is loaded as text",
		"Most of the column's values are numbers or dates, but some are not, so all stay text. "+
			"Quotes that a number does not need make it text, and so does a decimal comma in a file divided by commas, "+
			"unless `decimal` is set. Correct or empty those values, or declare the column's data_type.")
	SeedReading = define("M044", "How a seed was read",
		"The seed loads, but something in it may be meant otherwise: a title above the header, "+
			"a word such as N/A among numbers, a point that may mark thousands, dates saved as counts of days, "+
			"or a row of totals. `skip`, `decimal` or the column's data_type in the seed's YAML entry says what is meant.")
)
