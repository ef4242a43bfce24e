package lease

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Prefix starts the name of every ticket.
const Prefix = "_moult_lock_"

type ticket struct {
	table, build string
	attempt      int
	// expires is in Unix milliseconds. A wrong clock can end a lease early, which
	// fails its holder but never lets two write.
	expires int64
	session string
}

func tablePrefix(table schema.Relation) string {
	return Prefix + standard.Digest(strings.ToLower(table.Name)) + "_"
}

func (t ticket) name() string {
	return fmt.Sprintf("%s%s_%d_%d_%s", t.table, t.build, t.attempt, t.expires, t.session)
}

var ticketName = regexp.MustCompile(`^(` + Prefix + `[0-9a-f]+_)([0-9a-f]+)_(\d+)_(\d+)_([0-9a-z]+)$`)

func parseTicket(name string) (ticket, bool) {
	parts := ticketName.FindStringSubmatch(name)
	if parts == nil {
		return ticket{}, false
	}
	attempt, _ := strconv.Atoi(parts[3])
	expires, _ := strconv.ParseInt(parts[4], 10, 64)
	return ticket{table: parts[1], build: parts[2], attempt: attempt, expires: expires, session: parts[5]}, true
}

// yieldsTo reports whether t may be taken away by the claim that other stands for.
func (t ticket) yieldsTo(other ticket) bool {
	return t.expires < time.Now().UnixMilli() || t.build == other.build && t.attempt < other.attempt
}

// WithoutTickets takes the tickets out of a schema's relations.
func WithoutTickets(tables []adapters.Table) []adapters.Table {
	return slices.DeleteFunc(tables, func(t adapters.Table) bool { return ticketName.MatchString(t.Relation.Name) })
}
