import json
import socket
from pathlib import Path

import pytest

from support.app import App
from support.raw_http import fetch, port_of
from support.view import CommandError, View
from support.waiting import free_port, wait_for


def labels(notice):
    return [button["label"] for button in notice["buttons"]]


def save(file, text):
    """In one step, so that the app never reads an empty file on the way."""
    draft = file.with_name("draft")
    draft.write_text(text)
    draft.replace(file)


def misspell(file, key, typo):
    save(file, file.read_text().replace(key, typo))


def test_the_first_run_notice_comes_once(app, view):
    notice = view.notice("first_run")
    assert app.endpoint in notice["body"]
    assert labels(notice) == ["Copy Codex Setup", "Copy Skill Install", "Show Instructions"]
    setup = view.press(notice, "Copy Codex Setup")
    assert setup["clipboard"].startswith("codex mcp add positron ")
    assert setup["message"] == "Copied. Run it in a terminal, reload Codex, and try `$positron`."
    assert view.press(notice, "Copy Skill Install")["clipboard"].endswith(" skill install")
    assert "positron-codex setup" in view.press(notice, "Show Instructions")["message"]

    view.command("dismiss_notice", id=notice["id"])
    view.command("restart")
    assert view.snapshot()["notices"] == []
    app.close()
    app.start()
    assert view.snapshot()["notices"] == []
    assert json.loads((app.home / "state.json").read_text())["version"] == 1


def test_the_first_run_notice_goes_when_an_agent_has_called(app, view):
    view.notice("first_run")
    app.call("positron_session")
    assert view.snapshot()["notices"] == []


@pytest.mark.parametrize("display, ending", [("", " stdio"), (":0", "/mcp")])
def test_the_copied_setup_is_the_one_that_the_command_prints(tmp_path, display, ending):
    with App(tmp_path, env={"DISPLAY": display}) as app:
        copied = View(app.start()).command("copy_setup", agent="codex")["clipboard"]
        assert copied.endswith(ending)
        assert copied == app.cli("setup").stdout.strip()


def test_a_port_taken_while_the_server_is_stopped_is_not_copied(tmp_path):
    with App(tmp_path, env={"DISPLAY": ":0"}, auto_start=False) as app:
        view = View(app.start(listening=False))
        assert view.command("copy_setup", agent="codex")["clipboard"].endswith(app.endpoint)
        with socket.create_server(("127.0.0.1", port_of(app))):
            copied = view.command("copy_setup", agent="codex")["clipboard"]
            assert copied.endswith(" stdio")
            assert copied == app.cli("setup").stdout.strip()


def test_the_first_run_notice_lasts_as_long_as_its_address(app, view):
    view.command("restart")
    assert app.endpoint in view.notice("first_run")["body"]
    app.configure("port", free_port())
    view.command("restart")
    assert view.notice("first_run") is None


def test_the_checklist_ticks_itself(app, view):
    def ticked():
        return {step for step, is_done in view.snapshot()["checklist"].items() if is_done}

    app.cli("call", "positron_session")
    assert ticked() == set()
    app.call("positron_session")
    assert ticked() == {"agent_has_called"}
    app.cli("skill", "install")
    assert ticked() == {"agent_has_called", "skill_installed"}
    app.close()
    app.start()
    assert ticked() == {"agent_has_called", "skill_installed"}


def test_a_port_edited_in_the_file_waits_for_the_user(app, view):
    old, new = port_of(app), free_port()
    save(app.home / "settings.toml", f"port = {new}\n")
    notice = view.wait_for_notice("port_changed")
    assert f"from {old} to {new}" in notice["body"]
    assert labels(notice) == ["Restart & Copy Setup", "Copy Setup Only"]

    command = f"codex mcp add positron --url http://127.0.0.1:{new}/mcp"
    assert view.press(notice, "Copy Setup Only")["clipboard"] == command
    assert app.status()["endpoint"] == app.endpoint
    assert fetch(app).status == 200

    assert view.press(notice, "Restart & Copy Setup")["clipboard"] == command
    with pytest.raises(ConnectionRefusedError):
        fetch(app)
    app.endpoint = app.status()["endpoint"]
    assert (port_of(app), fetch(app).status) == (new, 200)
    assert view.snapshot()["notices"] == []


def test_a_port_change_warns_of_the_keys_that_codex_would_drop(app, view):
    codex = Path(app.env["HOME"]) / ".codex"
    codex.mkdir()
    entry = f'[mcp_servers.positron]\nurl = "{app.endpoint}"\ntool_timeout_sec = 600\n'
    (codex / "config.toml").write_text(entry)
    app.configure("port", free_port())
    assert "drops your `tool_timeout_sec`" in view.wait_for_notice("port_changed")["body"]

    view.command("set_setting", key="port", value=str(port_of(app)))
    assert view.notice("port_changed") is None


