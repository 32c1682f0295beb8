"""Finds a docstring in the source of a package that is installed but not imported."""

from __future__ import annotations

import ast
import importlib.machinery
import importlib.util
from collections.abc import Iterator
from pathlib import Path

MOST_FILES = 60
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
NOTE = "[Read from the source, as it is not imported. Parts that are made at import are missing.]"


def help_from_source(parts: list[str]) -> str | None:
    node = _Search().in_module(parts[0], parts[1:])
    if not isinstance(node, (ast.Module, *DEFINITIONS)):
        return None
    members = {each.name: each for each in node.body if isinstance(each, DEFINITIONS)}
    signed = members.get("__init__") if isinstance(node, ast.ClassDef) else node
    heading = ".".join(parts)
    if isinstance(signed, (ast.FunctionDef, ast.AsyncFunctionDef)):
        heading += f"({ast.unparse(signed.args)})"
    sections = [heading, ast.get_docstring(node) or "No documentation."]
    public = sorted(name for name in members if not name.startswith("_"))
    if public and isinstance(node, (ast.Module, ast.ClassDef)):
        sections.append("Members: " + ", ".join(public))
    return "\n\n".join([*sections, NOTE])


class _Search:
    """Follows a name through a package's imports and base classes, reading few files."""

    def __init__(self) -> None:
        self.tried: set[tuple[str, ...]] = set()

    def in_module(self, module: str, parts: list[str]) -> ast.AST | None:
        if (module, *parts) in self.tried or len(self.tried) >= MOST_FILES:
            return None
        self.tried.add((module, *parts))
        path = _source_file(module)
        if path is None:
            return None
        try:
            tree = ast.parse(path.read_bytes())
        except (OSError, SyntaxError, ValueError):
            return None
        if not parts:
            return tree
        package = module if path.stem == "__init__" else module.rpartition(".")[0]
        found = self.among(tree, parts, module, package)
        return found or self.in_module(f"{module}.{parts[0]}", parts[1:])

    def among(self, scope: ast.AST, parts: list[str], module: str, package: str) -> ast.AST | None:
        # From the end, because the last definition wins: overloads come before the real one.
        statements = list(_statements(scope))[::-1]
        for statement in statements:
            if isinstance(statement, DEFINITIONS) and statement.name == parts[0]:
                if len(parts) == 1:
                    return statement
                return self.in_definition(statement, parts[1:], module, package)
        imports = [each for each in statements if isinstance(each, ast.ImportFrom)]
        for wanted in (parts[0], "*"):
            for source in imports:
                for alias in (
                    each for each in source.names if (each.asname or each.name) == wanted
                ):
                    name = parts[0] if wanted == "*" else alias.name
                    if found := self.in_module(_origin(source, package), [name, *parts[1:]]):
                        return found
        return None

    def in_definition(
        self, definition: ast.AST, parts: list[str], module: str, package: str
    ) -> ast.AST | None:
        found = self.among(definition, parts, module, package)
        # A class has its bases' members, and a property or a method leads to those of its result.
        given = getattr(definition, "returns", None)
        for other in getattr(definition, "bases", [given] if given else []):
            name = ast.unparse(other).strip("'").partition("[")[0]
            found = found or self.in_module(module, [*name.split("."), *parts])
        return found


def _statements(scope: ast.AST) -> Iterator[ast.AST]:
    for statement in ast.iter_child_nodes(scope):
        if isinstance(statement, (ast.If, ast.Try, ast.ExceptHandler)):
            yield from _statements(statement)
        else:
            yield statement


def _origin(source: ast.ImportFrom, package: str) -> str:
    try:
        return importlib.util.resolve_name("." * source.level + (source.module or ""), package)
    except ImportError:
        return ""


def _source_file(module: str) -> Path | None:
    """Unlike `importlib.util.find_spec`, this does not import the parents."""
    top, *below = module.split(".")
    spec = importlib.machinery.PathFinder.find_spec(top) if top else None
    if spec is None:
        return None
    if below:
        places = [Path(folder, *below) for folder in spec.submodule_search_locations or ()]
        files = [file for at in places for file in (at / "__init__.py", at.with_suffix(".py"))]
    else:
        files = [Path(spec.origin or "")]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)
