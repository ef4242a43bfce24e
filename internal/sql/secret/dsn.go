package secret

import (
	"regexp"
	"strings"
)

// loginParameter matches the parameters of a URL whose values commonly hold an @.
var loginParameter = regexp.MustCompile(`(?i)[?&](user(\+|%20| )?(id)?|password|host)=[^&]*`)

// PasswordSpills reports whether a dsn of the form [scheme://]user:password@host may
// have an unescaped / ? or # in its password. A driver would take a part of such a
// password for the host or the database, connect there, and quote that part in an error.
func PasswordSpills(dsn string) bool {
	if scheme, rest, found := strings.Cut(dsn, "://"); found && !strings.ContainsAny(scheme, ":@") {
		dsn = rest
	}
	end := strings.IndexAny(dsn, "/?#")
	if end < 0 {
		return false
	}
	authority, rest := dsn[:end], dsn[end:]
	if at := strings.LastIndex(authority, "@"); at >= 0 && strings.Contains(authority[:at], ":") {
		// A password has begun, and any later @ may be the one that ends it.
		return strings.Contains(rest, "@")
	}
	return strings.Contains(authority, ":") && strings.Contains(loginParameter.ReplaceAllString(rest, ""), "@")
}

// PasswordSpillsInLibpq is PasswordSpills for a PostgreSQL URL, whose password ends
// at the first @ before the path, even if that @ is in a parameter.
func PasswordSpillsInLibpq(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	beforePath, _, _ := strings.Cut(rest, "/")
	user, hosts, hasUser := strings.Cut(beforePath, "@")
	return PasswordSpills(url) || (hasUser && (strings.Contains(user, "?") || strings.Contains(hosts, "@")))
}
