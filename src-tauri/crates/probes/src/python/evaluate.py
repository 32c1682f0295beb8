"""Runs the agent's code in the user's namespace, out of the user's sight."""

from __future__ import annotations

import ast
import re
import sys
import traceback
from typing import Any

from . import SOURCE_FILE
from .bindings import namespace, shell
from .capture import Ends
from .offstage import InputRequested, offstage
from .panes import variables_reported
from .random_streams import own_streams
from .values import cut_middle, encode, safe_repr

RUNS_USER_CODE = True
CODE_FILE = "<evaluate>"
CONSOLE_ONLY = re.compile(r"(^|=)\s*[%!]|\bawait\b|\basync (for|with)\b", re.MULTILINE)
MOST_FRAMES = 200
LONGEST_PRINT = 2_000_000
PRINTER_SETTINGS = ("verbose", "max_width", "newline", "max_seq_length")
PROMPT_MESSAGE = (
    "The code was stopped where it asked for input or entered the debugger, "
    "because nobody can answer in a silent evaluation. Put the answer in the code."
)


def evaluate(code: str, limit: int, returns: str) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    output = Ends()
    printed = _Printed()
    is_cut = False
    try:
        with variables_reported(), offstage(output), own_streams(code):
            value = _run(code)
            if returns != "json":
                _print_value(value, printed)
            if returns != "text":
                reply["result"], is_cut = _encode_or_name(value, limit)
    except KeyboardInterrupt:
        reply["interrupted"] = True
    except InputRequested:
        reply["input_requested"] = True
        reply["error"] = {"name": "InputRequested", "message": PROMPT_MESSAGE}
    except BaseException as error:
        reply["error"] = _describe(error, code, limit)
    reply.update(text=printed.text(), output=output.text())
    return {**reply, "truncated": is_cut or output.truncated or printed.truncated}


def _run(code: str) -> Any:
    """Compiles all of it first, so that a syntax error anywhere runs nothing."""
    tree = ast.parse(code, CODE_FILE)
    last = None
    if tree.body and isinstance(statement := tree.body[-1], ast.Expr):
        tree.body.pop()
        last = compile(ast.Expression(statement.value), CODE_FILE, "eval", dont_inherit=True)
    exec(compile(tree, CODE_FILE, "exec", dont_inherit=True), namespace())
    return eval(last, namespace()) if last else None


class _TooLong(BaseException):
    pass


class _Printed(Ends):
    """Gives up on a value whose printed form has no end in sight."""

    size = 0

    def write(self, text: str) -> int:
        if self.size > LONGEST_PRINT:
            super().write(" ...")
            raise _TooLong
        self.size += len(text)
        return super().write(text)


def _print_value(value: Any, printed: _Printed) -> None:
    if value is None:
        return
    try:
        if shell():
            printer = _console_printer(printed)
            printer.pretty(value)
            printer.flush()
        else:
            printed.write(repr(value))
    except _TooLong:
        pass
    except RecursionError:
        Ends.write(printed, "\n[It is nested too deeply to print.]")


def _console_printer(stream: Ends) -> Any:
    """As the user has set it up, with `%precision` say. Another library's formatter is not used."""
    formatter = shell().display_formatter.formatters.get("text/plain")
    settings = {}
    if isinstance(formatter, sys.modules["IPython.core.formatters"].PlainTextFormatter):
        settings = {name: getattr(formatter, name) for name in PRINTER_SETTINGS}
        for kind in ("singleton", "type", "deferred"):
            settings[f"{kind}_pprinters"] = getattr(formatter, f"{kind}_printers")
    return sys.modules["IPython.lib.pretty"].RepresentationPrinter(stream, **settings)


def _encode_or_name(value: Any, limit: int) -> tuple[Any, bool]:
    try:
        return encode(value, limit)
    except Exception:
        return f"<{type(value).__name__}>", False


def _describe(error: BaseException, code: str, limit: int) -> dict[str, Any]:
    try:
        message = str(error)
    except Exception:
        message = safe_repr(error)
    if isinstance(error, SyntaxError) and CONSOLE_ONLY.search(code):
        message += ". For magics, shell commands and top-level await, use positron_execute."
    lines = _traceback(error, code.split("\n"))
    if len(lines) > MOST_FRAMES:
        half = MOST_FRAMES // 2
        lines[half:-half] = [f"[... {len(lines) - MOST_FRAMES} frames left out ...]"]
    return {
        "name": type(error).__name__,
        "message": cut_middle(message, limit),
        "traceback": [cut_middle(line.rstrip("\n"), 1000) for line in lines],
    }


def _traceback(error: BaseException, code_lines: list[str]) -> list[str]:
    report = traceback.TracebackException.from_exception(error)
    if isinstance(error, SyntaxError) and error.filename == CODE_FILE:
        del report.stack[:]
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [
            _with_source(frame, code_lines) for frame in link.stack if frame.filename != SOURCE_FILE
        ]
        link = link.__cause__ or link.__context__
    return list(report.format())


def _with_source(frame: traceback.FrameSummary, code_lines: list[str]) -> traceback.FrameSummary:
    """A function may come from an earlier evaluation, so only the top level has a known source."""
    if frame.filename != CODE_FILE or frame.name != "<module>" or not frame.lineno:
        return frame
    line = "".join(code_lines[frame.lineno - 1 : frame.lineno]).strip()
    return traceback.FrameSummary(frame.filename, frame.lineno, frame.name, line=line)
