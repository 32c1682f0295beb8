"""`positron_view`: pictures of pages, by real Chromium, and of saved figures."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.live import Live
from support.rich import BLUE, GT, PLOTLY, RED, bar_heights, picture, pixels_of


def view(live, **arguments):
    return live.call("positron_view", **arguments)


@contextmanager
def red_site():
    """A server of our own on loopback. Gives its address and the paths that were asked of it."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<body style='background: #f00'>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.mark.only("kernel", "python")
def test_the_users_chart_is_drawn_with_the_packages_own_library_in_read_only_mode(live):
    live.type(**PLOTLY)

    with live.setting("access", "read-only"):
        result = view(live, width=600, height=400)

    assert (result["source"], result["kind"], result["has_image"]) == ("output", "chart", True)
    assert "note" not in result.body and picture(result.images[0]).size == (600, 400)
    assert bar_heights(result.images[0]) == [1, 0.25, 0.5]


@pytest.mark.only("positron-flipped", "r")
def test_a_positron_without_viewer_commands_gets_the_browsers_picture(live):
    live.type(**GT)
    live.type("plot(1)")

    result = view(live)

    assert result["source"] == "output" and "East | 1,200" in result["text"]
    assert pixels_of(BLUE, result.images[0]) > 1000 and "older" in result["note"]


@pytest.mark.only("positron", "r")
def test_a_hidden_viewer_is_not_brought_forward(live):
    live.type(**GT)
    live.window.type(":hide-viewer")
    focused = live.window.transcript("focus")

    result = view(live)

    assert result["source"] == "output" and pixels_of(BLUE, result.images[0]) > 1000
    assert live.window.transcript("focus") == focused


@pytest.mark.only("kernel", "python")
def test_a_page_reaches_no_other_server_and_the_reply_says_what_it_lacks(live):
    with red_site() as (address, asked):
        page = (
            f"<script src='{address}/library.js'></script><iframe src='{address}/frame'></iframe>"
            "<div id=out style='height: 2000px'></div>"
            f"<script>out.innerText = 'made by a script'; window.open('{address}/popup');"
            f"fetch('{address}/data').catch(() => drawWithLibrary())</script>"
        )
        live.execute(f"from IPython.display import HTML; HTML({page!r})")
        result = view(live)

    assert asked == [] and pixels_of(RED, result.images[0]) == 0
    assert result["text"] == "made by a script"
    for said in (f"{address}/library.js", "drawWithLibrary is not defined", "`height`"):
        assert said in result["note"]


@pytest.mark.only("positron-flipped", "r")
def test_an_app_on_this_machine_is_pictured(live):
    with red_site() as (address, _):
        shown = live.execute(f"getOption('shiny.launch.browser')('{address}')")
        result = view(live, width=400, height=300)

    assert shown["displays"] == [{"kind": "url", "text": address}]
    assert pixels_of(RED, result.images[0]) > 400 * 300 / 2


@pytest.mark.only("kernel", "python")
def test_what_cannot_be_drawn_gives_its_text_and_the_reason(live):
    live.execute("import altair; altair.Chart({'values': [{'a': 1}]}).mark_bar().encode(x='a:Q')")
    chart = view(live)
    live.execute("import ipywidgets; ipywidgets.IntSlider(3)")
    widget = view(live)

    assert "bar: x a" in chart["text"] and "vl-convert-python" in chart["note"]
    assert widget["text"] == "IntSlider(value=3)" and "front end" in widget["note"]
    assert chart.images == widget.images == [] and not chart["has_image"]


def test_with_no_browser_it_gives_the_text_and_says_why(tmp_path):
    env = {"POSITRON_CODEX_BROWSER": str(tmp_path / "no-browser")}
    with Live(tmp_path, "kernel", "python", env) as live:
        assert view(live).code == "NO_PLOT"
        live.execute("from IPython.display import Markdown; Markdown('# Findings')")
        result = view(live)

    assert not result.is_error
    assert (result["text"], result.images) == ("# Findings", [])
    assert "no-browser" in result["note"]


@pytest.mark.only("positron", "kernel", "r")
@pytest.mark.parametrize("device", ["png", "svg", "pdf"])
def test_a_saved_figure_is_shown(live, device):
    file = live.evaluate(
        f"local({{file <- tempfile('a plot ', fileext = '.{device}'); {device}(file);"
        "barplot(c(4, 1, 2), col = 'red', border = NA); dev.off(); file})"
    )["result"]

    result = view(live, file=file)

    assert result["source"] == "file" and bar_heights(result.images[0]) == [1, 0.25, 0.5]


@pytest.mark.only("positron", "python")
def test_only_figures_in_the_sessions_folders_are_shown(live, tmp_path):
    project, outside = live.app.project, tmp_path / "outside.svg"
    svg = "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"
    for file in (outside, project / "inside.svg", project / "private.svg"):
        file.write_text(svg)
    (project / "link.svg").symlink_to(outside)
    (project / "notes.png").write_text("a password")
    (project / "broken.pdf").write_text("%PDF-1.7 and no more")

    with live.user_is_busy():
        assert view(live, file="inside.svg")["has_image"]
    for name in (str(outside), "link.svg", f"../../{tmp_path.name}/outside.svg", "absent.png"):
        refusal = view(live, file=name)
        assert refusal.code == "INVALID_ARGUMENT" and str(project) in refusal.message
    for name in ("notes.png", "broken.pdf", "."):
        refusal = view(live, file=name)
        assert refusal.code == "INVALID_ARGUMENT" and "password" not in refusal.text
    live.window.type(f":set positron.assistant.aiExcludes {json.dumps(['private.*'])}")
    assert view(live, file="private.svg").code == "DENIED"
    live.window.type(":set positron.assistant.aiExcludes []")
