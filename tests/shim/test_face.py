"""The status bar, commands, settings and prompts."""

import json

from shim.face import command, shown, status
from support import ROOT
from support.view import View
from support.waiting import free_port, wait_for
from support.window import Window


def test_the_commands_act_on_the_app_and_the_status_bar_follows(app, window):
    wait_for(lambda: status(window)["text"] == "$(plug) Positron MCP")
    assert app.endpoint in status(window)["tooltip"]

    command(window, "stop")
    assert not app.status()["listening"]
    wait_for(lambda: status(window)["text"].endswith("stopped"))
    command(window, "copyEndpoint")
    assert window.transcript("message")[-1]["level"] == "error"

    for name in ("start", "restart"):
        command(window, name)
        assert app.status()["listening"]
    wait_for(lambda: app.endpoint in status(window)["tooltip"])

    command(window, "showEndpoint")
    assert shown(window, "message", app.endpoint)["buttons"][0] == "Copy Endpoint"
    for name in ("copyEndpoint", "copyCodexSetup", "copyCodexSkillInstall"):
        command(window, name)
    endpoint, setup, skill = (entry["text"] for entry in window.transcript("clipboard"))
    assert endpoint == app.endpoint and "skill install" in skill
    assert setup.startswith("codex mcp add") and setup.endswith(" stdio")


def test_undo_is_in_the_palette_and_no_log_holds_code(app, window):
    window.type("marker <- 'MARKER'")
    code = "marker <- 'gone'; options(digits = 3); stop('MARKER')"
    assert app.call("positron_execute", code=code)["undoable"]
    window.type(":console python")
    elsewhere = app.call("positron_execute", code="later = 1")["session_id"]
    window.type(":foreground 1")

    command(window, "undoLastAgentChange")
    command(window, "showDiagnostics")

    assert "MARKER" in window.type("marker") and "3.141593" in window.type("pi")
    assert app.call("positron_evaluate", code="later", session_id=elsewhere)["result"] == 1
    assert app.endpoint in shown(window, "log", "Diagnostics")["text"]
    assert "marker" not in json.dumps(window.transcript("log")).lower()


def test_the_first_run_offers_both_commands_and_is_not_shown_again(app, window):
    window.type(":press Copy Codex Setup")
    window.type(":press Copy Skill Install")
    shown(window, "clipboard", "skill install")
    assert "codex mcp add" in window.transcript("clipboard")[0]["text"]

    wait_for(lambda: View(app).notice("first_run") is None, "the dismissal")
    seen = len(window.transcript("message"))
    window.type(":reload")
    app.close()
    app.start()
    window.type(":listed")
    assert window.transcript("message")[seen:] == []


def test_a_port_change_in_positron_asks_before_anything_restarts(app, window):
    old, port = app.endpoint, free_port()

    window.type(f":set positronCodexMcp.port {port}")

    notice = shown(window, "message", "The port changed")
    assert notice["buttons"] == ["Restart & Copy Setup", "Copy Setup Only"]
    assert str(port) in notice["text"] and app.status()["endpoint"] == old

    window.type(":press Restart & Copy Setup")
    shown(window, "clipboard", "codex mcp add")
    app.endpoint = app.status()["endpoint"]
    assert app.endpoint == f"http://127.0.0.1:{port}/mcp"
    assert app.call("positron_evaluate", code="1 + 1")["result"] == 2


def test_only_a_change_of_a_setting_is_passed_on_even_if_the_app_is_down(app, window):
    def setting(key):
        return app.cli("config", "get", key).stdout.strip()

    port = setting("port")
    window.type(":set positronCodexMcp.maxOutputCharacters 5")
    assert shown(window, "message", "max_output_characters")["level"] == "error"

    app.close()
    wait_for(lambda: "unavailable" in status(window)["text"])
    window.type(":set positronCodexMcp.executionTimeoutMs 5000")
    app.start()

    wait_for(lambda: setting("execution_timeout_ms") == "5000")
    assert (setting("port"), setting("auto_start")) == (port, "true")


def test_a_project_cannot_set_our_settings():
    manifest = json.loads((ROOT / "shim-extension" / "package.json").read_text())
    settings = manifest["contributes"]["configuration"]["properties"]
    assert [setting["scope"] for setting in settings.values()] == ["machine"] * 4


def test_beside_the_original_extension_it_works_and_offers_to_uninstall_that(app):
    original = "kv9898.positron-codex-mcp"
    with Window(app, "r", "--extension", original) as window:
        assert original in window.transcript("message")[0]["text"]
        assert app.call("positron_evaluate", code="1 + 1")["result"] == 2
        assert window.transcript("ide_command") == []

        window.type(":press Uninstall It")
        window.type(":press Reload Window")

        wait_for(lambda: len(window.transcript("ide_command")) == 2)
        assert [(it["command"], it["args"]) for it in window.transcript("ide_command")] == [
            ("workbench.extensions.uninstallExtension", [original]),
            ("workbench.action.reloadWindow", []),
        ]
