package diag

// Codes for what happens while a model is written.
var (
	StatementFailed = define("M200", "A statement failed",
		"The warehouse could not run a model's statement. The model's table is as it was, its descendants are skipped, "+
			"and other models go on.")
	RepeatedKey = define("M201", "A unique_key repeats",
		"A unique_key names one row, with NULL equal to NULL, in the query and among the stored rows. "+
			"If several rows share a key and are to be replaced together, use replace_key.")
	AuditFailed = define("M202", "An audit found rows",
		"At severity error the write is undone together with its schema changes. At severity warn it is kept.")
	LossyCast = define("M203", "A value does not fit its column",
		"moult never rounds or cuts a value on its way into a table. Widen the declared type, or round in the query.")
	HistoryLoss = define("M204", "A step would lose history",
		"A backfill, a replay or a change of `materialized` would remove stored rows that the query no longer gives, "+
			"a write would remove restored rows, or an empty input would close all of a snapshot's versions. "+
			"--allow-history-loss goes on, and archives what it removes.")
	OddCursor = define("M206", "A cursor holds a time in the future",
		"Such a time does not count towards the watermark, so that one wrong date does not hold back later rows.")
	StalePlan = define("M207", "The warehouse changed while the build ran",
		"Another build, a restore or a change to a source made the plan out of date, and nothing was written for this "+
			"model. Build again.")
	NullUpdatedAt = define("M208", "A snapshot's updated_at is NULL",
		"The timestamp strategy dates each version by updated_at, so every row needs one.")
	NoArchive = define("M209", "There is no archive to restore",
		"An archive is made before each destructive step unless the model sets `archive false`, and the janitor drops "+
			"it after retention.archives.")
	Restored = define("M210", "A restore left something behind",
		"Rows that are newer than the archive go to a new archive, and descendants keep what they read before until "+
			"they are built again.")
	StaleDescendants = define("M211", "A backfill or restore does not reach a descendant",
		"Changed rows reach an incremental descendant by themselves if its cursor is this model's, passed on, "+
			"cast or truncated, and it does not append. Any other needs a backfill of its own.")
	BatchesStayed = define("M212", "Some batches stayed after a failure",
		"Each batch commits by itself. The next build goes on from there, or replays these batches if the query has "+
			"changed again.")
)
