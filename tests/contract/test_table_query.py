"""positron_table_query, as an agent uses it."""

import pytest

from support.tools import query, where

own_kernels = pytest.mark.only("kernel", "kernel-oldest")


@pytest.fixture
def sales(live):
    live.type(
        r='sales <- data.frame(shop = factor(c("b", "a", NA, "b"), c("b", "a")), '
        'amount = c(1.5, NA, 3, 4.5), day = as.Date("2024-01-30") + 0:3)',
        python="import pandas as pd; sales = pd.DataFrame({'shop': pd.Categorical(['b', 'a', None, "
        "'b'], ['b', 'a']), 'amount': [1.5, None, 3, 4.5], "
        "'day': pd.date_range('2024-01-30', periods=4).date})",
    )
    return lambda **arguments: query(live, "sales", **arguments)


def test_gives_rows_with_their_names_and_types(live, sales):
    body = sales(filters=where("day", "ge", "2024-01-31"), sort={"column": "amount"}).body
    assert body == {
        "columns": ["shop", "amount", "day"],
        "column_types": ["string", "floating", "date"],
        "rows": [[None, 3, "2024-02-01"], ["b", 4.5, "2024-02-02"], ["a", None, "2024-01-31"]],
        "total_rows": 3,
        "truncated": False,
        "session_id": body["session_id"],
        "language": live.language,
    }


def test_aggregates_follow_their_groups_and_skip_missing_values(sales):
    result = sales(
        group_by=["shop"],
        aggregates=[{"column": "amount", "fn": "mean"}, {"fn": "count"}],
        sort=[{"column": "amount", "descending": True}],
    )
    assert result["columns"] == ["shop", "mean_amount", "count"]
    assert result["column_types"] == ["string", "floating", "integer"]
    assert result["rows"] == [["b", 3, 2], [None, 3, 1], ["a", None, 1]]


@own_kernels
def test_a_wrong_query_is_told_what_to_change(sales):
    wrong = "INVALID_ARGUMENT"
    cases = [
        ({"columns": ["amont"]}, "COLUMN_NOT_FOUND", "Did you mean `amount`?"),
        (
            {"sort": [{"column": "zzz"}]},
            "COLUMN_NOT_FOUND",
            "Its columns: `shop`, `amount`, `day`.",
        ),
        ({"group_by": ["shop"], "columns": ["day"]}, "COLUMN_NOT_FOUND", "Its columns: `shop`."),
        ({"filters": where("amount", "gt", "much")}, wrong, 'needs a number, not "much"'),
        ({"filters": where("day", "eq", "31/01/2024")}, wrong, "such as 2024-01-31"),
        ({"filters": where("shop", "eq")}, wrong, "is_missing"),
        ({"filters": where("shop", "eq", ["a"])}, wrong, "only `in`"),
        ({"filters": where("shop", "like", "a")}, wrong, "contains"),
        ({"filters": where("amount", "contains", "1")}, wrong, "is for text"),
        ({"aggregates": [{"column": "shop", "fn": "sum"}]}, wrong, "`sum` needs numbers"),
        ({"aggregates": [{"fn": "mean"}]}, wrong, "needs a `column`"),
    ]
    for arguments, code, advice in cases:
        result = sales(**arguments)
        assert (result.code, advice in result.message) == (code, True), result


@own_kernels
def test_pages_of_a_small_budget_hold_every_row_once(live):
    live.type(
        r='t <- data.frame(id = 0:199, text = strrep("\\u00e9", 20))',
        python="import pandas as pd; t = pd.DataFrame({'id': range(200), 'text': '\\u00e9' * 20})",
    )
    ids, offset = [], 0
    with live.setting("max_output_characters", 1000):
        while offset is not None:
            result = query(live, "t", limit=10_000, offset=offset)
            offset = result.body.get("next_offset")
            assert len(result.text.encode()) <= 1000
            assert result["truncated"] == (offset is not None)
            ids += [row[0] for row in result["rows"]]
    assert ids == list(range(200))
    assert query(live, "t", offset=500)["rows"] == []


@own_kernels
def test_wide_tables_and_long_cells_are_cut_and_say_so(live):
    live.type(
        r='wide <- matrix(1, 2, 5000); long <- data.frame(text = strrep("x", 1e6))',
        python="import pandas as pd; long = pd.DataFrame({'text': ['x' * 10**6]}); "
        "wide = pd.DataFrame([[1] * 5000] * 2, columns=[f'V{n + 1}' for n in range(5000)])",
    )
    assert "100 of 5000 columns" in query(live, "wide")["note"]
    assert query(live, "wide", columns=["V5000"])["rows"] == [[1], [1]]
    long = query(live, "long")
    assert long["truncated"] and "Long cells are cut" in long["note"]
    assert 10_000 < len(long.text) <= 24_000


