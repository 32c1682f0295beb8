"""`from_positron`: copies of the live session's objects, in the workbench."""

import json

import pytest

from support.app import App
from support.waiting import wait_for
from support.workbench import Workbench

MILLION_ROWS = (
    "n <- 1e6; df <- data.frame(id = seq_len(n), x = replace(seq_len(n) / 8, 5, NA), "
    'word = paste0("w", seq_len(n) %% 1000), kind = factor(c("b", "a"), c("b", "a")))'
)
R_TYPES = (
    "t <- data.frame(int = c(1L, NA), real = c(0.1, NA), flag = c(TRUE, NA), "
    'text = c(strrep("\\u00e9", 9000), NA), size = ordered(c("low", NA), c("low", "high")), '
    'day = as.Date(c("1969-12-31", NA)), took = as.difftime(c(1.5, NA), units = "mins"), '
    'at = as.POSIXct(c("2024-07-01 09:30:00.25", NA), "Asia/Tokyo"), row.names = c("p", "q"))'
)
PYTHON_TYPES = (
    "import datetime as dt, pandas as pd; t = pd.DataFrame({'int': pd.array([1, None], 'Int32'), "
    "'real': [0.1, None], 'flag': [True, None], 'text': ['\\u00e9' * 9000, None], "
    "'size': pd.Categorical(['low', None], ['low', 'high'], ordered=True), "
    "'day': [dt.date(1969, 12, 31), None], 'took': pd.to_timedelta([90, None], 's'), "
    "'at': pd.to_datetime(['2024-07-01 09:30:00.25', None]).tz_localize('Asia/Tokyo')}, "
    "pd.Index(['p', 'q'], name='_row'))"
)


@pytest.fixture(scope="module")
def benches():
    by_home = {}
    yield by_home
    for bench in by_home.values():
        bench.close()


@pytest.fixture
def bench(live, benches):
    """A workbench beside the live session. Other tests share both."""
    if live.app.home not in benches:
        benches[live.app.home] = Workbench(live.app)
    return benches[live.app.home]


def printed(bench, *names, **cell):
    """What a cell printed, after the line on what was copied."""
    reply = bench.send(from_positron=names, timeout_ms=200_000, **cell)
    assert not reply.is_error, reply.text
    return reply.text.partition("]\n")[2].strip() if names else reply.text.strip()


def from_sql(bench, query):
    code = f"import duckdb, json; print(json.dumps(duckdb.sql({query!r}).fetchall()))"
    return json.loads(printed(bench, python=code))


@pytest.mark.only("positron", "r")
def test_a_million_rows_arrive_equal_and_destroying_them_leaves_the_original(live, bench):
    live.type(MILLION_ROWS + "; before <- serialize(df, NULL)")
    is_equal = (
        "import numpy as np; n = np.arange(1, 10**6 + 1)\n"
        "print([bool(same) for same in ((df.id == n).all(),"
        " np.array_equal(df.x, np.where(n == 5, np.nan, n / 8), equal_nan=True),"
        " list(df.word) == [f'w{i % 1000}' for i in range(1, 10**6 + 1)],"
        " list(df.kind) == ['b', 'a'] * 500_000)])"
    )
    assert printed(bench, "df", python=is_equal) == "[True, True, True, True]"
    printed(bench, python="df.iloc[:, 1] = 0; df.drop(df.index, inplace=True); del df")

    count_equal = (
        "SELECT count(*) FROM df WHERE id = rowid + 1 AND word = 'w' || id % 1000 AND "
        "x IS NOT DISTINCT FROM nullif(id, 5) / 8 AND kind = if(id % 2 = 1, 'b', 'a')"
    )
    assert "1000000" in printed(bench, "df", sql=count_equal)
    printed(bench, sql="DELETE FROM df; DROP TABLE df")
    assert live.evaluate("identical(before, serialize(df, NULL))")["result"] is True
    assert list(live.app.home.rglob("copies-*")) == []


@pytest.mark.only("kernel", "r")
def test_types_go_from_r_to_python(live, bench):
    live.type(R_TYPES)
    compare = (
        f"copy = t; {PYTHON_TYPES}\n"
        "t = t.reset_index().astype({'flag': 'boolean', 'took': 'm8[us]'})\n"
        "pd.testing.assert_frame_equal(copy, t); print('equal')"
    )
    assert printed(bench, "t", python=compare) == "equal"


@pytest.mark.only("kernel", "python")
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_types_go_from_python_to_r(live, bench, library):
    live.type(PYTHON_TYPES)
    if library == "polars":
        live.type(
            "import polars as pl; t = pl.from_pandas(t.reset_index())"
            ".cast({'size': pl.Enum(['low', 'high'])})"
        )
    compare = (
        f'copy <- t; {R_TYPES}; units(t$took) <- "secs"\n'
        'identical(as.list(copy), c(list("_row" = rownames(t)), as.list(t)))'
    )
    assert printed(bench, "t", r=compare) == "[1] TRUE"


