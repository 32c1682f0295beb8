"""Splits a history into statements, and says what each does. None of them is run."""

from __future__ import annotations

import ast
import importlib.metadata
import os
import re
import sys
import types
from typing import Any

from .bindings import user_variables
from .effects import Vocabulary, effects_of

MAGIC = re.compile(r"([ \t]*)(?:%%?(\w+)[ \t]*(.*)|!.*|\?+[\w.]+|[\w.]+\?+)")
RESET = "globals().clear()"
RESETS = re.compile(r"globals\(\)\.clear\(\)|get_ipython\(\)\.run_line_magic\(.reset., .-f.\)")
# They neither make an object nor bear on one.
IDLE_MAGICS = "config debug history load_ext autoreload ls matplotlib pdb pip pwd timeit who whos"
PARTLY_DONE = (ast.For, ast.While, ast.With, ast.If, ast.Try)


def read_history(entries: list[dict[str, Any]], at_debugger_prompt: bool) -> dict[str, Any]:
    """What is typed at Python's debugger never enters a history."""
    parsed = [_parse(entry["code"]) for entry in entries]
    vocabulary = Vocabulary(tree for _, tree, _ in parsed)
    statements: list[dict[str, Any]] = []
    unread = 0
    for index, (entry, (code, tree, is_whole)) in enumerate(zip(entries, parsed)):
        unread += not is_whole and entry["ending"] == "finished"
        lines = [line.encode() for line in code.split("\n")]
        done, doubtful = _what_ran(tree.body, entry)
        pieces = [(_text_of(node, lines), node) for node in done if not isinstance(node, ast.Pass)]
        for text, node in pieces + _guarded(doubtful):
            try:
                effects = effects_of(node, vocabulary)
            except RecursionError:
                effects = dict.fromkeys(("is_setting", "reads_anything", "binds_anything"), True)
            if RESETS.fullmatch(text):
                effects = {"clears": True}
            elif not isinstance(node, ast.Delete):
                effects.pop("removes", None)
            statements.append({"entry": index, "text": text, "effects": effects})
    effects_found = [it["effects"] for it in statements]
    effects_found += [it.get("later", {}) for it in effects_found]
    variables = user_variables().items()
    return {
        "statements": statements,
        "unread": unread,
        "variables": [name for name, it in variables if type(it) is not types.ModuleType],
        "version": f"Python {sys.version.split()[0]}",
        "packages": _versions({name for it in effects_found for name in it.get("packages", ())}),
    }


def _parse(code: str) -> tuple[str, ast.Module, bool]:
    """The code as plain Python, its tree, and whether all of it could be put so."""
    code = re.sub(r"\r\n?", "\n", code)
    lost: list[str] = []
    for attempt in range(2):
        try:
            return code, ast.parse(code), not lost
        except (SyntaxError, ValueError, RecursionError):
            if attempt or re.match(r"\s*%%(?!time\b|capture\b)", code):
                break
            # IPython takes the first line's indentation off every line.
            indent = re.match(r"\n*([ \t]*)", code)
            lines = [line.removeprefix(indent[1] if indent else "") for line in code.split("\n")]
            code = "\n".join(_without_magic(line, lost) for line in lines)
    return "", ast.parse(""), False


def _without_magic(line: str, lost: list[str]) -> str:
    found = MAGIC.fullmatch(line)
    if not found or line.lstrip().startswith("!="):
        return line
    indent, name, rest = found[1], found[2], (found[3] or "").strip()
    path = rest.removeprefix("-i ").strip("'\"")
    plain = {
        "time": rest,
        "capture": "",
        "cd": f"import os; os.chdir(os.path.expanduser({path or '~'!r}))",
        "run": f"exec(open({path!r}).read())",
        "reset": RESET,
    }
    if name not in plain and name not in IDLE_MAGICS.split() and "?" not in line:
        lost.append(line)
    return indent + (plain.get(name) or "pass")


def _what_ran(nodes: list[ast.stmt], entry: dict[str, Any]) -> tuple[list[ast.stmt], ...]:
    """The statements that finished, and those that may have done some of their work."""
    if entry["ending"] == "finished":
        return nodes, []
    line = entry.get("error_line")
    done = [node for node in nodes if line and (node.end_lineno or 0) < line]
    rest = [node for node in nodes[len(done) :] if not line or _first_line(node) <= line]
    if entry["ending"] == "stopped":
        return done, []
    raises = [isinstance(node, ast.Raise) for node in rest]
    rest = rest[: raises.index(True) + 1] if True in raises else rest
    return done, rest if rest and isinstance(rest[-1], PARTLY_DONE) else rest[:-1]


def _guarded(nodes: list[ast.stmt]) -> list[tuple[str, ast.stmt]]:
    """Run again, they stop where they stopped before."""
    if not nodes:
        return []
    guard: Any = ast.parse("try: pass\nexcept Exception: pass").body[0]
    guard.body = nodes
    return [(ast.unparse(guard), guard)]


def _first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def _text_of(node: ast.stmt, lines: list[bytes]) -> str:
    own = lines[_first_line(node) - 1 : node.end_lineno]
    own[-1] = own[-1][: node.end_col_offset]
    own[0] = own[0][node.col_offset :]
    return b"\n".join(own).decode()


def _versions(modules: set[str]) -> dict[str, str]:
    """By the name of the module. The standard library has none."""
    versions = {}
    for name in sorted(filter(None, modules - {*getattr(sys, "stdlib_module_names", ())})):
        module = sys.modules.get(name)
        facts = object.__getattribute__(module, "__dict__") if module else {}
        version = facts.get("__version__")
        if os.path.dirname(str(facts.get("__file__"))).startswith(os.path.dirname(os.__file__)):
            version = version if "-packages" in facts["__file__"] else None
        try:
            versions[name] = version if type(version) is str else importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue
    return versions
