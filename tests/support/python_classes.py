"""Runs in a live session: random columns of real classes, and what each class says of its own.

It must work on Python 3.9, where only NumPy and pandas are installed.
"""

import datetime as dt
import enum
import importlib.util
import ipaddress
import random
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd

Colour = enum.Enum("Colour", "RED GREEN BLUE")
SIZES = ["small", "medium", "Large", "huge"]
WHOLE = [-(2**53) - 1, -1, 0, 7, 2**53, 2**53 + 1, 2**63 - 1]
UNSIGNED = [0, 9, 2**63, 2**64 - 2, 2**64 - 1]
VAST = [-(2**100), 3, 2**100, 2**100 + 1]
FLOATS = [-2.5, 0.1, 0.3, 1024.0, float("inf")]
TEXTS = ["", "a", "B", "10", "9", "é", "日本", "it's"]
DECIMALS = [Decimal(x) for x in ["-0.10", "0.10", "9.99", "10", "1234567890123456789012.34"]]
DECIMALS += [Decimal(90071992547409921 + k) for k in range(3)]
DATES = [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date(9999, 12, 31)]
TIMES = [dt.time(0), dt.time(9, 30), dt.time(9, 30, 0, 1), dt.time(23, 59, 59)]
# The first two are the same reading of a clock in New York.
NANOSECONDS = [1730611800 * 10**9, 1730615400 * 10**9, 1730615400 * 10**9 + 1, -1, 0]
DURATIONS = [-90, 0, 1, 27_000, 86_400 * 365]
UUIDS = [uuid.UUID(int=n) for n in (1, 2**64, 2**127, 2**128 - 1)]
ZONE = "America/New_York"


class Version(str):
    def parts(self):
        return tuple(map(int, self.split(".")))


class VersionType(pd.api.extensions.ExtensionDtype):
    name, type, na_value = "version", Version, None

    @classmethod
    def construct_array_type(cls):
        return VersionArray


class VersionArray(pd.api.extensions.ExtensionArray):
    """An extension as a third party would write it: kept as numbers, shown as text."""

    dtype = VersionType()

    def __init__(self, packed):
        self.packed = np.asarray(packed, "int64")

    @classmethod
    def _from_sequence(cls, scalars, *, dtype=None, copy=False):
        parts = [(0, -1) if x is None else Version(x).parts() for x in scalars]
        return cls([major * 1000 + minor for major, minor in parts])

    @classmethod
    def _from_factorized(cls, values, original):
        return cls(values)

    @classmethod
    def _concat_same_type(cls, arrays):
        return cls(np.concatenate([array.packed for array in arrays]))

    def _values_for_factorize(self):
        return self.packed, -1

    def _values_for_argsort(self):
        return self.packed

    def __getitem__(self, key):
        packed = self.packed[key]
        if packed.ndim:
            return VersionArray(packed)
        return None if packed < 0 else Version("{}.{}".format(*divmod(packed, 1000)))

    def __len__(self):
        return len(self.packed)

    nbytes = property(lambda self: self.packed.nbytes)

    def isna(self):
        return self.packed < 0

    def take(self, indices, allow_fill=False, fill_value=None):
        take = pd.api.extensions.take
        return VersionArray(take(self.packed, indices, allow_fill=allow_fill, fill_value=-1))

    def copy(self):
        return VersionArray(self.packed.copy())


def typed(dtype):
    return lambda values: pd.Series(values, dtype=dtype)


def instants(values):
    ticks = [np.iinfo("int64").min if value is None else value for value in values]
    return pd.Series(np.array(ticks).view("M8[ns]")).dt.tz_localize("UTC").dt.tz_convert(ZONE)


