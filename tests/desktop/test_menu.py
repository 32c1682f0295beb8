import shlex
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from desktop.tray import COPIED
from support import ROOT
from support.app import read_result
from support.codex import Codex, tool_call
from support.waiting import DEADLINE, wait_for
from support.window import Window

OTHER_AGENTS = {
    "Claude Code": "claude-code",
    "Gemini CLI": "gemini",
    "Cursor": "cursor",
    "VS Code": "vscode",
    "opencode": "opencode",
    "Pi": "pi",
    "Claude Desktop": "claude-desktop",
}


def shows_icon(tray, name):
    wanted = Image.open(ROOT / "src-tauri" / "icons" / "tray" / f"{name}.png").tobytes()

    def is_shown():
        try:
            return Image.open(tray.icon()).tobytes() == wanted
        except FileNotFoundError:
            return False

    return wait_for(is_shown, f"the {name} icon")


def run_pasted(tray, text):
    done = subprocess.run(["sh", "-c", text], env=tray.env, capture_output=True, timeout=DEADLINE)
    assert done.returncode == 0, done.stderr


def test_stop_start_restart_and_quit(tray):
    tray.item("Waiting for Positron")
    assert shows_icon(tray, "waiting")
    assert tray.copy("Copy Endpoint") == tray.endpoint
    ids = {label: item.id for label, item in tray.menu().items()}

    tray.click("Stop")
    tray.item("Stop", enabled=False)
    assert shows_icon(tray, "stopped")
    assert not tray.item("Copy Endpoint").enabled
    assert tray.item("Stopped").id == ids["Waiting for Positron"], "the menu was rebuilt"
    with pytest.raises(ConnectionRefusedError):
        tray.request("tools/list")

    tray.click("Start")
    assert tray.item(tray.endpoint).id == ids[tray.endpoint]
    assert tray.request("tools/list")["result"]["tools"]

    tray.configure("port", 0)
    tray.click("Restart")
    moved = wait_for(lambda: {tray.status()["endpoint"]} - {None, tray.endpoint}).pop()
    tray.item(moved)

    tray.click("Quit")
    assert tray.process.wait(DEADLINE) == 0
    assert not tray.status()["running"]


def test_the_copied_setup_leads_codex_to_a_working_call(new_tray):
    tray = new_tray.start("--kernel", "python")
    codex = Codex(tray)
    run_pasted(tray, tray.copy("Copy Codex Setup"))
    next_step = tray.notification(COPIED).body
    assert "Codex" in next_step and "$positron" in next_step
    tray.item("Python*(idle)")
    tray.call("positron_execute", code="answer = 42")

    [shown] = codex.run([tool_call("positron_variables")]).shown
    assert [(it["name"], it["display_value"]) for it in shown.body["variables"]] == [
        ("answer", "42")
    ]


def test_programs_in_an_awkward_folder_install_the_skill_and_start_at_login(new_tray):
    folder = new_tray.folder / "O'Neil's apps"
    tray = new_tray.install_in(folder).start()

    command = tray.copy("Copy Skill Install")
    assert shlex.split(command)[0] == str(folder / "positron-codex")
    run_pasted(tray, command)
    [request] = Codex(tray).run([], prompt="$positron What is in my session?").requests
    assert "positron_variables" in str(request["input"])

    # As an upgrade does while the app runs.
    tray.program.unlink()
    tray.program.touch()
    entry = Path(tray.env["HOME"], ".config", "autostart", "positron-codex.desktop")
    assert not tray.item("Start at Login").ticked and not entry.exists()
    tray.click("Start at Login")
    wait_for(lambda: entry.exists() and f'Exec="{tray.program}" --automatic' in entry.read_text())
    wait_for(lambda: tray.item("Start at Login").ticked, "the tick")
    tray.click("Start at Login")
    wait_for(lambda: not entry.exists() and not tray.item("Start at Login").ticked)


def test_each_agent_has_its_setup_in_the_menu(tray):
    assert "positron-workbench" in tray.copy("Copy Workbench Setup")
    for name, client in OTHER_AGENTS.items():
        menu = f"Other Agents > {name} > "
        assert tray.copy(menu + "Copy Setup").strip() == tray.cli("setup", client).stdout.strip()
        assert "positron-workbench" in tray.copy(menu + "Copy Workbench Setup")
        assert "skill install" in tray.copy(menu + "Copy Skill Install")


def test_sessions_are_started_shown_undone_and_closed(tray):
    # An agent's first call takes the first-run notice away, which does rebuild the menu.
    tray.call("positron_session")
    tray.click("New Python Session")
    session = tray.item("Python*(idle)")
    assert shows_icon(tray, "connected")
    assert not tray.item("Undo Last Agent Change").enabled

    wait = "while not os.path.exists('go'): time.sleep(0.02)"
    call = tray.begin_call("positron_execute", code=f"import os, time\nkept = 1\n{wait}")
    assert tray.item("Python*(busy)").id == session.id, "the menu was rebuilt"
    assert shows_icon(tray, "running")
    (tray.project / "go").touch()
    assert read_result(call)["success"]

    tray.call("positron_execute", code="del kept; os.environ['SITE'] = 'Mayo'")
    tray.click("Undo Last Agent Change")
    wait_for(lambda: any("kept" in it.body for it in tray.notifications()), "word of the undo")
    assert tray.call("positron_evaluate", code="[kept, os.getenv('SITE')]")["result"] == [1, None]

    tray.click("New R Session")
    tray.item("R*(idle)")
    tray.click("Close Session > Close Python*")
    wait_for(lambda: [it["language"] for it in tray.status()["sessions"]] == ["r"])
    wait_for(lambda: not any(label.startswith("Python") for label in tray.menu()))


def test_access_modes_apply_at_once_and_exactly_one_is_ticked(new_tray):
    tray = new_tray.start("--kernel", "python")
    tray.item("Python*(idle)")

    def choose(mode, value):
        def ticked():
            menu = tray.menu()
            return [label for label in menu if label.startswith("Agent") and menu[label].ticked]

        tray.click(f"Agent Access > {mode}")
        wait_for(lambda: tray.cli("config", "get", "access").stdout.strip() == value)
        wait_for(lambda: ticked() == [f"Agent Access > {mode}"], "the tick")

    choose("Read Only", "read-only")
    choose("Read Only", "read-only")
    assert tray.call("positron_evaluate", code="1").code == "READ_ONLY"

    choose("Ask Before Running", "ask")
    call = tray.begin_call("positron_evaluate", code="1")
    tray.item("Review 1 Request…")
    assert shows_icon(tray, "attention")
    tray.cli("deny", tray.status()["pending"][0]["id"])
    assert read_result(call).code == "DENIED"

    choose("Full Access", "full")
    assert tray.call("positron_evaluate", code="1")["result"] == 1


def test_a_positron_window_is_listed_under_its_own_name(tray):
    workspace = tray.folder / "R&D <b>my_data__2 && more"
    workspace.mkdir()
    with Window(tray, "python", workspace=workspace):
        assert not tray.item(f"Positron: {workspace.name}").enabled
        tray.click("Python*(*)")
        assert wait_for(tray.windows, "the window")
