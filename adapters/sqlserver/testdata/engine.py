"""Runs batches on DuckDB, with the few procedures and catalog views that the adapter uses.

It has no indexes, constraints, masks, policies or permissions, and its collation is binary.
"""

import itertools
import pathlib
import re
import threading

import duckdb
from sqlglot import exp

import tsql
from tsql import Refused

database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
database.execute((pathlib.Path(__file__).parent / "catalog.sql").read_text())
ids, sessions, locks, guard = itertools.count(51), {}, {}, threading.RLock()

STRING = r"N'((?:[^']|'')*)'"
NAME = r"(\[(?:[^\]]|\]\])*\])"
TABLE = r"(\[(?:[^\]]|\]\])*\]\.\[(?:[^\]]|\]\])*\])"
# CREATE VIEW, sp_rename and ALTER SCHEMA take no database.
DATABASE = r"(?:\[memory\]\.)?"
NOTHING = [], [], 0
EMPTY_VIEWS = "indexes check_constraints foreign_keys database_permissions dm_sql_referencing_entities masked_columns security_predicates".split()
handlers = []


def handles(pattern):
    return lambda method: handlers.append((re.compile(pattern, re.S), method))


def unquoted(string):
    return string.replace("''", "'")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def parts(name):
    return [part[1:-1].replace("]]", "]") for part in re.findall(NAME, name)]


def duck(name):
    return ".".join(map(quoted, parts(name)))


