package diag

// Codes of the command line.
var (
	CommandFailed = define("M300", "The command failed",
		"Something went wrong that has no code of its own, such as a file that cannot be read. The message gives the cause.")
	Usage = define("M301", "Unknown command, flag or argument",
		"The command line could not be understood, and nothing was done. "+
			"`moult help COMMAND` lists a command's arguments and flags. The exit status is 2.")
	Unanswered = define("M302", "A question was not answered",
		"The command asks before it changes something. It asks only on a terminal, so in a script pass the flag that "+
			"the message names.")
	Interrupted = define("M303", "Interrupted",
		"The command was stopped by Ctrl-C or a signal. Statements that were running are rolled back, "+
			"and finished models stay. The exit status is 130.")
	PortTaken = define("M304", "Cannot listen on that address",
		"Another process uses the port, or the address is not one of this machine's. "+
			"Choose another, or leave the flag out to get a free port on 127.0.0.1.")
)

// Codes of builds as workflows.
var (
	BuildRunning = define("M310", "Another build of this target is running",
		"Builds of a target never overlap, whether started by hand or by a schedule. "+
			"`moult build --wait` queues behind the running one, `moult runs` shows it, and `moult cancel` stops it.")
	Resuming = define("M311", "Resuming a build",
		"The last build's process died. Files and flags are the same, so its workflow goes on where it was: "+
			"finished models are not built again.")
	BuildReplaced = define("M312", "An unfinished build was ended",
		"The last build's process died, and that build cannot go on: files or flags differ, it has been idle for over "+
			"an hour, it was being cancelled, or the warehouse has moved on. "+
			"What it finished stays, and a new plan starts from there.")
	Retrying = define("M313", "Retrying",
		"A lost connection, a deadlock, a rate limit or a worker's death ended an attempt. "+
			"Each step is safe to repeat, so it is tried again after a pause.")
	RetriesUsedUp = define("M314", "Out of retries",
		"A passing error did not pass. A step gets nine attempts over about a minute; "+
			"one that finishes a batch does not count. After three such models in a row the build starts no more. "+
			"Mend the cause and build again.")
	BuildCancelled = define("M315", "The build was cancelled",
		"`moult cancel`, Ctrl-C or Temporal's own tools stopped the build. "+
			"Running statements are rolled back and finished models stay. The next build goes on from what is stored.")
	FilesDiffer = define("M316", "The worker has other files",
		"A worker builds the files in its own project folder. They are not those of the folder where the build was "+
			"asked for, so nothing was built. Deploy the same files to every worker, or check out what the workers have.")
	WrongWorker = define("M317", "The worker serves another target",
		"Workers of different targets share a task queue. Give each target a queue of its own, "+
			"or leave temporal.task_queue unset to get one named after the project and the target.")
	NoWorker = define("M318", "No worker",
		"Nothing polls the target's task queue. Start `moult worker` in the project's folder with the same target and "+
			"Temporal settings. The queue is named after the project, so set `name` in moult.yaml if the folders' names differ.")
	NoSuchBuild = define("M319", "No such build",
		"Temporal knows no build of this target with that id, or none is running. `moult runs` lists them. "+
			"Finished builds are forgotten after the namespace's retention, which is seven days on the embedded server.")
	CleanUpFailed = define("M320", "A build could not clean up",
		"The models are as reported, but the build's staging tables or its stored plan may be left in the warehouse. "+
			"They hold no history.")
	WorkflowFailed = define("M321", "The workflow failed",
		"The build ended for a reason outside any model. The message gives Temporal's account, and the web UI has the "+
			"whole history.")
	BuildEnded = define("M322", "The build has already ended",
		"A build runs once: its plan is dropped when it ends, and its receipts say that its writes are done. "+
			"So a workflow that was reset or copied in Temporal's own tools is refused. "+
			"`moult build` starts a new one from what is stored.")
	OtherEnvironment = define("M323", "The worker has another value of a variable",
		"A stored plan holds only a hash of each value that its queries take from the environment, "+
			"and every worker fills in its own. Give all workers of a target the same values, and build again.")
	OldSecretsKept = define("M324", "Old records may hold values from the environment",
		"State format 1 stored queries with their variables filled in. "+
			"The first build of a later release replaces those values by hashes, and needs the right to update and "+
			"delete rows of the state tables. Every build tries again until one succeeds.")
)

// Codes of Temporal servers and schedules.
var (
	TemporalUnreachable = define("M330", "Cannot reach Temporal",
		"The server does not answer, refuses the credentials, or has no such namespace. "+
			"Check `temporal` in moult.yaml and the TEMPORAL_* variables. "+
			"With no address at all, moult runs a server of its own.")
	LocalServer = define("M331", "The embedded Temporal server failed",
		"With no Temporal address, moult runs a server inside its own process, with its files under .moult/ in the "+
			"project. That folder must be writable. It holds no warehouse data and may be deleted.")
	SetAside = define("M332", "The local Temporal file was set aside",
		"The file under .moult/ was unreadable or of another version, so a new one was made. "+
			"It held past runs and schedules, and no warehouse data.")
	NeedsService = define("M333", "This needs a lasting Temporal server",
		"The embedded server stops with the command that started it. A detached build or a schedule needs `moult dev` "+
			"in the project, or a Temporal address and `moult worker`.")
	ServerInUse = define("M334", "The embedded Temporal server is in use",
		"One process at a time runs a target's embedded server. Other commands find and use it.")
	BadSchedule = define("M335", "Bad schedule",
		"A schedule has a name that is new to its target, and either --cron with five fields or --every with a time "+
			"such as 15m. `moult schedule list` shows those that exist.")
	DiskFull = define("M336", "The disk is full",
		"The embedded Temporal server cannot write its file under .moult/, so the build stops, and `moult dev` with "+
			"it. Running statements are rolled back and finished models stay. Free some space; "+
			"the same command then resumes the build.")
)
