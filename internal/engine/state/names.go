package state

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// ArchiveName is where a table is kept that is archived at a time.
func ArchiveName(d adapters.Dialect, table schema.Relation, at time.Time) schema.Relation {
	stamp := strings.Replace(at.UTC().Format("20060102_150405.000"), ".", "", 1)
	return derivedName(d, table, "_moult_archive__", "__"+stamp)
}

// DisplacedName is the table that keeps the rows which writes displace from a table.
func DisplacedName(d adapters.Dialect, table schema.Relation) schema.Relation {
	return derivedName(d, table, "_moult_archive__", d.Syntax().Stored("__removed", false))
}

// BuildColumn names the column that holds the id of the build which displaced a row.
func BuildColumn(d adapters.Dialect) string { return d.Syntax().Stored("_moult_build", false) }

// TwinColumn names the column that numbers identical rows, from 1.
func TwinColumn(d adapters.Dialect) string { return d.Syntax().Stored("_moult_twin", false) }

// SideName is the table that a microbatch rebuild of a table fills.
func SideName(d adapters.Dialect, table schema.Relation) schema.Relation {
	return derivedName(d, table, "_moult_rebuild__", "")
}

// StageName is the nth stage that one attempt of a build makes for a table.
func StageName(d adapters.Dialect, table schema.Relation, buildID string, attempt, n int) schema.Relation {
	return table.Sibling(adapters.StagePrefix + buildID +
		fmt.Sprintf("_%s_%d_%d", shortHash(table.Name), attempt, n))
}

// derivedName shortens the table's own name where the whole would be too long,
// since PostgreSQL would cut it without a word.
func derivedName(d adapters.Dialect, table schema.Relation, prefix, suffix string) schema.Relation {
	name := table.Name
	if limit := d.Capabilities().MaxNameBytes; limit > 0 && len(prefix+name+suffix) > limit {
		hash := "_" + shortHash(name)
		name = strings.ToValidUTF8(name[:limit-len(prefix+hash+suffix)], "") + hash
	}
	return table.Sibling(d.Syntax().Stored(prefix, false) + name + suffix)
}

func shortHash(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:4])
}
