"""Checks T-SQL with parsers that owe nothing to moult, and turns it into DuckDB's SQL."""

import functools
import logging
import re
import threading

import sqlfluff.core
import sqlglot
from sqlglot import exp

logging.disable(logging.WARNING)
fluff, fluff_lock = sqlfluff.core.Linter(dialect="tsql"), threading.Lock()


class Refused(Exception):
    def __init__(self, message, number=50000):
        super().__init__(message)
        self.number = number


@functools.cache
def check_strictly(batch):
    if re.match(r"ALTER SCHEMA |ALTER TABLE .* ADD MASKED WITH |ALTER SECURITY POLICY .* DROP BLOCK PREDICATE .* (AFTER|BEFORE) \w+$", batch):
        return  # Neither parser knows these statements.
    with fluff_lock:
        violations = fluff.parse_string(batch + "\n").violations
    if violations:
        raise Refused(violations[0].desc(), 102)


def parse(batch):
    """Gives sqlglot's trees. What sqlglot does not know has to pass the slower SQLFluff, and gives none."""
    try:
        trees = [tree for tree in sqlglot.parse(batch, read="tsql") if tree and not isinstance(tree, exp.Semicolon)]
    except sqlglot.errors.SqlglotError:
        trees = []
    if not trees or any(tree.find(exp.Command) for tree in trees):
        check_strictly(batch)
        return []
    for tree in trees:
        check_rules(batch, tree)
    return trees


def check_rules(batch, tree):
    """What the server refuses and sqlglot forgives."""
    top = tree.expression if isinstance(tree, exp.Create) else tree
    words = {token.token_type.name for token in sqlglot.tokenize(batch, read="tsql")}
    broken = {
        "a WITH in a subquery": any(node.parent is not top for node in tree.find_all(exp.With)),
        "ORDER BY in a subquery or view": any(
            isinstance(node.parent, exp.Query) and node.parent is not tree and not (node.parent.args.get("limit") or node.parent.args.get("offset"))
            for node in tree.find_all(exp.Order)
        ),
        "a derived table or its column without a name": any(
            not node.alias or any(not isinstance(column, (exp.Alias, exp.Column, exp.Star)) for column in node.selects)
            for node in tree.find_all(exp.Subquery)
            if isinstance(node.parent, (exp.From, exp.Join))
        ),
        "a subquery in an aggregate": any(node.find(exp.Select) for node in tree.find_all(exp.AggFunc)),
        "TRUE, FALSE or LIMIT": bool(words & {"TRUE", "FALSE", "LIMIT"}),
        "a MERGE without its semicolon": isinstance(tree, exp.Merge) and not batch.rstrip().endswith(";"),
    }
    for rule, is_broken in broken.items():
        if is_broken:
            raise Refused(f"T-SQL does not allow {rule}", 102)


TYPES = {
    "bit": "BOOLEAN", "tinyint": "UTINYINT", "smallint": "SMALLINT", "int": "INTEGER", "bigint": "BIGINT", "real": "FLOAT", "float": "DOUBLE",
    "date": "DATE", "datetime2(6)": "TIMESTAMP", "datetimeoffset(6)": "TIMESTAMP WITH TIME ZONE", "nvarchar(max)": "VARCHAR",
}  # fmt: skip


def tsql_type(duck):
    return {"HUGEINT": "bigint", '"NULL"': "int"}.get(duck) or next((name for name in TYPES if TYPES[name] == duck), duck.lower())


def duck_type(name):
    family = {"nvarchar": "VARCHAR", "varchar": "VARCHAR", "varbinary": "VARCHAR", "datetime2": "TIMESTAMP", "datetimeoffset": "TIMESTAMPTZ"}
    return family.get(name.partition("(")[0]) or TYPES.get(name, name)


def keep_types_apart(batch):
    """sqlglot reads both real and float as FLOAT."""
    for token in reversed(sqlglot.tokenize(batch, read="tsql")):
        if token.token_type.name == "FLOAT" and token.text.lower() == "float":
            batch = batch[: token.start] + "double precision" + batch[token.end + 1 :]
    return batch


def translate(tree):
    for cast in list(tree.find_all(exp.Cast)):
        if cast.to.is_type("nvarchar", "varchar") and cast.to.expressions and cast.to.expressions[0].name.isdigit():
            cast.set("this", exp.Left(this=exp.cast(cast.this, "text"), expression=exp.Literal.number(cast.to.expressions[0].name)))
    for kind in list(tree.find_all(exp.DataType)):
        if kind.is_type("nvarchar", "varchar", "varbinary", "datetime2", "timestamptz", "bit"):
            name = "datetimeoffset" if kind.is_type("timestamptz") else kind.this.name.lower()
            kind.replace(exp.DataType.build(duck_type(name), dialect="duckdb"))
    for plus in list(tree.find_all(exp.Add)):
        if isinstance(plus.expression, exp.National):
            plus.replace(exp.DPipe(this=plus.this, expression=plus.expression))
    for national in list(tree.find_all(exp.National)):
        national.replace(exp.Literal.string(national.name))
    for table in tree.find_all(exp.Table):
        table.set("hints", None)
    for offset in list(tree.find_all(exp.Offset)):
        offset.pop()
    for division in list(tree.find_all(exp.Div))[::-1]:
        division.replace(exp.IntDiv(this=division.this, expression=division.expression))
    if isinstance(tree, exp.Delete):
        tree.set("tables", None)
    return tree.sql("duckdb")
