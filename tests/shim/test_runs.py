"""The traps of Positron's API, which the shim steps round."""

import pytest

from support.app import read_result
from support.waiting import wait_for

pytestmark = pytest.mark.only("positron", "positron-flipped")


def since_now(live):
    """Gives a reader of the transcript from this moment on."""
    start = live.window.transcript_file.stat().st_size
    return lambda kind: live.window.transcript(kind, start)


def test_a_run_leaves_the_users_half_typed_line_and_focus_alone(live):
    seen = since_now(live)
    live.window.type(":half-type unfinished(")
    live.window.type(":hide-variables")
    try:
        assert live.execute("x = 1")["status"] == "success"
        assert [it["name"] for it in live.call("positron_variables")["variables"]] == ["x"]
    finally:
        live.window.type(":show-variables")

    assert [entry["code"] for entry in seen("input")] == ["# From Tester:", "x = 1"]
    assert seen("focus") == seen("pending_input") == []


def test_an_error_that_sounds_like_one_of_positrons_is_the_codes_own(live):
    text = "cancelled: interrupt, is busy, exited, RPC timed out"
    code = live.pick(
        r=f'stop("{text}")', python=f'raise type("Interrupted", (Exception,), {{}})("{text}")'
    )

    for result in (live.execute(code), live.evaluate(code)):
        assert (result["status"], result.code) == ("error", "CODE_FAILED")
        assert text in result.message


def test_bad_syntax_that_was_queued_is_not_left_in_the_input_line(live):
    seen, gate = since_now(live), live.gate()
    live.window.type(f":race {gate.code}")
    call = live.app.begin_call("positron_execute", code="(1 +")
    gate.wait_until_reached()
    gate.open()

    assert read_result(call)["status"] == "error" and seen("pending_input") == []


def test_a_queued_run_is_interrupted_when_it_starts_and_the_users_code_is_not(live):
    seen, users, ours = since_now(live), live.gate(), live.gate()
    live.window.type(f":race {users.code}")

    queued = live.execute(f"{ours.code}\nlate = 1", timeout_ms=3000)

    assert queued["status"] == "queued" and seen("interrupt") == []
    users.wait_until_reached()
    users.open()
    ended = live.call("positron_output", run_id=queued["run_id"], wait_ms=60_000)
    assert ended["status"] in ("interrupted", "timed_out")
    assert live.call("positron_variables")["variables"] == []


def test_a_queued_run_that_positron_stops_reporting_on_may_still_run(live):
    users = live.gate()
    live.window.type(f":race {users.code}")
    queued = live.execute("late = 1", timeout_ms=1000, on_timeout="continue")
    users.wait_until_reached()

    live.window.type(":interrupt")

    ended = live.call("positron_output", run_id=queued["run_id"], wait_ms=60_000)
    assert "may still run" in ended.message and "nothing was run" not in ended.text


def test_the_users_interrupt_ends_our_run_and_leaves_no_setting(live):
    gate = live.gate()
    call = live.app.begin_call("positron_execute", code=f"{gate.code}\nlate = 1")
    gate.wait_until_reached()

    live.window.type(":interrupt")

    assert read_result(call)["status"] == "interrupted"
    assert live.call("positron_variables")["variables"] == []
    if live.language == "r":
        assert live.type('getOption("interrupt")') == "NULL"


def test_a_restart_during_a_run_is_the_sessions_end_and_not_an_interrupt(fresh_live):
    live, gate = fresh_live, fresh_live.gate()
    call = live.app.begin_call("positron_execute", code=gate.code)
    gate.wait_until_reached()

    live.window.type(":restart")

    assert read_result(call).code == "SESSION_ENDED"
    assert live.call("positron_session")["generation"] == 2


def test_the_same_plot_drawn_twice_comes_twice_and_then_no_more(live):
    code = live.pick(r="plot(1:3)", python="import matplotlib.pyplot as plt; plt.subplots();")

    counts = [len(live.execute(run).images) for run in (code, code, "1")]

    assert counts == [1, 1, 0]


def test_a_run_ends_while_the_users_next_code_goes_on(live):
    ours, users = live.gate(), live.gate()
    call = live.app.begin_call("positron_execute", code=ours.code)
    ours.wait_until_reached()
    live.user.send(users.code)
    ours.open()
    users.wait_until_reached()
    try:
        assert read_result(call)["status"] == "success"
    finally:
        users.open()
        live.user.expect("done")
    if live.language == "r":
        wait_for(lambda: live.type('getOption("interrupt")') == "NULL")


def test_other_consoles_notebooks_and_closed_sessions(app, window):
    first = app.call("positron_session")["session_id"]
    window.type(":notebook-session r")
    notebook = app.call("positron_session")
    assert notebook["session_mode"] == "notebook"

    refused = app.call("positron_execute", code="x <- 1")
    assert refused.code == "UNSUPPORTED" and "positron_evaluate" in refused.message
    assert app.call("positron_evaluate", code="is.null(getOption('interrupt'))")["result"] is True

    assert app.call("positron_execute", code="1", session_id=first)["foreground_changed"] is True
    assert not app.call("positron_execute", code="1").body.get("foreground_changed")

    window.type(":close")
    assert app.call("positron_evaluate", code="1", session_id=first).code == "SESSION_NOT_FOUND"
    assert window.transcript("guessed_session") == []


def test_with_no_foreground_session_none_is_started(app, window):
    window.type(":start Sys.sleep(600)")
    assert app.call("positron_session")["state"] == "busy"
    window.type(":foreground none")

    assert app.call("positron_evaluate", code="1").code == "NO_ACTIVE_RUNTIME"
    assert window.transcript("guessed_session") == [] and len(window.transcript("kernel")) == 1
