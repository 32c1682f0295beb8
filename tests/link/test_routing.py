"""Which session a call reaches. The windows are mocks, so each rule is quick to try."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from link.mock_window import MockWindow, runtime
from link.relay import Relay
from support.codex import Codex, tool_call
from support.view import View
from support.waiting import wait_for


@pytest.fixture
def open_window(app):
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(MockWindow(app, *args, **options))


@pytest.fixture
def folder(tmp_path):
    def make(path):
        (tmp_path / path).mkdir(parents=True, exist_ok=True)
        return tmp_path / path

    return make


def working_in(folder):
    return {"x-codex-turn-metadata": {"workspaces": {str(folder): {}}}}


def code_goes_to(app, folder=None, **arguments):
    """The session's id, or else the code of the refusal."""
    meta = working_in(folder) if folder else None
    result = app.call("positron_evaluate", code="1", _meta=meta, **arguments)
    return result.body.get("session_id", result.code)


def test_with_nothing_connected_the_refusal_says_what_to_open(app):
    result = app.call("positron_session")
    assert result.code == "NO_ACTIVE_RUNTIME" and "open Positron" in result.message


def test_a_lone_window_takes_every_call(app, open_window, folder):
    open_window("a", folder("a"))
    assert code_goes_to(app) == code_goes_to(app, folder("elsewhere")) == "a-1"


def test_reads_follow_the_focus_and_code_never_does(app, open_window, folder):
    a, b = open_window("a", folder("a")), open_window("b", folder("b"))
    for window, session_id in [(a, "a-1"), (b, "b-1")]:
        window.focus()
        assert app.call("positron_session")["session_id"] == session_id
    for tool in ["positron_evaluate", "positron_execute"]:
        result = app.call(tool, code="1")
        assert result.code == "SESSION_AMBIGUOUS"
        assert f"`a-1` (R, idle, in {folder('a')})" in result.message and "`b-1`" in result.message
    assert code_goes_to(app, session_id="a-1") == "a-1"


def test_the_deepest_workspace_that_holds_the_agent_wins(app, open_window, folder, tmp_path):
    open_window("inner", folder("other"), folder("work/inner"))
    open_window("outer", folder("work"))
    (tmp_path / "shortcut").symlink_to(folder("work/inner"))
    assert code_goes_to(app, folder("work/inner/R")) == "inner-1"
    assert code_goes_to(app, tmp_path / "shortcut") == "inner-1"
    assert code_goes_to(app, tmp_path / "shortcut" / "removed") == "inner-1"
    assert code_goes_to(app, folder("work/inner-2")) == "outer-1"
    assert code_goes_to(app, folder("work/inner"), session_id="outer-1") == "outer-1"


def test_a_repository_leads_to_the_one_workspace_inside_it(app, open_window, folder):
    open_window("analysis", folder("home/study/analysis"))
    open_window("other", folder("other"))
    assert code_goes_to(app, folder("home")) == "SESSION_AMBIGUOUS"
    folder("home/study/.git")
    open_window("home", folder("home"))
    assert code_goes_to(app, folder("home/study")) == "analysis-1"
    open_window("paper", folder("home/study/paper"))
    assert code_goes_to(app, folder("home/study")) == "SESSION_AMBIGUOUS"
    open_window("study", folder("home/study"))
    assert code_goes_to(app, folder("home/study")) == "study-1"


def test_two_windows_on_one_folder_are_ambiguous(app, open_window, folder):
    for name, workspace in [("a", "same"), ("b", "same"), ("c", "other")]:
        open_window(name, folder(workspace))
    assert code_goes_to(app, folder("same")) == "SESSION_AMBIGUOUS"
    assert app.call("positron_session", _meta=working_in(folder("same")))["session_id"] == "b-1"


def test_a_relay_speaks_for_its_own_folder(app, open_window, folder):
    open_window("a", folder("a"))
    open_window("b", folder("b"))
    with Relay(app, cwd=folder("a/scripts")) as relay:
        assert relay.call("positron_evaluate", code="1")["session_id"] == "a-1"


