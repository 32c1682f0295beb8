"""Python's tables beyond plain frames: odd columns, arrays, Arrow, and tables inside others."""

import math
from decimal import Decimal

import pyarrow as pa
import pytest

from support.tools import by_column, query, where

pytestmark = pytest.mark.only("python")
with_arrow = pytest.mark.only("positron", "kernel")
everywhere = pytest.mark.only("positron", "kernel", "kernel-oldest")


def of(column, *functions):
    return [{"column": column, "fn": function} for function in functions]


def columns(live, name, **arguments):
    return by_column(live.call("positron_table_summary", names=name, **arguments))


@everywhere
def test_decimals_are_exact_whatever_the_users_context(live):
    live.type(
        "import decimal, pandas as pd; D = decimal.Decimal; "
        "t = pd.DataFrame({'key': [D(90071992547409921 + k) for k in (0, 1, 2, 1)], "
        "'paid': [D('0.1'), D('0.2'), D('NaN'), D('12345678901234567.01')]}); "
        "vast = pd.DataFrame({'x': [D('1e5000'), D('0.1')]})"
    )
    live.evaluate("decimal.setcontext(decimal.Context(3, traps=[decimal.Inexact], flags=[]))")
    try:
        assert query(live, "t", group_by="key", aggregates=of("paid", "sum"))["rows"] == [
            ["90071992547409921", 0.1],
            ["90071992547409922", str(Decimal("0.2") + Decimal("12345678901234567.01"))],
            ["90071992547409923", None],
        ]
        for value in ["90071992547409922", 90071992547409922]:
            assert query(live, "t", filters=where("key", "eq", value))["total_rows"] == 2
        for bound, count in [(0.1, 2), ("1e-999999999", 3), ("inf", 0)]:
            assert query(live, "t", filters=where("paid", "gt", bound))["total_rows"] == count
        assert "`x` has no exact sum" in query(live, "vast", aggregates=of("x", "sum")).message
        assert live.evaluate("any(decimal.getcontext().flags.values())")["result"] is False
    finally:
        live.evaluate("decimal.setcontext(decimal.Context())")


@with_arrow
def test_a_sum_that_polars_would_wrap_around_is_refused(live):
    live.type(
        "import decimal, polars as pl; "
        "t = pl.DataFrame({'g': 1, 'x': [decimal.Decimal('9' * 38)] * 2}); lazy = t.lazy()"
    )
    for name in ["t", "lazy"]:
        result = query(live, name, group_by="g", aggregates=of("x", "sum"))
        assert "`x` holds numbers too large to add up exactly" in result.message


@everywhere
def test_a_summary_gives_levels_classes_zones_and_units(live):
    live.type(
        "import numpy as np, pandas as pd, uuid; t = pd.DataFrame({"
        "'size': pd.Categorical(['S', 'L'], ['S', 'M', 'L'], ordered=True), "
        "'band': pd.cut([1, 15], [0, 2, 10, 20]), 'id': [uuid.UUID(int=1), None], "
        "'month': pd.period_range('2024-01', periods=2, freq='M'), "
        "'at': pd.date_range('2024', periods=2, tz='Europe/Oslo')}); "
        "stays = np.array([41, 1730, 4795], 'timedelta64[D]')"
    )
    found = columns(live, "t")
    assert (found["size"]["levels"], found["size"]["ordered"]) == (["S", "M", "L"], True)
    assert found["band"]["levels"] == ["(0, 2]", "(2, 10]", "(10, 20]"]
    assert (found["id"]["class"], found["month"]["class"]) == ("UUID", "Period")
    assert found["at"]["timezone"] == "Europe/Oslo"
    assert query(live, "t", filters=where("month", "gt", "2023-12"))["total_rows"] == 2

    assert columns(live, "stays")["V1"]["unit"] == "days"
    bare = query(live, "stays", filters=where("V1", "gt", 365))
    assert bare["total_rows"] == 3 and "seconds" in bare["note"]
    assert query(live, "stays", filters=where("V1", "gt", "P365D"))["total_rows"] == 2


