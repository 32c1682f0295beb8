"""Reading, changing and running the cells of a notebook in Positron."""

import json

import pytest

from support.app import read_result
from support.notebook import Document, code_cells
from support.tools import undo
from support.view import View
from support.window import Window

pytestmark = pytest.mark.only("positron")
in_python = pytest.mark.only("python")


@in_python
def test_sixty_cells_are_read_whole_page_by_page(live):
    sources = [f"# Step {n} é\n" + "total = total + 1\n" * 40 for n in range(60)]
    long = [{"mimeType": "application/vnd.code.notebook.stdout", "data": "row\n" * 2000}]
    cells = [{"content": source, "outputs": long} for source in sources]
    with Document(live, "long one.ipynb", cells=cells) as notebook:
        pages = [notebook.read()]
        while "next_first" in pages[-1].body:
            pages.append(notebook.read(first=pages[-1]["next_first"]))

        assert len(pages) > 1 and {page["total"] for page in pages} == {60}
        assert [cell["source"] for page in pages for cell in page["cells"]] == sources
        assert "`count: 1`" in pages[0]["note"]
        [last] = notebook.read(first=59, count=1, path="long one.ipynb")["cells"]
        assert last["outputs"] == [{"type": "stdout", "text": "row\n" * 2000}]
        assert "60 cells" in notebook.read(first=60).message
        assert "no notebook other.ipynb" in notebook.read(path="other.ipynb").message
    assert "No notebook is open" in notebook.read().message


@in_python
def test_a_cells_rich_output_is_read_as_text(live):
    outputs = [("text/plain", "42"), ("text/html", "<style>p{}</style><p>R&amp;D</p>")]
    cells = [{"content": "x", "outputs": [{"mimeType": kind, "data": it}]} for kind, it in outputs]
    with Document(live, "a.ipynb", cells=cells) as notebook:
        assert [cell["outputs"] for cell in notebook.read()["cells"]] == [
            [{"type": "text", "text": "42"}],
            [{"type": "html", "text": "R&D"}],
        ]


@in_python
def test_a_cell_too_long_to_read_is_not_written_back_cut(live):
    with Document(live, "a.ipynb", cells=code_cells("x = 1\n" * 9000, "y")) as notebook:
        page = notebook.read()
        assert page["next_first"] == 1 and "Do not replace" in page["note"]
        assert "cut" in notebook.edit("replace", 0, source=page["cells"][0]["source"]).message


@in_python
def test_an_edit_goes_only_to_the_cell_that_was_read(live):
    with Document(live, "a.ipynb", cells=code_cells("a", "b", "c")) as notebook:
        _, b, c = notebook.read()["cells"]
        notebook.user(insert=0, content="import os")
        notebook.user(type=3, content="c + 1")

        for action, more in [("replace", {"source": "B"}), ("delete", {}), ("run", {})]:
            assert "at index 2 now" in notebook.edit(action, 1, expected_id=b["id"], **more).message
        assert "edited or deleted" in notebook.edit("delete", 3, expected_id=c["id"]).message
        for refused in [
            notebook.edit("delete", 4),
            notebook.edit("delete"),
            notebook.edit("insert", 5, source="z"),
            notebook.edit("replace", 0),
            notebook.edit("replace", 0, source="# Title", type="markdown"),
            notebook.edit("run", 0, source="other"),
        ]:
            assert refused.code == "INVALID_ARGUMENT"
        assert notebook.edit("run", 0).code == "NO_ACTIVE_RUNTIME"
        assert notebook.sources == ["import os", "a", "b", "c + 1"]

        assert notebook.edit("replace", expected_id=b["id"], source="B")["cell"]["index"] == 2
        assert notebook.edit("replace", 1, source="A")["replaced"] == "a"
        assert notebook.sources == ["import os", "A", "B", "c + 1"]


