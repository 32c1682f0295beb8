"""Releasing private output in Positron."""

import html

import pytest

from shim.face import command, shown, status
from support.app import App, read_result
from support.release import Steward
from support.waiting import wait_for


@pytest.fixture
def app(tmp_path):
    with App(tmp_path, private_data=True) as app:
        yield app.start()


def test_the_output_is_shown_as_text_with_its_plot_and_each_answer_counts(app, window):
    wait_for(lambda: "Private data" in status(window)["text"])
    call = Steward(app).begin("positron_execute", code="cat(toupper('<b>ann')); plot(1)")
    page = shown(window, "panel", "ANN")
    assert "<B>" not in page["text"] and "<B>ANN" in html.unescape(page["text"])
    assert "1 to review" in status(window)["text"] and not page["takes_focus"]
    window.type(":press Release")
    result = read_result(call)
    assert result["stdout"] == "<B>ANN" and result.raw["content"][1]["data"] in page["text"]
    wait_for(lambda: window.transcript("panel_closed"))

    call = Steward(app).begin("positron_evaluate", code="toupper('bob')")
    shown(window, "panel", "BOB")
    window.type(":dismiss")
    command(window, status(window)["command"].removeprefix("positronCodexMcp."))
    window.type(":press Withhold")
    result = read_result(call)
    assert result["release"] == "withheld" and "BOB" not in result.text