def test_port_0_warns_that_the_address_will_not_last(app, view):
    view.command("set_setting", key="port", value="0")
    notice = view.wait_for_notice("port_changed")
    assert "will not last" in notice["body"]
    with pytest.raises(CommandError, match="no address until"):
        view.press(notice, "Copy Setup Only")
    reply = view.press(notice, "Restart & Copy Setup")
    assert reply["clipboard"].endswith(app.status()["endpoint"])
    assert "will not last" in reply["message"]


def test_changing_the_port_setting_ends_the_port_option(tmp_path):
    with App(tmp_path) as app:
        view, new = View(app.start("--port", "0")), free_port()
        app.configure("port", new)
        assert f"from {port_of(app)} to {new}" in view.wait_for_notice("port_changed")["body"]
        app.cli("restart")
        assert app.status()["endpoint"] == f"http://127.0.0.1:{new}/mcp"


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda file: save(file, '# mine\nrequire_token = "\n'), "line 2"),
        (lambda file: file.write_text(""), "missing or empty"),
        (lambda file: file.write_text("\n"), "missing or empty"),
        (lambda file: file.write_text("# mine\nformat_version = 1\n"), "missing or empty"),
        (lambda file: misspell(file, "access", "mode"), "`access` is no longer"),
        (lambda file: misspell(file, "require_token", "token"), "`require_token` is no longer"),
        (Path.unlink, "missing or empty"),
    ],
    ids=["broken", "emptied", "blank", "no-keys", "access-typo", "token-typo", "removed"],
)
def test_a_damaged_file_keeps_the_last_good_settings(tmp_path, damage, cause):
    with App(tmp_path, require_token=True, access="read-only") as app:
        view, file = View(app.start()), app.home / "settings.toml"
        good = view.snapshot()["settings"]
        damage(file)
        assert cause in view.wait_for_notice("settings_problem")["body"]
        view.command("restart")
        assert view.snapshot()["settings"] == good
        assert fetch(app).status == 401

        file.write_text(f"port = {port_of(app)}\n")
        wait_for(lambda: fetch(app).status == 200, "the mended file to apply")
        assert view.notice("settings_problem") is None


def test_with_a_broken_file_at_its_start_it_serves_nothing_until_that_is_mended(tmp_path):
    with App(tmp_path) as app:
        file = app.home / "settings.toml"
        broken = file.read_text() + 'access = "sometimes"\n'
        file.write_text(broken)
        view = View(app.start(listening=False))
        assert "line 2" in view.notice("settings_problem")["body"]
        assert "line 2" in app.cli("start").stderr
        assert "SERVER_STOPPED" in app.cli("call", "positron_session").stdout
        with pytest.raises(CommandError, match="line 2"):
            view.command("set_setting", key="auto_start", value="true")
        assert file.read_text() == broken

        save(file, broken.replace("sometimes", "ask"))
        assert wait_for(lambda: app.status()["endpoint"], "the listener") == app.endpoint


def test_an_unknown_key_warns_and_the_rest_applies(app, view):
    with (app.home / "settings.toml").open("a") as file:
        file.write('prot = 1\non_timeout = "Continue"\n')
    assert "`port`" in view.wait_for_notice("settings_problem")["body"]
    wait_for(lambda: view.snapshot()["settings"]["on_timeout"] == "continue", "the rest to apply")


def test_a_misspelt_restriction_holds_from_the_start_until_it_is_lifted(tmp_path):
    with App(tmp_path, acess="read-only", require_tokn=True) as app:
        view = View(app.start())
        view.command("refresh")

        assert view.snapshot()["settings"]["access"] == "read-only"
        assert fetch(app).status == 401
        assert view.notice("settings_problem")["body"].count("it counts as") == 2
        assert "no longer" not in view.notice("settings_problem")["body"]

        app.configure("access", "full")
        assert view.snapshot()["settings"]["access"] == "full"


@pytest.mark.parametrize("by", ["command line", "window"])
def test_a_change_to_an_emptied_file_keeps_the_settings_in_force(tmp_path, by):
    with App(tmp_path, require_token=True, access="read-only") as app:
        view = View(app.start())
        expected = {**view.snapshot()["settings"], "on_timeout": "continue"}
        (app.home / "settings.toml").write_text("")

        if by == "window":
            view.command("set_setting", key="on_timeout", value="continue")
        else:
            app.configure("on_timeout", "continue")

        assert view.snapshot()["settings"] == expected
        app.close()
        assert View(app.start()).snapshot()["settings"] == expected


def test_an_unknown_key_does_not_stop_the_user_from_lifting_a_restriction(tmp_path):
    with App(tmp_path, access="read-only", colour="red") as app:
        view = View(app.start())
        app.configure("access", "full")
        assert view.snapshot()["settings"]["access"] == "full"


def test_a_settings_file_that_is_a_link_is_watched_behind_it(tmp_path):
    with App(tmp_path) as app:
        target = (app.home / "settings.toml").rename(app.project / "dotfile.toml")
        (app.home / "settings.toml").symlink_to(target)
        view = View(app.start())
        target.write_text(target.read_text() + 'access = "ask"\n')
        wait_for(lambda: view.snapshot()["settings"]["access"] == "ask", "the edit to apply")
