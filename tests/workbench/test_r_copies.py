"""Copies of R's classes mean in the workbench what they meant in the session."""

import pytest

from support.workbench import Workbench

pytestmark = pytest.mark.only("kernel", "r")


def printed(bench, *names, **cell):
    """The line on what was copied, and what the cell printed."""
    reply = bench.send(from_positron=names, timeout_ms=200_000, **cell)
    assert not reply.is_error, reply.text
    notes, _, text = reply.text.partition("]\n")
    return notes, text.strip()


def test_classed_columns_go_to_pandas_and_sql(live):
    live.type(
        't <- data.frame(slept = lubridate::hm(c("7:30", "9:15", "0:45")), '
        "q = haven::labelled_spss(c(4, 99, 6), c(Refused = 99), na_values = 99), "
        'kg = units::set_units(1:3, "kg"), row.names = c(4711L, 1002L, 7L)); '
        "t$os <- survival::Surv(c(5, 8, 12), c(1, 0, 1)); "
        'px <- xts::xts(cbind(close = c(11, 12, 9)), as.Date("2024-03-01") + 0:2)'
    )
    with Workbench(live.app) as bench:
        cell = "print(t.slept.sum().total_seconds(), t.q.mean(), list(t.os), t.iloc[0, -1])"
        notes, text = printed(bench, "t", python=cell)
        assert text == "63000.0 5.0 ['5', '8+', '12'] 4711"
        for loss in ("missing codes of `q`", "`q` come without", "`os` are now text", "are in kg"):
            assert loss in notes
        _, text = printed(bench, "px", sql="SELECT close * 100 FROM px WHERE _row = '2024-03-02'")
        assert "1200" in text


def test_a_copy_loads_the_packages_of_its_classes(live):
    live.type(
        'px <- xts::xts(cbind(close = c(11, 12, 9)), as.Date("2024-03-01") + 0:2); '
        "held <- list(list(q = haven::labelled_spss(c(4, 99), na_values = 99))); "
        'format.own <- function(x, ...) "mine"; own <- structure(1, class = "own")'
    )
    cell = 'cat(as.numeric(px["2024-03-02"]), is.na(held[[1]]$q), "package:xts" %in% search())'
    with Workbench(live.app) as bench:
        notes, text = printed(bench, "px", "held", "own", r=cell)
    assert text == "12 FALSE TRUE FALSE"
    assert "`format.own`" in notes
