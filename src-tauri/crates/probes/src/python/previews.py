"""A short text for a value. It shows no more than the value's own `repr` would."""

from __future__ import annotations

import inspect
import itertools
import types
from collections.abc import Iterable
from typing import Any

from .bindings import attributes_of, is_a
from .children import PROPERTIES, as_library_type, children_of, shape_of
from .reprs import TEXTS, is_plain, library_repr, sequence_base, shown_fields, shows_its_items

PREVIEW_ITEMS = 20
LONGEST_TEXT = 1024


def preview(value: Any, depth: int) -> str:
    kind = type(value)
    if kind in TEXTS:
        return repr(value[: LONGEST_TEXT + 1])
    if kind is int and value.bit_length() > 2000:
        return f"<int of {value.bit_length()} bits>"
    if is_plain(value):
        return repr(value)
    if is_a(value, "numpy", "str_", "bytes_"):
        return preview(value.item(), depth)
    if is_a(value, "numpy", "number", "bool_", "datetime64", "timedelta64"):
        return str(value)
    if is_a(value, "numpy.ma.core", "MaskedConstant"):
        return "--"
    if is_a(value, "enum", "Enum"):
        return f"{kind.__name__}.{attributes_of(value).get('_name_')}"
    if issubclass(kind, type):
        return type.__repr__(value)
    if issubclass(kind, PROPERTIES):
        return "<not evaluated>"
    shape = shape_of(value)
    if len(shape) == 2:
        return f"[{shape[0]} rows x {shape[1]} columns] {kind.__name__}"
    if is_a(value, "xarray", "DataArray", "Dataset"):
        sizes = (f"{name}: {size}" for name, size in value.sizes.items())
        is_dataset = is_a(value, "xarray", "Dataset")
        held = [preview(name, 0) for name in value.data_vars] if is_dataset else [str(value.dtype)]
        return _joined(f"<{kind.__name__} (", sizes, ")>") + _joined(" ", held, "")
    parts = (_fit(value) or _preview_parts(value, depth - 1)) if depth else None
    return parts or f"<{kind.__name__}>"


def _fit(value: Any) -> str | None:
    """A model of statsmodels, or its results, whose `repr` tells nothing."""
    if not type(value).__module__.startswith("statsmodels."):
        return None
    model = value
    for step in ("_results", "model"):
        model = attributes_of(model).get(step, model)
    held = attributes_of(model)
    if not (rows := shape_of(held.get("endog"))):
        return None
    formula = [held["formula"]] if type(held.get("formula")) is str else []
    about = "; ".join([f"n = {rows[0]}", *formula, type(model).__name__])
    return f"<{type(value).__name__}> {about}"


def _preview_parts(value: Any, depth: int) -> str | None:
    kind = type(value)
    if kind is types.FunctionType:
        return f"{value.__name__}{_parameters(value)}"
    if shape := shape_of(value):
        child_at = children_of(value)[1]
        items = (preview(child_at(at), depth) for at in range(shape[0]))
        return _categories(as_library_type(value)) + _joined("[", items, "]")
    if is_a(value, "numpy", "ndarray"):
        return preview(as_library_type(value)[()], depth)
    if (names := shown_fields(value)) is not None:
        held = attributes_of(value)
        fields = (f"{name}={preview(held[name], depth)}" for name in names if name in held)
        return _joined(f"{kind.__name__}(", fields, ")")
    if not shows_its_items(value):
        text = library_repr(value)
        return text and " ".join(text[: 2 * LONGEST_TEXT].split())
    if issubclass(kind, dict):
        pairs = (f"{preview(key, 0)}: {preview(item, depth)}" for key, item in dict.items(value))
        return _joined("{", pairs, "}")
    if base := sequence_base(kind):
        brackets = {tuple: "()", set: "{}", frozenset: "{}"}.get(base, "[]")
        items = (preview(item, depth) for item in base.__iter__(value))
        return _joined(brackets[0], items, brackets[1])
    for base in (*TEXTS, int, float):
        if issubclass(kind, base):
            return base.__repr__(value)
    return library_repr(value)


def _parameters(function: types.FunctionType) -> str:
    """Without annotations and all but plain defaults, as printing may run the user's code."""
    while type(inner := vars(function).get("__wrapped__")) is types.FunctionType:
        function = inner
    code = function.__code__
    cells = tuple(types.CellType() for _ in code.co_freevars)
    defaults = tuple(map(_Default, function.__defaults__ or ()))
    bare = types.FunctionType(code, {}, None, defaults, cells)
    by_keyword = function.__kwdefaults__ or {}
    bare.__kwdefaults__ = {name: _Default(value) for name, value in by_keyword.items()}
    return str(inspect.signature(bare))


class _Default:
    def __init__(self, value: Any) -> None:
        self.text = preview(value, 0) if type(value) in TEXTS or is_plain(value) else "..."

    def __repr__(self) -> str:
        return self.text


def _categories(column: Any) -> str:
    dtype = getattr(column, "dtype", None)
    if is_a(dtype, "pandas", "CategoricalDtype"):
        categories, is_ordered = dtype.categories, dtype.ordered  # type: ignore[union-attr]
    elif is_a(dtype, "polars", "Enum"):
        categories, is_ordered = dtype.categories, True  # type: ignore[union-attr]
    else:
        return ""
    names = (preview(category, 0) for category in categories[: PREVIEW_ITEMS + 1])
    return _joined("(categories ", names, ") ", " < " if is_ordered else ", ")


def _joined(opener: str, parts: Iterable[str], closer: str, separator: str = ", ") -> str:
    first = list(itertools.islice(parts, PREVIEW_ITEMS + 1))
    if len(first) > PREVIEW_ITEMS:
        first[-1] = "..."
    return opener + separator.join(first) + closer
