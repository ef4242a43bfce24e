package adapter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// columnTypes holds the type names, in lower case, for which a column's tests are true.
type columnTypes struct {
	texts, integers, floats, decimals []string
	// defaultSize is the string_size of a text column that states none.
	defaultSize int
}

func names(list string) []string { return strings.Split(list, ",") }

var (
	standardTexts    = names("text,varchar,character,character varying")
	standardFloats   = names("real,float,float4,float8,double,double precision")
	standardDecimals = names("numeric,decimal")
)

var typesOf = [...]columnTypes{
	parse.DuckDB: {
		standardTexts,
		names("tinyint,smallint,integer,bigint,hugeint,utinyint,usmallint,uinteger,ubigint," +
			"int,int1,int2,int4,int8,short,long,signed"),
		names("real,float,float4,float8,double"), standardDecimals, 256,
	},
	parse.Postgres: {
		standardTexts,
		names("smallint,integer,bigint,int2,int4,int8,smallserial,serial,bigserial,serial2,serial4,serial8"),
		standardFloats, standardDecimals, 256,
	},
	parse.Snowflake: {
		standardTexts, nil, standardFloats,
		names("number,numeric,decimal,int,integer,bigint,smallint,tinyint,byteint"), 16777216,
	},
	parse.BigQuery:   {names("string"), names("int64"), names("float64"), names("numeric,bignumeric"), 256},
	parse.Databricks: {names("string"), names("tinyint,smallint,int,bigint"), standardFloats, standardDecimals, 256},
	parse.TSQL: {
		names("varchar,char,nvarchar,nchar"), names("tinyint,smallint,int,bigint"), names("real,float"),
		standardDecimals, 8000,
	},
}

// storedColumn shows a column of the catalog as get_columns_in_relation does.
func (a *Adapter) storedColumn(stored schema.Column) *column {
	switch a.syntax {
	case parse.Postgres:
		return a.postgresColumn(stored)
	case parse.Databricks:
		stored.Type = strings.ToLower(stored.Type)
	case parse.TSQL:
		stored.Type = strings.ToLower(stored.Type)
		fallthrough
	case parse.Snowflake:
		if c, err := a.describedColumn(stored.Name, stored.Type); err == nil {
			return c
		}
	}
	return &column{adapter: a, name: stored.Name, dtype: stored.Type}
}

var typeModifier = regexp.MustCompile(`\([-\d, ]+\)`)

// postgresPrecisions holds the bits that information_schema reports as the precision of binary numbers.
var postgresPrecisions = map[string]int{"smallint": 16, "integer": 32, "bigint": 64, "real": 24, "double precision": 53}

// postgresBuiltinTypes holds the other types that information_schema names. It calls the rest USER-DEFINED.
var postgresBuiltinTypes = names(`text,boolean,date,bytea,uuid,json,jsonb,jsonpath,xml,money,name,"char",oid,xid,` +
	`xid8,cid,tid,inet,cidr,macaddr,macaddr8,tsvector,tsquery,point,line,lseg,box,path,polygon,circle,pg_lsn,` +
	`pg_snapshot,txid_snapshot,regclass,regtype,regproc,regprocedure,regrole,regnamespace,regconfig,` +
	`timestamp without time zone,timestamp with time zone,time without time zone,time with time zone,` +
	`int4range,int8range,numrange,tsrange,tstzrange,daterange,` +
	`int4multirange,int8multirange,nummultirange,tsmultirange,tstzmultirange,datemultirange`)

// postgresColumn turns format_type's spelling into that of information_schema.columns.
func (a *Adapter) postgresColumn(stored schema.Column) *column {
	c := &column{adapter: a, name: stored.Name, dtype: typeModifier.ReplaceAllString(stored.Type, "")}
	bits, isBinaryNumber := postgresPrecisions[c.dtype]
	switch {
	case strings.HasSuffix(c.dtype, "[]"):
		c.dtype = "ARRAY"
	case isBinaryNumber:
		c.precision = bits
		if c.is(c.types().integers) {
			c.scale = 0
		}
	case c.dtype == "bpchar":
		c.dtype = "character"
	case c.dtype == "interval" || strings.HasPrefix(c.dtype, "interval "):
		c.dtype = "interval"
	case slices.Contains([]string{"numeric", "character", "character varying", "bit", "bit varying"}, c.dtype):
		if sized, err := a.describedColumn(stored.Name, stored.Type); err == nil {
			return sized
		}
	case !slices.Contains(postgresBuiltinTypes, c.dtype):
		c.dtype = "USER-DEFINED"
	}
	return c
}

// driverTypes holds the names that dbt's PostgreSQL driver gives the types of a query's columns.
var driverTypes = map[string]string{
	"smallint": "INTEGER", "bigint": "LONGINTEGER", "numeric": "DECIMAL", "real": "FLOAT", "double precision": "FLOAT",
	"character": "TEXT", "character varying": "TEXT", "bytea": "BINARY",
	"timestamp without time zone": "DATETIME", "timestamp with time zone": "DATETIMETZ",
	"time without time zone": "TIME", "time with time zone": "TIME",
}

// queryColumns shows a column of a query as get_column_schema_from_query does.
func (a *Adapter) queryColumns(stored schema.Column) []*column {
	if a.syntax != parse.Postgres {
		return a.storedColumn(stored).flatten()
	}
	element, isArray := strings.CutSuffix(typeModifier.ReplaceAllString(stored.Type, ""), "[]")
	dtype := cmp.Or(driverTypes[element], strings.ToUpper(element))
	if isArray {
		dtype = strings.Replace(dtype, "TEXT", "STRING", 1) + "ARRAY"
	}
	return []*column{{adapter: a, name: stored.Name, dtype: dtype}}
}

// structFields reads STRUCT(name type, ...) or STRUCT<name type, ...>, and keeps each type's spelling.
func structFields(dtype string) []schema.Column {
	const opening = len("STRUCT(")
	if len(dtype) <= opening || !strings.EqualFold(dtype[:opening-1], "struct") ||
		!strings.Contains("(<", dtype[opening-1:opening]) || !strings.Contains(")>", dtype[len(dtype)-1:]) {
		return nil
	}
	var fields []schema.Column
	for _, field := range splitOutsideBrackets(dtype[opening:len(dtype)-1], ',') {
		words := splitOutsideBrackets(strings.TrimSpace(field), ' ')
		name := words[0]
		if len(name) > 1 && (name[0] == '"' || name[0] == '`') {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		fields = append(fields, schema.Column{Name: name, Type: strings.Join(words[1:], " ")})
	}
	return fields
}

// splitOutsideBrackets splits text at each separator that is in neither brackets nor quotes.
func splitOutsideBrackets(text string, separator rune) []string {
	var pieces []string
	var quote rune
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'' || r == '`':
			quote = r
		case r == '(' || r == '<':
			depth++
		case r == ')' || r == '>':
			depth--
		case r == separator && depth == 0:
			pieces, start = append(pieces, text[start:i]), i+1
		}
	}
	return append(pieces, text[start:])
}
