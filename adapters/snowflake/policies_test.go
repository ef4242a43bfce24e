package snowflake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	askPolicies = `SELECT * FROM TABLE("DB"."INFORMATION_SCHEMA".POLICY_REFERENCES(REF_ENTITY_NAME => '"DB"."SHOP"."ORDERS"', REF_ENTITY_DOMAIN => 'TABLE'))`
	askTags     = `SELECT * FROM TABLE("DB"."INFORMATION_SCHEMA".TAG_REFERENCES_ALL_COLUMNS('"DB"."SHOP"."ORDERS"', 'TABLE'))`

	plainTable  = "create or replace TABLE ORDERS (DAY DATE COMMENT 'with masking policy', TAG NUMBER(10,0), POLICY VARCHAR(3));"
	maskedTable = "create or replace TABLE ORDERS (DAY DATE, AMOUNT NUMBER(10,0) WITH MASKING POLICY #UNKNOWN_POLICY);"
)

var piiTag = cloudtest.Reply("TAG_DATABASE TAG_SCHEMA TAG_NAME LEVEL", []any{"GOV", "TAGS", "PII", "SCHEMA"})

// noting keeps statements from sqlglot, which does not know COPY TAGS.
type noting struct {
	*cloudtest.Recorder
	sent []string
}

func (n *noting) Exec(_ context.Context, statement string) (int64, error) {
	n.sent = append(n.sent, statement)
	return 0, nil
}

func (*noting) Close() error { return nil }

// The recorder rejects a query that it has no reply to, as Snowflake does
// POLICY_REFERENCES for a role without APPLY.
func TestACopyNeedsTheRealRows(t *testing.T) {
	retype := change(adapters.Retype, "AMOUNT", "NUMBER(10,0)", "NUMBER(12,2)")
	for want, replies := range map[string]map[string]adapters.Rows{
		"GOV.TAGS.PII": {askTags: piiTag},
		"GOV.RULES.REGION": {
			askPolicies: cloudtest.Reply("POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND",
				[]any{"GOV", "RULES", "REGION", "ROW_ACCESS_POLICY"}),
		},
	} {
		c := clustered(plainTable)
		maps.Copy(c.Replies, replies)
		err := newDialect().Alter(t.Context(), c, adapters.Alteration{Table: orders, Changes: []adapters.Change{retype}})
		adaptertest.WantDiagnostic(t, err, diag.ChangeRefused, want)
		c.Want(t, syntax)

		for _, inPlace := range []adapters.Change{change(adapters.Rename, "AMOUNT", "NUMBER(10,0)", "SUM"), change(adapters.Retype, "note", "VARCHAR(3)", "VARCHAR")} {
			if refusal, err := newDialect().Refusal(t.Context(), c, orders, inPlace); refusal != nil || err != nil {
				t.Errorf("%v: got %v and %v", inPlace, refusal, err)
			}
		}
		for listed, refused := range map[string]bool{"all": false, "other, " + strings.ToLower(want): false, "GOV.TAGS.OTHER": true} {
			c.Conn = &session{exempt: cloud.Exemptions(listed)}
			c.Replies[askPolicies] = replies[askPolicies] // this session cannot answer
			if refusal, err := newDialect().Refusal(t.Context(), c, orders, retype); (refusal != nil) != refused ||
				err != nil {
				t.Errorf("exempt from %s: got %v and %v", listed, refusal, err)
			}
		}
	}

	if refusal, err := newDialect().CopyRefusal(t.Context(), clustered(maskedTable), orders); refusal == nil ||
		!strings.Contains(refusal.Remedy, "exempt_from: all") {
		t.Errorf("a policy that only the DDL shows gave %v and %v", refusal, err)
	}
	c := clustered(plainTable)
	delete(c.Replies, askTags)
	if _, err := newDialect().Refusal(t.Context(), c, orders, retype); err == nil {
		t.Error("a table whose tags cannot be read is copied")
	}
}

