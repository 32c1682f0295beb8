"""While data is private, tables give their structure, and figures of enough rows."""

import statistics

import pytest

from support.app import read_result
from support.cohort import MARKER, load, patients
from support.tools import by_column, query, where

ROWS = patients(1)
COUNT = {"fn": "count"}
kernels = pytest.mark.only("kernel")
OTHER_KINDS = {
    "r": {
        "tibble": "tibble::as_tibble(df)",
        "dt": "data.table::as.data.table(df)",
        "arrow": "arrow::arrow_table(tibble::as_tibble(df))",
        "lazy_arrow": "dplyr::filter(arrow, age > 0)",
        "lazy_sql": "dbplyr::memdb_frame(df)",
    },
    "python": {
        "arrow": "__import__('pyarrow').Table.from_pandas(df, preserve_index=False)",
        "polars": "pl.from_arrow(arrow).cast({'ward': pl.Enum(list(df.ward.cat.categories))})",
        "lazy_polars": "polars.lazy()",
        "lazy_dataset": "ds.dataset(arrow)",
        "lazy_sql": "database.from_df(df)",
    },
}


@pytest.fixture
def private(live, tmp_path):
    """Loads `df` and runs a line of the user's; then data is private for the rest of the test."""
    load(live, ROWS, tmp_path)

    def begin(**by_language):
        if by_language:
            live.type(**by_language)
        live.app.configure("private_data", "true")

    yield begin
    live.app.configure("private_data", "false")


def of(function, column):
    return {"fn": function, "column": column}


def values(column, **equal):
    chosen = [row for row in ROWS if equal.items() <= row.items()]
    return [row[column] for row in chosen if row[column] is not None]


def summary(live, name="df", **arguments):
    return live.call("positron_table_summary", names=[name], **arguments)


@pytest.mark.only("kernel", "positron", "kernel-oldest")
def test_a_summary_has_figures_but_no_extreme_and_no_way_to_a_small_count(live, private):
    private()
    result = summary(live)
    columns = by_column(result)

    assert result["tables"][0]["num_rows"] == len(ROWS) and not MARKER.search(result.text)
    income = columns["income"]
    assert income["quartiles"] == statistics.quantiles(values("income"), method="inclusive")
    stats = {name: float(it) for name, it in income["summary_stats"]["number_stats"].items()}
    assert stats == pytest.approx(
        {
            "mean": statistics.mean(values("income")),
            "median": statistics.median(values("income")),
            "stdev": statistics.stdev(values("income")),
        }
    )
    assert (columns["name"]["distinct"], columns["dose"]["missing"]) == (len(ROWS), 99)
    # With the count of `east`, that of the rare ward would be the rest of the total.
    assert columns["ward"]["commonest"] == [
        {"value": "north", "count": 50},
        {"value": "south", "count": 40},
    ]
    assert columns["ward"]["levels"] == ["east", "north", "south"]
    assert "commonest" not in columns["hiv"]
    assert columns["hiv"]["summary_stats"]["number_stats"] == {
        "mean": None,
        "median": "0",
        "stdev": None,
    }
    assert columns["smoker"]["commonest"] == [{"value": 0, "count": 78}, {"value": 1, "count": 39}]


@kernels
def test_every_kind_of_table_gives_the_same_groups(live, private):
    kinds = OTHER_KINDS[live.language]
    made = "; ".join(f"{name} = {code}" for name, code in kinds.items())
    imports = "import duckdb, polars as pl, pyarrow.dataset as ds; database = duckdb.connect()"
    private(r=made, python=f"{imports}; {made}")
    figures = [COUNT, of("mean", "age"), of("sd", "age"), of("mean", "dose"), of("sum", "hiv")]
    expected = [
        [
            ward,
            len(ages := values("age", ward=ward)),
            pytest.approx(statistics.mean(ages)),
            pytest.approx(statistics.stdev(ages)),
            dose,
            None,
        ]
        for ward, dose in [
            ("north", pytest.approx(statistics.mean(values("dose", ward="north")))),
            ("south", None),
        ]
    ]
    for name in ["df", *kinds]:
        result = query(live, name, group_by=["ward"], aggregates=figures)
        assert (result["rows"], result["total_rows"]) == (expected, 2), name
        for other in [summary(live, name), live.call("positron_variables", name=name)]:
            assert "income" in other.text and not MARKER.search(result.text + other.text), name
        men = query(live, name, filters=where("sex", "in", ["m"]), aggregates=[COUNT])
        assert men["rows"] == [[len(values("age", sex="m"))]], name
        few = query(live, name, filters=where("hiv", "eq", 1), aggregates=[COUNT])
        assert few.code == "PRIVATE", name


