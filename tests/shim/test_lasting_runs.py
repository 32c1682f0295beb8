"""A run outlives a window that stalls, loses its link or reloads."""

import pytest

from support.app import read_result
from support.processes import frozen
from support.waiting import wait_for

in_every_window = pytest.mark.only("positron", "positron-flipped")


class Job:
    """Counts its starts, prints 1 to 6, waits at a gate, prints 7 to 12 and then does `last`."""

    def __init__(self, live, last=""):
        self.live, self.gate, self.end = live, live.gate(), live.app.folder / "job-has-ended"
        self.end.unlink(missing_ok=True)
        self.interrupts = live.window.transcript("interrupt")
        live.type(r="starts <- 0; x <- 'old'", python="starts = 0; x = 'old'")
        prints = live.pick(
            r="for (i in {}:{}) cat(i, 'é\\n')",
            python="for i in range({}, {} + 1): print(i, 'é', flush=True)",
        )
        touch = live.pick(r="invisible(file.create('{}'))", python="open('{}', 'w').close()")
        steps = ["starts = starts + 1", prints.format(1, 6), self.gate.code, prints.format(7, 12)]
        self.code = "\n".join([*steps, "x = 'new'", touch.format(self.end), last])

    def start(self):
        started = self.live.execute(self.code, timeout_ms=1000, on_timeout="continue")
        self.run_id = started["run_id"]
        self.gate.wait_until_reached()
        wait_for(lambda: self.output()["stdout"] == lines(6), "the first lines")
        return self

    def output(self, wait_ms=0):
        return self.live.call("positron_output", run_id=self.run_id, wait_ms=wait_ms)

    def wait_until_followed_again(self):
        wait_for(lambda: "reloaded" in self.output().text, "the run to be taken up")

    def run_to_its_end(self):
        self.gate.open()
        wait_for(self.end.exists, "the code's end")

    def result(self):
        def ended():
            result = self.output(wait_ms=1000)
            return "next_offset" not in result.body and result

        return wait_for(ended, "the run's end")

    def assert_ran_once_and_is_undone(self):
        assert self.live.evaluate("starts")["result"] == 1
        assert "x" in self.live.call("positron_undo", run_id=self.run_id)["restored"]
        assert self.live.evaluate("x")["result"] == "old"


def lines(count):
    return "".join(f"{number} é\n" for number in range(1, count + 1))


def assert_is_whole(result):
    assert (result["status"], result["stdout"]) == ("success", lines(12)), result
    assert not result["output_truncated"] and "note" not in result.body


@pytest.mark.only("positron", "r")
def test_a_long_job_is_followed_through_a_stall(live):
    job = Job(live).start()
    with frozen(live.window.process):
        job.run_to_its_end()
        assert live.call("positron_session").code == "LINK_STALLED"
        assert job.output()["status"] == "running"

    assert_is_whole(job.result())
    job.assert_ran_once_and_is_undone()


@pytest.mark.only("positron", "python")
def test_a_long_stall_frees_the_call_and_a_timeout_in_it_costs_no_output(live):
    job = Job(live)
    call = live.app.begin_call("positron_execute", code=job.code, timeout_ms=9000)
    job.gate.wait_until_reached()
    wait_for(lambda: live.call("positron_output", wait_ms=0)["stdout"] == lines(6))
    with frozen(live.window.process):
        job.run_to_its_end()
        job.run_id = read_result(call)["run_id"]
        wait_for(lambda: "does not answer" in job.output().text, "the stall to be said")

    result = job.result()
    assert (result["stdout"], result["undoable"]) == (lines(12), True), result
    assert live.window.transcript("interrupt") == job.interrupts
    job.assert_ran_once_and_is_undone()


