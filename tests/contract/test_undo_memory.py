"""What undo holds is counted, said, and can be let go."""

import pytest

from support.waiting import wait_for


def watched(live, name, freed):
    """One line that makes a 40 MB value, and writes the file `freed` when that is freed."""
    return live.pick(
        r=f"{name} <- list2env(list(v = runif(5e6))); "
        f"reg.finalizer({name}, function(e) file.create('{freed.as_posix()}'))",
        python=f"import numpy, weakref; {name} = numpy.ones(5 * 10**6); "
        f"weakref.finalize({name}, lambda: open('{freed.as_posix()}', 'w').close()).atexit",
    )


def collect(live):
    live.type(r="invisible(gc())", python="__import__('gc').collect()")


@pytest.mark.only("kernel", "kernel-oldest")
def test_attributes_environments_and_cells_count_against_the_limit(live):
    values = live.pick(
        r=[
            "(function(d) lm(y ~ 1, list(y = head(d))))(runif(3e6))",
            "local({ hold <- function(unused) function() 1; environment(hold) <- globalenv(); "
            "d <- runif(3e6); hold(d) })",
            "structure(1, kept = runif(3e6))",
            "as.call(list(sum, runif(3e6)))",
            "lapply(1:3000, function(i) runif(1000))",
        ],
        python=[
            "pd.DataFrame({'a': [np.ones(10**5) for _ in range(30)]})",
            "pd.Series([bytes(8000) + bytes([i % 256]) for i in range(3000)])",
            "types.SimpleNamespace(inner=types.SimpleNamespace(kept=np.ones(3 * 10**6)))",
            "{i: bytes(8000) + bytes([i % 256]) for i in range(3000)}",
        ],
    )
    live.type(r="invisible()", python="import types, numpy as np, pandas as pd")
    with live.setting("checkpoint_memory_mb", 12):
        for value in values:
            assert not live.evaluate(f"x = {value}; 0").is_error
            assert live.execute("x = 0")["undoable"] is False, value


@pytest.mark.only("kernel", "r")
def test_many_runs_together_stay_within_the_limit(live):
    def used_mb():
        return live.evaluate("sum(gc()[, 2])")["result"]

    with live.setting("checkpoint_memory_mb", 50):
        live.execute("x <- 0")
        before = used_mb()
        for _ in range(8):
            run = live.execute("x <- (function(d) lm(y ~ 1, list(y = head(d))))(runif(2.5e6))")
        assert run["held_mb"] == 19
        # The limit, and the variable itself.
        assert used_mb() - before < 50 + 20


@pytest.mark.only("positron", "kernel")
def test_a_removed_value_is_said_to_be_held_and_forget_frees_it(live, tmp_path):
    freed = tmp_path / "freed"
    live.type(watched(live, "big", freed))
    run = live.execute(r="rm(big)", python="del big")
    # An array is held with a copy, by which a change in it is seen.
    assert run["held_mb"] == live.pick(r=38, python=76) and "forget" in run["note"]
    collect(live)
    assert not freed.exists()
    forgotten = live.call("positron_undo", run_id=run["run_id"], forget=True)
    assert forgotten["restored"] == [] and freed.exists()
    assert live.call("positron_undo", run_id=run["run_id"]).code == "NOTHING_TO_UNDO"
    assert live.evaluate(r="exists('big')", python="'big' in dir()")["result"] is False


@pytest.mark.only("positron")
def test_a_checkpoint_holds_nothing_once_the_app_has_gone(fresh_live, tmp_path):
    live, freed = fresh_live, tmp_path / "freed"
    live.type(watched(live, "big", freed))
    gate = live.gate()
    live.execute(f"big; {gate.code}", timeout_ms=1000, on_timeout="continue")
    gate.wait_until_reached()
    live.app.process.kill()
    gate.open()
    live.type(r="rm(big)", python="del big")
    collect(live)
    wait_for(freed.exists, "the value to be freed")
