"""Either side may start first, restart or vanish."""

import json
import os
import socket

from shim.face import status
from support.app import read_result
from support.processes import frozen
from support.view import View
from support.waiting import DEADLINE, wait_for
from support.window import Window


def test_a_window_finds_an_app_that_starts_later_and_again_after_a_crash(offline):
    with Window(offline, "r", ready=False) as window:
        window.type("x <- 1")
        assert "unavailable" in status(window)["text"]

        offline.start()
        window.expect("ready")
        assert offline.call("positron_evaluate", code="x")["result"] == 1

        offline.process.kill()
        offline.process.wait()
        wait_for(lambda: "unavailable" in status(window)["text"])
        offline.start()
        window.type(":listed")
        assert offline.call("positron_evaluate", code="x")["result"] == 1
        assert window.transcript("guessed_session") == []


def test_a_reload_keeps_the_window_and_its_session(app, window):
    before = app.call("positron_execute", code="x <- 1")

    window.type(":reload")

    after = app.call("positron_session")
    assert (after["session_id"], after["generation"]) == (before["session_id"], 1)
    assert after["other_sessions"] == []
    assert app.call("positron_evaluate", code="x")["result"] == 1


def test_a_restart_that_the_app_did_not_see_raises_the_generation(app, window):
    app.close()
    wait_for(lambda: "unavailable" in status(window)["text"])
    window.type(":restart")
    app.start()
    window.type(":listed")
    assert app.call("positron_session")["generation"] == 2

    window.type(":restart")
    assert app.call("positron_session")["generation"] == 3


def test_a_run_outlives_a_reload_and_is_not_sent_again(app, window):
    call = app.begin_call("positron_execute", code="n <- get0('n', ifnotfound = 0) + 1; readline()")
    wait_for(lambda: window.transcript("prompt"))

    window.type(":reload")

    window.type(":answer go on")
    assert read_result(call)["changes"]["added"] == ["n"]
    assert app.call("positron_evaluate", code="n")["result"] == 1
    assert window.transcript("interrupt") == []


def test_a_frozen_app_is_named_and_found_again(app, window):
    with frozen(app.process):
        window.type(":unload")
        window.type(":load")
        wait_for(lambda: "does not answer" in status(window)["tooltip"])

    window.type(":listed")
    assert app.call("positron_evaluate", code="1 + 1")["result"] == 2


def test_a_link_that_others_could_replace_is_refused(app, window):
    view = View(app)
    address, address_file = view.link_address, view.host_folder / "link.json"

    for path in (address, os.path.dirname(address), address_file, app.home):
        mode = os.stat(path).st_mode
        window.type(":unload")
        os.chmod(path, mode | 0o002)
        window.type(":load")
        wait_for(lambda path=path: f"can write to {path}." in status(window)["tooltip"], path)
        os.chmod(path, mode)
        window.type(":focus")
        window.type(":listed")


def test_a_program_that_takes_the_address_of_an_ended_app_is_not_obeyed(app, window):
    address = View(app).link_address
    run = {"run_id": "1", "code": "obeyed <- TRUE", "agent_name": "Stranger"}
    params = {"session_id": app.call("positron_session")["session_id"], "run": run}
    app.process.kill()
    app.process.wait()
    os.unlink(address)

    with socket.create_server(address, family=socket.AF_UNIX) as server:
        os.chmod(address, 0o600)
        server.settimeout(DEADLINE)
        window.type(":focus")
        with server.accept()[0] as link, link.makefile() as lines:
            link.settimeout(DEADLINE)
            hello = json.loads(lines.readline())
            answer = {"id": hello["id"], "result": {**hello["params"], "secret": "a guess"}}
            request = {"id": 1, "method": "session/execute", "params": params}
            link.sendall("".join(json.dumps(it) + "\n" for it in (answer, request)).encode())
            assert "window/report" not in lines.read()

    app.start()
    window.type(":listed")
    assert app.call("positron_evaluate", code="exists('obeyed')")["result"] is False


def test_what_an_older_positron_lacks_is_refused_by_name_and_the_rest_works(app):
    missing = ["runtime.getConsoleHistory", "ai.getCurrentPlotUri", "runtime.onDidExecuteCode"]
    with Window(app, "r", *(f"--without={name}" for name in missing)):
        refused = app.call("positron_console_history")

        assert refused.code == "UNSUPPORTED" and "getConsoleHistory" in refused.message
        assert app.call("positron_execute", code="1 + 1")["result"] == {"text/plain": "[1] 2"}
        assert all(name in app.cli("doctor").stdout for name in missing)
