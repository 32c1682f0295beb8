"""Runs a script in a fresh interpreter, and says what it made. Never sent to a live session."""

from __future__ import annotations
import __future__

import ast
import sys
from typing import Any

from .bindings import namespace
from .fingerprint import fingerprints

RUNS_USER_CODE = True
FILE_NAME = "script.py"


def replay(script: str, names: list[str], libraries: list[str], progress: str) -> dict[str, Any]:
    sys.path[:] = libraries
    failures = []
    try:
        whole = compile(script, FILE_NAME, "exec", dont_inherit=True)
    except SyntaxError as error:
        failure = {"line": error.lineno or 1, "message": f"SyntaxError: {error.msg}"}
        return {"failures": [failure], "fingerprints": fingerprints(names)}
    flags = whole.co_flags & __future__.annotations.compiler_flag
    # One at a time, as in the console, so that functions are compiled to the same code.
    for node in ast.parse(script).body:
        with open(progress, "w") as file:
            file.write(str(node.lineno))
        try:
            exec(compile(ast.Module([node], []), FILE_NAME, "exec", flags, True), namespace())
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__}: {error}"
            failures.append({"line": node.lineno, "message": message[:500]})
    return {"failures": failures, "fingerprints": fingerprints(names)}