func TestADeltaNeedsTheRowsAndWhatItCompares(t *testing.T) {
	const (
		filtered    = "create or replace TABLE ORDERS (DAY DATE) WITH ROW ACCESS POLICY #UNKNOWN_POLICY ON (DAY);"
		taggedTable = "create or replace TABLE ORDERS (DAY DATE, AMOUNT NUMBER(10,0)) WITH TAG (GOV.TAGS.PII='x');"
		taggedNote  = `create or replace TABLE ORDERS (DAY DATE, "note" VARCHAR(3) WITH TAG (GOV.TAGS.PII='x', GOV.TAGS.KIND='y'));`
	)
	policy := func(kind string, column, tag any) adapters.Rows {
		return cloudtest.Reply("POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND REF_COLUMN_NAME TAG_DATABASE TAG_SCHEMA TAG_NAME",
			[]any{"GOV", "RULES", "P", kind, column, "GOV", "TAGS", tag})
	}
	tags := cloudtest.Reply("TAG_DATABASE TAG_SCHEMA TAG_NAME LEVEL COLUMN_NAME",
		[]any{"GOV", "TAGS", "PII", "COLUMN", "note"})
	for test, c := range map[string]struct {
		definition, compared, want string
		policies, tags             adapters.Rows
	}{
		"plain": {definition: plainTable, compared: "DAY", tags: piiTag},
		"filter": {definition: filtered, compared: "DAY", policies: policy("ROW_ACCESS_POLICY", nil,
			nil), want: "GOV.RULES.P"},
		"unlisted filter": {definition: filtered, compared: "DAY", want: "all"},
		"mask on another column": {definition: maskedTable, compared: "DAY",
			policies: policy("MASKING_POLICY", "AMOUNT", nil)},
		"mask on the key": {definition: maskedTable, compared: "AMOUNT",
			policies: policy("MASKING_POLICY", "AMOUNT", nil), want: "GOV.RULES.P"},
		"unlisted mask": {definition: maskedTable, compared: "AMOUNT",
			policies: policy("ROW_ACCESS_POLICY", nil, nil), want: "all"},
		"tag on the table":    {definition: taggedTable, compared: "AMOUNT", tags: piiTag, want: "GOV.TAGS.PII"},
		"unlisted tag, table": {definition: taggedTable, compared: "AMOUNT", want: "all"},
		"masking tag, table": {definition: taggedTable, compared: "AMOUNT",
			policies: policy("MASKING_POLICY", "AMOUNT", "PII"), want: "GOV.TAGS.PII"},
		"tag on another column": {definition: taggedNote, compared: "DAY", tags: tags},
		"tag on the key":        {definition: taggedNote, compared: "note", tags: tags, want: "GOV.TAGS.PII"},
		"unlisted tag":          {definition: taggedNote, compared: "note", want: "all"},
	} {
		for exempt, want := range map[string]string{"": c.want, "GOV.OTHER": c.want, c.want: ""} {
			conn := clustered(c.definition)
			conn.Conn, conn.Replies[askPolicies], conn.Replies[askTags] = &session{exempt: cloud.Exemptions(exempt)},
				c.policies, c.tags
			refusal, err := newDialect().DeltaRefusal(t.Context(), conn, orders, []string{c.compared})
			if err != nil || (refusal == nil) != (want == "") || refusal != nil &&
				!strings.Contains(refusal.Remedy, fmt.Sprintf("`exempt_from: %s`", want)) {
				t.Errorf("%s, exempt from %q: got %v and %v, want %q", test, exempt, refusal, err, want)
			}
		}
	}
}

