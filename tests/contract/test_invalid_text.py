"""Ark aborts when R prints bytes that are not UTF-8, as those of a Latin-1 file are."""

import pytest

pytestmark = pytest.mark.only("r")

PRINTERS = [
    "cat(town)",
    "cat(1, 2, sep = town)",
    "writeLines(town)",
    "message(town)",
    "warning(town, '!')",
    "warning(simpleWarning(town))",
    "stop(town, '!')",
    "write.csv(data.frame(factor(town)))",
    "write.table(data.frame(town), quote = FALSE)",
    "str(setNames(list(1), town))",
    "table(setNames(list(1), town))",
    "file(town, 'r')",
    "path <- tempfile(); writeLines(town, path); cat(readLines(path))",
    "sink(tempfile(), split = TRUE); cat(town); sink()",
]


def test_r_lives_and_the_byte_is_spelled_out(fresh_live):
    live = fresh_live
    live.type(r'town <- "Malm\xf6"')
    for code in PRINTERS:
        for run in (live.execute, live.evaluate)[: 1 if code.startswith("stop") else 2]:
            assert "Malm<f6>" in run(code).text, code
    written = live.execute("cat(town, file = path); identical(readLines(path, warn = FALSE), town)")
    assert written["result"] == {"text/plain": "[1] TRUE"}
    listed = live.call("positron_variables", name="town")
    assert listed["variables"][0]["display_value"] == '"Malm<f6>"'
    assert "iconv" in listed["note"] and "iconv" in live.evaluate("town")["note"]
    assert "note" not in live.evaluate("iconv(town, 'latin1', 'UTF-8')").body
