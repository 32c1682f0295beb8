import pytest

from support.app import App, read_result
from support.view import CommandError, View
from support.waiting import wait_for

HAS_RUN = "open('ran', 'a').write('x')"


@pytest.fixture(scope="module")
def with_kernel(tmp_path_factory):
    with App(tmp_path_factory.mktemp("access")) as app:
        yield app.start("--kernel", "python")


@pytest.fixture
def app(with_kernel):
    """In `ask`, with no grant."""
    (with_kernel.project / "ran").write_text("")
    with_kernel.configure("access", "ask")
    yield with_kernel
    View(with_kernel).command("restart")


def times_run(app):
    """Counts through the session, so that any code sent before has had its turn."""
    app.configure("access", "full")
    return app.call("positron_evaluate", code="len(open('ran').read())")["result"]


def answer(view, decision):
    return view.command("answer", id=view.wait_for_request()["id"], decision=decision)


def calls_that_change(app):
    """One for each tool in the listing that needs leave, made of its required arguments."""
    app.configure("access", "full")
    run_id = app.call("positron_execute", code="kept = 1")["run_id"]
    examples = {"code": HAS_RUN, "run_id": run_id, "action": "save"}
    # A kernel has no IDE commands. tests/shim/test_commands.py holds them to the access mode.
    # So does tests/shim/test_notebook.py for a notebook's cells.
    left_out = ["positron_interrupt", "positron_command", "positron_notebook_edit"]
    changing = {"positron_script": {"verify": True}}
    return {
        tool["name"]: {name: examples[name] for name in tool["inputSchema"].get("required", [])}
        | changing.get(tool["name"], {})
        for tool in app.request("tools/list")["result"]["tools"]
        if not tool["annotations"]["readOnlyHint"] and tool["name"] not in left_out
    }


def test_ask_holds_every_tool_that_changes(app, view):
    calls = calls_that_change(app)
    app.configure("access", "ask")
    assert "positron_execute" in calls
    for tool, arguments in calls.items():
        call = app.begin_call(tool, **arguments)
        assert view.wait_for_request()["action"]["tool"] == tool
        answer(view, "deny")
        assert read_result(call).code == "DENIED"
    assert times_run(app) == 0


def test_read_only_refuses_every_tool_that_changes_and_names_those_that_work(app):
    calls = calls_that_change(app)
    app.configure("access", "read-only")
    refusals = [app.call(tool, **arguments) for tool, arguments in calls.items()]
    assert {refusal.code for refusal in refusals} == {"READ_ONLY"}
    for tool in app.request("tools/list")["result"]["tools"]:
        assert (tool["name"] in refusals[0].message) == tool["annotations"]["readOnlyHint"]
    assert app.call("positron_variables", name="kept")["variables"][0]["display_value"] == "1"
    assert times_run(app) == 0


def test_a_request_is_shown_in_every_view_and_runs_once_allowed(app, view):
    session_id = app.call("positron_session")["session_id"]
    call = app.begin_call("positron_execute", code=HAS_RUN)
    request = view.wait_for_request()
    action = request["action"]
    assert (action["client"], action["code"]) == ("Tester", HAS_RUN)
    assert action["session"]["session_id"] == session_id
    assert app.status()["pending"] == [{"id": request["id"], "tool": "positron_execute"}]
    snapshot = view.snapshot()
    assert snapshot["status"] == "needs_attention"
    assert snapshot["summary"] == "1 request waiting for your answer"

    # Losing the notification loses nothing else.
    view.command("dismiss_notice", id=view.wait_for_notice("approval_needed")["id"])
    assert not app.call("positron_variables").is_error
    assert (app.project / "ran").read_text() == ""
    answer(view, "allow")
    assert read_result(call)["status"] == "success"
    with pytest.raises(CommandError, match="No request"):
        view.command("answer", id=request["id"], decision="allow")
    assert times_run(app) == 1


def test_a_denied_request_never_runs(app, view):
    call = app.begin_call("positron_evaluate", code=HAS_RUN)
    assert app.cli("deny", view.wait_for_request()["id"]).returncode == 0
    assert read_result(call).code == "DENIED"
    assert view.notice("approval_needed") is None
    assert times_run(app) == 0


@pytest.mark.parametrize("meta", [None, {"progressToken": 1}], ids=["plain", "streaming"])
def test_a_request_whose_client_has_gone_never_runs(app, view, meta):
    call = app.begin_call("positron_execute", _meta=meta, code=HAS_RUN)
    request_id = view.wait_for_request()["id"]
    if meta:
        assert call.getresponse().headers["Content-Type"] == "text/event-stream"
    call.close()
    wait_for(lambda: not view.snapshot()["pending"], "the request to be withdrawn")
    with pytest.raises(CommandError, match="No request"):
        view.command("answer", id=request_id, decision="allow")
    assert times_run(app) == 0


def test_a_grant_is_for_one_client_and_ends_with_stop(app, view):
    call = app.begin_call("positron_execute", code=HAS_RUN)
    answer(view, "allow_for15_minutes")
    assert read_result(call)["status"] == "success"
    assert app.call("positron_execute", code=HAS_RUN)["status"] == "success"

    params = {"name": "positron_execute", "arguments": {"code": HAS_RUN}}
    other = app.send("tools/call", params, {"User-Agent": "Other/1"})
    assert view.wait_for_request()["action"]["client"] == "Other"
    view.command("restart")
    stopped = read_result(other)
    assert stopped.code == "SERVER_STOPPED"
    assert "nothing ran" in stopped.message

    call = app.begin_call("positron_execute", code=HAS_RUN)
    answer(view, "deny")
    assert read_result(call).code == "DENIED"
    assert times_run(app) == 2


@pytest.mark.parametrize("mode, code, runs", [("read-only", "READ_ONLY", 0), ("full", None, 1)])
def test_a_change_of_mode_settles_the_waiting_requests(app, view, mode, code, runs):
    call = app.begin_call("positron_execute", code=HAS_RUN)
    view.wait_for_request()
    app.configure("access", mode)
    assert read_result(call).code == code
    assert times_run(app) == runs


def test_code_runs_in_the_session_that_was_shown_or_not_at_all(app, view):
    first = app.call("positron_session")["session_id"]
    call = app.begin_call("positron_execute", code=HAS_RUN)
    view.wait_for_request()
    view.command("start_kernel", language="python")
    second = app.call("positron_session")["session_id"]
    assert second != first
    answer(view, "allow")
    assert read_result(call)["session_id"] == first

    call = app.begin_call("positron_execute", code=HAS_RUN)
    assert view.wait_for_request()["action"]["session"]["session_id"] == second
    view.command("close_kernel", session_id=second)
    assert read_result(call).code == "SESSION_ENDED"
    assert times_run(app) == 1


def test_waiting_requests_are_bounded(app):
    view = View(app)
    calls = []
    for count in range(1, 17):
        calls.append(app.begin_call("positron_execute", code=HAS_RUN))
        wait_for(lambda count=count: len(view.snapshot()["pending"]) == count, "the request")
    assert app.call("positron_execute", code=HAS_RUN).code == "LIMIT_REACHED"
    view.command("restart")
    assert {read_result(call).code for call in calls} == {"SERVER_STOPPED"}
    assert times_run(app) == 0