class Session:
    def __init__(self):
        self.id, self.db = next(ids), database.cursor()
        self.killed = self.parse_only = self.in_transaction = False
        self.db.execute("SET search_path = 'dbo,main'")
        sessions[self.id] = self

    def end(self):
        with guard:
            self.killed = True
            self.db.close()
            for name in [name for name in locks if locks[name] is self]:
                del locks[name]

    def run(self, batch):
        """Gives columns, rows and the number of rows written. As under XACT_ABORT, an error rolls back."""
        try:
            if self.parse_only:
                tsql.parse(batch)
                return NOTHING
            # sqlglot does not know this hint, which changes no result.
            trees = tsql.parse(tsql.keep_types_apart(batch.replace(" WITH (TABLOCK) SELECT ", " SELECT ")))
            for pattern, method in handlers:
                if match := pattern.fullmatch(batch):
                    return method(self, *match.groups()) or NOTHING
            if len(trees) != 1:
                raise Refused("the emulator cannot run this batch")
            return self.statement(batch, trees[0])
        except (duckdb.Error, Refused) as failure:
            self.roll_back()
            message = str(failure).partition("\n")[0]
            taken = "already exists" in message or "write-write conflict" in message
            raise Refused(message, 2714 if taken else getattr(failure, "number", 50000)) from None

    def query(self, sql):
        cursor = self.db.execute(sql)
        return [(column[0], str(column[1])) for column in cursor.description], cursor.fetchall(), 0

    def statement(self, batch, tree):
        if into := tree.args.get("into"):
            tree.set("into", None)
            temporary = "TEMPORARY" if "INTO [#" in batch else ""
            self.db.execute(f"CREATE {temporary} TABLE {into.this.sql('duckdb')} AS {tsql.translate(tree)}")
            return NOTHING
        columns, rows, _ = self.query(tsql.translate(tree))
        if isinstance(tree, exp.Query):
            return columns, rows, 0
        if match := re.match(f"CREATE TABLE {DATABASE}{TABLE}", batch):
            for column, kind in re.findall(NAME + r" (\S+) NULL", batch):
                self.remember_type(match[1], column, kind)
        return [], [], rows[0][0] if rows else 0

    def remember_type(self, table, column, kind):
        """DuckDB forgets the length of text."""
        self.db.execute(f"COMMENT ON COLUMN {duck(table)}.{duck(column)} IS '{kind}'")

    def roll_back(self):
        if self.in_transaction:
            self.in_transaction = False
            self.db.execute("ROLLBACK")

    @handles(r"SET (.*)")
    def _(self, options):
        self.parse_only = options == "PARSEONLY ON"

    @handles(r"(BEGIN TRANSACTION|COMMIT)")
    def _(self, statement):
        self.in_transaction = statement != "COMMIT"
        self.db.execute(statement)

    @handles(r"IF @@TRANCOUNT > 0 ROLLBACK")
    def _(self):
        self.roll_back()

    @handles(r"SELECT @@TRANCOUNT")
    def _(self):
        return [("", "INTEGER")], [(int(self.in_transaction),)], 0

    @handles(f"DECLARE .* sp_getapplock @Resource = {STRING}, .*")
    def _(self, name):
        with guard:
            return [("", "INTEGER")], [(0 if locks.setdefault(name, self) is self else -1,)], 0

    @handles(f"EXEC sp_releaseapplock @Resource = {STRING}, .*")
    def _(self, name):
        with guard:
            if locks.get(name) is not self:
                raise Refused("the lock is not held", 1223)
            del locks[name]

    @handles(f"SELECT .* FROM sys.dm_tran_locks .* LIKE {STRING}")
    def _(self, pattern):
        with guard:
            rows = [(owner.id, f"0:[{name[:32]}]:(00000000)") for name, owner in locks.items() if pattern.strip("%") in name[:32]]
        return [("", "INTEGER"), ("", "VARCHAR")], rows, 0

    @handles(r"KILL (\d+)")
    def _(self, number):
        sessions[int(number)].end()

    @handles(rf"SELECT .* FROM sys.dm_exec_describe_first_result_set\({STRING}, NULL, 0\) ORDER BY column_ordinal")
    def _(self, query):
        try:
            (tree,) = tsql.parse(tsql.keep_types_apart(unquoted(query)))
            rows = [(row[0], tsql.tsql_type(row[1]), None, None) for row in self.query("DESCRIBE " + tsql.translate(tree))[1]]
        except (duckdb.Error, Refused) as failure:
            rows = [(None, None, str(failure).partition("\n")[0], 50000)]
        return [("", "VARCHAR")] * 4, rows, 0

    @handles(f"EXEC sp_rename {STRING}, {STRING}, N'(COLUMN|OBJECT)'")
    def _(self, old, new, kind):
        schema, table, *column = map(quoted, parts(unquoted(old)))
        self.db.execute(f"ALTER TABLE {schema}.{table} RENAME {''.join(column)} TO {quoted(unquoted(new))}")

    @handles(f"ALTER SCHEMA {NAME} TRANSFER {TABLE}")
    def _(self, schema, table):
        self.db.execute(f"CREATE TABLE {duck(schema)}.{quoted(parts(table)[1])} AS FROM {duck(table)}; DROP TABLE {duck(table)}")

    @handles(rf"ALTER TABLE {DATABASE}{TABLE} (ADD|ALTER COLUMN) {NAME} (\S+) NULL")
    def _(self, table, action, column, kind):
        self.db.execute(f"ALTER TABLE {duck(table)} {action} {duck(column)} {'' if action == 'ADD' else 'TYPE'} {tsql.duck_type(kind)}")
        self.remember_type(table, column, kind)

    @handles(f"CREATE (?:OR ALTER )?VIEW {TABLE} AS(.*)")
    def _(self, view, query):
        definition = f"CREATE VIEW {view} AS{query}"
        (tree,) = tsql.parse(tsql.keep_types_apart(definition))
        self.db.execute(f"CREATE OR REPLACE VIEW {duck(view)} AS {tsql.translate(tree.expression)}")
        self.db.execute(f"COMMENT ON VIEW {duck(view)} IS {exp.Literal.string(definition).sql('duckdb')}")

    @handles(r"(?:CREATE INDEX|ALTER AUTHORIZATION|DENY) .*")
    def _(self):
        pass

    @handles(r"SELECT USER_NAME\(\)")
    def _(self):
        return [("", "VARCHAR")], [("moult",)], 0

    @handles(r"SELECT .*FROM (?:tempdb\.sys\.columns|sys\.(?:" + "|".join(EMPTY_VIEWS) + r"))\b.*")
    def _(self):
        return [("", "VARCHAR")], [], 0