@own_kernels
def test_row_labels_and_repeated_names_are_columns_too(live):
    live.type(
        r='t <- data.frame(x = 1:2, x = 3:4, row.names = c("p", "q"), check.names = FALSE)',
        python="import pandas as pd; t = pd.DataFrame([[1, 3], [2, 4]], ['p', 'q'], ['x', 'x'])",
    )
    label = live.pick(r="_row", python="index")
    result = query(live, "t", filters=where(label, "eq", "q") + where("x.1", "gt", 0))
    assert (result["columns"], result["rows"]) == ([label, "x", "x.1"], [["q", 2, 4]])


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_pandas_levels_and_names_that_are_not_text(live):
    live.type(
        "import pandas as pd; t = pd.DataFrame({'g': ['a', 'a', 'b'], 'h': [1, 2, 1], "
        "2024: [1, 2, 3]}); levels = t.groupby(['g', 'h']).agg(['min', 'max']); series = t[2024]"
    )
    result = query(live, "levels", filters=where("h", "eq", 1), sort={"column": "2024.max"})
    assert result["columns"] == ["g", "h", "2024.min", "2024.max"]
    assert result["rows"] == [["a", 1, 1, 1], ["b", 1, 3, 3]]
    assert query(live, "series", filters=where("2024", "in", [1, "3"]))["rows"] == [[1], [3]]


@own_kernels
def test_a_time_without_an_offset_is_read_in_the_zone_of_its_column(live):
    live.type(
        r='t <- data.frame(at = as.POSIXct("2024-07-01", "Asia/Tokyo") + 0:1 * 3600, '
        'took = as.difftime(c(1, 2), units = "mins"))',
        python="import pandas as pd; t = pd.DataFrame({'took': pd.to_timedelta([1, 2], 'min'), "
        "'at': pd.date_range('2024-07-01', periods=2, freq='h', tz='Asia/Tokyo')})",
    )
    for text in ["2024-07-01 01:00", "2024-06-30T16:00:00Z"]:
        result = query(live, "t", columns=["at"], filters=where("at", "eq", text))
        assert result["rows"] == [["2024-07-01T01:00:00+09:00"]]
    mean = [{"column": "took", "fn": "mean"}]
    assert query(live, "t", filters=where("took", "le", 120), aggregates=mean)["rows"] == [
        ["PT90S"]
    ]


@pytest.mark.only("kernel")
def test_nan_is_shown_as_nan_and_counts_as_missing(live):
    live.type(
        r="t <- data.frame(x = c(NaN, Inf, NA, 1))",
        python="import math, polars as pl; t = pl.DataFrame({'x': [math.nan, math.inf, None, 1]})",
    )
    descending = {"column": "x", "descending": True}
    assert query(live, "t", sort=descending)["rows"] == [["Inf"], [1], ["NaN"], [None]]
    assert query(live, "t", filters=where("x", "lt", "Inf"))["rows"] == [[1]]
    counted = query(live, "t", group_by="x", aggregates={"fn": "count"})
    assert counted["rows"] == [[1, 1], ["Inf", 1], [None, 2]]


@pytest.mark.only("kernel")
def test_ordered_levels_keep_their_order(live):
    live.type(
        r='t <- data.frame(x = ordered(c("high", NA, "low", "mid"), c("low", "mid", "high")))',
        python="import pandas as pd, polars as pl; x = ['high', None, 'low', 'mid']; "
        "levels = ['low', 'mid', 'high']; "
        "t = pd.DataFrame({'x': pd.Categorical(x, levels, True)}); "
        "enums = pl.DataFrame({'x': x}, {'x': pl.Enum(levels)})",
    )
    for name in live.pick(r=["t"], python=["t", "enums"]):
        upper = query(live, name, filters=where("x", "ge", "mid"), sort={"column": "x"})
        assert upper["rows"] == [["mid"], ["high"]]
        assert query(live, name, aggregates={"column": "x", "fn": "max"})["rows"] == [["high"]]
        assert query(live, name, filters=where("x", "contains", "i"))["total_rows"] == 2
        assert query(live, name, filters=where("x", "eq", "huge"))["total_rows"] == 0
        unknown = query(live, name, filters=where("x", "lt", "huge"))
        assert "Its levels: `low`, `mid`, `high`." in unknown.message


@own_kernels
def test_a_nested_column_is_shown_but_not_compared(live):
    live.type(
        r="t <- data.frame(id = 1:2); t$items <- list(1:2, NULL)",
        python="import pandas as pd; t = pd.DataFrame({'id': [1, 2], 'items': [[1, 2], None]})",
    )
    assert query(live, "t", filters=where("items", "not_missing"))["rows"] == [[1, [1, 2]]]
    assert "cannot be sorted" in query(live, "t", sort={"column": "items"}).message


@pytest.mark.only("kernel")
def test_what_would_run_code_is_refused_unread(live):
    live.type(
        r='ran <- FALSE; makeActiveBinding("t", function() {ran <<- TRUE; cars}, globalenv())',
        python="import polars as pl; ran = []; "
        "t = pl.LazyFrame({'x': [1]}).map_batches(lambda part: ran.append(1) or part)",
    )
    result = query(live, "t")
    assert (result.code, "positron_evaluate" in result.message) == ("NOT_A_TABLE", True)
    assert live.evaluate(r="ran", python="bool(ran)")["result"] is False


@pytest.mark.only("kernel", "r")
def test_a_data_table_keeps_its_order_and_gains_no_index(live):
    live.type("t <- data.table::data.table(x = c(2, 1, 2)); before <- serialize(t, NULL)")
    result = query(live, "t", filters=where("x", "in", [1, 2]), group_by="x")
    assert result["rows"] == [[1], [2]]
    assert live.evaluate("identical(before, serialize(t, NULL))")["result"] is True
