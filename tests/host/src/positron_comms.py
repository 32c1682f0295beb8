"""Gives ipykernel the two comms of Positron's Python kernel, with their limits and losses.

It follows Positron's ui.py, variables.py and inspectors.py.
"""

import builtins
import contextlib
import io
import itertools
import json
import math
import sys
import types
from collections.abc import Mapping

import comm
from IPython import get_ipython

MAX_ROOTS = 10_000
MAX_CHILDREN = 100
MAX_DISPLAY = 1024
SCALARS = (str, bytes, bool, int, float, complex, type(None))

shell = get_ipython()
channels = {}


def serve(target, methods):
    def on_open(channel, _message):
        channels[target] = channel
        channel.on_msg(lambda message: channel.send(answer(message["content"]["data"])))

    def answer(request):
        try:
            return {"result": methods[request["method"]](**request.get("params", {}))}
        except Exception as error:
            return {"error": {"code": -32603, "message": str(error)}}

    comm.get_comm_manager().register_target(target, on_open)


def evaluate_code(code):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            value = eval(code, shell.user_ns)
        except SyntaxError:
            value = exec(code, shell.user_ns)
    return {"result": to_json(value), "output": out.getvalue() + err.getvalue()}


def to_json(value):
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, (str, int, float)):
        return value
    if is_table(value):
        return {str(name): to_json(column) for name, column in columns_of(value)}
    if isinstance(value, dict):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [to_json(item) for item in value]
    for method in ("tolist", "to_list"):
        if hasattr(value, method):
            return to_json(getattr(value, method)())
    return str(value)


def list_variables():
    roots = itertools.islice(visible_roots(), MAX_ROOTS)
    return {"variables": [describe(name, value) for name, value in roots]}


def inspect(path):
    value = resolve(path)
    if not has_children(value):
        return {"children": [{**describe("", value), "access_key": ""}]}
    children = itertools.islice(children_of(value), MAX_CHILDREN)
    return {"children": [describe(key, child) for key, child in children]}


def visible_roots():
    for name, value in list(shell.user_ns.items()):
        is_hidden = name in shell.user_ns_hidden and shell.user_ns_hidden[name] is value
        is_ipythons = name in vars(builtins) and name.startswith("_")
        # A warning makes this one. Positron lists it among the names to hide.
        is_pythons = name == "__warningregistry__"
        if not (is_hidden or is_ipythons or is_pythons or isinstance(value, types.ModuleType)):
            yield name, value


def resolve(path):
    children, value = visible_roots(), None
    for wanted in path:
        matches = (child for key, child in children if wanted in (access_key(key), key))
        value = next(matches, LookupError)
        if value is LookupError:
            raise LookupError(f"Cannot find variable at '{path}' to inspect")
        children = children_of(value)
    return value


def access_key(key):
    return json.dumps({"type": type(key).__name__, "data": str(key)})


def describe(key, value):
    kind = type(value)
    shape = value.shape if library_of(value) and hasattr(value, "shape") else None
    size = "x".join(map(str, shape)) if shape else length_of(value)
    is_sized = shape or isinstance(value, (Mapping, list, tuple, set))
    return {
        "access_key": access_key(key),
        "display_name": str(key),
        "display_type": f"{kind.__name__} [{size}]" if is_sized else kind.__name__,
        "display_value": display(value)[:MAX_DISPLAY],
        "type_info": f"{kind.__module__}.{kind.__name__}".removeprefix("builtins."),
        "kind": "table" if is_table(value) else "other",
        "length": length_of(value),
        "size": 0 if library_of(value) else sys.getsizeof(value, 0),
        "has_children": has_children(value),
        "has_viewer": is_table(value),
        "is_truncated": False,
        "updated_time": 0,
    }


def display(value):
    if is_table(value):
        rows, columns = value.shape
        return f"[{rows} rows x {columns} columns] {library_of(value)}.DataFrame"
    try:
        return repr(value[:MAX_DISPLAY] if type(value) in (str, bytes, list, tuple) else value)
    except Exception:
        return object.__repr__(value)


def library_of(value):
    library = str(type(value).__module__).split(".")[0]
    return library if library in ("pandas", "polars", "numpy") else None


def is_table(value):
    return library_of(value) is not None and type(value).__name__ == "DataFrame"


def is_sequence(value):
    is_array = library_of(value) and type(value).__name__ in ("Series", "ndarray")
    return isinstance(value, (list, tuple)) or bool(is_array and value.shape)


def length_of(value):
    if is_table(value):
        return value.shape[1]
    if is_sequence(value) or isinstance(value, (Mapping, set, str, bytes)):
        return len(value)
    return sum(1 for _ in children_of(value))


def has_children(value):
    return not isinstance(value, (*SCALARS, set)) and length_of(value) > 0


def children_of(value):
    if is_table(value):
        yield from columns_of(value)
    elif isinstance(value, Mapping):
        yield from value.items()
    elif is_sequence(value):
        yield from enumerate(value)
    elif not callable(value) and not library_of(value):
        with contextlib.suppress(AttributeError):
            attributes = object.__getattribute__(value, "__dict__")
            yield from ((key, item) for key, item in attributes.items() if key[:1] != "_")


def columns_of(table):
    return table.items() if library_of(table) == "pandas" else ((c.name, c) for c in table)


def query_table_summary(path, query_types):
    table = resolve(path)
    if not is_table(table):
        raise TypeError(f"Variable at '{path}' is not supported for table summary")
    schemas, profiles = [], []
    for index, (name, column) in enumerate(columns_of(table)):
        kind = type_display(column)
        named = {"column_name": str(name), "type_display": kind}
        schemas.append(json.dumps({**named, "column_index": index, "type_name": str(column.dtype)}))
        # A column whose statistics fail is left out without a word.
        with contextlib.suppress(Exception):
            stats = summary_stats(column, kind) if "summary_stats" in query_types else None
            profiles.append(json.dumps({**named, "summary_stats": stats}))
    return {
        "num_rows": table.shape[0],
        "num_columns": table.shape[1],
        "column_schemas": schemas,
        "column_profiles": profiles,
    }


def type_display(column):
    dtype = str(column.dtype).lower().removeprefix("u")
    kinds = {"interval": "object", "int": "integer", "float": "floating", "bool": "boolean"}
    kinds |= {"datetime": "datetime", "date": "date", "str": "string", "cat": "string"}
    return next((kind for start, kind in kinds.items() if dtype.startswith(start)), "object")


def summary_stats(column, kind):
    values = column.dropna() if library_of(column) == "pandas" else column.drop_nulls()
    if kind in ("integer", "floating"):
        names = dict(min_value="min", max_value="max", mean="mean", median="median", stdev="std")
        group = "number"
        stats = {field: f"{getattr(values, method)():.2f}" for field, method in names.items()}
    elif kind == "boolean":
        true = int(values.sum())
        group, stats = kind, {"true_count": true, "false_count": len(values) - true}
    elif kind == "string":
        empty = int((values == "").sum())
        group, stats = kind, {"num_empty": empty, "num_unique": len(values.unique())}
    elif kind in ("date", "datetime"):
        group, stats = kind, {"min_date": str(values.min()), "max_date": str(values.max())}
    else:
        group, stats = "other", {"num_unique": len(values.unique())}
    return {"type_display": kind, f"{group}_stats": stats}


serve("positron.ui", {"evaluate_code": evaluate_code})
serve(
    "positron.variables",
    {"list": list_variables, "inspect": inspect, "query_table_summary": query_table_summary},
)
