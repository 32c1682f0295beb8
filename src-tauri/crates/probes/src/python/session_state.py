"""What a run can change in the session that is no variable: options, directory, random streams."""

from __future__ import annotations

import contextlib
import locale
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .reach import Reach
from .records import ABSENT

Values = dict[str, Any]
LOCALE_CATEGORIES = ("LC_COLLATE", "LC_CTYPE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME")
# Matplotlib sets these itself when it first draws.
BACKEND_PARAMETERS = ("backend", "backend_fallback", "interactive")
WARNING_SETTERS = frozenset({"filterwarnings", "simplefilter", "resetwarnings"})


class Source(NamedTuple):
    """A group of settings. Each is named by `prefix` and its key."""

    prefix: str
    module: str
    read: Callable[[Any], Values]
    write: Callable[[Any, str, Any], object]
    # For a library that the run itself imported.
    defaults: Callable[[Any], Values] | None = None


class Change(NamedTuple):
    source: Source
    key: str
    old: Any
    new: Any


def _write_variable(_: Any, name: str, value: Any) -> None:
    if value is ABSENT:
        del os.environ[name]
    else:
        os.environ[name] = value


def _directory(_: Any) -> Values:
    try:
        return {"": os.getcwd()}
    except FileNotFoundError:
        return {"": ABSENT}


def _write_print_option(numpy: Any, key: str, value: Any) -> None:
    """NumPy drops its formatter at each call that does not give one."""
    numpy.set_printoptions(**{"formatter": numpy.get_printoptions()["formatter"], key: value})


def _flat(options: Values, prefix: str = "") -> Values:
    flat = {}
    for key, value in options.items():
        flat.update(
            _flat(value, f"{prefix}{key}.") if type(value) is dict else {prefix + key: value}
        )
    return flat


def _parameters(parameters: Any) -> Values:
    found = dict(dict.items(parameters))
    for key in BACKEND_PARAMETERS:
        found.pop(key, None)
    return {key: value[:] if type(value) is list else value for key, value in found.items()}


def _write_filters(module: Any, _: str, filters: Any) -> None:
    module.resetwarnings()
    module.filters[:] = filters


def _numpy_stream(module: Any) -> Values:
    state = module.get_state(legacy=False)
    inner = {
        key: each.tolist() if hasattr(each, "tolist") else each
        for key, each in state["state"].items()
    }
    return {"numpy": {**state, "state": inner}}


SOURCES = (
    Source("working_directory", "os", _directory, lambda os, _, to: os.chdir(to)),
    Source("env:", "os", lambda os: dict(os.environ), _write_variable),
    Source(
        "locale:",
        "locale",
        lambda _: {name: locale.setlocale(getattr(locale, name)) for name in LOCALE_CATEGORIES},
        lambda _, name, value: locale.setlocale(getattr(locale, name), value),
    ),
    Source(
        "sys.path",
        "sys",
        lambda sys: {"": list(sys.path)},
        lambda sys, _, path: sys.path.__setitem__(slice(None), path),
    ),
    Source("option:warnings", "warnings", lambda it: {"": list(it.filters)}, _write_filters),
    Source(
        "random_seed:",
        "random",
        lambda random: {"random": random.getstate()},
        lambda random, _, state: random.setstate(state),
    ),
    Source("random_seed:", "numpy.random", _numpy_stream, lambda it, _, state: it.set_state(state)),
    Source("option:numpy.", "numpy", lambda numpy: numpy.get_printoptions(), _write_print_option),
    Source(
        "option:numpy.errors.",
        "numpy",
        lambda numpy: numpy.geterr(),
        lambda numpy, key, value: numpy.seterr(**{key: value}),
    ),
    Source(
        "option:pandas.",
        "pandas._config.config",
        lambda config: _flat(config._global_config),
        lambda config, key, value: config.set_option(key, value),
        lambda config: {key: each.defval for key, each in config._registered_options.items()},
    ),
    Source(
        "option:matplotlib.",
        "matplotlib",
        lambda matplotlib: _parameters(matplotlib.rcParams),
        lambda matplotlib, key, value: dict.__setitem__(matplotlib.rcParams, key, value),
        lambda matplotlib: _parameters(matplotlib.rcParamsOrig),
    ),
    Source(
        "option:sklearn.",
        "sklearn",
        lambda sklearn: sklearn.get_config(),
        lambda sklearn, key, value: sklearn.set_config(**{key: value}),
    ),
)


def _read(source: Source, reader: Callable[[Any], Values] | None) -> Values | None:
    with contextlib.suppress(Exception):
        return reader(sys.modules[source.module]) if reader else None
    return None


def _is_same(one: Any, other: Any) -> bool:
    try:
        return one is other or (type(one) is type(other) and bool(one == other))
    except Exception:
        return False


class SessionState:
    def __init__(self) -> None:
        self.values = [_read(source, source.read) for source in SOURCES]
        self.module_count = len(sys.modules)

    def changes(self, reach: Reach) -> dict[str, Change]:
        has_imported = len(sys.modules) != self.module_count
        found = {}
        for source, then in zip(SOURCES, self.values):
            then, now = then or _read(source, source.defaults), _read(source, source.read)
            if then is None or now is None or _is_same(then, now):
                continue
            for key in {**then, **now}:
                change = Change(source, key, then.get(key, ABSENT), now.get(key, ABSENT))
                is_imports = has_imported and _is_set_by_import(change, reach)
                if not _is_same(change.old, change.new) and not is_imports:
                    found[source.prefix + key] = change
        return dict(sorted(found.items()))


def _is_set_by_import(change: Change, reach: Reach) -> bool:
    """What a package sets as it loads, it may need for as long as it is loaded."""
    prefix, words = change.source.prefix, reach.words
    if reach.only_imports:
        return True
    if prefix == "option:warnings":
        return WARNING_SETTERS.isdisjoint(words)
    if prefix == "sys.path":
        return "path" not in words and "addsitedir" not in words
    return change.old is ABSENT and change.key not in words and "load_dotenv" not in words


def put_back(change: Change) -> str | None:
    """Gives the reason if it could not."""
    source = change.source

    def is_now(value: Any) -> bool:
        return _is_same((_read(source, source.read) or {}).get(change.key, ABSENT), value)

    if not (is_now(change.new) or is_now(change.old)):
        return "It has changed since the run, so it was left alone."
    try:
        with contextlib.nullcontext() if source.module == "warnings" else quietly():
            if not is_now(change.old):
                source.write(sys.modules[source.module], change.key, change.old)
    except Exception as error:
        return f"It could not be put back: {error}"
    return None if is_now(change.old) else "It could not be put back."


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