def test_outside_git_codexs_own_folder_picks_the_window(app, open_window, folder):
    open_window("study", folder("Étude 50%"))
    open_window("other", folder("other"))
    codex = Codex(app)
    codex.add_server(app.endpoint)
    [shown] = codex.run([tool_call("positron_evaluate", code="1")], cwd=folder("Étude 50%/R")).shown
    assert shown.body["session_id"] == "study-1"


def test_within_a_repository_codexs_folder_tells_workspaces_apart(app, open_window, folder):
    repository = folder("study/.git").parent
    open_window("analysis", folder("study/analysis"))
    open_window("other", folder("other"))

    def goes_to(cwd):
        state = {"codex/sandbox-state-meta": {"sandboxCwd": folder(cwd).as_uri()}}
        meta = {**working_in(repository), **state}
        return app.call("positron_evaluate", code="1", _meta=meta)["session_id"]

    assert goes_to("study/paper") == "analysis-1"
    open_window("paper", folder("study/paper"))
    assert goes_to("study/paper") == "paper-1"


def test_the_window_is_asked_afresh_for_its_sessions(app, open_window):
    window = open_window("a", sessions=2)
    window.report["foreground_session_id"] = "a-2"
    assert code_goes_to(app) == "a-2"
    window.report["sessions"].append(runtime("new"))
    assert code_goes_to(app, session_id="new") == "new"


def test_a_stale_id_is_never_another_session(app, open_window):
    window = open_window("a", sessions=2)
    window.report["sessions"].pop()
    for session_id in ["a-2", "never-was"]:
        result = app.call("positron_execute", code="1", session_id=session_id)
        assert result.code == "SESSION_NOT_FOUND" and "`a-1`" in result.message


def test_a_window_with_no_session_does_not_hand_its_calls_on(app, open_window, folder):
    open_window("empty", folder("empty"), sessions=0)
    open_window("b", folder("b"))
    result = app.call("positron_session", _meta=working_in(folder("empty")))
    assert result.code == "NO_ACTIVE_RUNTIME" and "`b-1`" in result.message


def test_a_window_that_dropped_does_not_hand_its_calls_on(app, open_window, folder):
    open_window("a", folder("a")).close()
    open_window("b", folder("b"))
    assert code_goes_to(app, folder("a")) == "LINK_LOST"
    assert code_goes_to(app) == "SESSION_AMBIGUOUS"


def test_after_a_restart_a_call_waits_for_its_own_window(app, open_window, folder):
    open_window("a", folder("a"))
    open_window("b", folder("b"))
    remembered = View(app).host_folder / "windows.json"
    wait_for(lambda: remembered.exists() and json.loads(remembered.read_text()) == ["a", "b"])
    app.close()
    app.start()
    open_window("b", folder("b"))
    with ThreadPoolExecutor() as pool:
        call = pool.submit(code_goes_to, app, folder("a"))
        with pytest.raises(TimeoutError):
            call.result(timeout=0.3)
        open_window("a", folder("a"))
        assert call.result() == "a-1"


def test_a_kernel_answers_only_while_there_is_no_window(app, open_window):
    app.close()
    app.start("--kernel", "python")
    kernel = app.call("positron_session")
    assert kernel["source"] == "kernel"
    open_window("a")
    assert code_goes_to(app) == "a-1"
    assert app.call("positron_evaluate", code="1+1", session_id=kernel["session_id"])["result"] == 2


def test_a_window_that_never_answers_is_named_as_stalled_everywhere(app, open_window, folder):
    window = open_window("mute", folder("mute"), answers=False)
    began = time.monotonic()
    result = app.call("positron_variables")
    assert result.code == "LINK_STALLED" and "`mute`" in result.message
    # Silence told it, and not the limit of 30 s on any answer.
    assert time.monotonic() - began < 25
    wait_for(lambda: "mute (link stalled" in app.cli("status").stdout, "the status")
    assert re.search("FAILED +link .* stalled", app.cli("doctor").stdout)

    open_window("well", folder("well"))
    assert code_goes_to(app, folder("well")) == "well-1"
    window.answers = True
    assert code_goes_to(app, folder("mute")) == "mute-1"
