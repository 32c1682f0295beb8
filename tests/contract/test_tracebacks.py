"""A traceback shows the user's frames and the last one, and counts the rest."""

import re

import pytest

FAILING = {
    "r": "prepare <- function(d) dplyr::mutate(d, z = score(mpg))\n"
    "score <- function(x) stats::quantile(x, 7)\n"
    "prepare(mtcars)",
    "python": "import pandas as pd\n"
    "def score(column): return column.quantile(7)\n"
    "def prepare(d): return d.groupby('k').apply(lambda part: score(part.x))\n"
    "prepare(pd.DataFrame({'k': [1], 'x': [2]}))",
}


@pytest.mark.only("positron", "kernel")
def test_a_librarys_frames_are_counted(live):
    code = FAILING[live.language]
    tracebacks = [run(code)["error"]["traceback"] for run in (live.evaluate, live.execute)]
    [entry] = live.call("positron_console_history", max_entries=1)["entries"]
    for traceback in [*tracebacks, "\n".join(entry["error"]["traceback"])]:
        assert re.search(r"\[\.\.\. \d+ library frames left out \.\.\.\]", traceback), traceback
        assert "prepare" in traceback and len(traceback) < 1800, traceback
        if live.language == "python":
            assert "score" in traceback and traceback.count("site-packages") == 1
            assert "validate_percentile" in traceback
        else:
            assert "score(mpg)" in traceback and "mutate_cols" not in traceback, traceback


@pytest.mark.only("kernel", "python")
def test_history_counts_long_frames_as_a_run_does(live):
    code = "import pandas as pd\npd.cut([1, None], [0, 5])"
    traceback = live.execute(code)["error"]["traceback"]
    [entry] = live.call("positron_console_history", max_entries=1)["entries"]
    assert entry["error"]["traceback"] == traceback.splitlines()
    assert traceback.count("left out") == 1
