"""Runs one dbt command for each line of JSON on stdin, and answers with each node's status."""

import gc
import json
import os
import sys

# Only the answers may reach the test's pipe.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

# Looking for cycles takes much of dbt's time, and this process is short-lived.
gc.disable()

import duckdb  # noqa: E402
from dbt.cli.main import dbtRunner  # noqa: E402

for line in sys.stdin:
    request = json.loads(line)
    os.chdir(request["Dir"])
    quiet = ["--log-level", "none", "--log-level-file", "none", "--no-write-json", "--profiles-dir", "."]
    # While this connection is open, dbt need not open the file again for each node.
    with duckdb.connect("own.duckdb" if os.path.exists("own.duckdb") else ":memory:"):
        outcome = dbtRunner().invoke(request["Args"] + quiet)
    nodes = [
        {"ID": r.node.unique_id, "Status": str(r.status), "Failures": r.failures or 0, "Message": r.message}
        for r in getattr(outcome.result, "results", [])
    ]
    print(json.dumps({"Error": str(outcome.exception or ""), "Nodes": nodes}), file=answers, flush=True)
