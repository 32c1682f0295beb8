"""What the user sees in Positron's panes and console while an agent works."""

import io

import pytest
from PIL import Image

from support.tools import undo
from support.waiting import wait_for
from support.window import Window

pytestmark = pytest.mark.only("positron")
PYPLOT = "import matplotlib.pyplot as plt\n"


def variables_pane(live):
    live.window.type(":variables")
    return live.window.transcript("variables")[-1]["shown"]


def test_the_variables_pane_follows_an_undo(live):
    live.type(r="kept <- 1; gone <- 2", python="kept = 1; gone = 2")
    run = live.execute(r="kept <- 5; new <- 3; rm(gone)", python="kept = 5; new = 3; del gone")
    wait_for(lambda: variables_pane(live) == {"kept": "5", "new": "3"}, "the run in the pane")

    undo(live, run)

    wait_for(lambda: variables_pane(live) == {"kept": "1", "gone": "2"}, "the undo in the pane")
    history = live.call("positron_console_history", max_entries=2)["entries"]
    assert not any(entry["input"].startswith("#") for entry in history)
    assert live.window.transcript("input")[-1]["code"].startswith("# Undo")


def test_an_evaluations_assignment_is_listed(live):
    live.evaluate(r="quiet <- 7", python="quiet = 7")

    assert [it["name"] for it in live.call("positron_variables")["variables"]] == ["quiet"]
    if live.language == "python":
        assert variables_pane(live) == {"quiet": "7"}


def test_an_evaluation_opens_no_pane_and_the_users_code_still_does(fresh_live):
    live = fresh_live
    lines = live.pick(
        r=["plot(1)", "View(cars)", "browseURL('about:blank')"],
        python=[
            "import matplotlib.pyplot as plt; plt.plot([1]); plt.show()",
            "help(len)",
            "import webbrowser; webbrowser.open('about:blank')",
        ],
    )
    outputs = [live.evaluate(line)["output"] for line in lines]

    assert live.window.transcript("pane") == []
    assert "positron_execute" in outputs[0] and "positron_execute" in outputs[2]
    assert live.pick(r="positron_execute", python="number of items") in outputs[1]
    for line in lines[:2]:
        live.type(line)
    opened = {"plots", live.pick(r="data_explorer", python="help")}
    wait_for(lambda: {it["name"] for it in live.window.transcript("pane")} == opened, "the panes")


@pytest.mark.only("python")
class TestFigures:
    def test_an_evaluation_leaves_the_users_figure_current_and_as_it_was(self, live):
        live.type("import matplotlib.pyplot as plt; mine = plt.figure(); plt.plot([1, 2])")

        live.evaluate("plt.plot([5, 1]); plt.figure(); plt.plot([3])")

        assert live.type("plt.gcf() is mine, len(mine.axes[0].lines)") == "(True, 1)"

    def test_each_figure_comes_even_from_a_covered_pane(self, live):
        live.window.type(":cover-plots")
        try:
            result = live.execute(PYPLOT + "for n in (3, 5, 7): plt.subplots(figsize=(n, 2))")
        finally:
            live.window.type(":show-plots")

        widths = [Image.open(io.BytesIO(image)).width for image in result.images]
        assert len(widths) == 3 and widths == sorted(set(widths))

    def test_an_unchanged_figure_can_be_shown_again(self, live):
        first = live.execute(PYPLOT + "plt.figure(); plt.plot([1, 3]);")
        assert live.execute("plt.show()").images == first.images != []

    def test_a_run_whose_figure_is_slow_to_draw_can_be_undone(self, live):
        run = live.execute(
            PYPLOT + "import time\nx = 1\n"
            "plt.figure().canvas.mpl_connect('draw_event', lambda _: time.sleep(0.9));"
        )
        assert len(run.images) == 1 and "x" in undo(live, run)["restored"]


@pytest.mark.only("python")
def test_the_agents_name_shifts_no_line_and_breaks_no_magic(live):
    failed = live.execute("a = 1\nb = 1 / 0")
    magic = live.execute("%%writefile note.txt\nword")

    assert failed.message == "division by zero" and "line 2" in failed["error"]["traceback"]
    assert magic["status"] == "success"
    assert (live.app.project / "note.txt").read_text() == "word\n"
    (live.app.project / "note.txt").unlink()
    history = live.call("positron_console_history", max_entries=2)["entries"]
    assert [it["input"] for it in history] == ["a = 1\nb = 1 / 0", "%%writefile note.txt\nword"]
    assert history[0]["error"]["message"] == "division by zero"


def test_a_consoles_working_directory_is_known_and_followed(fresh_live, tmp_path):
    live = fresh_live
    assert live.call("positron_session")["working_directory"] == str(live.app.project)
    live.type(r=f"setwd('{tmp_path}')", python=f"import os; os.chdir('{tmp_path}')")
    wait_for(lambda: live.call("positron_session")["working_directory"] == str(tmp_path))


def test_in_another_extension_host_nothing_runs_and_the_setting_is_named(app):
    with Window(app, "r", "--unverified", "other-extension-host") as window:
        refused = app.call("positron_execute", code="x <- 1")

        assert refused.code == "UNSUPPORTED" and "experimental.affinity" in refused.message
        assert window.transcript("input") == []
        assert app.call("positron_evaluate", code="exists('x')")["result"] is False
