import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from desktop.page import CONTROL, ENTER, ESCAPE, Page, automation_env, field
from desktop.tray import Tray
from support.app import read_result
from support.jupyter import JupyterServer
from support.waiting import free_port, wait_for
from support.window import Window

MARKUP = "<img src=x><b>R&amp;D"


@pytest.fixture(scope="module")
def tray(screen, tmp_path_factory):
    """One app with a Python session for the whole file, as a webview is slow to start."""
    with Tray(screen, tmp_path_factory.mktemp("window"), env=automation_env()) as tray:
        programs = tray.folder / "O'Neil's apps"
        tray.env["PATH"] = f"{programs}:{tray.env['PATH']}"
        tray.install_in(programs).start("--kernel", "python").item("Python*(idle)")
        yield tray


@pytest.fixture(scope="module")
def open_page(tray):
    tray.click("Open Window")
    with Page(tray) as page:
        yield page


@pytest.fixture
def page(open_page, tray, screen):
    screen.run("dunstctl", "close-all")
    yield open_page
    tray.configure("access", "full")


def execute(tray, code, client="Tester"):
    call = {"name": "positron_execute", "arguments": {"code": code}}
    return tray.send("tools/call", call, {"User-Agent": client})


def open_call(page, search):
    page.press("Activity")
    page.fill(field("Search the activity"), search)
    wait_for(lambda: page.count(".calls li") == 1, "one call to match")
    page.click('//li/button[@aria-expanded="false"]')


@pytest.fixture
def first_launch(screen, tmp_path):
    """An app and a page of the test's own: a closed Positron window holds up calls for a while."""
    with Tray(screen, tmp_path, env=automation_env()) as tray:
        tray.start().click("Open Window")
        with Page(tray) as page:
            yield tray, page


def test_the_checklist_ticks_itself(first_launch, screen):
    tray, page = first_launch
    page.shows("0 of 3 steps done")
    page.press("Copy Setup")
    page.shows(f"--url {tray.endpoint}", within="pre")
    assert screen.clipboard().strip() == page.text("pre")
    page.press("Copy Keys")
    page.shows("config.toml", within=".toast")
    assert tomllib.loads(screen.clipboard())["omit_tools_from"] == ["deferred", "code_mode"]

    tray.call("positron_session")
    page.shows("1 of 3 steps done")
    tray.cli("skill", "install")
    page.shows("2 of 3 steps done")
    workspace = tray.folder / MARKUP
    workspace.mkdir()
    with Window(tray, "python", workspace=workspace):
        page.shows("All set")
        page.press("Sessions")
        page.shows(f"Positron: {MARKUP}")
        assert page.count("img, b") == 0


def test_set_up_shows_its_change_before_it_makes_it(page, tray):
    config = Path(tray.env["HOME"]) / ".codex" / "config.toml"
    config.parent.mkdir(exist_ok=True)
    config.write_text("model = mine")
    page.press("Set Up")
    page.press("Set Up…")
    page.shows("line 1 is not valid TOML", within=".toast")

    config.write_text("# Mine\n")
    for button in ["Cancel", "Make These Changes"]:
        page.press("Set Up…")
        page.shows(f'+ url = "{tray.endpoint}"', within=".preview")
        assert config.read_text() == "# Mine\n"
        page.press(button)
    page.shows("reload Codex", within=".toast")
    assert config.read_text().startswith(
        f'# Mine\n\n[mcp_servers.positron]\nurl = "{tray.endpoint}'
    )
    wait_for(lambda: page.count('.row [aria-label="Done"]'), "the skill's tick")
    page.press("Set Up…")
    page.shows("nothing to change", within=".preview")
    page.press("Close")