func TestARebuildKeepsAccessPolicies(t *testing.T) {
	const (
		name       = `"DB"."SHOP"."ORDERS"`
		filtered   = "create or replace TABLE ORDERS (DAY DATE) WITH ROW ACCESS POLICY GOV.RULES.REGION ON (DAY);"
		taggedNote = `create or replace TABLE ORDERS cluster by (day)(AMOUNT NUMBER(10,0), "note" VARCHAR(3) WITH TAG (#UNKNOWN_TAG='#UNKNOWN_VALUE'));`
	)
	same := clustered("").Columns
	wider := append(slices.Clone(same), schema.Column{Name: "TAX", Type: "FLOAT"})
	retyped := append(slices.Clone(same[:2]), schema.Column{Name: "note", Type: "VARCHAR"})
	for test, c := range map[string]struct {
		definition    string
		columns       []schema.Column
		wasView, view bool
		renamed       map[string]string
		sends, loses  string
	}{
		"nothing to keep": {definition: plainTable, columns: wider,
			sends: "CREATE OR REPLACE TABLE " + name + " COPY GRANTS AS"},
		"mask": {definition: maskedTable, columns: same,
			sends: "INSERT OVERWRITE INTO " + name + ` ("DAY", "AMOUNT", "note")`},
		"renamed by hand": {definition: maskedTable, columns: same, renamed: map[string]string{"SUM": "AMOUNT"},
			sends: "INSERT OVERWRITE INTO " + name + ` ("DAY", "AMOUNT", "note")`},
		"mask, swap": {definition: maskedTable, columns: same, renamed: map[string]string{"AMOUNT": "DAY",
			"DAY": "AMOUNT"}, loses: "policies"},
		"filter, new name": {definition: filtered, columns: wider, loses: "policies"},
		"filter, to view":  {definition: filtered, columns: same, view: true, loses: "policies"},
		"tag, new column": {definition: taggedNote, columns: wider,
			sends: "CREATE OR REPLACE TABLE " + name + " COPY GRANTS COPY TAGS AS"},
		"tag, new type": {definition: taggedNote, columns: retyped, loses: "tags"},
		"tag, to view":  {definition: taggedNote, columns: same, view: true, loses: "tags"},
		"masked view": {
			definition: "create or replace view ORDERS(DAY WITH MASKING POLICY P) as SELECT 1;", columns: same,
			wasView: true, view: true, loses: "policies",
		},
		"secure view": {
			definition: "create or replace secure view ORDERS(DAY) WITH TAG (T='x') as SELECT day FROM claims JOIN policy USING (id);",
			columns:    retyped, wasView: true, view: true, sends: "CREATE OR REPLACE SECURE VIEW " + name +
				" COPY GRANTS COPY TAGS AS",
		},
	} {
		t.Run(test, func(t *testing.T) {
			conn := &noting{Recorder: clustered(c.definition)}
			conn.Columns, conn.Replies["SHOW OBJECTS LIKE 'ORDERS'"] = c.columns,
				cloudtest.Reply("name kind", []any{"ORDERS", standard.Kind(c.wasView)})
			r := adapters.Replacement{Relation: orders, View: c.view, Query: "SELECT 1", Renamed: c.renamed,
				Old: &adapters.Table{Relation: orders, View: c.wasView, Columns: same}}
			want := []string{c.sends + "\nSELECT 1"}
			if c.loses != "" {
				r.Archive, want = orders.Sibling("KEPT"), nil
			}
			if _, err := newDialect().Replace(t.Context(), conn, r); c.loses != "" {
				adaptertest.WantDiagnostic(t, err, diag.EasierToRead, "without losing its "+c.loses)
			} else {
				must(t, err)
			}
			if !slices.Equal(conn.sent, want) {
				t.Errorf("got %q, want %q", conn.sent, want)
			}
		})
	}
}

func TestNoLeaseWhereValuesAreMasked(t *testing.T) {
	c := &noting{Recorder: &cloudtest.Recorder{Replies: map[string]adapters.Rows{"SELECT count(*)": cloudtest.Reply("n",
		[]any{int64(0)})}}}
	store := &tickets{Views: lease.Views{Dialect: newDialect(), Connect: func(context.Context) (adapters.Conn,
		error) {
		return c, nil
	}}}
	for range 2 {
		adaptertest.WantDiagnostic(t, store.Put(t.Context(), orders), diag.ObjectInTheWay, "DB.SHOP", "masked values")
	}
	c.Replies["SELECT count(*)"] = cloudtest.Reply("n", []any{int64(1)})
	must(t, store.Put(t.Context(), orders))
}

// A query of the samples that fails is passed over, so a wrong one would go unnoticed.
func TestSamplesComeBack(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	view, check := probe(f.Dialect.Name(f.Relation("probe")))
	must(t, standard.Run(f.Ctx, f.Conn, view))
	rows, err := f.Conn.Query(f.Ctx, check)
	must(t, err)
	f.Want("intact rows", adapters.Int(rows.First()), int64(1))
}

// governed gives its own replies to the queries that have a text.
type governed struct {
	adapters.Pool
	replies map[string]adapters.Rows
}

func (g governed) Connect(ctx context.Context) (adapters.Conn, error) {
	c, err := g.Pool.Connect(ctx)
	return governedConn{c, g.replies}, err
}

type governedConn struct {
	adapters.Conn
	replies map[string]adapters.Rows
}

func (g governedConn) Unwrap() adapters.Conn { return g.Conn }

func (g governedConn) Query(ctx context.Context, query string) (adapters.Rows, error) {
	for text, rows := range g.replies {
		if strings.Contains(query, text) {
			return rows, nil
		}
	}
	return g.Conn.Query(ctx, query)
}

