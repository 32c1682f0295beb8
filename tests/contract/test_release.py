"""While data is private, code needs approval and its output needs release."""

import json

import pytest

from support.app import read_result
from support.release import Steward
from support.view import CommandError

NAME = "Zelda Quill"


@pytest.fixture
def user(live):
    live.type(f"who = '{NAME}'")
    with live.setting("private_data", "true"):
        yield Steward(live.app)


@pytest.mark.only("positron", "kernel")
def test_the_agent_gets_what_the_user_saw_and_only_if_they_release_it(live, user):
    code = live.pick(
        r="t <- data.frame(x = 1:30); cat(who); plot(t$x)",
        python="import pandas, matplotlib.pyplot as plt; t = pandas.DataFrame({'x': range(30)})\n"
        "print(who, end=''); plt.plot(t.x); plt.show()",
    )
    withheld, shown = user.run("positron_execute", "deny", code=code)
    assert (withheld["status"], withheld["release"]) == ("success", "withheld")
    assert "t" in withheld["changes"]["added"] and withheld["shapes"]["t"]["after"] == [30, 1]
    assert NAME not in withheld.text and withheld.images == []
    again = live.call("positron_output", run_id=withheld["run_id"])
    assert again["release"] == "withheld" and NAME not in again.text and again.images == []

    released, shown = user.run("positron_execute", "allow", code=code)
    assert (shown["code"], shown["parts"]) == (code, [{"name": "stdout", "text": NAME}])
    assert released.body == {**json.loads(shown["rest"]), "stdout": NAME}
    sent = [block["data"] for block in released.raw["content"][1:]]
    assert sent and sent == [image["data"] for image in shown["images"]]


@pytest.mark.only("positron", "kernel", "kernel-oldest")
def test_a_withheld_error_still_has_its_class_and_line(live, user):
    failing = live.pick(
        r="x <- 1\n\nstop(errorCondition(who, class = 'KeyError'))", python="x = 1\n\n{}[who]"
    )
    unparsable = live.pick(r="parseError", python="SyntaxError")
    for tool in ["positron_execute", "positron_evaluate"]:
        for code, name, line in [(failing, "KeyError", 3), ("x = 1\nx x", unparsable, 2)]:
            result, _ = user.run(tool, "deny", code=code)
            assert result["error"] == {"code": "CODE_FAILED", "name": name, "line": line}
            assert result.is_error and NAME not in result.text
            assert "state_changes" not in result.body
    if live.language == "r":
        assert "TRUE" in live.user.type("is.null(getOption('error'))")


@pytest.mark.only("kernel", "python")
def test_a_grant_runs_code_but_releases_nothing(live, user):
    call = live.app.begin_call("positron_execute", code="x = 1")
    user.allow("allow_for15_minutes")
    silent = read_result(call)
    assert silent["changes"]["added"] == ["x"] and "release" not in silent.body

    call = live.app.begin_call("positron_evaluate", code="who")
    request_id, _ = user.wait_for_output()
    with pytest.raises(CommandError, match="one result at a time"):
        user.command("answer", id=request_id, decision="allow_for15_minutes")
    # The first extension takes all of `pending` for code, and shows the notice as it is.
    snapshot, notice = user.snapshot(), user.notice("release_needed")
    assert snapshot["pending"] == [] and NAME not in json.dumps(snapshot)
    assert [button["label"] for button in notice["buttons"]] == ["Withhold"]
    user.press(notice, "Withhold")
    assert read_result(call)["release"] == "withheld"


@pytest.mark.only("positron", "r")
def test_a_long_run_is_one_question_at_its_end_which_outlasts_the_call(live, user):
    gate = live.gate()
    code = f"cat(who); {gate.code}; cat('!')"
    started = read_result(
        user.begin("positron_execute", code=code, timeout_ms=1000, on_timeout="continue")
    )
    gate.wait_until_reached()
    for look in [started, live.call("positron_output", wait_ms=0)]:
        assert look["release"] == "after_the_run"
        assert NAME not in look.text and "next_offset" not in look.body
    assert user.snapshot()["releases"] == []

    call = live.app.begin_call("positron_output", wait_ms=200_000)
    gate.open()
    user.wait_for_output()
    call.close()
    waiting = live.call("positron_output", wait_ms=0)
    assert (waiting["status"], waiting["release"]) == ("success", "waiting")
    user.answer("allow")
    for _ in range(2):
        assert live.call("positron_output", run_id=started["run_id"])["stdout"] == f"{NAME}!"


@pytest.mark.only("positron", "r")
def test_a_release_is_for_one_client_and_one_page(live, user):
    first, _ = user.run("positron_execute", "allow", code="cat(rep(who, 9000), sep = '\\n')")
    assert first["next_offset"] == 0
    params = {"name": "positron_output", "arguments": {"wait_ms": 200_000}}
    for client, decision in [("Tester", "allow"), ("Other", "deny")]:
        call = live.app.send("tools/call", params, {"User-Agent": client})
        user.answer(decision)
        assert (NAME in read_result(call).text) == (decision == "allow")


@pytest.mark.only("kernel", "python")
def test_undo_needs_approval_and_read_only_still_refuses(live, user):
    run_id = read_result(user.begin("positron_execute", code="who = 1"))["run_id"]
    assert read_result(user.begin("positron_undo", run_id=run_id))["restored"] == ["who"]
    with live.setting("access", "read-only"):
        assert live.evaluate("who").code == "READ_ONLY"


@pytest.mark.only("kernel", "python")
def test_code_that_waited_for_approval_does_not_run_under_other_rules(live, user):
    call = live.app.begin_call("positron_execute", code="ran = 1")
    user.wait_for_request()
    with live.setting("private_data", "false"):
        assert read_result(call).code == "DENIED"
        assert live.call("positron_variables", name="ran").code == "VARIABLE_NOT_FOUND"