SPANS = [pd.Interval(*ends) for ends in [(0, 2), (2, 10), (10, 20), (-5, 0)]]
QUARTERS = [pd.Period(text, "Q") for text in ["1999Q4", "2024Q1", "2024Q3"]]
# For each class: the values to draw from, and how to make a series of them.
PANDAS = {
    "float32": (FLOATS, typed("float32")),
    "Int64": (WHOLE, typed("Int64")),
    "UInt64": (UNSIGNED, lambda values: pd.Series(pd.array(np.array(values, object), "UInt64"))),
    "Float64": (FLOATS, typed("Float64")),
    "boolean": ([True, False], typed("boolean")),
    "string": (TEXTS, typed("string[python]")),
    "ordered category": (SIZES, typed(pd.CategoricalDtype(SIZES, ordered=True))),
    "category of integers": (WHOLE, typed(pd.CategoricalDtype(WHOLE))),
    "zoned": (NANOSECONDS, instants),
    "timedelta": ([pd.Timedelta(seconds=n) for n in DURATIONS], typed("m8[s]")),
    "period": (QUARTERS, typed("period[Q]")),
    "interval": (SPANS, typed("interval[float64]")),
    "sparse": (FLOATS, typed(pd.SparseDtype("float64", 0.1))),
    "third party": (["1.9", "1.10", "2.0", "10.1"], typed(VersionType())),
    "objects: int": (VAST, typed(object)),
    "objects: Decimal": (DECIMALS, typed(object)),
    "objects: Fraction": ([Fraction(1, 3), Fraction(-1, 2), Fraction(10, 3)], typed(object)),
    "objects: date": (DATES, typed(object)),
    "objects: time": (TIMES, typed(object)),
    "objects: timedelta": ([dt.timedelta(seconds=n) for n in DURATIONS], typed(object)),
    "objects: UUID": (UUIDS, typed(object)),
    "objects: address": ([ipaddress.ip_address(n) for n in (9, 10, 100, 256)], typed(object)),
    "objects: Enum": (list(Colour), typed(object)),
}
NUMPY = {
    "int8": [-128, 0, 127],
    ">u8": UNSIGNED,
    "float16": [-2.5, 0.1, 0.3, 1024.0],
    "bool": [True, False],
    "U4": TEXTS,
    "M8[D]": DATES,
    "m8[h]": [-1, 0, 48],
}


def pandas_cases(draw):
    for name, (pool, build) in PANDAS.items():
        series = build(draw(pool))
        missing = series.isna().to_numpy()
        present = series[~missing]
        order = None if "Enum" in name else present.sort_values(kind="stable").index.tolist()
        said = says(list(series.array), missing, order, pd.factorize(series)[0])
        yield f"pandas {name}", pd.DataFrame({"id": range(len(series)), "x": series}), said


def numpy_cases(draw):
    for dtype, pool in NUMPY.items():
        drawn = draw(pool)
        rows = [(row, pool[0] if value is None else value) for row, value in enumerate(drawn)]
        table = np.ma.array(np.array(rows, [("id", "i4"), ("x", dtype)]))
        table["x"][[value is None for value in drawn]] = np.ma.masked
        values, missing = table["x"].data, table["x"].mask
        order = [row for row in np.argsort(values, kind="stable").tolist() if not missing[row]]
        yield f"numpy {dtype}", table, says(values, missing, order, np.unique_inverse(values)[1])


def arrow_cases(draw):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.dataset as ds

    types = [
        (pa.uint64(), UNSIGNED),
        (pa.float64(), FLOATS),
        (pa.string(), TEXTS),
        (pa.decimal128(20, 2), DECIMALS[:4] + DECIMALS[5:]),
        (pa.decimal256(50, 2), DECIMALS),
        (pa.date32(), DATES),
        (pa.time64("us"), TIMES),
        (pa.timestamp("ns", ZONE), NANOSECONDS),
        (pa.duration("ms"), DURATIONS),
    ]
    for held, pool in types:
        drawn = draw(pool)
        values = pa.chunked_array([pa.array(drawn[:5], held), pa.array(drawn, held)[5:]])
        missing = values.is_null().to_pylist()
        order = [row for row in pc.sort_indices(values).to_pylist() if not missing[row]]
        ids = pc.rank(values, tiebreaker="dense").to_pylist()
        said = says(values.to_pylist(), missing, order, ids)
        table = pa.table({"id": range(len(values)), "x": values})
        yield f"arrow {held}", table, said
        yield f"pandas {held}[pyarrow]", table.to_pandas(types_mapper=pd.ArrowDtype), said
        yield f"lazy dataset {held}", ds.dataset(table), said


