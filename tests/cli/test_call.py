import json
import os
import pty
import select
import subprocess

import pytest

from support import PROGRAMS
from support.app import read_result
from support.release import Steward
from support.waiting import DEADLINE, wait_for

pytestmark = pytest.mark.only("kernel", "python")


def call(live, tool, *options, **arguments):
    return live.app.cli("call", tool, json.dumps(arguments), *options)


def test_prints_the_result_alone_and_exits_with_1_on_a_tool_error(live):
    done = call(live, "positron_evaluate", code="1+1")
    assert (done.returncode, json.loads(done.stdout)["result"], done.stderr) == (0, 2, "")

    failed = call(live, "positron_evaluate", code="1/0")
    assert (failed.returncode, json.loads(failed.stdout)["error"]["code"]) == (1, "CODE_FAILED")

    unknown = call(live, "positron_evalute")
    assert unknown.returncode == 1
    assert "positron_evaluate" in unknown.stdout


def test_reads_the_arguments_from_standard_input(live):
    piped = '\ufeff{"code": "\'é\' * 2"}\r\n'
    done = live.app.cli("call", "positron_evaluate", "-", stdin=None, input=piped)
    assert json.loads(done.stdout)["result"] == "éé"


def test_images_are_counted_or_saved_and_no_file_is_overwritten(live, tmp_path):
    code = "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()"
    assert "1 image was left out" in call(live, "positron_execute", code=code).stderr

    (tmp_path / "plot-1.png").write_text("mine")
    done = call(live, "positron_plot", "--images", tmp_path)
    assert done.stderr == f"Saved {tmp_path}/plot-2.png\n"
    assert (tmp_path / "plot-2.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "plot-1.png").read_text() == "mine"


def test_detach_does_not_end_a_kernel_that_the_app_started(live):
    [session] = live.app.status()["sessions"]
    assert live.app.cli("detach", session["session_id"]).returncode == 1
    assert live.evaluate("1")["session_id"] == session["session_id"]


def request_approval(live, code):
    connection = live.app.begin_call("positron_evaluate", code=code)
    [request] = wait_for(lambda: live.app.status()["pending"], "the request")
    assert request == {"id": request["id"], "tool": "positron_evaluate"}
    return connection, request["id"]


def approve_in_terminal(app, request_id, answer):
    """Gives the exit code, and what was shown before the answer was typed."""
    ours, theirs = pty.openpty()
    command = [PROGRAMS / "positron-codex", "approve", request_id]
    process = subprocess.Popen(command, env=app.env, stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        shown = b""
        while not shown.endswith((b"n = no: ", b"n = withhold: ", b"that are.\r\n")):
            assert select.select([ours], [], [], DEADLINE)[0], shown
            shown += os.read(ours, 65536)
        os.write(ours, f"{answer}\n".encode())
        return process.wait(DEADLINE), shown.decode()
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_approve_shows_the_whole_code_in_a_terminal_and_runs_it_only_on_yes(live):
    lines = [f"x = {number}" for number in range(500)] + ["x  # \x1b[2K\u202e"]
    with live.setting("access", "ask"):
        connection, request_id = request_approval(live, "\n".join(lines))
        assert f"positron-codex approve {request_id}" in live.app.cli("status").stdout

        piped = live.app.cli("approve", request_id, stdin=None, input="y\n")
        assert piped.returncode == 1
        assert "needs a terminal" in piped.stderr
        assert approve_in_terminal(live.app, "no-such-request", "y")[0] == 1
        assert approve_in_terminal(live.app, request_id, "")[0] == 1

        exit_code, shown = approve_in_terminal(live.app, request_id, "Y")
        assert exit_code == 0 and shown.startswith("Tester asks to use positron_evaluate")
        code = [line.split(" | ")[1] for line in shown.splitlines() if " | " in line]
        assert code == [*lines[:-1], "x  # <U+001B>[2K<U+202E>"]
        assert read_result(connection)["result"] == 499


def test_a_request_is_refused_by_deny_or_by_no(live):
    with live.setting("access", "ask"):
        connection, request_id = request_approval(live, "1")
        assert live.app.cli("deny", request_id).returncode == 0
        assert read_result(connection).code == "DENIED"
        assert live.app.cli("deny", request_id).returncode == 1

        connection, request_id = request_approval(live, "1")
        approve_in_terminal(live.app, request_id, "n")
        assert read_result(connection).code == "DENIED"


def test_approve_shows_private_output_and_releases_it_only_on_yes(live):
    user, code = Steward(live.app), "print('ann'.upper(), chr(27) + 'c', chr(0x202E))"
    with live.setting("private_data", "true"):
        call = user.begin("positron_execute", code=code)
        request_id, _ = user.wait_for_output()
        waiting = {"id": request_id, "tool": "positron_execute", "kind": "release"}
        assert live.app.status()["pending"] == [waiting]
        assert "ANN" not in live.app.cli("status").stdout
        assert live.app.cli("approve", request_id, stdin=None, input="y\n").returncode == 1
        assert approve_in_terminal(live.app, request_id, "15")[0] == 1
        exit_code, shown = approve_in_terminal(live.app, request_id, "y")
        assert exit_code == 0 and "  | ANN" in shown and "<U+202E>" in shown and "\x1b" not in shown
        assert read_result(call)["stdout"].startswith("ANN")

        call = user.begin("positron_execute", code=code)
        assert live.app.cli("deny", user.wait_for_output()[0]).returncode == 0
        assert read_result(call)["release"] == "withheld"
