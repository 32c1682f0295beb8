import json
import shlex
import socket
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import ROOT
from support.codex import CODE_MODE_MODEL, Codex, tool_call
from support.waiting import wait_for
from support.window import Window

ALLOW = 'default_tools_approval_mode = "approve"'
SKILL = (ROOT / "skills" / "positron" / "SKILL.md").read_text()


def run_installed(folder, app, *arguments):
    command = [folder / "positron-codex", *arguments]
    return subprocess.run(command, env=app.env, capture_output=True, text=True, check=True).stdout


def reaches_the_app(codex):
    """With no session, only the app itself gives this answer."""
    [shown] = codex.run([tool_call("positron_session")]).shown
    return "NO_ACTIVE_RUNTIME" in shown.text


def test_the_default_is_http_with_a_display_and_stdio_without(offline):
    with_display = {**offline.env, "DISPLAY": ":0"}
    http = f"codex mcp add positron --url {offline.endpoint}\n"
    assert offline.cli("setup", env=with_display).stdout == http
    assert offline.cli("setup", "--http").stdout == http
    stdio = offline.cli("setup").stdout
    assert stdio.endswith("/positron-codex stdio\n")
    assert offline.cli("setup", "--stdio", env=with_display).stdout == stdio


def test_a_taken_port_gives_stdio_even_if_the_app_is_not_running(offline):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        offline.configure("port", holder.getsockname()[1])
        done = offline.cli("setup", env={**offline.env, "DISPLAY": ":0"})
        assert done.stdout.endswith(" stdio\n")
        assert "Another program" in done.stderr
        done = offline.cli("setup", "--http")
        assert (done.returncode, done.stdout) == (1, "")


def test_a_proxy_gives_stdio_unless_it_exempts_our_address(offline):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://ann:secret@127.0.0.1:{proxy.getsockname()[1]}"
        env = {**offline.env, "DISPLAY": ":0", "http_proxy": address}
        for exceptions, is_exempt in [("localhost,*", False), ("localhost, 127.0.0.1", True)]:
            done = offline.cli("setup", env={**env, "NO_PROXY": exceptions})
            assert (offline.endpoint in done.stdout) == is_exempt
            assert ("http_proxy is set" in done.stderr) != is_exempt
        insisted = offline.cli("setup", "--http", env=env)
    assert offline.endpoint in insisted.stdout
    assert "http_proxy is set" in insisted.stderr and "secret" not in insisted.stderr


def test_port_0_has_no_address_until_the_app_listens_and_then_warns(offline):
    offline.configure("port", 0)
    done = offline.cli("setup", "--http")
    assert (done.returncode, done.stdout) == (1, "")
    done = offline.start().cli("setup", "--http")
    assert offline.endpoint in done.stdout
    assert "will not last" in done.stderr


@pytest.mark.parametrize("require_token", ["false", "true"])
def test_the_codex_commands_replace_an_old_entry_and_lead_to_a_call(app, paste, require_token):
    app.configure("require_token", require_token)
    codex = Codex(app)
    codex.add_config(f'[mcp_servers]\npositron = {{ url = "{app.endpoint}/old" }}')
    commands = app.cli("setup", "--http").stdout
    paste(commands, codex.env)
    paste(commands, codex.env)
    assert reaches_the_app(codex)


def test_the_token_goes_into_a_moved_codex_home_and_stays_private(app, paste):
    app.configure("require_token", "true")
    moved = app.folder / "my codex"
    moved.mkdir()
    paste(app.cli("setup", "--http").stdout, {**app.env, "CODEX_HOME": str(moved)})
    config = moved / "config.toml"
    headers = tomllib.loads(config.read_text())["mcp_servers"]["positron"]["http_headers"]
    assert headers == {"Authorization": f"Bearer {app.cli('token', 'show').stdout.strip()}"}
    assert config.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("form", ["commands", "config"])
