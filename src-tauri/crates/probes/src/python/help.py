"""Help on what is in memory, or else from source files. It imports none of the user's packages."""

from __future__ import annotations

import builtins
import contextlib
import importlib.metadata
import importlib.util
import inspect
import re
import sys
import textwrap
import tokenize
import types
from typing import Any

from . import Failure
from .bindings import is_installed, user_variables
from .members import ABSENT, follow, function_in, owners_behind, unwrapped
from .source_help import help_from_source
from .values import cut_middle

LONGEST_HELP = 200_000
SIGNED = (type, types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType)


def help_text(topic: str, package: str | None, installed_only: bool) -> dict[str, Any]:
    dotted = re.sub(r"\([^()]*\)(?=\.\w)|\(\)$", "", topic.strip().strip("?"))
    if package and dotted != package and not dotted.startswith(f"{package}."):
        dotted = f"{package}.{dotted}"
    parts = dotted.split(".")
    if not all(part.isidentifier() for part in parts):
        message = f"`{dotted}` is not a dotted name such as `pandas.DataFrame.merge`."
        raise Failure("INVALID_ARGUMENT", message)
    scope = {**sys.modules, **vars(builtins), **user_variables()}
    if package:
        scope.update(sys.modules)
    found, unresolved = _look_up(scope, parts)
    if installed_only and not _is_from_library(scope, parts):
        raise Failure("HELP_NOT_FOUND", f"No installed package has help on `{dotted}`.")
    if not unresolved:
        return _result(_home_of(found), _render(dotted, found))
    is_module = issubclass(type(found), types.ModuleType)
    if found is ABSENT or is_module:
        in_source = [*found.__name__.split("."), *unresolved] if is_module else parts
        if text := help_from_source(in_source):
            return _result(in_source[0], text)
    if found is ABSENT:
        message = f"There is no help on `{dotted}`. Give the full name, as in `pandas.read_csv`."
        raise Failure("HELP_NOT_FOUND", message, unresolved[0], scope)
    owner = ".".join(parts[: -len(unresolved)])
    message = (
        f"We find no `{unresolved[0]}` in `{owner}` without running it. Name its class instead."
    )
    known = {name for each in owners_behind(found) for name in _member_names(each)}
    raise Failure("HELP_NOT_FOUND", message, unresolved[0], known)


def _look_up(scope: dict[str, Any], parts: list[str]) -> tuple[Any, list[str]]:
    """The last object that the parts lead to, and the parts that are left."""
    if parts[0] not in scope:
        return ABSENT, parts
    return follow(unwrapped(scope[parts[0]]), parts[1:])


def _is_from_library(scope: dict[str, Any], parts: list[str]) -> bool:
    """Whether each step is something that an installed module defines, and none of the user's."""
    for count in range(1, len(parts) + 1):
        found, unresolved = _look_up(scope, parts[:count])
        if unresolved:
            return count > 1 or _is_installed_module(parts[0])
        home = _home_of(found)
        is_module = issubclass(type(found), types.ModuleType)
        # A user's variable counts only if it is what they imported.
        is_imported = inspect.getattr_static(sys.modules.get(home), parts[0], None) is found
        if not _is_installed_module(home) or (count == 1 and not is_module and not is_imported):
            return False
    return True


def _is_installed_module(name: str) -> bool:
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name.partition(".")[0])
        origin = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
        return origin in ("built-in", "frozen") or is_installed(origin or "")
    return False


def _render(name: str, found: Any) -> str:
    kind = type(found)
    heading = name + _signature(found)
    if not issubclass(kind, (*SIGNED, types.ModuleType)):
        heading += f": {kind.__name__}"
    sections = [heading, _users_source(found) or _documentation(found) or "No documentation."]
    if issubclass(kind, (type, types.ModuleType)):
        sections.append("Members: " + ", ".join(_member_names(found)))
    return "\n\n".join(sections)


def _documentation(found: Any) -> str:
    """A method that has none is documented by the one that it overrides."""
    text = _text_attribute(found, "__doc__")
    if not text and (function := function_in(found)):
        owner: Any = function.__globals__.get(function.__qualname__.partition(".")[0])
        bases = owner.__mro__ if issubclass(type(owner), type) else ()
        inherited = (vars(base).get(function.__name__) for base in bases if base is not object)
        texts = (
            _text_attribute(unwrapped(each), "__doc__") for each in inherited if each is not None
        )
        text = next(filter(None, texts), "")
    return inspect.cleandoc(text)


def _users_source(found: Any) -> str:
    """Of a class, its methods: Python does not know where a console's class was written."""
    is_class = issubclass(type(found), type)
    written = [
        function_in(unwrapped(each)) for each in (vars(found).values() if is_class else [found])
    ]
    sources = []
    for code in (function.__code__ for function in written if function):
        if not is_installed(code.co_filename):
            with contextlib.suppress(OSError, SyntaxError, tokenize.TokenError):
                sources.append(textwrap.dedent(inspect.getsource(code)).rstrip())
    about = [_documentation(found)] if is_class and sources else []
    return "\n\n".join(filter(None, about + sources))


def _signature(found: Any) -> str:
    if not issubclass(type(found), SIGNED):
        found = inspect.getattr_static(found, "__wrapped__", None)
    if issubclass(type(found), SIGNED):
        with contextlib.suppress(TypeError, ValueError):
            return str(inspect.signature(found))
    return ""


def _text_attribute(found: Any, name: str) -> str:
    if issubclass(type(found), type):
        text = vars(type)[name].__get__(found)
    else:
        text = inspect.getattr_static(found, name, None)
    if type(text) in (types.GetSetDescriptorType, types.MemberDescriptorType):
        with contextlib.suppress(AttributeError, TypeError):
            text = text.__get__(found)
    return text if type(text) is str else ""


def _member_names(found: Any) -> list[str]:
    if issubclass(type(found), types.ModuleType):
        names = set(vars(found))
    else:
        kind = found if issubclass(type(found), type) else type(found)
        names = {name for owner in kind.__mro__ for name in vars(owner)}
    return sorted(name for name in names if not name.startswith("_"))


def _home_of(found: Any) -> str:
    if issubclass(type(found), types.ModuleType):
        return _text_attribute(found, "__name__")
    return _text_attribute(function_in(found) or found, "__module__") or type(found).__module__


def _result(module: str, text: str) -> dict[str, Any]:
    package = module.partition(".")[0]
    version = _text_attribute(sys.modules.get(package), "__version__")
    if package and not version:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            version = importlib.metadata.version(package)
    return {
        "package": None if package in ("", "__main__") else package,
        "version": version or None,
        "text": cut_middle(text, LONGEST_HELP),
    }
