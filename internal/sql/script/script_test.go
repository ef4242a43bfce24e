package script

import (
	"testing"

	"github.com/moult/moult/internal/sql/parse"
)

func TestClassify(t *testing.T) {
	for statement, want := range map[string]Statement{
		"-- only a comment": {},
		"/* note */ select t.update, 1 as insert from t":          {},
		"(select 1) union select 2":                               {},
		"with gone as (delete from t returning *) select 1":       {Effect: Writes},
		"select * into copy from t":                               {Effect: Writes},
		"commit":                                                  {Effect: Transaction, Commits: true},
		"grant select on t to reader":                             {Effect: Annotates},
		"create unique index i on t (id)":                         {Effect: Annotates, Target: "t"},
		"alter table t add primary key (id)":                      {Effect: Annotates, Target: "t"},
		"alter table t owner to reader":                           {Effect: Annotates, Target: "t"},
		"set search_path = a":                                     {Effect: Session, Setting: true, Process: true},
		"create or replace temp table t as select 1":              {Effect: Session, Target: "t"},
		"insert into t values (1)":                                {Effect: Writes, Target: "t"},
		"create table t (temp int)":                               {Effect: Reshapes, Target: "t"},
		"create schema temp":                                      {Effect: Writes},
		"create or replace function util.f(a int) returns table":  {Effect: Writes, Routine: "f"},
		"create temp macro m() as table select 1":                 {Effect: Session, Routine: "m"},
		"select set_config('a.b', 'c', false)":                    {Effect: Session},
		"create or replace secret s (type s3)":                    {Effect: Writes, Process: true},
		"vacuum analyze t":                                        {Effect: Annotates, Alone: true},
		"drop index concurrently i":                               {Effect: Annotates, Alone: true},
		"create schema if not exists audit":                       {Effect: Writes},
		`alter table "db".main."Orders" add column note text`:     {Effect: Reshapes, Target: "Orders"},
		"create table if not exists Audit.LOG (at timestamp)":     {Effect: Reshapes, Target: "log", IfMissing: true},
		"drop materialized view if exists totals":                 {Effect: Reshapes, Target: "totals"},
		"create or replace view raw.v as select * from raw.table": {Effect: Reshapes, Target: "v"},
	} {
		got := Classify(statement, parse.Postgres)
		if got.qualified = false; got != want {
			t.Errorf("%s: got %+v, want %+v", statement, got, want)
		}
	}
}

func TestTrackerKnowsTemporaryTables(t *testing.T) {
	tracker := Tracker{Syntax: parse.Postgres}
	for _, step := range []struct {
		statement string
		want      Effect
	}{
		{"insert into t values (1)", Writes},
		{"create temp table T (n int)", Session},
		{"insert into t values (1)", Session},
		{"create index on t (n)", Session},
		{"delete from pg_temp.t", Session},
		{"delete from main.t", Writes},
		{"insert into log select * from t", Writes},
	} {
		if got := tracker.Classify(step.statement).Effect; got != step.want {
			t.Errorf("%s: got %d, want %d", step.statement, got, step.want)
		}
	}
}