@pytest.mark.only("kernel")
def test_types_go_to_sql(live, bench):
    live.type(r=R_TYPES, python=PYTHON_TYPES)
    printed(bench, "t", sql="SET TimeZone = 'UTC'")
    assert dict(from_sql(bench, "SELECT column_name, column_type FROM (DESCRIBE t)")) == {
        "_row": "VARCHAR",
        "int": "INTEGER",
        "real": "DOUBLE",
        "flag": "BOOLEAN",
        "text": "VARCHAR",
        "size": "ENUM('low', 'high')",
        "day": "DATE",
        "took": "INTERVAL",
        "at": "TIMESTAMP WITH TIME ZONE",
    }
    at = "2024-07-01 00:30:00.25+00"
    assert from_sql(bench, "SELECT right(columns(*)::VARCHAR, 30) FROM t") == [
        ["p", "1", "0.1", "true", "é" * 30, "low", "1969-12-31", "00:01:30", at],
        ["q", *[None] * 8],
    ]


@pytest.mark.only("kernel")
def test_awkward_names_large_integers_and_nan_go_to_sql(live, bench):
    name = '../a"; DROP --'
    live.type(
        r=f"`{name}` <- data.frame(`b\"c` = bit64::as.integer64(c('9007199254740993', NA)), "
        "x = c(NaN, NA), check.names = FALSE)",
        python=f"import polars as pl; globals()[{name!r}] = "
        "pl.DataFrame({'b\"c': [2**53 + 1, None], 'x': [float('nan'), None]})",
    )
    printed(bench, name, sql="SELECT 1")
    rows = from_sql(bench, 'SELECT "b""c", isnan(x) FROM "../a""; DROP --"')
    assert rows == [[2**53 + 1, True], [None, None]]


@pytest.mark.only("kernel")
def test_any_object_is_copied_within_its_language(live, bench):
    live.type(
        r="fit <- lm(dist ~ speed, cars); t <- data.table::data.table(x = 1)",
        python="import fractions; fit = {'third': fractions.Fraction(1, 3)}; t = {1, 2}",
    )
    cell = live.pick(
        r={"r": "invisible(t[, y := 2]); cat(round(coef(fit)[[2]], 2), names(t))"},
        python={"python": "t.add(3); print(fit['third'], t)"},
    )
    assert printed(bench, "fit", "t", **cell) == live.pick(r="3.93 x y", python="1/3 {1, 2, 3}")
    assert "pointers" not in bench.send(from_positron=["t"], **cell).text
    assert live.evaluate(r="length(t)", python="len(t) - 1")["result"] == 1


@pytest.mark.only("kernel")
def test_what_cannot_be_copied_is_named_and_the_workbench_keeps_its_state(live, bench):
    live.type(
        r="good <- cars; handle <- stdout(); nested <- data.frame(items = I(list(1:2)))",
        python="import pandas as pd; good = pd.DataFrame({'x': [1]}); "
        "handle = (n for n in [1]); nested = pd.DataFrame({'items': [[1, 2]]})",
    )
    own = live.language
    printed(bench, **{own: "good = 'mine'"})
    for name, language, advice in [
        ("handle", own, "`handle`"),
        ("handle", "sql", "Only a table"),
        ("nested", "sql", "Column `items`"),
        ("nestde", own, "Did you mean `nested`?"),
    ]:
        reply = bench.send(from_positron=["good", name], **{language: "good = 'the cell ran'"})
        assert reply.is_error and advice in reply.text, reply.text
    assert "mine" in printed(bench, **{own: "good"})
    assert list(live.app.home.rglob("copies-*")) == []


@pytest.mark.only("kernel", "python")
def test_copying_obeys_stop_and_the_access_mode(live, bench):
    live.type("x = 7")
    cell = {"from_positron": ["x"], "python": "x * 6"}
    with live.setting("access", "read-only"):
        reply = bench.send(**cell)
        assert reply.is_error and "read-only" in reply.text

    with live.setting("access", "ask"):
        bench.begin("tools/call", {"name": "send", "arguments": cell})
        [request] = wait_for(lambda: live.app.status()["pending"], "the request")
        live.app.cli("deny", request["id"])
        assert bench.read()["result"]["isError"]

    live.app.cli("stop")
    try:
        reply = bench.send(**cell)
        assert reply.is_error and "stopped" in reply.text
    finally:
        live.app.cli("start")
    assert printed(bench, "x", python="x * 6") == "42"


@pytest.mark.only("kernel", "python")
def test_the_sandbox_can_write_to_no_folder_on_the_way_of_a_copy(live):
    # As it is loaded, this object lists the files that are open, its own among them.
    live.type(
        "lister = type('Lister', (), {'__reduce__': lambda _: (eval, ("
        "\"[str(fd.resolve()) for fd in __import__('pathlib').Path('/proc/self/fd').iterdir()]\","
        "))})()"
    )
    [output] = live.app.home.rglob("output")
    try_to_write = (
        "import os\n"
        "[inbox] = [os.path.dirname(os.path.dirname(f)) for f in lister if 'copies-' in f]\n"
        f"print([os.access(folder, os.W_OK) for folder in (inbox, {str(output)!r})])"
    )
    with Workbench(live.app, "--writable-root", "/tmp", "--writable-root", live.app.folder) as wide:
        assert printed(wide, "lister", python=try_to_write) == "[False, False]"


def test_no_mcp_client_can_call_the_copying_tool(app):
    reply = app.request("tools/call", {"name": "copy_objects", "arguments": {}})
    assert "There is no tool" in json.dumps(reply)


def test_without_the_app_the_reply_says_to_start_it(tmp_path):
    home = App(tmp_path)
    with Workbench(home) as bench:
        reply = bench.send(from_positron=["df"], python="df")
    assert reply.is_error and "not running" in reply.text
    assert not home.status()["running"]