@kernels
def test_an_order_or_a_limit_reaches_no_withheld_group(live, private):
    private()
    by_ward = {"group_by": ["ward"], "aggregates": [COUNT, of("median", "age")]}

    smallest = query(live, "df", **by_ward, sort=[{"column": "count"}], limit=1)
    last = query(live, "df", **by_ward, sort=[{"column": "ward", "descending": True}], offset=1)

    assert smallest["rows"] == [["south", 40, statistics.median(values("age", ward="south"))]]
    assert (smallest["next_offset"], "withheld" in smallest["note"]) == (1, True)
    assert [row[0] for row in last["rows"]] == ["north"]
    assert query(live, "df", group_by=["name"])["rows"] == []
    for arguments in [{}, {"columns": ["age"], "limit": 0}, {"aggregates": [of("max", "age")]}]:
        assert query(live, "df", **arguments).code == "PRIVATE"


@kernels
def test_a_refusal_does_not_tell_whether_someone_is_there(live, private):
    private(
        r="df$grade <- ordered(df$ward); by <- split(df, df$name)",
        python="df['grade'] = df.ward.cat.as_ordered(); by = dict(list(df.groupby('name')))",
    )

    def answers(name, ward):
        tests = [("name", "eq", name), ("name", "ne", name), ("ward", "in", ["north", ward])]
        for test in [*tests, ("grade", "ge", ward), ("name", "contains", name)]:
            yield query(live, "df", filters=where(*test), aggregates=[COUNT])
        yield summary(live, "by", path=[name])
        yield live.call("positron_variables", name="by", path=[name])

    for there, absent in zip(answers("Zqname99", "Zqward"), answers("Nobody", "west"), strict=True):
        assert there.code == "PRIVATE" and there.text == absent.text
    all_but_one = where("income", "lt", 10**6)
    assert query(live, "df", filters=all_but_one, aggregates=[COUNT]).code == "PRIVATE"


@kernels
def test_few_rows_give_only_structure_and_a_tie_gives_no_extreme(live, private):
    private(
        r="few <- head(df, 9); tied <- data.frame(x = c(rep(1, 5), 2:8)); parts <- list(all = df)",
        python="few = df.head(9); tied = pd.DataFrame({'x': [1] * 5 + [*range(2, 9)]}); "
        "parts = {'all': df}",
    )
    rows = summary(live, "few", brief=True)["tables"][0]["columns"]
    assert [len(row) for row in rows] == [2] * len(ROWS[0])
    assert query(live, "few", aggregates=[COUNT]).code == "PRIVATE"
    assert by_column(summary(live, "tied"))["x"]["quartiles"] == [None, 2.5, 5.25]
    assert query(live, "parts", path=["all"], aggregates=[COUNT])["rows"] == [[len(ROWS)]]
    with live.setting("private_min_group", 3):
        assert query(live, "few", aggregates=[COUNT])["rows"] == [[9]]


@pytest.mark.only("kernel", "r")
def test_only_common_codes_have_their_labels(live, private):
    private(
        r="df$doctor <- haven::labelled(c(rep(1:2, c(70, 45)), 3, 3), label = 'Seen by', "
        "c(Ames = 1, Bell = 2, Zqdoctor = 3))",
        python="",
    )
    doctor = by_column(summary(live))["doctor"]
    assert (doctor["label"], doctor["value_labels"]) == ("Seen by", {"1": "Ames", "2": "Bell"})
    grouped = query(live, "df", group_by=["doctor"], aggregates=[COUNT])
    assert grouped["rows"] == [[1, 70]]
    assert grouped["column_details"]["doctor"]["value_labels"] == {"1": "Ames"}


@kernels
def test_a_sampled_summary_keeps_the_rules(live, private):
    private(
        r="big <- data.frame(flag = replace(integer(2100000), 5, 1L), n = 1:2100000)",
        python="import numpy; big = pd.DataFrame({'flag': 0, 'n': numpy.arange(1, 2100001)}); "
        "big.loc[5, 'flag'] = 1",
    )
    result = summary(live, "big")
    flag, n = (it["summary_stats"]["number_stats"] for it in by_column(result).values())
    assert result["tables"][0]["sampled_rows"] == 100_000
    assert (flag["mean"], n["mean"]) == (None, "1050000.5")


@kernels
def test_help_is_only_that_of_installed_packages(live, private):
    private(r="mine <- function() 'Zqcode'", python="mine = lambda who='Zqcode': who")
    assert live.call("positron_help", topic="mine").code == "HELP_NOT_FOUND"
    for topic in live.pick(r=["lm"], python=["pd.DataFrame.merge", "len", "json.dumps", "polars"]):
        assert len(live.call("positron_help", topic=topic)["text"]) > 40


@pytest.mark.only("kernel", "python")
def test_a_call_that_was_waiting_when_data_became_private_is_withheld(live):
    gate = live.gate()
    call = live.app.begin_call("positron_execute", code=f"print('Zqoutput'); {gate.code}")
    gate.wait_until_reached()
    with live.setting("private_data", "true"):
        gate.open()
        result = read_result(call)
    assert result.code == "PRIVATE" and not MARKER.search(result.text)
