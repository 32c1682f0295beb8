import json
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

from support.live import JupyterUser
from support.processes import frozen
from support.waiting import end_process, wait_for
from support.window import Window

NOTHING = {"running": False, "listening": False, "endpoint": None, "sessions": [], "pending": []}


def test_with_no_app_each_command_says_so_and_starts_none(offline):
    status = offline.cli("status", "--json")
    assert (status.returncode, json.loads(status.stdout)) == (1, NOTHING)
    for arguments in [("status",), ("stop",), ("attach", "k.json"), ("detach", "k"), ("deny", "1")]:
        done = offline.cli(*arguments)
        assert done.returncode == 1
        assert "not running" in done.stdout + done.stderr
    call = offline.cli("call", "positron_session")
    assert (call.returncode, json.loads(call.stdout)["error"]["code"]) == (1, "APP_NOT_RUNNING")
    assert offline.cli("quit").returncode == 0
    assert offline.status() == NOTHING


def test_start_stop_restart_and_quit(offline):
    listening = {**NOTHING, "running": True, "listening": True, "endpoint": offline.endpoint}
    stopped = {**NOTHING, "running": True}
    for command, expected in [
        ("start", listening),
        ("start", listening),
        ("stop", stopped),
        ("restart", listening),
        ("quit", NOTHING),
        ("start", listening),
    ]:
        done = offline.cli(command)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        status = offline.cli("status", "--json")
        assert json.loads(status.stdout) == expected
        assert status.returncode == (0 if expected["listening"] else 1)


def test_serve_prints_its_endpoint_and_the_codex_command_and_runs_only_once(app):
    command = f"codex mcp add positron --url {app.endpoint}\n"
    wait_for(lambda: command in app.stderr.read_text(), "the command")
    second = app.cli("serve")
    assert second.returncode == 1
    assert "already running" in second.stderr
    app.process.send_signal(signal.SIGINT)
    assert app.process.wait() == 0


def test_serve_can_start_as_soon_as_quit_returns(app):
    for _ in range(3):
        previous = app.process
        assert app.cli("quit").returncode == 0
        app.start()
        assert previous.wait() == 0


def test_with_its_port_taken_serve_says_so_and_serves_the_link(offline):
    port = urlsplit(offline.endpoint).port
    with socket.create_server(("127.0.0.1", port)):
        offline.start(listening=False)
        wait_for(lambda: f"Port {port} is in use" in offline.stderr.read_text(), "the notice")
        status = offline.cli("status")
        assert status.returncode == 1
        assert f"Port {port} is in use" in status.stdout
        assert "NO_ACTIVE_RUNTIME" in offline.cli("call", "positron_session").stdout
        assert offline.cli("start").returncode == 1
        with_display = {**offline.env, "DISPLAY": ":0"}
        assert offline.cli("setup", env=with_display).stdout.endswith(" stdio\n")
    assert offline.cli("start").returncode == 0


def test_a_frozen_app_is_running_but_stalled(app):
    with frozen(app.process):
        done = app.cli("status", "--json")
    assert (done.returncode, json.loads(done.stdout)) == (1, {**NOTHING, "running": True})
    assert "stalled" in done.stderr


def test_attach_takes_a_relative_path_and_detach_leaves_the_kernel_running(app):
    folder = app.folder / "my kernels"
    folder.mkdir()
    file = folder / "kernel.json"
    missing = app.cli("attach", "kernel.json", cwd=folder)
    assert missing.returncode == 1
    assert "No running kernel goes by `kernel.json`" in missing.stderr

    kernel = subprocess.Popen([sys.executable, "-m", "ipykernel", "-f", file], env=app.env)
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"), "the kernel")
        with JupyterUser(file) as user:
            user.type("x = 7")
            assert app.cli("attach", "kernel.json", cwd=folder).returncode == 0
            [session] = app.status()["sessions"]
            assert (session["language"], session["source"]) == ("python", "kernel")
            assert f"jupyter console --existing '{file}'" in app.cli("status").stdout

            wrong = app.cli("detach", "other")
            assert wrong.returncode == 1
            assert session["session_id"] in wrong.stderr
            assert app.cli("detach", session["session_id"]).returncode == 0
            assert app.status()["sessions"] == []
            assert user.type("x") == "7"
    finally:
        end_process(kernel)


def test_status_lists_windows_and_call_reaches_the_one_of_its_folder(app):
    folders = [app.folder / "first", app.folder / "second\x1b[2J"]
    for folder in folders:
        folder.mkdir()
    with (
        Window(app, "python", workspace=folders[0]),
        Window(app, "python", workspace=folders[1]),
    ):
        status = app.cli("status").stdout
        assert status.count("Positron window ") == 2
        assert "\x1b" not in status
        for session in app.status()["sessions"]:
            assert list(session) == ["session_id", "language", "state", "source"]
            assert f"Session {session['session_id']}: Python" in status
        for folder in folders:
            answer = json.loads(app.cli("call", "positron_session", cwd=folder).stdout)
            assert answer["workspace"] == str(folder)