func governedProject(t *testing.T, w adapters.Warehouse) (p *cloudtest.Project, replies map[string]adapters.Rows) {
	replies = map[string]adapters.Rows{}
	w.Pool = governed{w.Pool, replies}
	return cloudtest.NewProject(t, Adapter, w), replies
}

func TestBuildsUnderATag(t *testing.T) {
	for _, exempt := range []string{"", "gov.tags.pii"} {
		t.Run(cloud.ExemptKey+"="+exempt, func(t *testing.T) {
			p, replies := governedProject(t, warehouseWith(t, keys{cloud.ExemptKey: exempt}))
			replies["TAG_REFERENCES_ALL_COLUMNS"] = piiTag
			p.Source([3]int{1, 1, 10})
			p.Model("orders", cloudtest.Incremental, "id, on_day, CAST(amount AS NUMBER(10,0)) AS amount")
			p.Build()
			p.Source([3]int{2, 2, 20})
			p.Model("orders", cloudtest.Incremental, "id, on_day, CAST(amount AS NUMBER(10,0)) AS revenue")
			p.Build()
			p.WantRows("SELECT id, revenue FROM {orders}", "1,10;2,20")

			p.Model("orders", cloudtest.Incremental+", on_schema_change sync_all_columns",
				"id, on_day, CAST(amount AS NUMBER(14,2)) AS revenue")
			if exempt != "" {
				p.Build()
				p.Want("the type", p.Find(p.Relation("orders")).Columns[2].Type, "NUMBER(14,2)")
			} else if d := p.Reported(p.Plan(), diag.ChangeUnsupported, diag.Error); !strings.Contains(d.Hint,
				"`exempt_from: GOV.TAGS.PII`") {
				t.Errorf("the hint is %q", d.Hint)
			}
		})
	}
}

func TestBuildsOfAMaskedTable(t *testing.T) {
	p, replies := governedProject(t, warehouse(t))
	const audited = `materialized table, audits [expression (sql "id > 0")]`
	build := func(header, columns string, day int) error {
		p.Source([3]int{day, day, 10 * day})
		p.Model("orders", header, columns)
		return p.Try(p.Plan())
	}
	p.Must(build(audited, "id, amount", 1))
	replies["GET_DDL('TABLE', "+syntax.QuoteString(p.Dialect.Name(p.Relation("orders")))] = cloudtest.Reply("ddl",
		[]any{maskedTable})
	p.Must(build(audited, "id, amount", 2))
	p.Source([3]int{3, 3, 30})
	p.Model("orders", "materialized table", "id, amount AS revenue")
	adaptertest.WantDiagnostic(t, p.Reported(p.Plan(), diag.EasierToRead, diag.Error), diag.EasierToRead, "its policies")
	p.WantRows("SELECT id, amount FROM {orders}", "2,20")

	p.Exec("ALTER TABLE {orders} RENAME COLUMN amount TO revenue")
	p.Must(p.Try(p.Plan()))
	p.WantRows("SELECT id, revenue FROM {orders}", "3,30")
}

func TestDeltasUnderAMask(t *testing.T) {
	const snapshot = "materialized snapshot, unique_key id, snapshot_strategy check, check_columns "
	for header, masked := range map[string]string{
		cloudtest.Incremental: "ID",
		"materialized incremental, incremental_strategy append, cursor on_day": "ON_DAY",
		snapshot + "[amount]": "AMOUNT",
	} {
		t.Run(masked, func(t *testing.T) {
			p, replies := governedProject(t, warehouse(t))
			build := func(day int, masked string) error {
				p.Source([3]int{day, day, 10 * day})
				replies["GET_DDL('TABLE', "+syntax.QuoteString(p.Dialect.Name(p.Relation("orders")))] =
					cloudtest.Reply("ddl", []any{"create or replace TABLE ORDERS (" + masked +
						" NUMBER WITH MASKING POLICY P);"})
				return p.Try(p.Plan())
			}
			p.Model("orders", header, "id, on_day, amount, 1 AS other")
			passes := "OTHER"
			if strings.Contains(header, "append") {
				passes = "NONE" // it compares whole rows
			}
			p.Must(build(1, passes))
			p.Must(build(2, passes))
			adaptertest.WantDiagnostic(t, build(3, masked), diag.ObjectInTheWay, "wrong rows")
			p.WantRows("SELECT id, amount FROM {orders}", "1,10;2,20")
		})
	}
}
