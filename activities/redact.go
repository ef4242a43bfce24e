package activities

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// A warehouse quotes values in its messages in many forms, or bare. So a message is
// taken to hold a row, and only what these patterns match is repeated.
var (
	// aboutNames matches messages from before any row is read.
	aboutNames = regexp.MustCompile(`^((Binder|Catalog|Parser|Dependency) Error: |(\d+ \(\w+\): )?SQL compilation error|` +
		`(relation|column|schema|function|type) \S+ does not exist|permission denied for |must be owner of )`)
	knownCause = regexp.MustCompile(`(?i)` +
		`^(Conversion|Constraint|Invalid Input|Out of Range|Out of Memory|IO|HTTP) Error|` +
		`^\[(?-i:[A-Z_.]+)\]|^\d{6} \(\w{5}\)|\(error \d+\)|` +
		`no space left on device|disk (is )?full|quota exceeded|out of (shared )?memory|resources exceeded|` +
		`permission denied|access denied|insufficient privileges|statement timeout|no such file|` +
		`divi(sion|de) by zero|overflow|out of range|invalid input (syntax|value)|value too long|duplicate key|` +
		`violates (not-null|check|foreign key|exclusion) constraint|row-level security|more than one row`)
	// readsRows finds a complaint about a value inside another message: a PIVOT or a CSV
	// file is read while its query is bound, and an index while it is made again.
	readsRows = regexp.MustCompile(`(Conversion|Constraint|Invalid Input|Out of Range) Error: |` +
		`invalid input (syntax|value)|Key \(.*\)=\(|Failing row contains|[Tt]he duplicate key value is`)
	// seedValue matches how a message shows a seed's values: in quotes, or as numbers.
	seedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?:lines? |columns? |UTF-|skip:? )?\b\d[\d.,:/-]*`)
	// conflictingKey is how an error that is retried may quote a row.
	conflictingKey = regexp.MustCompile(`(?i)\bkey:? ["(].*`)
)

// withoutRows is a diagnostic as a history or a log may hold it.
func withoutRows(d diag.Diagnostic) diag.Diagnostic {
	d.Rows = ""
	switch at := readsRows.FindStringIndex(d.Message); {
	case d.Code == diag.StatementFailed || d.Code == diag.HookFailed:
		subject, message, _ := strings.Cut(d.Message, ": ")
		d.Message = subject + ": " + causeOnly(message)
	case at != nil:
		d.Message = d.Message[:at[0]] + causeOnly(d.Message[at[0]:])
	case slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(path.Ext(d.Path))):
		d.Message, d.Hint = withoutSeedValues(d.Message), withoutSeedValues(d.Hint)
	}
	return d
}

// causeOnly keeps of a warehouse's message what cannot be a row's value.
func causeOnly(message string) string {
	if aboutNames.MatchString(message) {
		return message
	}
	causes := slices.Compact(knownCause.FindAllString(message, 3))
	if causes == nil {
		return "the warehouse reported an error"
	}
	if only := strings.Join(causes, ", "); only != message {
		return "the warehouse reported an error (" + only + ")"
	}
	return message
}

func withoutSeedValues(text string) string {
	return seedValue.ReplaceAllStringFunc(text, func(match string) string {
		if strings.ContainsAny(match[:1], "lcUs") {
			return match // a place or a setting
		}
		return "…"
	})
}
