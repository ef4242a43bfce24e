"""Serves fakesnow on loopback: snowflake_emulator.py PORT.

Each patch below gives it something that Snowflake has and the adapter needs.
docs/warehouses/snowflake.md lists them.
"""

import importlib
import itertools
import re
import sys
import threading

import duckdb
import pyarrow
import snowflake.connector.errors
import uvicorn
from fakesnow import arrow, cursor, info_schema, transforms, variables
from sqlglot import exp
from starlette.responses import JSONResponse
from starlette.routing import Route

connect, to_struct = duckdb.connect, arrow.timestamp_to_sf_struct
duckdb.connect = lambda database, config: connect(database, config={**config, "autoinstall_known_extensions": False})


def to_struct_or_null(times):
    """fakesnow sends a NULL timestamp as 1970."""
    struct = to_struct(times)
    return pyarrow.StructArray.from_arrays(struct.flatten(), fields=list(struct.type), mask=pyarrow.array(times.is_null().to_pylist()))


arrow.timestamp_to_sf_struct = to_struct_or_null

# INFORMATION_SCHEMA.TABLES lists views too, and COLUMNS has the precision of a time.
info_schema.SQL_CREATE_INFORMATION_SCHEMA_TABLES_VIEW.template += """
union all by name
select database_name as "TABLE_CATALOG", schema_name as "TABLE_SCHEMA", view_name as "TABLE_NAME", 'VIEW' as "TABLE_TYPE"
from duckdb_views where database_name = '${catalog}' and schema_name != '_fs_information_schema'
"""
info_schema.SQL_CREATE_GLOBAL_INFORMATION_SCHEMA_COLUMNS_VIEW = info_schema.SQL_CREATE_GLOBAL_INFORMATION_SCHEMA_COLUMNS_VIEW.replace(
    "COLLATION_NAME,", "case when starts_with(columns.data_type, 'TIME') then 9 end as DATETIME_PRECISION, COLLATION_NAME,")

# fakesnow describes every text as unlimited, and keeps a table's lengths in a way that quotes and renames break.
transforms.extract_text_length = lambda expression: expression
# It takes a $ in a string for a session variable.
variables.Variables.inline_variables = lambda _, sql: sql
# Its own MERGE is several statements that see each other's rows. DuckDB has the real one.
transforms.merge = lambda expression: [expression]

session_ids, one_at_a_time = itertools.count(1), threading.RLock()
Cursor = cursor.FakeSnowflakeCursor
transform, explode, execute, execute_text = Cursor._transform, Cursor._transform_explode, Cursor._execute, Cursor.execute


def supply(node, connection):
    name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.CurrentSession):
        return exp.Literal.string(vars(connection).setdefault("session_id", next(session_ids)))
    if isinstance(node, exp.Collate) and node.expression.name == "utf8":
        return node.this
    if isinstance(node, exp.TryCast) and node.to.is_type("timestampntz"):
        return exp.Try(this=exp.Cast(this=node.this, to=node.to))
    if isinstance(node, exp.TemporaryProperty):
        return None
    if name in ("GET_DDL", "SYSTEM$CANCEL_ALL_QUERIES", "SYSTEM$ABORT_SESSION"):
        return exp.Literal.string("")
    if isinstance(node, exp.TableFromRows) and isinstance(node.this, exp.Dot) and "_REFERENCES" in node.this.expression.name:
        return exp.select("1").where("false").subquery()
    if isinstance(node, exp.Create) and (clone := node.args.get("clone")):
        return exp.Create(this=node.this, kind="TABLE", exists=node.args.get("exists"), expression=exp.select("*").from_(clone.this))
    return node


def convert_exactly(expression):
    """fakesnow does not know the format AUTO, and divides integers as floats."""
    for cast in reversed(list(expression.find_all(exp.Cast))):
        inner = cast.this
        if inner.args.get("format") == exp.Literal.string("AUTO"):
            cast.set("this", inner.this)
        elif isinstance(inner, exp.Div) and inner.right.is_int and cast.to.sql() == "DECIMAL(38, 0)":
            a, b = exp.Cast(this=inner.left, to=exp.DataType(this=exp.DType.INT128)), inner.right
            cast.set("this", exp.IntDiv(this=exp.paren(a * 2 + exp.Sign(this=a.copy()) * b), expression=exp.paren(b * 2)))
    return expression


def transform_more(self, expression, params):
    return transform(self, convert_exactly(expression.transform(supply, self._conn)), params)


def explode_more(self, statement):
    """DuckDB renames a relation only within its schema."""
    rename = statement.find(exp.AlterRename)
    if not rename or rename.this.db in ("", statement.this.db):
        return explode(self, statement)
    old, kind, rows = statement.this, statement.kind, exp.select("*").from_(statement.this)
    if kind == "VIEW":
        self._duck_conn.execute("select sql from duckdb_views where schema_name = ? and view_name = ?", [old.db, old.name])
        rows = exp.maybe_parse(self._duck_conn.fetchone()[0], dialect="duckdb").expression
    return [exp.Create(this=rename.this, kind=kind, expression=rows), exp.maybe_parse(f"DROP {kind} {old.sql()}")]


def aborted(connection):
    return vars(connection).setdefault("aborted", threading.Event())


def abort(request):
    aborted(server.to_conn(server.to_token(request))).set()
    return JSONResponse({"success": True})


def execute_or_wait(self, command, *args, **options):
    if wait := re.fullmatch(r"CALL SYSTEM\$WAIT\((\d+)\)", command):
        if aborted(self._conn).wait(int(wait[1])):
            raise snowflake.connector.errors.ProgrammingError(msg="SQL execution canceled", errno=604, sqlstate="57014")
        command = "SELECT 'waited'"
    if command.startswith("SHOW GRANTS "):
        command = "SELECT 'OWNERSHIP' AS \"privilege\""
    if " CLONE " in command:
        command = command.removesuffix(" COPY GRANTS")
    return execute_text(self, command, *args, **options)


def execute_or_refuse(self, statement, *args):
    """fakesnow answers most of DuckDB's errors with status 500, which the driver repeats for a minute."""
    try:
        with one_at_a_time:  # DuckDB fails one of two that create the same thing.
            execute(self, statement, *args)
    except duckdb.Error as error:
        raise snowflake.connector.errors.ProgrammingError(msg=str(error).split("\n")[0], errno=100000, sqlstate="22000") from error
    if isinstance(statement, exp.Merge):
        self._last_sql = 'SELECT 0 AS "number of rows inserted"'


Cursor._transform, Cursor._transform_explode, Cursor._execute, Cursor.execute = transform_more, explode_more, execute_or_refuse, execute_or_wait
# Importing the server makes its database, so that comes after the patches.
server = importlib.import_module("fakesnow.server")
server.app.router.routes.insert(0, Route("/queries/v1/abort-request", abort, methods=["POST"]))

uvicorn.run(server.app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
