"""What a checkpoint costs in a cluttered session, and beside a frame of the argument's MB."""

import statistics
import sys
import tempfile
from functools import partial

from support import zoo
from support.live import Live
from support.measure import family, interleaved_medians, memory_mib, milliseconds, report

ROUNDS = 30
PYTHON_COLUMNS = "{{f'c{{n}}': np.random.default_rng(n).random({rows}) for n in range(10)}}"
R_COLUMNS = "setNames(lapply(1:10, function(n) runif({rows})), letters[1:10])"
# For each kind of frame: the backend, the language, and how to make one.
FRAMES = {
    "data.frame": ("kernel", "r", f"t <- list2DF({R_COLUMNS})"),
    "data.table": ("kernel", "r", f"t <- data.table::setDT({R_COLUMNS})"),
    "pandas 3": ("kernel", "python", f"import pandas; t = pandas.DataFrame({PYTHON_COLUMNS})"),
    "pandas 2": (
        "kernel-oldest",
        "python",
        f"import pandas; t = pandas.DataFrame({PYTHON_COLUMNS})",
    ),
    "polars": ("kernel", "python", f"import polars; t = polars.DataFrame({PYTHON_COLUMNS})"),
}
CLUTTER = {"r": zoo.R_SETUP + zoo.R_BYSTANDERS, "python": zoo.PYTHON_SETUP + zoo.PYTHON_BYSTANDERS}
# What is hardest on a checkpoint: more to add to the clutter, and code that reaches it.
HARDEST = {
    "r": (
        "for (i in 1:100) assign(paste0('user', i), list2env(list(registry = lookup)))",
        ["user1$n <- runif(1)", "n <- length(groups)", "n <- length(figure1)", "n <- ls()"],
    ),
    "python": (
        "lookup = dict.fromkeys(range(10**7))",
        ["n = len(lookup)", "n = len(groups)", "n = figure1.dpi", "n = len(globals())"],
    ),
}


def main(megabytes=1000):
    for language in CLUTTER:
        measure_clutter(language)
    for kind, (backend, language, code) in FRAMES.items():
        with tempfile.TemporaryDirectory() as folder, Live(folder, backend, language) as live:
            if language == "python":
                live.type("import numpy as np")
            live.type(code.format(rows=megabytes * 10**6 // 80))
            measure(live, f"checkpoint beside a {megabytes} MB {kind}")


def measure_clutter(language):
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as other,
        Live(one, "kernel", language) as empty,
        Live(other, "kernel", language) as full,
    ):
        assert not full.execute(CLUTTER[language], timeout_ms=300_000).is_error
        runs = [partial(checked_run, live, "x = 1") for live in (empty, full)]
        alone, among = interleaved_medians(*runs, rounds=ROUNDS)
        figure, more = f"execute among 100 bystanders, {language}", among - alone
        report(figure, f"{more:.1f} ms more", "at most 20 ms", more <= 20)

        setup, codes = HARDEST[language]
        checked_run(full, setup)
        slowest = max(
            statistics.median(milliseconds(partial(checked_run, full, code)) for _ in range(5))
            for code in codes
        )
        figure, more = f"slowest checkpoint, with its comparison, {language}", slowest - alone
        report(figure, f"{more:.0f} ms", "at most 200 ms", more <= 200)


def checked_run(live, code):
    assert "changes" in live.execute(code).body


def measure(live, figure):
    kernel = max(family(live.app.process.pid), key=memory_mib)
    before = memory_mib(kernel)
    with open(f"/proc/{kernel}/clear_refs", "w") as peak:
        peak.write("5")

    by_agent = partial(checked_run, live, "x = 1")
    # The difference also holds the app's own work, so it overstates the checkpoint's.
    # After the user's code, the next call first asks where the session stands: leave that one out.
    by_user = partial(live.user.type, "x = 1")
    agent, user, _ = interleaved_medians(by_agent, by_user, by_agent, rounds=ROUNDS)
    report(f"{figure}, time", f"{agent - user:.1f} ms more", "under 20 ms", agent - user < 20)
    growth = (memory_mib(kernel, "VmHWM") / before - 1) * 100
    report(f"{figure}, peak memory", f"{growth:.1f}% more", "under 5%", growth < 5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
