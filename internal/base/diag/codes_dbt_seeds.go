package diag

// Codes for a dbt project's profile and packages.
var (
	NoProfile = define("M070", "No profile for this dbt project",
		"dbt_project.yml names a profile, which is looked up in profiles.yml. That file is in the folder that "+
			"--profiles-dir or DBT_PROFILES_DIR names, or else in the working folder, the project's folder or ~/.dbt.")
	PackageUnavailable = define("M071", "A package cannot be installed",
		"Its folder, repository, archive or version cannot be found or read, or it is not a dbt project. "+
			"The packages that were installed before stay as they were.")
	PackageConflict = define("M072", "Packages ask for different versions",
		"A project has one copy of each package, so the project and all its packages must agree on a version or "+
			"revision, and no two packages may have the same name.")
)
