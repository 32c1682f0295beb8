"""Notebooks that run in a real Jupyter Server."""

import base64
import io

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from support.app import App
from support.jupyter import JupyterServer
from support.live import JupyterUser
from support.waiting import wait_for


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with App(tmp_path_factory.mktemp("jupyter")) as app, JupyterServer(app.start()) as server:
        paths = ["2024/sales.ipynb", "2025/sales.ipynb", "my café.ipynb"]
        for path in paths:
            (app.project / path).parent.mkdir(exist_ok=True)
            nbformat.write(new_notebook(cells=[new_code_cell(f"# {path}")]), app.project / path)
        yield app, server, {path: server.open(path) for path in paths}


@pytest.fixture
def app(lab):
    app, *_ = lab
    yield app
    for session in app.status()["sessions"]:
        app.cli("detach", session["session_id"])


def attach(app, name, **options):
    done = app.cli("attach", name, **options)
    assert done.returncode == 0, done.stderr
    return app.call("positron_session")


def test_kernels_are_listed_found_by_any_name_and_named_for_their_notebooks(app, lab):
    _, server, files = lab
    listed = app.cli("attach").stdout.splitlines()[1:]
    assert {line.split()[0]: line.split("  ")[-1] for line in listed} == {
        file.name: str(app.project / path) for path, file in files.items()
    }

    ambiguous = app.cli("attach", "sales").stderr
    assert "Several" in ambiguous and files["2024/sales.ipynb"].name in ambiguous
    assert "my café.ipynb" in app.cli("attach", "costs.ipynb").stderr
    assert app.status()["sessions"] == []

    old = attach(app, files["2024/sales.ipynb"].name)
    assert (old["session_name"], old["session_mode"]) == ("sales.ipynb", "notebook")
    assert old["document"] == str(app.project / "2024/sales.ipynb")
    assert attach(app, "sales.ipynb", cwd=app.project / "2024")["session_id"] == old["session_id"]
    cafe = attach(app, "my café")
    assert cafe["session_name"] == "my café.ipynb"
    assert [other["document"] for other in cafe["other_sessions"]] == [old["document"]]

    by_path = app.call("positron_notebook", path="2024/sales.ipynb")
    assert by_path["session_id"] == old["session_id"]
    assert by_path["cells"][0]["source"] == "# 2024/sales.ipynb"


def test_restart_kernel_is_followed(app, lab):
    _, server, files = lab
    file = files["2025/sales.ipynb"]
    before = attach(app, "2025/sales.ipynb")
    run = app.call("positron_execute", code="lost = 1")

    server.restart(file)
    with JupyterUser(file) as user:
        user.type("fresh = 2")

    def restarted():
        session = app.call("positron_session")
        return session["generation"] == 2 and session["state"] == "idle" and session

    after = wait_for(restarted, "the restart")
    assert (after["session_id"], after["document"]) == (before["session_id"], before["document"])
    assert [it["name"] for it in app.call("positron_variables")["variables"]] == ["fresh"]
    assert "restarted" in app.call("positron_undo", run_id=run["run_id"]).message
    assert len(app.status()["sessions"]) == 1


def test_the_saved_notebook_is_read_and_editing_needs_positron(app):
    png = io.BytesIO()
    Image.new("RGB", (30, 20), "red").save(png, "png")
    figure = {"image/png": base64.encodebytes(png.getvalue()).decode(), "text/plain": "<Figure>"}
    outputs = [
        new_output("stream", name="stderr", text="10%\r100%\ndone\n"),
        new_output("display_data", data=figure),
        new_output("error", ename="KeyError", evalue="'k'", traceback=["\x1b[31mKeyError: 'k'"]),
    ]
    cells = [new_markdown_cell("# Café\nText"), new_code_cell("a\nb", outputs=outputs)]
    file = app.project / "my café.ipynb"
    nbformat.write(new_notebook(cells=cells), file)
    attach(app, file)

    read = app.call("positron_notebook")

    assert [(cell["id"], cell["source"]) for cell in read["cells"]] == [
        (cell.id, cell.source) for cell in cells
    ]
    assert read["cells"][1]["outputs"] == [
        {"type": "stderr", "text": "100%\ndone\n"},
        {"type": "image", "image": 1},
        {"type": "error", "text": "KeyError: 'k'"},
    ]
    assert read.images == [png.getvalue()]
    assert "last saved" in read["note"]

    refused = app.call("positron_notebook_edit", action="delete", index=0)
    assert refused.code == "UNSUPPORTED" and "needs Positron" in refused.message

    outside = app.folder / "outside.ipynb"
    nbformat.write(new_notebook(), outside)
    for path in [str(outside), "../outside.ipynb", "missing.ipynb", "2024"]:
        assert app.call("positron_notebook", path=path).code == "INVALID_ARGUMENT"
    file.write_text('{"cells": [')
    assert "cannot be read as a notebook" in app.call("positron_notebook").message