def test_codex_works_over_stdio_from_an_awkward_folder(app, paste, awkward_folder, form):
    codex = Codex(app)
    if form == "commands":
        paste(run_installed(awkward_folder, app, "setup"), codex.env)
    else:
        codex.add_config(run_installed(awkward_folder, app, "setup", "--config"))
    app.cli("stop")
    # Only the app in the moved home is stopped, so the entry must have carried that home.
    [shown] = codex.run([tool_call("positron_session")]).shown
    assert "SERVER_STOPPED" in shown.text


@pytest.mark.only("kernel", "python")
@pytest.mark.parametrize("require_token", ["false", "true"])
def test_the_codex_config_shows_plots_to_a_code_mode_model(live, require_token):
    with live.setting("require_token", require_token):
        codex = Codex(live.app)
        codex.add_config(live.app.cli("setup", "--http", "--config").stdout + ALLOW)
        code = "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()"
        [shown] = codex.run([tool_call("positron_execute", code=code)], CODE_MODE_MODEL).shown
    assert len(shown.images) == 1


def test_the_workbench_is_a_second_entry_that_codex_can_use(offline, paste, awkward_folder):
    codex = Codex(offline)
    paste(run_installed(awkward_folder, offline, "setup"), codex.env)
    paste(run_installed(awkward_folder, offline, "setup", "--workbench"), codex.env)
    servers = tomllib.loads(codex.config.read_text())["mcp_servers"]
    assert list(servers) == ["positron", "positron-workbench"]

    header = "[mcp_servers.positron-workbench]\n"
    codex.config.write_text(codex.config.read_text().replace(header, f"{header}{ALLOW}\n"))
    [shown] = codex.run([tool_call("send", server="positron_workbench", python="6 * 7007")]).shown
    assert "42042" in shown.text


def test_the_copied_skill_command_gives_a_skill_that_codex_loads(offline, paste, awkward_folder):
    run_installed(awkward_folder, offline, "start")
    with Window(offline, "python") as window:
        window.type(":command positronCodexMcp.copyCodexSkillInstall")
        [copied] = wait_for(lambda: window.transcript("clipboard"), "the copy")
    assert shlex.split(copied["text"])[0] == str(awkward_folder / "positron-codex")
    paste(copied["text"], offline.env)
    file = Path(offline.env["HOME"]) / ".agents" / "skills" / "positron" / "SKILL.md"
    assert file.read_text() == SKILL
    [request] = Codex(offline).run([], prompt="$positron").requests
    assert json.dumps(SKILL.strip().splitlines()[-1])[1:-1] in json.dumps(request)


def test_skill_install_replaces_an_old_copy_and_names_a_folder_that_it_cannot_use(offline):
    file = offline.project / "it's here" / "positron" / "SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text("old")
    assert offline.cli("skill", "install", "--dir", "it's here").returncode == 0
    assert file.read_text() == SKILL

    done = offline.cli("skill", "install", "--dir", file)
    assert done.returncode == 1
    assert str(file) in done.stderr


def test_skill_install_reads_a_quoted_tilde_as_the_home_folder(offline):
    assert offline.cli("skill", "install", "--dir", "~/x").returncode == 0
    assert (Path(offline.env["HOME"]) / "x" / "positron" / "SKILL.md").read_text() == SKILL
    assert list(offline.project.iterdir()) == []


def test_warns_of_the_keys_that_codex_would_drop_and_edits_nothing(offline):
    offline.configure("require_token", "true")
    codex = Codex(offline)
    codex.add_config(offline.cli("setup", "--http", "--config").stdout)
    offline.configure("require_token", "false")
    assert "warning" not in offline.cli("setup", "--http", "--config").stderr

    codex.add_config('tool_timeout_sec = 9\n[mcp_servers.positron.tools.x]\napproval_mode = "auto"')
    before = codex.config.read_text()
    done = offline.cli("setup", "--http")
    assert "drops your `omit_tools_from`, `tool_timeout_sec`, `tools.x`" in done.stderr
    assert done.stdout == f"codex mcp add positron --url {offline.endpoint}\n"
    assert codex.config.read_text() == before


