package cloud

import (
	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
)

// ViewGrantsKey is the target's key for warehouses whose views read with their owner's
// rights. An alias or an old-name view cannot follow a REVOKE there, so it gets readers
// only where the target says that its grants are looked after separately.
const ViewGrantsKey = "view_grants"

// SeparateViewGrants reads ViewGrantsKey.
func SeparateViewGrants(settings adapters.Settings) (bool, error) {
	value := settings.Values[ViewGrantsKey]
	if value != "" && value != "separate" {
		return false, diag.WarehouseSetting.Errorf("%s is %q", ViewGrantsKey, value).
			WithHint("Write `separate`, or leave the key out.")
	}
	return value != "", nil
}

// OwnersRights refuses a view that would let these readers past a later REVOKE.
func OwnersRights(readers string) *adapters.Refusal {
	return &adapters.Refusal{
		Reason: "a view reads with its owner's rights here, so " + readers +
			" could go on reading it after a REVOKE on the table",
		Remedy: "If you will revoke on aliases and old-name views too, set `" + ViewGrantsKey +
			": separate` in the target. " +
			"The view then starts with the table's grants.",
	}
}
