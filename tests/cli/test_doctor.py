import json
import os
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support import PROGRAMS
from support.app import App
from support.codex import Codex
from support.notebook import Document, code_cells
from support.processes import frozen
from support.view import View
from support.window import Window

CHECKS = """version settings app port link extension api session permissions proxy codex
    connection skill sandbox""".split()


def doctor(app, *options, **variables):
    """The checks by name. Each run also shows that no path of the user's is in the report."""
    done = app.cli("doctor", "--json", *options, env={**app.env, **variables})
    assert str(app.folder) not in done.stdout + done.stderr
    report = json.loads(done.stdout)
    statuses = [check["status"] for check in report["checks"]]
    assert (report["ok"], done.returncode) == ((False, 1) if "failed" in statuses else (True, 0))
    for check in report["checks"]:
        assert bool(check["fix"]) == (check["status"] in ("warning", "failed"))
    return {check["name"]: check for check in report["checks"]}


def said(check):
    return f"{check['status']}: {check['detail']} {check['fix']}"


def test_a_whole_set_up_passes_and_a_stalled_window_shows(tmp_path):
    with App(tmp_path, require_token=True, client_entry="secret") as app:
        Codex(app.start()).add_config(app.cli("setup", "--http", "--config").stdout)
        app.cli("skill", "install")
        workspace = tmp_path / "secret-study"
        workspace.mkdir()
        with Window(app, "python", workspace=workspace) as window:
            done = app.cli("doctor")
            lines = [line.split()[:2] for line in done.stdout.splitlines()]
            assert (lines, done.returncode) == ([["ok", name] for name in CHECKS], 0), done.stdout
            assert "secret" not in done.stdout
            assert app.cli("token", "show").stdout.strip() not in done.stdout

            with frozen(window.process):
                assert said(doctor(app)["link"]).startswith(
                    "failed: The link to 1 window is stalled"
                )
                assert "link stalled" in app.cli("status").stdout


def test_with_nothing_set_up_it_says_what_to_do_and_starts_nothing(offline):
    checks = doctor(offline, "--live")
    assert list(checks) == [*CHECKS, "live"]
    assert "positron-codex start" in checks["app"]["fix"]
    assert "positron-codex setup" in checks["codex"]["fix"]
    assert "positron-codex skill install" in checks["skill"]["fix"]
    assert checks["live"]["status"] == "failed"
    assert not offline.status()["running"]


def test_names_what_positron_lacks(app):
    with Window(app, "python", "--without", "runtime.getConsoleHistory"):
        assert "lacks runtime.getConsoleHistory" in doctor(app)["api"]["detail"]


def test_tells_a_taken_port_from_a_stopped_server(offline):
    with socket.create_server(("127.0.0.1", urlsplit(offline.endpoint).port)):
        checks = doctor(offline.start(listening=False))
    assert said(checks["port"]).startswith("failed: The app could not listen")
    assert checks["link"]["status"] == checks["session"]["status"] == "failed"
    offline.cli("stop")
    assert said(doctor(offline)["port"]).startswith("failed: The server is stopped")


def test_names_the_line_of_a_broken_file_and_not_its_text(offline):
    (offline.home / "settings.toml").write_text('port = 1\naccess = "secret"\n')
    check = said(doctor(offline)["settings"])
    assert check.startswith("failed: settings.toml is broken at line 2")
    assert "secret" not in check


def test_finds_open_doors_and_an_old_skill(offline):
    offline.configure("require_same_user", "false")
    skill = Path(offline.cli("skill", "install").stdout.strip())
    skill.write_text("An earlier version.")
    os.utime(skill, (time.time() - 40.5 * 86400,) * 2)
    checks = doctor(offline, PATH="/nonexistent")
    assert said(checks["permissions"]).startswith("warning: Every account")
    assert "installed 40 days ago, is not this version's" in checks["skill"]["detail"]
    assert checks["codex"]["status"] == "skipped"

    offline.home.chmod(0o777)
    assert doctor(offline)["permissions"]["status"] == "failed"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('url = "URL/old"', "failed: Its entry has another address"),
        ('url = "URL"', "failed: Its entry lacks the current token"),
        ('url = "URL"\nenabled = false', "failed: Its entry is disabled"),
        ('url = "URL"\nbearer_token_env_var = "MINE"', "omit_tools_from"),
        ('command = "/gone/positron-codex"\nargs = ["stdio"]', "a program that is not there"),
        (f'command = "{PROGRAMS}/positron-codex"\nargs = ["stdio"]', "another POSITRON_CODEX_HOME"),
        ('command = "positron-mcp"', "Posit's own server"),
        ("tool_timeout_sec = 1", "failed: Codex cannot load its configuration"),
    ],
)
def test_finds_what_is_wrong_with_codexs_entry(offline, entry, expected):
    offline.configure("require_token", "true")
    offline.cli("token", "rotate")
    Codex(offline).add_config(f"[mcp_servers.positron]\n{entry.replace('URL', offline.endpoint)}")
    assert expected in said(doctor(offline)["codex"])


