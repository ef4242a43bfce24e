"""Renders templates with Jinja2, set up as dbt sets it up. Reads one JSON request and writes one JSON list."""

import ast
import json
import sys
import warnings

from jinja2 import DictLoader
from jinja2.sandbox import SandboxedEnvironment

warnings.simplefilter("ignore")
request = json.load(sys.stdin)
syntax = request["syntax"]
env = SandboxedEnvironment(
    extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
    loader=DictLoader({"library": request["library"]}),
    trim_blocks=syntax["TrimBlocks"],
    lstrip_blocks=syntax["LStripBlocks"],
    keep_trailing_newline=syntax["KeepTrailingNewline"],
)
env.globals["set"] = set
variables = compile(ast.parse(request["variables"], mode="eval"), "variables", "eval")


def render(source):
    try:
        return {"output": env.from_string(source).render(eval(variables))}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


json.dump([render(source) for source in request["templates"]], sys.stdout)
