"""Serves bqemulator on loopback: bigquery_emulator.py PORT.

Each patch below gives it something that BigQuery has and the adapter needs.
docs/warehouses/bigquery.md lists them.
"""

import asyncio
import datetime
import re
import sys

import sqlglot
from bqemulator import server
from bqemulator.api.routes import jobs, tables
from bqemulator.catalog import ddl_sync, models
from bqemulator.config import Settings
from bqemulator.domain.errors import DomainError
from bqemulator.sql.rewriter import session_user
from bqemulator.storage.engine import DuckDBEngine
from bqemulator.storage.sql_identifiers import quoted_table_ref
from sqlglot import exp

create_app, execute_job, table_to_rest = server.create_app, jobs.execute_query_job, tables._table_to_rest


def parse(sql):
    return sqlglot.parse_one(sql, read="bigquery")


def as_documented(node):
    """bqemulator rounds UNIX_SECONDS to the nearest, gives NULL for the JSON of NULL, and casts only ASCII to BYTES."""
    if isinstance(node, exp.Cast) and node.to.is_type("binary", "varbinary") and isinstance(node.this, exp.Column):
        return node.this
    if isinstance(node, exp.UnixSeconds):
        return parse(f"CAST(FLOOR(UNIX_MICROS({node.this.sql('bigquery')}) / 1000000) AS INT64)")
    if isinstance(node, exp.JSONFormat):
        return parse(f"COALESCE({node.sql('bigquery')}, 'null')")
    return node


def key(table, project):
    return table.catalog or project, table.db, table.name


def update(context, name, **changes):
    context.catalog.update_table(context.catalog.get_table(*name).model_copy(update=changes))


def set_expiry(context, name, options):
    """bqemulator has no expiry. A new or renamed table takes what its options state, else its dataset's defaults."""
    table, dataset = context.catalog.get_table(*name), context.catalog.get_dataset(*name[:2])
    end, age = None, dataset.default_partition_expiration_ms
    if stated := re.search(r"expiration_timestamp = TIMESTAMP '(.*?)'", options):
        end = datetime.datetime.fromisoformat(stated[1])
    elif dataset.default_table_expiration_ms:
        end = table.creation_time + datetime.timedelta(milliseconds=int(dataset.default_table_expiration_ms))
    if stated := re.search(r"partition_expiration_days = ([\d.]+)", options):
        age = int(float(stated[1]) * 86_400_000)
    update(context, name, expiration_time=end, time_partitioning=aging(table, age))


def clear_expiry(context, name, options):
    if "expiration_timestamp=NULL" in options:
        update(context, name, expiration_time=None)
    if "partition_expiration_days=NULL" in options:
        update(context, name, time_partitioning=aging(context.catalog.get_table(*name), None))


def aging(table, age):
    return table.time_partitioning and table.time_partitioning.model_copy(update={"expiration_ms": age})


def alter(statement, project, context):
    """bqemulator takes one action at a time, and does not show its result in the table's metadata."""
    name = key(statement.this, project)
    for action in statement.actions:
        if isinstance(action, exp.AlterSet):
            return clear_expiry(context, name, action.sql("bigquery").replace(" ", ""))
        single = exp.Alter(this=exp.to_table("altered"), kind="TABLE", actions=[action]).sql("duckdb")
        context.engine.execute(single.replace("altered", quoted_table_ref(*name), 1).replace(" DECIMAL", " DECIMAL(38, 9)"))
        if isinstance(action, exp.AlterRename):
            moved = context.catalog.get_table(*name).model_copy(update={"table_id": action.this.name})
            context.catalog.delete_table(*name)
            context.catalog.create_table(moved)
            return set_expiry(context, (*name[:2], moved.table_id), "")
    update(context, name, schema_=ddl_sync._introspect_schema(*name, context))


def keep_layout(statement, project, context):
    """bqemulator forgets most of a CREATE's layout and labels."""
    partition, cluster = statement.find(exp.PartitionedByProperty), statement.find(exp.Cluster, exp.ClusterProperty)
    labels = [pair.expressions for option in statement.find_all(exp.Property) if option.name == "labels" for pair in option.args["value"].expressions]
    update(context, key(statement.this.find(exp.Table), project),
           time_partitioning=partition and models.TimePartitioning(type="DAY", field=partition.find(exp.Identifier).name),
           clustering=cluster and models.Clustering(fields=[name.name for name in cluster.find_all(exp.Identifier)]),
           labels={name.name: value.name for name, value in labels})