def test_names_a_proxy_that_our_own_links_ignore_and_offers_stdio(app):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://ann:secret@127.0.0.1:{proxy.getsockname()[1]}"
        checks = doctor(app, HTTP_PROXY=address)
        call = app.cli("call", "positron_session", env={**app.env, "HTTP_PROXY": address})
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "NO_ACTIVE_RUNTIME" in call.stdout
    assert checks["port"]["status"] == "ok"
    assert said(checks["proxy"]).startswith("warning: HTTP_PROXY is set")
    assert "setup --stdio" in checks["proxy"]["fix"]
    assert "secret" not in said(checks["proxy"])
    exempt = doctor(app, HTTP_PROXY=address, no_proxy="localhost, 127.0.0.1")
    assert exempt["proxy"]["status"] == "ok"


@pytest.mark.parametrize("way", ["--http", "--stdio"])
def test_the_real_codex_proves_the_connection_and_leaves_no_trace(app, way):
    codex, view = Codex(app), View(app)
    started = app.folder / "started"
    codex.add_config(f'[mcp_servers.other]\ncommand = "touch"\nargs = ["{started}"]')
    app.cli("setup", way, "--apply", "--yes")
    config = codex.config.read_text()

    assert said(doctor(app)["connection"]).startswith("ok: Codex called a tool")

    assert codex.config.read_text() == config and not started.exists()
    assert not view.snapshot()["checklist"]["agent_has_called"]
    assert [*view.host_folder.glob("codex-*"), *view.host_folder.glob("activity*")] == []
    codex.add_config('disabled_tools = ["positron_session"]')
    assert said(doctor(app)["connection"]).startswith("failed: Codex could not call")


def test_no_agent_can_hide_its_calls_as_the_doctors(app):
    call = {"name": "positron_evaluate", "arguments": {"code": "1"}}
    marked = app.call("positron_evaluate", code="1", _meta={"positron-codex/doctor": True})
    assert marked.body == {"pid": app.process.pid}
    app.request("tools/call", call, {"User-Agent": "positron-codex doctor"})
    [line] = (View(app).host_folder / "activity.jsonl").read_text().splitlines()
    assert json.loads(line)["client"] == "Agent"


def live_checks(live):
    checks = doctor(live.app, "--live")
    assert "secret" not in json.dumps(checks)
    prefix = f"{live.language}."
    return {name.removeprefix(prefix): it for name, it in checks.items() if name.startswith(prefix)}


@pytest.mark.only("positron")
def test_live_tries_every_tool_and_leaves_the_variables_as_they_were(live):
    live.type(
        r='secret <- "secret"; plot(1:3)',
        python="secret = 'secret'; import pandas, matplotlib.pyplot as p; p.plot([1]); p.show()",
    )
    before = live.call("positron_variables")["variables"]
    checks = live_checks(live)
    assert [said(check) for check in checks.values() if check["status"] != "ok"] == []
    tools = [tool["name"] for tool in live.app.request("tools/list")["result"]["tools"]]
    assert {tool.removeprefix("positron_") for tool in tools} <= set(checks)
    assert live.call("positron_variables")["variables"] == before


@pytest.mark.only("positron", "r")
def test_live_reads_an_open_notebook_and_leaves_it_as_it_was(live):
    with Document(live, "a.ipynb", cells=code_cells("secret"), kernel="r") as notebook:
        runs = live.window.transcript("cell_run")
        checks = live_checks(live)
        for name in ["notebook", "notebook_edit", "notebook_document", "notebook_checkpoint"]:
            assert checks[name]["status"] == "ok"
        assert (notebook.sources, live.window.transcript("cell_run")) == (["secret"], runs)


@pytest.mark.only("positron", "python")
def test_live_runs_no_code_in_a_busy_session_or_without_full_access(live):
    with live.user_is_busy():
        assert "not idle" in live_checks(live)["tools"]["detail"]
    with live.setting("access", "ask"):
        assert "needs full access" in live_checks(live)["tools"]["detail"]


def test_live_asks_for_nothing_while_data_is_private(tmp_path):
    with App(tmp_path, private_data=True) as app:
        app.start("--kernel", "python").call("positron_session")
        checks = json.loads(app.cli("doctor", "--live", "--json").stdout)["checks"]
        assert (checks[-1]["name"], checks[-1]["status"]) == ("live", "skipped")