@in_python
def test_edits_are_undone_where_their_cells_now_are(live):
    with Document(live, "a.ipynb", cells=code_cells("a", "b", "c")) as notebook:
        edits = [
            notebook.edit("replace", 0, source="A"),
            notebook.edit("replace", 0, source="AA"),
            notebook.edit("delete", 1),
            notebook.edit("insert", source="# End", type="markdown"),
        ]
        assert notebook.user(insert=0, content="mine")["cells"] == ["mine", "AA", "c", "# End"]
        assert undo(live, edits[0]).code == "NOTHING_TO_UNDO"

        assert "removed" in View(live.app).command("undo", run_id=None)["message"]
        for edit in reversed(edits[:3]):
            assert not undo(live, edit).is_error
        assert notebook.sources == ["mine", "a", "b", "c"]
        assert undo(live, edits[2]).code == "NOTHING_TO_UNDO"

        edit = notebook.edit("replace", 1, source="ours")
        notebook.user(type=1, content="ours, and theirs")
        assert undo(live, edit).code == "NOTHING_TO_UNDO"
        assert notebook.sources[1] == "ours, and theirs"
        undo(live, edit, forget=True)


@in_python
def test_the_user_is_asked_and_what_they_allowed_follows_the_cell(live):
    view = View(live.app)
    with Document(live, "a.ipynb", cells=code_cells("a", "b")) as notebook:
        with live.setting("access", "read-only"):
            assert notebook.edit("delete", 0).code == "READ_ONLY"
            assert notebook.read()["total"] == 2
        with live.setting("access", "ask"):
            call = live.app.begin_call("positron_notebook_edit", action="delete", index=0)
            request = view.wait_for_request()
            assert request["action"]["code"] == f"# Delete cell 0 of {notebook.path}\na"
            notebook.user(insert=0, content="mine")
            view.command("answer", id=request["id"], decision="allow")
            deleted = read_result(call)
        assert notebook.sources == ["mine", "b"]
        undo(live, deleted)


def test_a_cell_runs_with_output_plots_and_undo_and_so_does_execute(live):
    gate = live.gate()
    sources = live.pick(
        r=["x <- 1", "x <- x + 41; cat('hi\\n'); plot(x); x", "stop('broken')", gate.code],
        python=[
            "import matplotlib.pyplot as plt; x = 1",
            "x = x + 41; print('hi'); plt.plot([x]); plt.show(); x",
            "raise ValueError('broken')",
            gate.code,
        ],
    )
    console = live.call("positron_session")["session_id"]
    seen = len(live.window.transcript("focus"))
    with Document(live, "a.ipynb", cells=code_cells(*sources), kernel=live.language) as notebook:
        session = live.call("positron_session")
        assert session["document"] == str(notebook.path)
        notebook.user(run=[0])

        ran = notebook.edit("run", 1)
        assert (ran["stdout"], len(ran.images)) == ("hi\n", 1)
        assert ran["result"]["text/plain"].endswith("42")
        assert (ran["changes"]["changed"], ran["undoable"]) == (["x"], True)
        assert undo(live, ran)["restored"] == ["x"]
        assert live.evaluate("x")["result"] == 1

        failed = notebook.edit("run", 2)
        assert failed.code == "CODE_FAILED" and "broken" in failed.message
        read = notebook.read()
        outputs = {output["type"]: output for output in read["cells"][1]["outputs"]}
        assert outputs["stdout"]["text"] == "hi\n" and outputs["image"]["image"] == 1
        assert read.images == ran.images
        assert read["cells"][2]["outputs"][0]["text"].count("broken") >= 1

        executed = live.execute("y = x + 1; print(y)")
        assert executed["stdout"].endswith("2\n") and executed["cell"]["index"] == 4
        assert notebook.sources == [*sources, "y = x + 1; print(y)"]
        assert undo(live, executed)["restored"] == ["y"]
        assert not undo(live, live.execute("x")).is_error
        assert notebook.sources == sources

        with live.setting("execution_timeout_ms", 1000):
            slow = notebook.edit("run", 3, on_timeout="continue")
        gate.wait_until_reached()
        assert notebook.edit("delete", 3).code == "RUNTIME_NOT_IDLE"
        assert not undo(live, notebook.edit("insert", 0, source="1")).is_error
        live.call("positron_interrupt")
        ended = live.call("positron_output", run_id=slow["run_id"], wait_ms=30_000)
        assert ended["status"] == "interrupted"
        gate.open()

        notebook.user(start=3)
        gate.wait_until_reached()
        assert notebook.edit("run", 3).code == live.execute("1").code == "RUNTIME_NOT_IDLE"
        assert notebook.read()["cells"][3]["status"] == "running"
        gate.open()
        live.wait_until_idle()

        live.window.type(f":foreground {console}")
        assert notebook.edit("run", 0)["session_id"] == session["session_id"]
        named = notebook.edit("run", 0, session_id=console)
        assert session["session_id"] in named.message
        assert notebook.sources == sources
    assert live.window.transcript("focus")[seen:] == []


