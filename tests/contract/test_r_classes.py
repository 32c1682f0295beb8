"""An R column means what its class says, in queries, summaries and evaluations."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support.tools import by_column, query, where

pytestmark = pytest.mark.only("r")
both_backends = pytest.mark.only("kernel", "positron")
base_r_too = pytest.mark.only("kernel", "positron", "kernel-oldest")
COUNT = [{"fn": "count"}]


def values(live, column, name="t", **arguments):
    return [cell for [cell] in query(live, name, columns=[column], **arguments)["rows"]]


def figure(live, column, fn, **arguments):
    return query(live, aggregates=[{"column": column, "fn": fn}], **arguments)


def summary(live, name="t", **arguments):
    return by_column(live.call("positron_table_summary", names=[name], **arguments))


@pytest.mark.only("kernel")
@pytest.mark.parametrize("seed, size", [(1, 2), (100, 25)])
def test_random_columns_are_shown_counted_ordered_and_grouped_by_class(live, tmp_path, seed, size):
    script, file = Path(__file__).with_name("classes.R"), tmp_path / "said.json"
    printed = live.type(f'source("{script}"); t <- make_table({seed}, {size}L, "{file}")')
    assert file.exists(), printed
    classes = json.loads(file.read_text())
    profiles, page = summary(live), query(live)
    shown = dict(zip(page["columns"], map(list, zip(*page["rows"], strict=True)), strict=True))
    evaluated = live.evaluate("invisible(t)")["result"]
    assert len(classes) >= 15

    for name, said in classes.items():
        cells, order = said["shown"], said["order"]
        answers = [
            None if gone else cell for cell, gone in zip(cells, said["missing"], strict=True)
        ]
        assert (shown[name], evaluated[name]) == (cells, answers), name
        assert profiles[name]["missing"] == sum(said["missing"]), name
        counts = Counter(cells[row - 1] for row in order)
        assert profiles[name]["distinct"] == len(counts), name
        assert values(live, "id", sort={"column": name})[: len(order)] == order, name
        groups = query(live, group_by=name, aggregates=COUNT)["rows"]
        assert groups[: len(counts)] == [list(pair) for pair in counts.items()], name
        assert dict(groups) == Counter(cells), name
        if order and name != "Duration":
            middle = cells[order[len(order) // 2] - 1]
            upper = order[[cells[row - 1] for row in order].index(middle) :]
            assert values(live, "id", filters=where(name, "ge", middle)) == sorted(upper), name


@both_backends
def test_a_period_is_a_duration_unless_it_counts_months(live):
    live.type(
        't <- data.frame(slept = lubridate::hm(c("7:30", "9:15", "0:45")), '
        "term = lubridate::period(month = 1:3))"
    )
    shown = ["7H 30M 0S", "9H 15M 0S", "45M 0S"]
    assert values(live, "slept") == live.evaluate("t$slept")["result"] == shown
    assert figure(live, "slept", "sum")["rows"] == [["PT63000S"]]
    assert values(live, "slept", filters=where("slept", "gt", "PT8H")) == ["9H 15M 0S"]
    slept = summary(live)["slept"]
    assert slept["class"] == "Period"
    assert slept["summary_stats"]["number_stats"]["mean"] == "PT21000S"
    refused = figure(live, "term", "mean")
    assert refused.code == "INVALID_ARGUMENT"
    assert "`term` holds values of the class Period" in refused.message


@both_backends
def test_missing_codes_are_no_answers_and_labels_name_codes(live):
    live.type(
        "t <- data.frame(q = haven::labelled_spss(c(4, 99, 6, 98), c(Fair = 4, Refused = 99, "
        'Unsure = 98), na_values = c(98, 99), label = "Trust"), stata = haven::labelled('
        'c(1, haven::tagged_na("a", "b"), NA), c(Away = haven::tagged_na("b"))), id = 1:4)'
    )
    details = {
        "class": "haven_labelled_spss",
        "label": "Trust",
        "value_labels": {"4": "Fair", "99": "Refused", "98": "Unsure"},
        "missing_values": [98, 99],
    }
    columns = summary(live)
    assert columns["q"].items() >= {**details, "missing": 2}.items()
    assert columns["q"]["summary_stats"]["number_stats"]["mean"] == "5"
    assert columns["stata"]["value_labels"] == {"NA(b)": "Away"}
    assert query(live)["column_details"]["q"] == details
    assert figure(live, "q", "mean")["rows"] == [[5]]
    for column, op, value, ids in [
        ("q", "eq", "Refused", [2]),
        ("q", "in", ["Fair", 6], [1, 3]),
        ("q", "ne", "Fair", [3]),
        ("q", "gt", "Fair", [3]),
        ("q", "contains", "Unsu", [4]),
        ("q", "is_missing", None, [2, 4]),
        ("stata", "eq", "Away", [3]),
    ]:
        assert values(live, "id", filters=where(column, op, value)) == ids, (op, value)
    assert "Did you mean `Refused`?" in query(live, filters=where("q", "eq", "refused")).message


@both_backends
def test_row_labels_of_any_type_are_a_last_column_unless_they_only_count(live):
    live.type(
        'px <- xts::xts(cbind(close = c(11, 12, 9)), as.Date("2024-03-01") + 0:2); '
        't <- read.csv(text = c("patient,kg", "4711,80", "1002,65"), row.names = 1); '
        'z <- zoo::zoo(c(5, 7), zoo::as.yearqtr(c("2024 Q1", "2024 Q2"))); '
        "stocks <- ts(cbind(a = 1:2, b = 3:4), 2001); counted <- cars[1:2, ]"
    )
    late = query(live, "px", filters=where("_row", "ge", "2024-03-02"))
    assert (late["columns"], late["rows"]) == (
        ["close", "_row"],
        [[12, "2024-03-02"], [9, "2024-03-03"]],
    )
    assert query(live)["rows"] == [[80, 4711], [65, 1002]]
    assert query(live, "z")["rows"] == [[5, "2024 Q1"], [7, "2024 Q2"]]
    assert query(live, "stocks")["rows"] == [[1, 3, 2001], [2, 4, 2002]]
    assert query(live, "counted")["columns"] == ["speed", "dist"]
    assert live.evaluate("t")["result"] == {"kg": [80, 65], "_row": [4711, 1002]}
    assert live.evaluate("px[1]")["result"] == {"close": [11], "_row": ["2024-03-01"]}


@both_backends
def test_a_survival_time_is_shown_and_never_averaged(live):
    live.type("t <- data.frame(id = 1:3); t$os <- survival::Surv(c(5, 8, 12), c(1, 0, 1))")
    assert query(live)["rows"] == [[1, "5"], [2, "8+"], [3, "12"]]
    assert values(live, "id", filters=where("os", "contains", "+")) == [2]
    assert "the class Surv" in figure(live, "os", "mean").message
    assert "such as `5`" in query(live, filters=where("os", "gt", 6)).message


@base_r_too
def test_one_odd_column_never_fails_the_rest(live):
    live.type(
        'format.broken <- function(x, ...) stop("no ink"); t <- structure(list(id = 1:2, '
        'broken = structure(1:2, class = "broken"), short = 1L, code = quote(f(x))), '
        'class = "data.frame", row.names = c(NA, -2L))'
    )
    result = query(live)
    assert [row[:3] for row in result["rows"]] == [[n, *["<unreadable>"] * 2] for n in (1, 2)]
    assert "`broken` cannot be shown: no ink" in result["note"]
    columns = summary(live)
    assert columns["id"]["distinct"] == 2 and "no ink" in columns["broken"]["error"]
    assert live.evaluate("invisible(t[1:2])")["result"] == {"id": [1, 2], "broken": "<broken>"}


@base_r_too
def test_a_column_with_dimensions_gives_a_list_for_each_row(live):
    live.type(
        "t <- data.frame(id = 1:2, items = I(list(1, 2:3))); t$cube <- array(1:8, c(2, 2, 2)); "
        't$basis <- structure(diag(2), class = c("basis", "matrix"))'
    )
    assert query(live, offset=1)["rows"] == [[2, [2, 3], [2, 4, 6, 8], [0, 1]]]
    assert live.evaluate("t$items")["result"] == [1, [2, 3]]


@base_r_too
def test_a_class_that_shows_one_code_otherwise_is_not_summed(live):
    live.type(
        'format.assay <- function(x, ...) ifelse(unclass(x) < 0, "<LOD", unclass(x)); '
        "t <- data.frame(id = 1:5000); "
        't$odd <- structure(replace(t$id / 4, 4321, -1), class = "assay"); '
        't$plain <- structure(t$id / 4, class = "assay")'
    )
    assert values(live, "odd", offset=4320, limit=2) == ["<LOD", "1080.5"]
    assert "the class assay" in figure(live, "odd", "sum").message
    assert figure(live, "plain", "sum")["rows"] == [[5000 * 5001 / 8]]
    above = query(live, columns=["id"], filters=where("odd", "gt", 1249.9))
    assert above["rows"] == [[5000]] and "as.numeric" in above["note"]


@base_r_too
def test_units_and_levels_are_stated(live):
    live.type(
        't <- data.frame(stay = as.difftime(c(41, 1730, 4795), units = "days"), '
        'arm = factor(c("drug", "placebo", "drug"), c("placebo", "drug", "unused")))'
    )
    bare = query(live, filters=where("stay", "gt", 365))
    assert (bare["total_rows"], bare["truncated"]) == (3, False)
    assert bare["column_details"] == {"stay": {"unit": "days"}} and '"P365D"' in bare["note"]
    year = query(live, filters=where("stay", "gt", "P365D"))
    assert year["total_rows"] == 2 and "note" not in year.body
    columns = summary(live)
    assert columns["stay"]["unit"] == "days"
    assert columns["arm"]["levels"] == ["placebo", "drug", "unused"]
    [brief] = live.call("positron_table_summary", names=["t"], brief=True)["tables"]
    assert brief["columns"][0][4:] == [41, 1730, 2189, 4795, {"unit": "days"}]


@base_r_too
def test_looking_at_a_sequence_does_not_materialise_it(live):
    live.type("t <- cars; held <- function() sum(gc()[, 2])")
    summary(live)
    live.type("t <- data.frame(id = 1:5e6); before <- held()")
    stats = summary(live)["id"]["summary_stats"]["number_stats"]
    assert (stats["max_value"], stats["mean"]) == ("5000000", "2500000.5")
    assert figure(live, "id", "sum", filters=where("id", "le", 4))["rows"] == [[10]]
    assert values(live, "id", sort={"column": "id", "descending": True}, limit=1) == [5_000_000]
    # The column would take 19 MB.
    assert live.evaluate("held() - before")["result"] < 10


@base_r_too
def test_a_value_of_any_depth_is_survived(live):
    # Hidden names, since a window's own Variables pane would end R on these.
    live.type(
        ".deep <- NULL; .code <- quote(x); for (i in 1:50000) "
        '{.deep <- list(i, .deep); .code <- call("f", .code)}; '
        ".t <- data.frame(id = 1:2); .t$held <- list(.deep, .code)"
    )
    assert "<nested too deeply>" in live.evaluate("invisible(.deep)").text
    assert live.evaluate("invisible(.code)")["result"] == "<nested too deeply>"
    assert query(live, ".t")["rows"][1] == [2, "<nested too deeply>"]
    assert summary(live, ".t")["held"]["missing"] == 0


@base_r_too
def test_the_preview_of_a_value_that_is_too_large_is_small(live):
    for code in ("invisible(quakes)", 'invisible(rep("\\u6f22\\"", 1e5))'):
        result = live.evaluate(code)["result"]
        size = len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode())
        assert result["truncated"] and 400 < size <= 500