def without_layout(statement):
    """bqemulator takes no options beside a list of columns, and no * under one."""
    statement.set("properties", None)
    if isinstance(statement.this, exp.Schema):
        statement.set("this", statement.this.this)
    return statement.sql("bigquery")


def name_columns(definition, project, context):
    """Gives a table the names of the list that without_layout took away."""
    name = key(definition.this, project)
    for field, column in zip(context.catalog.get_table(*name).schema_.fields, definition.expressions, strict=True):
        if field.name != column.name:
            old, new = (exp.to_identifier(each, quoted=True).sql("duckdb") for each in (field.name, column.name))
            context.engine.execute(f"ALTER TABLE {quoted_table_ref(*name)} RENAME {old} TO {new}")
    update(context, name, schema_=ddl_sync._introspect_schema(*name, context))


def parse_ddl(sql):
    """sqlglot reads only one RENAME COLUMN in a statement."""
    if not sql.startswith(("CREATE", "ALTER", "DROP")):
        return [None]
    first, *renames = sql.split(", RENAME COLUMN ")
    statements = sqlglot.parse(first, read="bigquery")
    for rename in renames:
        statements[-1].append("actions", parse("ALTER TABLE t RENAME COLUMN " + rename).actions[0])
    return statements


async def execute_more(project, job, sql, parameters, context, **options):
    if "UNIX_SECONDS" in sql or "TO_JSON_STRING" in sql or " AS BYTES)" in sql:
        sql = ";\n".join(part.transform(as_documented).sql("bigquery") for part in sqlglot.parse(sql, read="bigquery"))
    written = sql
    if re.fullmatch(r"CREATE TABLE \S+ CLONE .*", sql):
        sql = sql.partition(" OPTIONS (")[0]
    *before, last = parse_ddl(sql)
    if isinstance(last, exp.Alter):
        sql = before[0].sql("bigquery") if before else "SELECT 1"
    elif isinstance(last, exp.Create) and last.expression:
        if before:
            await execute_job(project, job, before[0].sql("bigquery"), parameters, context, **options)
        sql = without_layout(last.copy())
    elif isinstance(last, exp.Create):
        sql = sql.partition(" OPTIONS (")[0]
    try:
        result = await execute_job(project, job, sql, parameters, context, **options)
    except DomainError as error:
        error.message = error.message.split("\n\nLINE ")[0]  # DuckDB's echo of the statement
        raise
    if isinstance(last, exp.Alter):
        try:
            alter(last, project, context)
        except Exception as error:
            raise jobs.InvalidQueryError(str(error)) from error
    elif isinstance(last, exp.Create) and last.kind in ("TABLE", "VIEW"):
        if last.expression and isinstance(last.this, exp.Schema):
            name_columns(last.this, project, context)
        if not last.args.get("clone"):
            keep_layout(last, project, context)
        set_expiry(context, key(last.this.find(exp.Table), project), written)
    return result


def create_patched_app(context):
    app = create_app(context)
    app.add_api_route("/bigquery/v2/projects/{project}/datasets/{dataset}/tables/{table}:getIamPolicy", lambda: {}, methods=["POST"])
    turn = asyncio.Lock()

    @app.middleware("http")
    async def one_at_a_time(request, handle):
        """The emulator's threads share one DuckDB connection."""
        async with turn:
            return await handle(request)

    return app


def in_full(table):
    more = {"view": table.view_query and {"query": table.view_query}, "expirationTime": table.expiration_time and f"{table.expiration_time.timestamp() * 1000:.0f}"}
    return table_to_rest(table) | {name: value for name, value in more.items() if value}


server.create_app, jobs.execute_query_job = create_patched_app, execute_more
tables._table_to_rest = tables._table_to_list_item = in_full
# SESSION_USER() names whom a row access policy takes the caller for.
session_user.ANONYMOUS_CALLER = "anonymous@bqemulator.local"
# In the place of a download of the extension for GEOGRAPHY, which no test uses.
DuckDBEngine._load_spatial = lambda self: self._connection.execute("SET autoinstall_known_extensions = false")

server.run_forever(Settings(rest_host="127.0.0.1", rest_port=int(sys.argv[1]), grpc_host="127.0.0.1", grpc_port=0,
                            enable_format_extensions=False, tracing_enabled=False, log_level="error"))
