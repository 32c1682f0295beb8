"""The desktop toolset, on the real `codex app-server`, with a stand-in client and `codesign`."""

import json
import os
import pty
import re
import shutil
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

from support import ROOT
from support.app import App, read_result
from support.processes import wait_until_gone
from support.study import executable
from support.waiting import wait_for

CLIENT = "Contents/SharedSupport/SkyComputerUseClient.app/Contents/MacOS/SkyComputerUseClient"
CODESIGN = """#!/bin/sh
[ "$1 $2 $3" = "--verify --strict -R" ] || exit 2
grep -qxF "$4 $5" "$0.signed" || { echo "failed to satisfy the requirement" >&2; exit 3; }
"""
REQUIREMENT = '=anchor apple generic and certificate leaf[subject.OU] = "2DC432GLL2"'
ACTIONS = {
    "click": {"x": 10.5, "y": -3, "click_count": 2, "mouse_button": "right"},
    "perform_secondary_action": {"element_index": "4", "action": "Raise"},
    "set_value": {"element_index": "4", "value": ""},
    "select_text": {"element_index": "4", "text": "é", "selection": "cursor_after"},
    "scroll": {"element_index": "4", "direction": "down", "pages": 0.5},
    "drag": {"from_x": 1, "from_y": 2, "to_x": 3, "to_y": 4},
    "press_key": {"key": "super+s"},
    "type_text": {"text": 'x <- "$(a)"\n'},
}


class Mac:
    def __init__(self, app, codesign):
        self.app, self.tools, self.codesign = app, app.toolset("desktop"), codesign
        bundle = Path(app.env["HOME"], ".codex/computer-use/Codex Computer Use.app")
        source = (ROOT / "tests/support/computer_use_client.py").read_text()
        self.client = executable(bundle / CLIENT, f"#!{sys.executable} -S\n{source}")
        self.show("0 window Positron")
        self.use_codex(Path(shutil.which("codex")).resolve())

    def use_codex(self, codex):
        self.codex = codex
        self.sign(codex, self.client)
        self.app.configure("computer_use_codex_path", codex)

    def sign(self, *programs):
        lines = [f"{REQUIREMENT} {program}\n" for program in programs]
        Path(f"{self.codesign}.signed").write_text("".join(lines))

    def show(self, text):
        self.client.with_name("screen").write_text(text)

    def calls(self):
        file = self.client.with_name("calls.jsonl")
        return [json.loads(line) for line in file.open()] if file.exists() else []

    def call(self, tool, app="Positron", **arguments):
        return self.tools.call(tool, app=app, **arguments)

    def begin_key(self, key):
        return self.tools.begin_call("press_key", app="Positron", key=key)

    def request(self):
        return wait_for(lambda: self.app.status()["pending"], "a request")[0]

    def allow(self):
        ours, theirs = pty.openpty()
        os.write(ours, b"y\n")
        options = {"stdin": theirs, "stderr": theirs, "capture_output": False}
        assert self.app.cli("approve", self.request()["id"], **options).returncode == 0
        shown = os.read(ours, 9999).decode()
        os.close(ours)
        os.close(theirs)
        return shown


@pytest.fixture
def mac(tmp_path):
    codesign = executable(tmp_path / "codesign", CODESIGN)
    env = {"POSITRON_CODEX_TEST_CODESIGN": str(codesign), "OPENAI_API_KEY": "unused"}
    with App(tmp_path, env=env, computer_use="act") as app:
        yield Mac(app.start(), codesign)


def test_elsewhere_than_macos_it_says_so(app):
    tools = app.toolset("desktop")
    for mode in ["off", "act"]:
        app.configure("computer_use", mode)
        refusals = [tools.call("computer_use_status"), tools.call("click", app="Positron")]
        assert {(it.code, it.message) for it in refusals} == {
            ("UNSUPPORTED", "Computer Use exists only on macOS.")
        }


def test_all_methods_pass_through_one_thread_with_no_credentials_and_no_model(mac):
    secrets = mac.client.parents[7] / ".env"
    secrets.write_text("OPENAI_API_KEY=unused\n")
    listed = mac.tools.request("tools/list")["result"]["tools"]

    status, apps = mac.tools.call("computer_use_status"), mac.tools.call("list_apps")
    state = mac.call("get_app_state", disableDiff=True)
    waiting = [mac.tools.begin_call(tool, app="Positron", **it) for tool, it in ACTIONS.items()]

    assert [read_result(it)["text"] for it in waiting] == [f"did {tool}" for tool in ACTIONS]
    looks = {tool["name"] for tool in listed if tool["annotations"]["readOnlyHint"]}
    assert looks == {"computer_use_status", "list_apps", "get_app_state"}
    assert {tool["name"] for tool in listed} - looks == set(ACTIONS)
    assert (status["mode"], status["apps"]) == ("act", ["Positron"])
    assert apps["text"] == "Positron — co.posit.positron [running]"
    assert state["text"] == "0 window Positron" and state.images[0].startswith(b"\x89PNG")
    calls = mac.calls()
    expected = {tool: {"app": "Positron", **it} for tool, it in ACTIONS.items()}
    assert {it["name"]: it["arguments"] for it in calls[2:]} == expected
    (turn,) = {json.dumps([it["pid"], it["meta"]["x-codex-turn-metadata"]]) for it in calls}
    pid, turn = json.loads(turn)
    codex = psutil.Process(pid).parent()
    home = Path(codex.environ()["CODEX_HOME"])
    assert "OPENAI_API_KEY" not in codex.environ()
    assert not (home / ".env").exists() and not (home / "auth.json").exists()
    # Nothing answers at the model's address, so a request would still wait there.
    provider = tomllib.loads((home / "config.toml").read_text())["model_providers"]["none"]
    port = int(re.search(r":(\d+)", provider["base_url"])[1])
    assert [it for it in psutil.net_connections() if it.raddr and it.raddr.port == port] == []

    mac.app.quit()

    ended = {"type": "agent-turn-complete", "thread-id": turn["thread_id"]}
    assert mac.calls()[-1]["arguments"] == {**ended, "turn-id": turn["turn_id"]}
    wait_until_gone([pid, codex.pid])
    assert not home.exists()


