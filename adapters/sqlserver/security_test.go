package sqlserver

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const ordersID = "[dbo].[orders]')"

// protected gives orders a mask and a policy, through which moult's user sees everything.
var protected = []reply{
	{[]string{"masking_function", ordersID}, [][]any{{"id", `partial(1, "it's", 0)`}}},
	{[]string{"predicate_definition", ordersID}, [][]any{
		{"id", "tenants", "FILTER", "([id].[may]([id],(1)))", nil}, {"id", "tenants", "BLOCK", "[id].[may]([amount])",
			"AFTER INSERT"},
	}},
	{[]string{"predicate_type = 0", ordersID}, [][]any{{"tenants"}}},
	{[]string{"COUNT_BIG"}, [][]any{{int64(5), int64(5)}}},
}

func given(run func(adapters.Conn) error, replies ...reply) func(adapters.Conn) error {
	return func(c adapters.Conn) error {
		c.(*recorder).replies = replies
		return run(c)
	}
}

func archive(c adapters.Conn) error {
	return newDialect().Copy(context.Background(), c, orders, orders.Sibling("kept"))
}

func TestNothingIsCopiedThroughAMaskOrAFilter(t *testing.T) {
	d, old := newDialect(), orders.Sibling("_moult_archive__orders__1")
	uses := map[string]func(adapters.Conn) error{
		"archive": archive, "rebuild": rebuild,
		"inspect": func(c adapters.Conn) error {
			_, err := d.Inspect(t.Context(), c, orders)
			return err
		},
		"restore": func(c adapters.Conn) error { return adapters.CheckCopy(t.Context(), c, d, old) },
	}
	for want, replies := range map[string][]reply{
		"masks in place of the values of code": {{[]string{"HAS_PERMS_BY_NAME"}, [][]any{{"code"}}}},
		"tenants shows moult's user 2 of 5 rows": {
			{[]string{"predicate_type = 0"}, [][]any{{"tenants"}}}, {[]string{"COUNT_BIG"}, [][]any{{int64(2), int64(5)}}},
		},
	} {
		for name, use := range uses {
			r := &recorder{replies: replies}
			if adaptertest.WantDiagnostic(t, use(r), diag.ObjectInTheWay, want); len(r.written) > 0 {
				t.Errorf("%s wrote %q", name, r.written)
			}
		}
		refusal, err := d.Refusal(t.Context(), &recorder{replies: replies}, orders, change(adapters.Add, "n", "int", ""))
		if refusal == nil || !strings.Contains(refusal.Reason, want) {
			t.Errorf("the plan got %v and %v, want %q", refusal, err, want)
		}
	}
}

func TestAccessPolicyIsNotGivenUpWithItsColumn(t *testing.T) {
	for column, want := range map[string]string{"id": "the mask id would be lost", "amount": "the security policy id.tenants would be lost", "code": ""} {
		refusal, err := newDialect().Refusal(t.Context(), &recorder{replies: protected}, orders,
			change(adapters.Drop, column, "int", ""))
		if err != nil || (refusal == nil) != (want == "") || refusal != nil && refusal.Reason != want {
			t.Errorf("dropping %s: got %v and %v, want %q", column, refusal, err, want)
		}
	}
	onLostColumn := slices.Concat([]reply{{[]string{"masking_function", ordersID}, [][]any{{"code", "email()"}}}}, protected)
	err := rebuild(&recorder{replies: onLostColumn, failing: "ALTER TABLE [dbo].[orders] ALTER COLUMN [code] ADD MASKED"})
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "the mask code")
}

func TestAccessRefusals(t *testing.T) {
	blind := []reply{{[]string{"AS blind"}, [][]any{{int64(1)}}}}
	for want, c := range map[string]struct {
		derived adapters.Derived
		replies []reply
	}{
		"a view cannot have the mask id": {adapters.Derived{Kind: adapters.Inheriting,
			View: true}, protected},
		"the security policy id.tenants needs the column amount": {adapters.Derived{Kind: adapters.Rebuilt,
			Columns: []schema.Column{{Name: "id"}}}, protected},
		"cannot see whether a security policy": {adapters.Derived{Kind: adapters.Inheriting}, blind},
	} {
		c.derived.Original = orders
		adaptertest.WantDiagnostic(t, adapters.CheckAccess(t.Context(), &recorder{replies: c.replies}, newDialect(),
			c.derived), diag.EasierToRead, want)
	}
}
