"""Answering a held request in Positron."""

import pytest

from shim.face import command, shown, status
from support.app import App, read_result
from support.waiting import wait_for
from support.window import Window


@pytest.fixture
def app(tmp_path):
    with App(tmp_path, access="ask") as app:
        yield app.start()


def test_the_whole_code_is_shown_and_each_answer_counts(app, window):
    code = "\n".join(f"x{n} <- {n}" for n in range(500)) + " # \u202e"
    params = {"name": "positron_execute", "arguments": {"code": code}}
    call = app.send("tools/call", params, {"User-Agent": "[run](command:evil)/1"})

    question = shown(window, "message", "all 500 lines")
    [document] = window.transcript("document")
    assert document["text"] == code.replace("\u202e", "<U+202E>") and not document["takes_focus"]
    assert not question["modal"] and question["text"].startswith("[run] (command:evil)")
    assert "1 to review" in status(window)["text"]
    window.type(":press Deny")
    assert read_result(call).code == "DENIED" and window.transcript("input") == []
    wait_for(lambda: window.transcript("document_closed"))

    call = app.begin_call("positron_execute", code="1")
    window.type(":press Allow")
    assert read_result(call)["status"] == "success"

    call = app.begin_call("positron_execute", code="2")
    window.type(":press Allow for 15 Minutes")
    assert read_result(call)["status"] == "success"
    assert app.call("positron_execute", code="3")["status"] == "success"
    assert len(window.transcript("document")) == 3


def test_a_late_answer_is_ignored_and_a_closed_question_can_be_reopened(app, window):
    call = app.begin_call("positron_execute", code="first <- 1")
    shown(window, "message", "wants to use")
    call.close()
    wait_for(lambda: window.transcript("document_closed"))
    window.type(":press Allow for 15 Minutes")
    shown(window, "message", "Your answer was ignored")

    call = app.begin_call("positron_execute", code="second <- 2\nsecond")
    shown(window, "message", "all 2 lines")
    window.type(":dismiss")
    assert len(app.status()["pending"]) == 1
    command(window, status(window)["command"].removeprefix("positronCodexMcp."))
    window.type(":press Allow")

    assert read_result(call)["status"] == "success"
    assert [entry["code"] for entry in window.transcript("input")][1:] == ["second <- 2\nsecond"]


def test_only_the_sessions_own_window_asks(app, window, tmp_path):
    session_id = app.call("positron_session")["session_id"]
    with Window(app, "r", workspace=tmp_path) as other:
        call = app.begin_call("positron_execute", code="1", session_id=session_id)
        wait_for(lambda: "1 to review" in status(other)["text"])
        window.type(":press Deny")

        assert read_result(call).code == "DENIED" and other.transcript("document") == []