def test_each_gate_holds_before_anything_is_started(mac):
    def refusal(setting, value, tool="press_key", **arguments):
        mac.app.configure(setting, value)
        return mac.call(tool, **({"key": "a"} if tool == "press_key" else {}), **arguments)

    assert "Only these apps" in mac.call("get_app_state", app="Mail").message
    for ours in ["positron-codex", "org.positron-codex.tray"]:
        assert "user alone" in refusal("computer_use_apps", f"Mail, {ours}", app=ours).message
    assert refusal("access", "read-only").code == "READ_ONLY"
    mac.app.configure("access", "full")
    assert "only look" in refusal("computer_use", "look").message
    assert refusal("private_data", "true", "get_app_state").code == "PRIVATE"
    mac.app.configure("private_data", "false")
    assert "is off" in refusal("computer_use", "off", "get_app_state").message
    assert mac.calls() == []
    assert not refusal("computer_use", "look", "get_app_state", app="mail").is_error


def test_a_part_that_is_missing_or_not_signed_is_not_started(mac):
    for signed, other in [(mac.codex, mac.client), (mac.client, mac.codex)]:
        mac.sign(signed)
        assert f"{other} has no valid signature" in mac.call("get_app_state").message
    elsewhere = mac.app.folder / "Other.app"
    mac.sign(mac.codex, mac.client)
    mac.app.configure("computer_use_app_path", elsewhere)
    assert f"Looked in: {elsewhere / CLIENT}" in mac.tools.call("computer_use_status").message
    shutil.copytree(mac.client.parents[5], elsewhere)
    assert "no valid signature" in mac.call("get_app_state").message
    mac.app.configure("computer_use_codex_path", "")
    assert mac.call("get_app_state").message.count("/Applications/ChatGPT.app") == 2
    assert mac.calls() == []


def test_an_elicitation_goes_to_the_user_even_with_full_access(mac):
    waiting = mac.begin_key("ask")
    assert "Allow Codex to use Positron?" in mac.allow()
    assert read_result(waiting)["text"] == "accept"

    waiting = mac.begin_key("ask")
    mac.app.cli("deny", mac.request()["id"])
    assert read_result(waiting)["text"] == "decline"
    assert mac.call("press_key", key="form")["text"] == "decline"
    assert mac.call("press_key", key="fail").message == "Computer Use says: No such key."


def test_nothing_acts_while_another_request_waits(mac):
    mac.app.configure("access", "ask")
    first = mac.begin_key("a")
    mac.request()
    second = mac.begin_key("b")
    wait_for(lambda: len(mac.app.status()["pending"]) == 2, "both requests")

    mac.allow()
    assert "A request waits" in read_result(first).message
    assert not mac.call("get_app_state").is_error
    mac.allow()

    assert read_result(second)["text"] == "did press_key"
    assert [it["arguments"].get("key") for it in mac.calls()] == [None, "b"]


def test_long_text_is_cut_and_the_rest_is_in_a_private_file_until_stop(mac):
    mac.show(whole := "".join(f"{number} cell é\n" for number in range(9000)))

    state = mac.call("get_app_state")

    file = Path(state["full_text_file"])
    assert len(state.text.encode()) <= 24_000 and "characters left out" in state["text"]
    assert file.read_text() == whole and file.stat().st_mode & 0o077 == 0
    hanging = mac.begin_key("hang")
    wait_for(lambda: len(mac.calls()) == 2, "the call")
    mac.app.cli("stop")
    assert read_result(hanging).code == "SERVER_STOPPED"
    wait_until_gone([mac.calls()[0]["pid"]])
    assert not file.exists()


def test_a_model_turn_is_fatal(mac):
    turn = json.dumps({"method": "turn/started", "params": {}})
    script = f"#!/bin/sh\necho $$ > \"$0.pid\"; echo '{turn}'; exec '{mac.codex}' \"$@\"\n"
    mac.use_codex(executable(mac.app.folder / "codex", script))

    assert "model turn" in mac.call("get_app_state").message
    wait_until_gone([int((mac.app.folder / "codex.pid").read_text())])
    assert mac.calls() == []


@pytest.mark.parametrize("agent", ["codex", "pi", "claude-code", "opencode"])
def test_setup_registers_it_as_an_entry_of_its_own(app, agent):
    printed = app.cli("setup", agent, "--toolset", "desktop", "--http").stdout

    assert "positron-desktop" in printed and f"{app.endpoint}/desktop" in printed