@everywhere
def test_what_a_class_cannot_do_is_refused_by_name(live):
    live.type(
        "import datetime as dt, enum, pandas as pd, uuid; Side = enum.Enum('Side', 'BUY SELL'); "
        "t = pd.DataFrame({'side': list(Side), 'id': [uuid.UUID(int=1)] * 2, "
        "'span': pd.arrays.IntervalArray.from_breaks([0, 2, 10]), "
        "'at': [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, tzinfo=dt.timezone.utc)]})"
    )
    for arguments, words in [
        ({"sort": {"column": "side"}}, ["`side`", "Side"]),
        ({"aggregates": of("id", "mean")}, ["`id`", "UUID"]),
        ({"filters": where("span", "gt", 5)}, ["`span`", "such as `(0, 2]`"]),
        ({"sort": {"column": "at"}}, ["`at`", "offset-naive"]),
    ]:
        result = query(live, "t", **arguments)
        assert result.code == "INVALID_ARGUMENT", result
        assert all(word in result.message for word in words), result
    assert query(live, "t", columns="side", filters=where("side", "eq", "SELL"))["rows"] == [
        ["Side.SELL"]
    ]


@everywhere
def test_one_odd_column_leaves_the_rest(live):
    live.execute(
        "import pandas as pd\n"
        "class Broken(pd.arrays.IntegerArray):\n"
        "    def isna(self): raise OSError('gone')\n"
        "class Mute:\n"
        "    def __repr__(self): raise ValueError\n"
        "deep = []\n"
        "for _ in range(50_000): deep = [deep]\n"
        "t = pd.DataFrame({'n': [1], 'broken': pd.array([1]), 'mute': [Mute()], 'deep': [None]})\n"
        "t.at[0, 'deep'] = deep\n"
        "t['broken'].array.__class__ = t._mgr.arrays[1].__class__ = Broken"
    )
    result = query(live, "t")
    assert result["rows"][0][:3] == [1, None, "<Mute whose repr raised ValueError>"]
    assert "`broken`" in result["note"] and "gone" in result["note"]
    assert "<nested too deeply>" in result.text
    found = columns(live, "t")
    assert found["n"]["distinct"] == 1 and "gone" in found["broken"]["error"]


@everywhere
def test_an_index_of_any_type_is_a_column(live):
    live.type(
        "import pandas as pd; t = pd.DataFrame({'x': [1, 2, 3]}, pd.MultiIndex.from_arrays(["
        "pd.period_range('2024Q4', periods=3, freq='Q'), "
        "pd.Index([2**53 + 1, None, 2**53], dtype=object)], names=['quarter', None])); "
        "patients = pd.DataFrame({'kg': [80, 65]}, [4711, 1002]); late = pd.Series(range(9))[7:]"
    )
    result = query(live, "t", sort={"column": "level_1"})
    assert result["columns"] == ["quarter", "level_1", "x"]
    assert result["rows"] == [
        ["2025Q2", 2**53, 3],
        ["2024Q4", str(2**53 + 1), 1],
        ["2025Q1", None, 2],
    ]
    assert query(live, "patients")["rows"] == [[4711, 80], [1002, 65]]
    assert query(live, "late")["rows"] == [[7, 7], [8, 8]]


@with_arrow
def test_nested_columns_of_polars_and_arrow_are_shown_and_not_compared(live):
    live.type(
        "import polars as pl; t = pl.DataFrame({'s': [{'a': 0.1, 'at': 1}, None], "
        "'l': [[1, 2], None], 'a': [[1, 2], [3, 4]]}, {'s': pl.Struct({'a': pl.Float32, "
        "'at': pl.Duration('ns')}), 'l': pl.List(pl.Int8), 'a': pl.Array(pl.Int8, 2)}); "
        "arrow = t.to_arrow()"
    )
    for name in ["t", "arrow"]:
        assert query(live, name)["rows"] == [
            [{"a": 0.1, "at": "PT0.000000001S"}, [1, 2], [1, 2]],
            [None, None, [3, 4]],
        ]
        assert [column["missing"] for column in columns(live, name).values()] == [1, 1, 0]
        assert "`l` holds nested" in query(live, name, group_by="l").message


@with_arrow
def test_a_date_that_python_cannot_hold_is_shown(live):
    live.type("import polars as pl; t = pl.Series([10**8], dtype=pl.Date)")
    assert query(live, "t")["rows"] == [["+275760-09-13"]]


