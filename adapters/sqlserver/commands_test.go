package sqlserver

import (
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

func TestARenameInAHintStaysInItsSchema(t *testing.T) {
	table := adapters.Table{Relation: schema.Relation{Schema: "shop", Name: "orders"}}
	for column, want := range map[string]string{
		"":       "EXEC sp_rename N'[shop].[orders]', N'old', N'OBJECT'",
		"amount": "EXEC sp_rename N'[shop].[orders].[amount]', N'old', N'COLUMN'",
	} {
		if got := Adapter.Dialect.RenameCommand(table, column, "old"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