@pytest.mark.parametrize(
    ("client", "file", "text"),
    [
        ("codex", ".codex/config.toml", "[mcp_servers.positron]\ncommand = '/opt/positron-mcp'"),
        ("codex", ".codex/config.toml", "mcp_servers.positron.url = 'http://localhost:1/mcp/w/a'"),
        (
            "gemini",
            ".gemini/settings.json",
            '{"mcpServers": {"positron": {"command": "kcserver"}}}',
        ),
    ],
)
def test_warns_of_posits_own_entry_and_the_offered_name_avoids_it(offline, client, file, text):
    config = Path(offline.env["HOME"]) / file
    config.parent.mkdir()
    config.write_text(text)
    warning = offline.cli("setup", client).stderr
    assert "Posit's own" in warning

    offered = next(text for text in warning.split("`") if text.startswith("positron-codex "))
    offline.cli(*offered.split()[1:])
    done = offline.cli("setup", client)
    assert "warning" not in done.stderr
    assert "positron-codex" in shlex.split(done.stdout)


def test_each_other_agent_gets_the_address_and_the_token_in_its_own_form(offline):
    offline.configure("require_token", "true")
    url, bearer = offline.endpoint, f"Bearer {offline.cli('token', 'show').stdout.strip()}"
    entry = {"url": url, "headers": {"Authorization": bearer}}
    http = {"type": "http", **entry}
    configs = {
        "claude-code": {"mcpServers": {"positron": http}},
        "gemini": {"mcpServers": {"positron": http}},
        "cursor": {"mcpServers": {"positron": entry}},
        "vscode": {"servers": {"positron": http}},
        "opencode": {"mcp": {"positron": {"type": "remote", **entry}}},
        "pi": {"mcpServers": {"positron": {**entry, "exposure": "direct"}}},
    }
    for client, config in configs.items():
        assert json.loads(offline.cli("setup", client, "--http", "--config").stdout) == config

    def commands(client):
        return offline.cli("setup", client, "--http").stdout.strip()

    add = f"mcp add --transport http --scope user positron {url} --header 'Authorization: {bearer}'"
    remove = "claude mcp remove --scope user positron 2>/dev/null"
    assert commands("claude-code") == f"{remove}\nclaude {add}"
    assert commands("gemini") == f"gemini {add}"
    pi = f"pi mcp add positron --exposure direct --url {url} --header 'Authorization={bearer}'"
    assert commands("pi") == pi
    *code, definition = shlex.split(commands("vscode"))
    assert (code, json.loads(definition)) == (["code", "--add-mcp"], {"name": "positron", **http})
    for client in ["cursor", "opencode"]:
        assert json.loads(commands(client)) == configs[client]


def test_each_other_agent_gets_the_program_and_the_moved_home(offline, awkward_folder):
    program, home = str(awkward_folder / "positron-codex"), str(offline.home)
    offline.env["DISPLAY"] = ":0"

    def setup(*arguments):
        return run_installed(awkward_folder, offline, "setup", *arguments)

    entry = {"command": program, "args": ["stdio"], "env": {"POSITRON_CODEX_HOME": home}}
    assert json.loads(setup("claude-desktop")) == {"mcpServers": {"positron": entry}}
    cursor = json.loads(setup("cursor", "--stdio"))
    assert cursor == {"mcpServers": {"positron": {"type": "stdio", **entry}}}
    opencode = json.loads(setup("opencode", "--stdio"))["mcp"]["positron"]
    assert opencode == {"type": "local", "command": [program, "stdio"], "environment": entry["env"]}
    for client in ["claude-code", "gemini", "pi"]:
        words = shlex.split(setup(client, "--stdio"))
        assert words[-2:] == [program, "stdio"]
        assert words[words.index("--env") + 1] == f"POSITRON_CODEX_HOME={home}"