def test_install_extension_hands_the_vsix_to_positron(page, tray):
    vsix, positron = map(tray.program.with_name, ["positron-codex.vsix", "positron"])
    positron.write_text("#!/bin/sh\necho 'Corrupt ZIP' >&2; exit 1\n")
    positron.chmod(0o700)
    page.press("Set Up")
    page.press("Install Extension")
    page.shows("does not carry", within=".toast")

    vsix.touch()
    arguments = ["--install-extension", str(vsix), "--force"]
    page.press("Install Extension")
    page.shows("Corrupt ZIP", within=".toast")
    assert shlex.split(page.text(".toast code")) == [str(positron), *arguments]

    positron.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\n')
    page.press("Install Extension")
    page.shows("Installed.", within=".toast")
    assert positron.with_suffix(".arguments").read_text().splitlines() == arguments


def test_a_session_is_closed_only_at_the_second_press(page, tray):
    page.press("Sessions")
    page.press("New R Session")
    wait_for(lambda: page.text("main").count("Idle") == 2, "both sessions")
    page.click('(//button[.="Close…"])[2]')
    assert len(tray.status()["sessions"]) == 2
    page.press("Close and Lose Variables")
    wait_for(lambda: [it["language"] for it in tray.status()["sessions"]] == ["python"])


def test_a_snapshot_is_saved_restored_and_deleted_from_the_window_and_the_menu(page, tray):
    def comes_back(restore):
        tray.call("positron_execute", code="del precious")
        restore()
        wait_for(lambda: not tray.call("positron_variables", name="precious").is_error, "it")

    tray.call("positron_execute", code="precious = 42")
    page.press("Sessions")
    page.press("Save Snapshot")
    page.press("Restore…")
    comes_back(lambda: page.click('//button[starts-with(., "Into Python")]'))
    comes_back(lambda: tray.click("Snapshots > Restore * into Python*"))
    page.press("Delete…")
    page.press("Delete for Good")
    wait_for(lambda: "Delete" not in page.text("main"), "the snapshot to go")
    tray.click("Snapshots > Save Python*")
    page.shows("Restore…")


def test_typed_text_and_focus_survive_updates(page, tray):
    page.press("Settings")
    page.fill(field("Time limit"), "45")
    tray.configure("access", "read-only")
    page.shows("read-only", within=".summary")
    focused = "return [document.activeElement.id, document.activeElement.value]"
    assert page.script(focused) == ["execution_timeout_ms", "45"]

    page.type(field("Time limit"), ENTER)
    page.shows("execution_timeout_ms", within=".problem")
    page.type(field("Time limit"), ESCAPE)
    wait_for(lambda: page.script(focused) == ["execution_timeout_ms", "60000"])
    page.fill(field("Time limit"), "120000" + ENTER)
    page.click(field("Listen when the app starts"))
    wait_for(lambda: tray.cli("config", "get", "auto_start").stdout.strip() == "false")
    wait_for(lambda: tray.cli("config", "get", "execution_timeout_ms").stdout.strip() == "120000")


def test_a_port_changed_in_the_window_waits_for_the_restart(page, tray, screen):
    page.press("Settings")
    port = free_port()
    page.fill(field("Port"), f"{port}{ENTER}")
    page.shows(f"to {port}", within=".notice")
    assert tray.status()["endpoint"] == tray.endpoint
    page.press("Restart & Copy Setup")
    tray.endpoint = f"http://127.0.0.1:{port}/mcp"
    page.shows(tray.endpoint, within=".server")
    wait_for(lambda: tray.endpoint in screen.clipboard())


def test_a_request_shows_its_whole_code_and_runs_only_if_allowed(page, tray):
    tray.configure("access", "ask")
    code = "\n".join(f"seen = {line}  # </pre>{MARKUP}" for line in range(60))
    call = execute(tray, code + "\u202e", client="<b>Agent")
    page.shows("<b>Agent asks to run this in Python", within=".approval")
    shown = page.text(".approval pre")
    assert shown.startswith(code) and "202E" in shown.upper() and "\u202e" not in shown
    assert page.count("b, .approval img") == 0
    page.press("Deny")
    assert read_result(call).code == "DENIED"

    for button in ["Allow", "Allow for 15 Minutes"]:
        call = execute(tray, f"allowed = {button!r}")
        page.shows(repr(button), within=".approval")
        page.press(button)
        assert read_result(call)["success"]
    assert read_result(execute(tray, "unasked = True"))["success"]
    assert tray.call("positron_variables", name="seen").code == "VARIABLE_NOT_FOUND"


