package diag

// Codes for reading a dbt project.
var (
	PackagesMissing = define("M062", "Packages are not installed",
		"packages.yml or dependencies.yml lists more packages than the packages' folder holds. "+
			"`moult deps` installs them.")
	UnusedProperties = define("M063", "Properties or settings apply to nothing",
		"An entry in a properties file, or a path in dbt_project.yml, names nothing that the project has, or a test "+
			"reads a model that is not there. As in dbt, the rest of the project is built.")
	AccessDenied = define("M064", "A model may not be read from here",
		"A private model is read only within its group. A protected model of a package that sets restrict-access is "+
			"read only within that package.")
)