def polars_cases(draw):
    import polars as pl

    types = [
        (pl.Int128, VAST),
        (pl.UInt64, UNSIGNED),
        (pl.Float32, FLOATS),
        (pl.Decimal(30, 2), DECIMALS),
        (pl.Enum(SIZES), SIZES),
        (pl.Categorical(), TEXTS),
        (pl.Date, DATES),
        (pl.Time, TIMES),
        (pl.Datetime("ns", ZONE), NANOSECONDS),
        (pl.Duration("ms"), DURATIONS),
    ]
    for dtype, pool in types:
        table = pl.DataFrame({"x": pl.Series(draw(pool), dtype=dtype)}).with_row_index("id")
        values = table["x"]
        order = table.drop_nulls().sort("x", maintain_order=True)["id"].to_list()
        ids = table.select(pl.col("id").min().over("x")).to_series().to_list()
        is_finer_than_python = dtype in (pl.Float32, pl.Datetime)
        items = values.to_pandas().array if is_finer_than_python else values.to_list()
        said = says(items, values.is_null(), order, ids)
        yield f"polars {dtype}", table, said
        yield f"lazy polars {dtype}", table.lazy(), said


def duckdb_cases(draw):
    import duckdb

    types = {
        "HUGEINT": VAST,
        "DECIMAL(30, 2)": DECIMALS,
        "DOUBLE": FLOATS,
        "BOOLEAN": [True, False],
        "VARCHAR": TEXTS,
        f"ENUM{tuple(SIZES)}": SIZES,
        "UUID": UUIDS,
        "DATE": DATES,
        "TIME": TIMES,
        "TIMESTAMP": [dt.datetime.combine(*pair) for pair in zip(DATES, TIMES, strict=True)],
        "INTERVAL": [f"{n} seconds" for n in DURATIONS],
    }
    database = duckdb.connect(config={"threads": 1})
    for number, (held, pool) in enumerate(types.items()):
        texts = [None if value is None else str(value) for value in draw(pool)]
        select = f"SELECT unnest(range({len(texts)})) AS id, unnest(?::VARCHAR[])::{held} AS x"
        database.execute(f"CREATE TABLE t{number} AS {select}", [texts])
        table = database.table(f"t{number}")
        rows = table.project("id, x, min(id) OVER (PARTITION BY x)").order("id").fetchall()
        _, items, ids = zip(*rows, strict=True)
        order = [row for row, _ in table.filter("x IS NOT NULL").order("x, id").fetchall()]
        yield f"lazy duckdb {held}", table, says(items, [x is None for x in items], order, ids)


def says(items, missing, order, group_ids):
    rows = [(items[row], missing[row], group_ids[row]) for row in range(len(items))]
    return {
        "shown": [None if gap else spelled(item) for item, gap, _ in rows],
        "groups": [None if gap else int(group) for _, gap, group in rows],
        "order": order,
    }


def spelled(value):
    """A value's sort, and its text by its own class."""
    if isinstance(value, (bool, np.bool_)):
        return ["plain", bool(value)]
    if isinstance(value, (dt.timedelta, np.timedelta64)):
        return ["seconds", str(Fraction(pd.Timedelta(value).as_unit("ns").value, 10**9))]
    if isinstance(value, (int, float, np.number, Decimal, Fraction)):
        return ["plain", "Inf"] if value == float("inf") else ["number", str(value)]
    return ["plain", value.isoformat() if hasattr(value, "isoformat") else str(value)]


def build(seed):
    """The tables by name, and what their classes say."""
    chance = random.Random(seed)

    def draw(pool):
        drawn = [*pool, None, *chance.choices([*pool, None], k=chance.randrange(5, 25))]
        return chance.sample(drawn, len(drawn))

    makers = [pandas_cases, numpy_cases]
    if importlib.util.find_spec("polars"):
        makers += [arrow_cases, polars_cases, duckdb_cases]
    # A masked array's filler does not fit in a float16.
    with np.errstate(over="ignore"):
        cases = [case for make in makers for case in make(draw)]
    return {name: table for name, table, _ in cases}, {name: said for name, _, said in cases}