def test_private_output_is_shown_with_its_plot_and_sent_only_if_released(page, tray):
    tray.click("Keep Data Private")
    page.shows("private data", within=".summary")
    code = f"import matplotlib.pyplot as plt\nprint({MARKUP!r}); plt.plot([3, 1]); plt.show()"
    for button in ["Withhold", "Release"]:
        call = execute(tray, code)
        page.press("Allow")
        page.shows(MARKUP, within=".release div pre")
        wait_for(lambda: page.script("return document.querySelector('.release img')?.naturalWidth"))
        assert (page.count(".release img"), page.count("b")) == (1, 0)
        page.press(button)
        result = read_result(call)
        assert ("stdout" in result.body, len(result.images)) == (button == "Release",) * 2
    tray.configure("private_data", "false")


def test_activity_shows_code_changes_and_plot_and_undoes(page, tray):
    code = (
        f"import matplotlib.pyplot as plt\nglobals()[{MARKUP!r}] = 1\nplt.plot([3, 1]); plt.show()"
    )
    assert read_result(execute(tray, code))["success"]
    open_call(page, "PLT.show globals tester")
    page.shows(MARKUP, within=".details dl")
    assert page.text(".details pre") == code
    wait_for(lambda: page.script("return document.querySelector('.details img')?.naturalWidth"))
    assert (page.count("img"), page.count("b")) == (1, 0)

    page.press("Undo")
    page.shows(MARKUP, within=".toast")
    page.shows("Undone", within=".calls")
    assert tray.call("positron_variables", name=MARKUP).code == "VARIABLE_NOT_FOUND"


def test_activity_says_what_was_looked_at_and_shows_exactly_what_was_sent(page, tray):
    code = "# Log in\nlogin = dict(user='ann', password='hunter2' * 2)"
    assert read_result(execute(tray, code))["success"]
    open_call(page, "hunter2")
    assert page.text(".deed").strip() == code.splitlines()[1] + " …"
    assert page.text(".details .code-string") == "'ann'"

    result = tray.call("positron_variables", name="login")
    open_call(page, "looked at login")
    page.shows(tray.call("positron_session")["session_name"], within=".calls li")
    page.shows("name: login", within=".sent pre")
    page.press("Show Exact Text")
    wait_for(lambda: page.text(".sent pre") == result.text, "the result")
    assert "ann" in result.text and "hunter2" not in page.text(".details")


def test_activity_tells_a_wait_for_the_user_from_a_run(page, tray):
    tray.configure("access", "ask")
    call = execute(tray, "import time; time.sleep(599)", client="Patient")
    open_call(page, "sleep(599)")
    page.shows("Waiting for you", within=".calls")
    page.shows("Nothing yet", within=".sent")
    page.press("Allow")
    page.shows("Running", within=".calls")
    page.press("Interrupt")
    assert read_result(call)["status"] == "interrupted"
    page.shows("status: interrupted", within=".sent")


def test_activity_shows_shapes_and_state_and_undoes_both(page, tray):
    make = "import os, pandas as pd; trial = pd.DataFrame({'age': range(418), 'arm': 'A'})"
    for code in [make, "trial = trial[trial.age < 312]; os.environ['SITE'] = 'Mayo'"]:
        assert read_result(execute(tray, code))["success"]
    open_call(page, "env:SITE")
    page.shows("trial 418 × 2 → 312 × 2", within=".details dl")
    page.shows("env:SITE", within=".details dl")

    page.press("Undo")
    page.shows("Undone", within=".calls")
    now = tray.call("positron_evaluate", code="[len(trial), os.environ.get('SITE')]")
    assert now["result"] == [418, None]