@everywhere
def test_a_table_is_found_in_a_dict_a_list_or_an_attribute(live):
    live.type(
        "import types, numpy as np, pandas as pd; frame = pd.DataFrame({'x': [1, 2]}); "
        "parts = {'train': frame, 2024: [None, types.SimpleNamespace(data=frame)], 'n': 1}; "
        "cube = np.arange(8).reshape(2, 2, 2)"
    )
    for name, path in [("parts", ["train"]), ("parts", ["2024", "1", "data"])]:
        assert query(live, name, path=path)["rows"] == [[1], [2]]
        assert columns(live, name, path=path)["x"]["distinct"] == 2
    assert query(live, 'parts["train"]')["rows"] == [[1], [2]]
    assert query(live, "cube", path=["1"])["rows"] == [[4, 5], [6, 7]]
    for name, path, code, advice in [
        ("parts", [], "NOT_A_TABLE", "Name one in `path`: `train`."),
        ("parts", ["n"], "NOT_A_TABLE", '`parts["n"]` (int)'),
        ("parts", ["trian"], "VARIABLE_NOT_FOUND", "`train`"),
        ("cube", [], "NOT_A_TABLE", "3 dimensions"),
    ]:
        result = query(live, name, path=path)
        assert (result.code, advice in result.message) == (code, True), result


@with_arrow
def test_arrays_and_arrow_are_tables_in_a_session_without_pandas(fresh_live, tmp_path):
    live, file = fresh_live, tmp_path / "t.arrow"
    amounts = [Decimal("0.10"), Decimal("0.20"), None] * 1000
    table = pa.table({"shop": ["b", "b", "a"] * 1000, "paid": amounts})
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write(table)
    live.type(
        f"import sys, numpy as np, pyarrow as pa; t = pa.ipc.open_file({str(file)!r}).read_all(); "
        "batch = t.to_batches()[0]; grid = np.arange(6.0).reshape(3, 2); "
        "masked = np.ma.masked_equal([4, 99, 6], 99); "
        "records = np.array([('b', 2, [1, 2]), ('a', 1, [3, 4])], 'U1, i2, 2u1')"
    )
    for name in ["t", "batch"]:
        paid = query(
            live,
            name,
            filters=where("shop", "ge", "a") + where("paid", "ne", 0.2),
            group_by="shop",
            aggregates=of("paid", "sum"),
        )
        assert paid["rows"] == [["b", 100]]
        assert columns(live, name)["paid"]["missing"] == 1000
    grid = query(live, "grid", filters=where("V1", "gt", 0))
    assert (grid["columns"], grid["rows"]) == (["V1", "V2"], [[2, 3], [4, 5]])
    assert query(live, "masked", aggregates=of("V1", "count", "mean"))["rows"] == [[2, 5]]
    records = query(live, "records", sort={"column": "f0"})
    assert records["rows"] == [["a", 1, [3, 4]], ["b", 2, [1, 2]]]
    assert live.evaluate("'pandas' in sys.modules")["result"] is False


@everywhere
def test_each_groups_floats_are_summed_beyond_a_floats_precision(live):
    groups = [[1e16, 1.0, -1e16], [0.1] * 1000, [1e-300, 3e-300], [1e308, -1e308, 1e308]]
    live.execute(
        f"import pandas as pd; groups = {groups} + [[float('inf'), 1.0], [float('nan')]]\n"
        "t = pd.DataFrame([(k, x) for k, xs in enumerate(groups) for x in xs], columns=['k', 'x'])"
    )
    rows = query(live, "t", group_by=["k"], aggregates=of("x", "sum"))["rows"]
    assert [total for _, total in rows] == [*map(math.fsum, groups), "Inf", None]


@with_arrow
def test_large_integers_of_polars_keep_their_spread(live):
    live.type("import polars as pl; t = pl.DataFrame({'x': [-(2**62) + k for k in range(3)]})")
    assert query(live, "t", aggregates=of("x", "sd"))["rows"] == [[1]]
    assert columns(live, "t")["x"]["summary_stats"]["number_stats"]["stdev"] == "1"