REPORT = """---
title: Cars 🚗
---

```{r setup, include=FALSE}
cars <- mtcars
```

The mean:

```{r mean, echo=FALSE}
#| fig-cap: Mean
mean(cars$mpgg)
```

And from Python:

```{python}
print(1)
```
"""


@pytest.mark.only("r")
def test_a_quarto_documents_chunks_are_its_cells(live):
    with Document(live, "report.qmd", text=REPORT, kernel="r") as report:
        setup, mean, _ = report.read()["cells"]
        assert report.edit("run", 0, expected_id=setup["id"])["changes"]["added"] == ["cars"]
        inserted = report.edit("insert", 0, source="library(stats)")
        source = "#| fig-cap: Mean\n(m <- mean(cars$mpg))"
        fixed = report.edit("replace", 2, expected_id=mean["id"], source=source)
        ran = report.edit("run", 2, expected_id=fixed["cell"]["id"])
        assert (ran["result"]["text/plain"], ran["undoable"]) == ("[1] 20.09062", True)
        executed = live.execute("plot(cars$mpg)")
        assert len(executed.images) == len(report.read().images) == 1

        assert "in python" in report.edit("run", 3).message
        assert report.edit("insert", 0, source="Hi", type="markdown").code == "INVALID_ARGUMENT"
        assert report.edit("replace", 0, source="1\n```\n2").code == "INVALID_ARGUMENT"
        deleted = [report.edit("delete", index) for index in (2, 2)]
        for change in [*reversed(deleted), executed, fixed, inserted]:
            assert not undo(live, change).is_error
        assert report.user()["text"] == REPORT


@in_python
def test_what_the_user_keeps_from_ai_is_neither_read_nor_changed(live):
    with Document(live, "hr pay.ipynb", cells=code_cells("SALARIES")) as notebook:
        live.window.type(f":set positron.assistant.aiExcludes {json.dumps(['hr *'])}")
        try:
            results = [notebook.read(), notebook.read(path=str(notebook.path))]
            results += [notebook.edit("delete", 0), notebook.edit("insert", source="1")]
        finally:
            live.window.type(":set positron.assistant.aiExcludes null")
        assert {result.code for result in results} == {"DENIED"}
        assert notebook.sources == ["SALARIES"]


@pytest.mark.only("r")
def test_in_the_jupyter_editor_code_runs_only_with_notebook_consoles(live):
    seen = len(live.window.transcript("focus"))
    with Document(live, "a.ipynb", cells=[], editor="jupyter", kernel="r") as notebook:
        for refused in [notebook.read(), live.execute("1")]:
            assert refused.code == "UNSUPPORTED" and "Reopen" in refused.message
        assert live.window.transcript("focus")[seen:] == []
        live.window.type(":set console.showNotebookConsoles true")
        try:
            assert live.execute("1 + 1")["result"]["text/plain"] == "[1] 2"
        finally:
            live.window.type(":set console.showNotebookConsoles null")


def test_a_positron_without_the_notebook_api_says_so(app):
    with Window(app, "r", "--without", "notebooks"):
        read = app.call("positron_notebook")
        edit = app.call("positron_notebook_edit", action="insert", source="1")
        for refused in [read, edit]:
            assert refused.code == "UNSUPPORTED" and "Update Positron" in refused.message
        assert app.call("positron_execute", code="1")["status"] == "success"


@in_python
def test_private_data_hides_neither_the_notebook_nor_the_commands_warnings(live):
    def told():
        session = live.call("positron_session")
        commands = live.call("positron_context", include=["commands"])
        warnings = [it["warning"] for it in commands["commands"] if "warning" in it]
        assert warnings
        return session["document"], warnings, commands["total_commands"]

    with Document(live, "a.ipynb", cells=code_cells("1"), kernel="python"):
        openly = told()
        with live.setting("private_data", "true"):
            assert told() == openly
