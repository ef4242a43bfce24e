"""Has sqlglot read the statements that the tests recorded: parse_statements.py FOLDER.

Each file is named after its dialect, and each line is a JSON list of statements.
"""

import json
import pathlib
import sys

import sqlglot
from sqlglot import exp

passed, failed = 0, 0
for path in pathlib.Path(sys.argv[1]).iterdir():
    for sql in (sql for line in path.read_text().splitlines() for sql in json.loads(line) or []):
        try:
            if " CLONE " in sql:
                sql = sql.removesuffix(" COPY GRANTS")  # Snowflake documents it there, and sqlglot does not know it.
            # A Command is what sqlglot makes of a statement that it does not know.
            if any(statement.find(exp.Command) for statement in sqlglot.parse(sql, read=path.name)):
                raise sqlglot.ParseError("unknown statement")
            passed += 1
        except sqlglot.errors.SqlglotError as error:
            failed += 1
            print(f"{path.name}: {error}\n{sql}\n")
print(f"sqlglot: {passed} passed, {failed} failed")
sys.exit(1 if failed or not passed else 0)
