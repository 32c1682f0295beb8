"""What the user has open in Positron, and its commands for agents."""

import json

import pytest

pytestmark = pytest.mark.only("positron", "r")


@pytest.fixture
def show(live):
    yield lambda part, state: live.window.type(f":{part} {json.dumps(state)}")
    for part in ("editor", "notebook", "data-explorer"):
        live.window.type(f":{part} null")


def context(live, part):
    return live.call("positron_context", include=[part])[part]


def test_the_editor_comes_with_its_unsaved_text_and_selection(live, show):
    assert context(live, "editor") is None

    show("editor", {"path": "/a.R", "text": "x <- 1\nmean(x)", "unsaved": True, "selected": "mean"})

    selection = {"start": {"line": 2, "column": 1}, "end": {"line": 2, "column": 5}, "text": "mean"}
    assert context(live, "editor") == {
        "path": "/a.R",
        "language": "r",
        "unsaved": True,
        "line_count": 2,
        "selections": [selection],
        "selection_count": 1,
        "text": "x <- 1\nmean(x)",
    }


def test_a_notebook_comes_with_its_outputs_but_not_their_pictures(live, show):
    outputs = [{"mimeType": "text/plain", "data": "2"}, {"mimeType": "image/png", "data": "iVBO"}]
    cells = [{"type": "markdown", "content": "# Title"}, {"content": "1 + 1", "outputs": outputs}]
    show("notebook", {"uri": "file:///a.ipynb", "cells": cells})

    found = context(live, "notebook")["cells"]

    assert [cell["content"] for cell in found] == ["# Title", "1 + 1"]
    assert found[1]["outputs"] == [
        {"mime_type": "text/plain", "text": "2"},
        {"mime_type": "image/png"},
    ]

    show("notebook", {"uri": "file:///a.ipynb", "cells": cells, "editor": "jupyter"})
    assert "Reopen the notebook" in live.call("positron_context", include=["notebook"]).text


def test_only_the_commands_that_positron_lists_are_run(live, show):
    seen = len(live.window.transcript("ide_command"))
    collapse = "workbench.action.positronDataExplorer.collapseSummary"
    assert collapse not in [command["id"] for command in context(live, "commands")]

    assert live.call("positron_command", id="workbench.action.quit").code == "INVALID_ARGUMENT"
    assert "not enabled" in live.call("positron_command", id=collapse).message
    assert live.window.transcript("ide_command")[seen:] == []

    show("data-explorer", {"filters": ["x > 1"]})
    assert context(live, "data_explorer") == {"filters": ["x > 1"]}
    assert not live.call("positron_command", id=collapse).is_error
    looked_up = live.call("positron_command", id="positron.help.lookupHelpTopic", args=["lm"])
    assert looked_up["result"] == {"found": True, "topic": "lm"}
