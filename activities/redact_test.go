package activities

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

func TestAHistoryGetsTheCauseWithoutTheValue(t *testing.T) {
	const reported = "the warehouse reported an error"
	for message, want := range map[string]string{
		"Conversion Error: Could not convert string 'ann' to INT32": reported + " (Conversion Error)",
		"Out of Range Error: Overflow in addition of INT32 (2147483647 + 7)!": reported +
			" (Out of Range Error, Overflow)",
		"IO Error: Could not write file \"w.wal\": No space left on device": reported +
			" (IO Error, No space left on device)",
		"duplicate key value violates unique constraint \"k\"\nKey (a)=(ann) exists": reported + " (duplicate key)",
		"ann is too young": reported,
		"100038 (22018): Numeric value 'ann' is not recognized":     reported + " (100038 (22018))",
		"[CAST_INVALID_INPUT] The value 'ann' cannot be cast":       reported + " ([CAST_INVALID_INPUT])",
		"Conversion failed for the nvarchar value ann. (error 245)": reported + " ((error 245))",
		"division by zero":                      "division by zero",
		"permission denied for table orders":    "permission denied for table orders",
		"Catalog Error: Table x does not exist": "Catalog Error: Table x does not exist",
	} {
		if got := withoutRows(diag.StatementFailed.Errorf("m: %s", message)).Message; got != "m: "+want {
			t.Errorf("%s\n got %s\nwant m: %s", message, got, want)
		}
	}
}

func TestAHistoryGetsNoValueOfAFile(t *testing.T) {
	seed := diag.AmbiguousSeed.Errorf(`"1,250 \"x\"" in the column price2 on line 7 may be 1250 or 1.250`).
		At(diag.Pos{Path: "seeds/a.CSV"})
	if got := withoutRows(seed).Message; got != "… in the column price2 on line 7 may be … or …" {
		t.Error(got)
	}
	sniffed := diag.QueryRejected.Errorf("m: Invalid Input Error: CSV Error on Line: 2\nOriginal Line: ann,7").
		WithRows("a='ann'")
	if got := withoutRows(sniffed).Error(); got != "M100: m: the warehouse reported an error (Invalid Input Error)" {
		t.Error(got)
	}
}
