"""Runs dbt for each line of input, a JSON list of arguments, and answers with a line of results."""

import json
import os
import sys

import dbt.adapters.duckdb  # noqa: F401 (imported once, for all commands)
from dbt.cli.main import dbtRunner


def run(arguments):
    outcome = dbtRunner().invoke(arguments)
    if outcome.exception:
        return [{"status": "error", "message": str(outcome.exception)}]
    results = getattr(outcome.result, "results", [])
    return [{"name": r.node.name, "status": str(r.status), "message": r.message} for r in results]


replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
for line in sys.stdin:
    # A child that exits lets go of DuckDB's file, whatever dbt keeps open.
    child = os.fork()
    if child == 0:
        print(json.dumps(run(json.loads(line))), file=replies, flush=True)
        os._exit(0)
    if os.waitpid(child, 0)[1] != 0:
        sys.exit("dbt has crashed")
