"""What a copy needs around it to give the session's results: imports, options and definitions."""

from __future__ import annotations

import contextlib
import importlib
import io
import pickle
import sys
import types
from typing import Any

from . import Failure
from .bindings import namespace, user_variables
from .definitions import CACHED_FUNCTION, is_importable, reduction

VERSION = 1
# The newest that Python 3.9 reads.
PICKLE_PROTOCOL = 5
LARGEST_DEFINITION = 10**7
MOST_NAMES_LISTED = 12
DEFINITIONS = (type, types.FunctionType, types.BuiltinFunctionType, CACHED_FUNCTION)
DECISIVE_PANDAS_OPTIONS = ("mode.", "future.", "compute.")

# What earlier copies brought, each with its pickle.
_brought: dict[str, tuple[Any, bytes]] = {}


class CopyPickler(pickle.Pickler):
    """Names the session's top-level definitions, which the surroundings bring, and holds others."""

    root: Any = None

    def reducer_override(self, value: Any) -> Any:
        is_named = issubclass(type(value), DEFINITIONS) and value.__module__ == "__main__"
        if is_named and value is not self.root and namespace().get(value.__qualname__) is value:
            return NotImplemented
        return reduction(value)


class _BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > LARGEST_DEFINITION:
            raise pickle.PicklingError("it holds too much data")
        return super().write(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


def write_surroundings(file: str, names: list[str], with_definitions: bool) -> bool:
    pickles: dict[str, bytes | None] = {}
    for name, value in user_variables().items():
        if issubclass(type(value), (*DEFINITIONS, types.ModuleType)) and (
            with_definitions or _is_import(value)
        ):
            pickles[name] = _pickled(name, value, is_asked_for=name in names)
    with open(file, "xb") as opened:
        contents = {"version": VERSION, "options": _read_options(), "pickles": pickles}
        pickle.dump(contents, opened, PICKLE_PROTOCOL)
    return True


def _is_import(value: Any) -> bool:
    if issubclass(type(value), types.ModuleType):
        return sys.modules.get(value.__name__) is value
    return is_importable(value)


def _pickled(name: str, value: Any, is_asked_for: bool) -> bytes | None:
    buffer = io.BytesIO() if is_asked_for else _BoundedBuffer()
    pickler = CopyPickler(buffer, PICKLE_PROTOCOL)
    # A second name for a definition only refers to the first.
    pickler.root = value if getattr(value, "__qualname__", None) == name else None
    try:
        pickler.dump(value)
    except Exception as error:
        if is_asked_for:
            raise Failure("UNSUPPORTED", f"`{name}` cannot be copied: {error}.") from error
        return None
    return buffer.getvalue()


def _read_options(*libraries: str) -> dict[tuple[str, str], Any]:
    """Of `libraries`, or else of those that are imported."""
    found = {}
    for library in libraries or [it for it in ("numpy", "pandas", "sklearn") if it in sys.modules]:
        with contextlib.suppress(Exception):
            module = importlib.import_module(library)
            if library == "pandas":
                keys = module._config.config._registered_options
                keys = [key for key in keys if key.startswith(DECISIVE_PANDAS_OPTIONS)]
                options = {key: module.get_option(key) for key in keys}
            else:
                options = module.geterr() if library == "numpy" else module.get_config()
            for key, value in options.items():
                if type(value) in (bool, int, str):
                    found[library, key] = value
    return found


def load_surroundings(file: str, names: list[str]) -> list[str]:
    """Gives a note for each change, and for each way in which the workbench still differs."""
    with open(file, "rb") as opened:
        session = pickle.load(opened)
    if session["version"] > VERSION:
        return ["the app is newer than the workbench"]
    outcomes = _define(session["pickles"], names)
    outcomes["set {} as in the session"] = _match_options(session["options"])
    return [template.format(_listed(found)) for template, found in outcomes.items() if found]


def adopt(names: list[str]) -> bool:
    for name in _brought.keys() & names:
        _, data = _brought.pop(name)
        if issubclass(type(namespace()[name]), DEFINITIONS):
            _brought[name] = (namespace()[name], data)
    return True


def _match_options(options: dict[tuple[str, str], Any]) -> list[str]:
    here = _read_options(*{library for library, _ in options}) if options else {}
    changed = []
    for (library, key), value in options.items():
        if here.get((library, key), value) != value:
            with contextlib.suppress(Exception):
                module = sys.modules[library]
                if library == "pandas":
                    module.set_option(key, value)
                else:
                    (module.seterr if library == "numpy" else module.set_config)(**{key: value})
                changed.append(f"{library}.{key}")
    return changed


def _define(pickles: dict[str, bytes | None], asked_for: list[str]) -> dict[str, list[str]]:
    """Unless asked, it replaces nothing defined in the workbench, which may be mended."""
    scope = namespace()
    ours = {name: data for name, (value, data) in _brought.items() if scope.get(name) is value}
    usable = {name: data for name, data in pickles.items() if data is not None}
    kept = [name for name in usable if name in scope and name not in (*ours, *asked_for)]
    due = {name: data for name, data in usable.items() if name not in kept}
    new = [name for name, data in due.items() if ours.get(name) != data]
    # What refers to a class that has changed must be made again too.
    errors = _unpickle(due if ours.keys() & new else {name: due[name] for name in new})
    for name in errors.keys() & asked_for:
        raise Failure("UNSUPPORTED", f"`{name}` cannot be rebuilt here: {errors[name]}.")
    made = [name for name in new if name not in errors and name not in asked_for]
    return {
        "imported {}": [name for name in made if _is_import(scope[name])],
        "defined {} as in the session": [name for name in made if not _is_import(scope[name])],
        "kept the workbench's own {}": [name for name in kept if not _is_import_here(name)],
        "could not bring {}": [*errors, *(name for name in pickles if name not in usable)],
    }


def _is_import_here(name: str) -> bool:
    value = namespace()[name]
    return issubclass(type(value), (*DEFINITIONS, types.ModuleType)) and _is_import(value)


def _unpickle(due: dict[str, bytes]) -> dict[str, Exception]:
    """Defines each after those that it names. Gives the errors."""
    errors: dict[str, Exception] = {}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if module == "__main__":
                define(name)
            return super().find_class(module, name)

    def define(name: str) -> None:
        data = due.pop(name, None)
        if data is None:
            return
        try:
            namespace()[name] = Unpickler(io.BytesIO(data)).load()
            _brought[name] = (namespace()[name], data)
        except Exception as error:
            errors[name] = error

    for name in list(due):
        define(name)
    return errors


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMES_LISTED
    shown = ", ".join(f"`{name[:60]}`" for name in sorted(names)[:MOST_NAMES_LISTED])
    return f"{shown} and {more} more" if more > 0 else shown