def test_activity_frees_what_an_undo_holds(page, tray):
    make = "import numpy as np, weakref; big = np.ones(50 << 17); watch = weakref.ref(big)"
    made = read_result(execute(tray, make))
    tray.call("positron_undo", run_id=made["run_id"], forget=True)
    held_mb = read_result(execute(tray, "del big"))["held_mb"]
    assert held_mb >= 50
    open_call(page, "del big")
    page.shows(f"{held_mb} MB", within=".details dl")
    assert tray.call("positron_evaluate", code="watch() is None")["result"] is False

    page.press("Free Memory and Lose Undo")
    wait_for(lambda: page.count(".details button") == page.count(".sent button"), "no undo")
    assert "MB" not in page.text(".calls")
    assert tray.call("positron_evaluate", code="watch() is None")["result"] is True


def test_a_view_keeps_what_was_typed_and_answers_its_shortcut(page):
    page.press("Activity")
    page.fill(field("Search the activity"), "kept")
    page.type(field("Search the activity"), CONTROL + "2")
    page.shows("Sessions", within="h1")
    page.press("Activity")
    page.shows("Activity", within="h1")
    assert page.script("return document.querySelector('input').value") == "kept"


def test_activity_interrupts_a_run(page, tray):
    call = execute(tray, "import time; time.sleep(600)")
    open_call(page, "sleep(600)")
    page.press("Interrupt")
    assert read_result(call)["status"] == "interrupted"
    page.shows("Interrupted", within=".calls")


def test_an_exported_script_runs_and_replaces_no_file(page, tray):
    for code in ["factor = 6", "answer = factor * 7"]:
        assert read_result(execute(tray, code))["success"]
    page.press("Activity")
    home = Path(tray.env["HOME"])
    for count in [1, 2]:
        page.press("Export as Script")
        wait_for(lambda count=count: len(list(home.glob("*.py"))) == count, "the script")
    script = next(home.glob("*-2.py"))
    page.shows(script.name, within=".toast")
    run = [sys.executable, "-c", script.read_text() + "print(answer)"]
    assert subprocess.check_output(run, text=True) == "42\n"
    page.press("Verify and Export")
    page.shows("It reproduces", within=".toast")


def test_diagnostics_are_those_of_doctor(page, tray, screen):
    page.press("Diagnostics")
    page.shows("to look at")
    page.press("Copy Report")
    page.shows("report", within=".toast")
    doctor = tray.cli("doctor", executable=tray.program.with_name("positron-codex"))
    assert screen.clipboard() == doctor.stdout
    assert page.count(".view .row") > 5
    assert "this desktop shows no tray icons" in doctor.stdout
    page.press("Activity")
    page.fill(field("Search the activity"), "doctor")
    page.shows("Nothing found")


def test_every_control_has_a_name(page):
    unnamed = """
        return [...document.querySelectorAll("button, input, select, pre, [role=img]")]
            .filter((it) => !it.ariaLabel && !it.labels?.length)
            .filter((it) => !(it.matches("button") && it.innerText))
            .map((it) => it.outerHTML)
    """
    for view in ["Set Up", "Sessions", "Activity", "Settings", "Diagnostics"]:
        page.press(view)
        page.shows(view, within="h1")
        assert page.script(unnamed) == []


def test_the_page_may_use_neither_plugins_nor_inline_scripts(page):
    page.script("""
        const script = document.createElement("script");
        script.textContent = "window.ranInline = true";
        document.head.append(script);
        __TAURI_INTERNALS__.invoke("plugin:clipboard-manager|read_text")
            .then(() => "read", String).then((outcome) => (window.outcome = outcome));
    """)
    assert "not allowed" in wait_for(lambda: page.script("return window.outcome"))
    assert page.script("return window.ranInline") is None


def test_a_jupyter_notebook_is_attached_from_the_tray(page, tray):
    with JupyterServer(tray) as server:
        server.open("sales.ipynb")
        tray.click("Attach Jupyter Kernel…")
        page.shows("sales.ipynb")
        page.press("Attach")
        tray.item("sales.ipynb (idle)")
        page.press("Detach")
        page.shows("Detached")
