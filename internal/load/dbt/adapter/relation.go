package adapter

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	ctePrefix         = "__dbt__cte__"
	informationSchema = "INFORMATION_SCHEMA"
	// postgresNameLimit is the length at which PostgreSQL cuts a name.
	postgresNameLimit = 63
)

// The parts of a relation's name, outermost first.
const (
	databasePart = iota
	schemaPart
	identifierPart
)

var partNames = [3]string{"database", "schema", "identifier"}

// part is one part of a name. dbt prints an empty part and leaves out a part that is None.
type part struct {
	text string
	set  bool
}

func partOf(text string) part { return part{text, text != ""} }

// policy has a flag for each part of a name.
type policy [3]bool

var allParts = policy{true, true, true}

func (q Quoting) policy() policy { return policy{q.Database, q.Schema, q.Identifier} }

// Relation is dbt's name for a table, a view or a schema. It never changes.
type Relation struct {
	adapter          *Adapter
	path             [3]part
	quoted, included policy
	// kind is the relation's type, and empty if that is unknown.
	kind string

	// isInformationSchema marks the result of information_schema(), which prints view after its own name.
	isInformationSchema bool
	view                part

	limited bool
	limit   int
	// condition selects a microbatch's rows.
	condition string
	// external is printed in place of the name, if it is set.
	external string
}

// Relation makes a relation of unknown type, as ref, source and this give it. An empty part is None.
func (a *Adapter) Relation(database, schemaName, identifier string, q Quoting) *Relation {
	return &Relation{
		adapter: a, path: [3]part{partOf(database), partOf(schemaName), partOf(identifier)},
		quoted: q.policy(), included: allParts,
	}
}

// CTE makes the relation that ref gives for an ephemeral model.
func (a *Adapter) CTE(name string) *Relation {
	q := a.quoting
	q.Identifier = false
	return a.Relation("", "", ctePrefix+name, q).WithType("cte")
}

func (r *Relation) clone() *Relation {
	copied := *r
	return &copied
}

// WithType returns the relation with a type, such as table or view.
func (r *Relation) WithType(kind string) *Relation {
	r = r.clone()
	r.kind = kind
	return r
}

// External returns a relation that prints as text, as a source with DuckDB's external_location does.
func (r *Relation) External(text string) *Relation {
	r = r.clone()
	r.external = text
	return r
}

// Limited returns a relation that prints as a subquery of at most so many rows, as ref does under --empty.
func (r *Relation) Limited(rows int) *Relation {
	r = r.clone()
	r.limited, r.limit = true, rows
	return r
}

// Filtered returns a relation that prints as a subquery of the rows whose column is from start up to end, as ref
// does for a microbatch. A zero time is no bound.
func (r *Relation) Filtered(column string, start, end time.Time) *Relation {
	literal := "'%s'"
	switch r.adapter.syntax {
	case parse.Snowflake:
		literal = "to_timestamp_tz('%s')"
	case parse.BigQuery, parse.Databricks:
		column = "cast(" + column + " as timestamp)"
	case parse.TSQL:
		literal = "cast('%s' as datetimeoffset)"
	}
	var bounds []string
	if !start.IsZero() {
		bounds = append(bounds, column+" >= "+fmt.Sprintf(literal, pythonTime(start)))
	}
	if !end.IsZero() {
		bounds = append(bounds, column+" < "+fmt.Sprintf(literal, pythonTime(end)))
	}
	r = r.clone()
	r.condition = strings.Join(bounds, " and ")
	return r
}

func pythonTime(t time.Time) string {
	if t.Nanosecond() >= int(time.Microsecond) {
		return t.Format("2006-01-02 15:04:05.000000-07:00")
	}
	return t.Format("2006-01-02 15:04:05-07:00")
}

// Render returns the name as SQL, without the subquery of Limited or Filtered.
func (r *Relation) Render() string {
	if r.external != "" {
		return r.external
	}
	parts := make([]string, 0, 4)
	for i, p := range r.path {
		switch {
		case !p.set || !r.included[i]:
		case r.quoted[i]:
			parts = append(parts, r.adapter.Quote(p.text))
		default:
			parts = append(parts, p.text)
		}
	}
	if r.view.set {
		parts = append(parts, r.view.text)
	}
	return strings.Join(parts, ".")
}

// String returns what a template prints for the relation.
func (r *Relation) String() string {
	if r.condition == "" {
		return r.renderLimited()
	}
	return "(select * from " + r.renderLimited() + " where " + r.condition + ")" + r.subqueryAlias("et_filter")
}

func (r *Relation) renderLimited() string {
	if !r.limited {
		return r.Render()
	}
	query := "select * from " + r.Render() + " limit " + strconv.Itoa(r.limit)
	switch {
	case r.adapter.syntax == parse.TSQL:
		query = "select top " + strconv.Itoa(r.limit) + " * from " + r.Render()
	case r.limit == 0:
		query = "select * from " + r.Render() + " where false limit 0"
	}
	return "(" + query + ")" + r.subqueryAlias("limit")
}

func (r *Relation) requiresAlias() bool {
	return r.adapter.syntax == parse.Postgres || r.adapter.syntax == parse.TSQL
}

func (r *Relation) subqueryAlias(purpose string) string {
	if !r.requiresAlias() {
		return ""
	}
	return " _dbt_" + purpose + "_subq_" + r.path[identifierPart].text
}

// Stored returns the name in the warehouse's spelling. A relation without a database is in the target's.
func (r *Relation) Stored() schema.Relation {
	path := r.path
	if path[databasePart].text == "" {
		path[databasePart].text = r.adapter.database
	}
	var names [3]string
	for i, p := range path {
		names[i] = r.adapter.storedName(p.text, r.quoted[i])
	}
	return schema.Relation{Database: names[databasePart], Schema: names[schemaPart], Name: names[identifierPart]}
}

// storedName also reads a name that brings its own quotes, as projects write it where quoting is off.
func (a *Adapter) storedName(name string, quoted bool) string {
	if !quoted && len(name) > 2 && strings.HasPrefix(name, a.quote) && strings.HasSuffix(name, a.quote) {
		return strings.ReplaceAll(name[1:len(name)-1], a.quote+a.quote, a.quote)
	}
	return a.syntax.Stored(name, quoted)
}

func (r *Relation) withoutIdentifier() *Relation {
	r = r.clone()
	r.path[identifierPart], r.included[identifierPart] = part{}, false
	return r
}

func (r *Relation) informationSchema(view part) *Relation {
	info := &Relation{adapter: r.adapter, kind: "view", isInformationSchema: true, view: view}
	info.path = [3]part{r.path[databasePart], {}, partOf(informationSchema)}
	info.quoted = policy{r.quoted[databasePart], r.quoted[schemaPart], false}
	info.included = policy{r.path[databasePart].set, false, true}
	// BigQuery has an information schema in each dataset, but for the list of datasets.
	if r.adapter.syntax == parse.BigQuery && !strings.HasPrefix(strings.ToUpper(view.text), "SCHEMATA") {
		info.path[schemaPart], info.included[schemaPart] = r.path[schemaPart], true
	}
	return info
}