@pytest.mark.only("positron", "python")
def test_a_link_that_keeps_dropping_loses_and_repeats_nothing(live):
    enough = live.app.folder / "enough"
    live.type("import os, time; n = 0")
    step = "n += 1; print(n, 'é', flush=True); time.sleep(0.002)"
    code = f"while not os.path.exists('{enough}'): {step}"
    run_id = live.execute(code, timeout_ms=1000, on_timeout="continue")["run_id"]
    for _ in range(2):
        live.window.type(":drop-link")
        live.window.type(":listed")
    enough.touch()

    with live.setting("max_output_characters", "1000000"):
        result = live.call("positron_output", run_id=run_id, wait_ms=60_000)
    assert (result["status"], result["undoable"]) == ("success", True)
    assert result["stdout"] == lines(live.evaluate("n")["result"])


@pytest.mark.only("positron", "r")
def test_an_interrupt_reaches_the_code_over_a_new_link(live):
    job = Job(live).start()
    live.window.type(":drop-link")
    live.window.type(":listed")
    live.call("positron_interrupt")
    assert job.result()["status"] == "interrupted"


@in_every_window
@pytest.mark.parametrize("ends", ["in the reload", "after it"])
def test_after_a_reload_the_rest_comes_from_the_history(live, ends):
    job = Job(live).start()
    live.window.type(":unload")
    if ends == "in the reload":
        job.run_to_its_end()
        live.window.type(":idle")
    assert job.output()["status"] == "running"
    live.window.type(":load")
    if ends == "after it":
        job.wait_until_followed_again()
        job.run_to_its_end()

    result = job.result()
    assert (result["status"], result["stdout"]) == ("success", lines(12)), result
    assert result["output_truncated"] and "history" in result["note"]
    job.assert_ran_once_and_is_undone()
    if live.language == "r":
        assert live.type("is.null(getOption('interrupt'))").strip() == "[1] TRUE"


@pytest.mark.only("positron")
def test_an_error_after_a_reload_is_the_runs_own(live):
    job = Job(
        live, last=live.pick(r="stop('too late')", python="raise KeyError('too late')")
    ).start()
    live.window.type(":reload")
    job.gate.open()

    result = job.result()
    assert result.code == "CODE_FAILED" and "too late" in result.message
    job.assert_ran_once_and_is_undone()


@pytest.mark.only("positron")
def test_code_can_be_interrupted_after_a_reload(live):
    job = Job(live).start()
    live.window.type(":reload")
    live.call("positron_interrupt")

    result = job.result()
    assert (result["status"], result["changes"]["changed"]) == ("interrupted", ["starts"])
    assert live.evaluate("x")["result"] == "old"


@pytest.mark.only("positron", "r")
def test_a_history_that_was_cut_by_the_reload_gives_no_success_but_keeps_the_undo(live):
    job = Job(live).start()
    live.window.type(":save-state")
    live.window.type(":reload")
    job.wait_until_followed_again()
    job.gate.open()

    result = job.result()
    assert (result.code, result["stdout"]) == ("LINK_LOST", lines(6))
    assert result["output_truncated"] and "has stopped" in result.message
    job.assert_ran_once_and_is_undone()


@pytest.mark.only("positron", "python")
def test_what_the_user_ran_during_a_reload_is_neither_interrupted_nor_undone(live):
    job, theirs = Job(live).start(), live.gate()
    live.window.type(":unload")
    job.run_to_its_end()
    live.window.type(f":start mine = 1; {theirs.code}")
    theirs.wait_until_reached()
    live.window.type(":load")
    job.wait_until_followed_again()
    live.call("positron_interrupt")
    theirs.open()

    result = job.result()
    assert (result["stdout"], result["undoable"]) == (lines(12), False), result
    assert live.window.transcript("interrupt") == job.interrupts
    assert live.evaluate("mine")["result"] == 1


@pytest.mark.only("positron", "python")
def test_without_the_history_a_reload_leaves_a_gap_that_is_said(fresh_live):
    job = Job(fresh_live).start()
    fresh_live.window.type(":set console.historyApiEnabled false")
    fresh_live.window.type(":reload")
    job.gate.open()

    result = job.result()
    assert (result.code, result["stdout"], result["undoable"]) == ("LINK_LOST", lines(6), False)
    assert result["output_truncated"] and "x" in result["changes"]["changed"]
