package script

import (
	"testing"

	"github.com/moult/moult/internal/sql/parse"
)

func TestClassify(t *testing.T) {
	for statement, want := range map[string]Statement{
		"-- only a comment":                                       {},
		"/* note */ select t.update, 1 as insert from t":          {},
		"(select 1) union select 2":                               {},
		"with gone as (delete from t returning *) select 1":       {Effect: Writes},
		"select * into copy from t":                               {Effect: Writes},
		"commit":                                                  {Effect: Transaction},
		"grant select on t to reader":                             {Effect: Annotates},
		"create unique index i on t (id)":                         {Effect: Annotates},
		"alter table t add primary key (id)":                      {Effect: Annotates},
		"alter table t owner to reader":                           {Effect: Annotates},
		"set search_path = a":                                     {Effect: Session},
		"create or replace temp table t as select 1":              {Effect: Session},
		"insert into t values (1)":                                {Effect: Writes},
		"create schema if not exists audit":                       {Effect: Writes},
		`alter table "db".main."Orders" add column note text`:     {Effect: Reshapes, Target: "Orders"},
		"create table if not exists Audit.LOG (at timestamp)":     {Effect: Reshapes, Target: "log", IfMissing: true},
		"drop materialized view if exists totals":                 {Effect: Reshapes, Target: "totals"},
		"create or replace view raw.v as select * from raw.table": {Effect: Reshapes, Target: "v"},
	} {
		if got := Classify(statement, parse.Postgres); got != want {
			t.Errorf("%s: got %+v, want %+v", statement, got, want)
		}
	}
}
