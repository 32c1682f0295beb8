"""`setup --apply`, on configuration files as people keep them."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import ROOT
from support.codex import CODE_MODE_MODEL, DIRECT_MODEL, Codex, tool_call
from support.waiting import DEADLINE

SKILL = (ROOT / "skills" / "positron" / "SKILL.md").read_text()
PLOTS = {"omit_tools_from": ["deferred", "code_mode"]}
OTHER = '[mcp_servers.docs] # for work\ncommand = "true"\n'
FILES = {
    "empty": "",
    "only comments": '# model = "mine"\n',
    "no last line end": f'# Mine\nmodel = "m"  # quick\n\n{OTHER}\n[tui]\n# the end',
    "Notepad": f'\ufeff# Größe\nmodel = "m"\n\n{OTHER}'.replace("\n", "\r\n"),
    "mixed line ends": f'developer_instructions = """a\r\nb\n"""\r\n{OTHER}',
    "inline servers": 'mcp_servers = { docs = { command = "true" } } # all\n',
    "dotted servers": 'mcp_servers.docs.command = "true" # one\nmodel = "m"\n',
    "inline entry": '[mcp_servers]\npositron = { url = "OLD", tool_timeout_sec = 9 } # mine\n',
    "dotted entry": '[mcp_servers]\n# mine\npositron.url = "OLD" # old\n'
    "positron.tool_timeout_sec = 9\n",
    "quoted entry": f"[ mcp_servers.'positron' ]\n  # why\n  \"url\" = 'OLD' # old\n"
    f"  tool_timeout_sec = 9.5\n  enabled = false\n\n{OTHER}",
    "only a tool's table": '[mcp_servers.positron.tools.a] # ask\napproval_mode = "prompt"\n',
    "a program": '[mcp_servers.positron]\n# by hand\ncommand = "npx" # slow\nargs = ["bridge"]\n'
    'tool_timeout_sec = 9\n\n# keys\n[mcp_servers.positron.env]\nKEY = "secret" # mine\n',
    "a token": '[mcp_servers.positron]\nurl = "OLD"\nbearer_token_env_var = "T" # from .zshrc\n'
    'http_headers = { Team = "secret" }\n',
}
OF_ONE_TRANSPORT = {"url", "bearer_token_env_var", "http_headers", "command", "args", "env"}


def home_file(app, name, content=None):
    file = Path(app.env["HOME"]) / name
    if content is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def apply(app, *arguments):
    done = app.cli("setup", "--apply", "--yes", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def user_files(app):
    return {it: it.read_bytes() for it in Path(app.env["HOME"]).rglob("*") if it.is_file()}


@pytest.mark.only("positron", "r")
@pytest.mark.parametrize("model", [DIRECT_MODEL, CODE_MODE_MODEL])
@pytest.mark.parametrize("way", [[], ["--http"]], ids=["stdio", "http"])
def test_one_command_leads_to_a_plot_shown_to_the_model(live, way, model):
    codex = Codex(live.app)
    live.type("hist(airquality$Temp)")
    with live.setting("require_token", "true"):
        apply(live.app, *way)
        turn = codex.run([tool_call("positron_plot")], model, prompt="$positron")
    [picture] = turn.shown[0].images
    assert picture.startswith("data:image/png;base64,") and len(picture) > 5000
    assert json.dumps(SKILL.strip().splitlines()[-1])[1:-1] in json.dumps(turn.requests[0])


@pytest.mark.parametrize("way", ["--http", "--stdio"])
@pytest.mark.parametrize("form", FILES)
def test_the_users_comments_and_keys_stay(offline, form, way):
    before = FILES[form].replace("OLD", f"{offline.endpoint}/old")
    config = home_file(offline, ".codex/config.toml", before)

    assert "secret" not in apply(offline, way)

    after = config.read_bytes().decode()
    old, new = (tomllib.loads(text.removeprefix("\ufeff")) for text in (before, after))
    was = old.setdefault("mcp_servers", {}).pop("positron", {})
    entry = new["mcp_servers"].pop("positron")
    assert new == old
    ours = tomllib.loads(offline.cli("setup", way, "--config").stdout)["mcp_servers"]["positron"]
    assert ours.items() >= PLOTS.items()
    if ("url" in was) != ("url" in ours):
        was = {key: was[key] for key in was.keys() - OF_ONE_TRANSPORT}
    merged = {"env": {**was["env"], **ours["env"]}} if "env" in was else {}
    assert entry == {**was, **ours, **merged, **({"enabled": True} if "enabled" in was else {})}
    assert sorted(re.findall("#.*", after)) == sorted(re.findall("#.*", before))
    if "positron" not in before and form != "inline servers":
        assert after.startswith(before)
    if form == "Notepad":
        assert after.count("\n") == after.count("\r\n")
    assert config.with_name("config.toml.backup").read_bytes() == before.encode()

    files = user_files(offline)
    assert "already set up" in apply(offline, way)
    assert user_files(offline) == files


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('model = "m"\nkey = secret"\n', "line 2 is not valid TOML"),
        ("[mcp_servers.positron]\n[mcp_servers.positron]\n", "line 2 is not valid TOML"),
        ('[[mcp_servers]]\nname = "a"\n', "`mcp_servers` does not hold keys"),
        ('mcp_servers.positron = "secret"\n', "`positron` does not hold keys"),
        ('model = "m"\n'.encode("utf-16"), "not saved as UTF-8"),
        ("# Größe\n".encode("cp1252"), "not saved as UTF-8"),
        ('[mcp_servers.positron]\ncommand = "/opt/positron-mcp"\n', "Posit's own"),
    ],
)
def test_a_file_that_is_broken_or_anothers_is_refused_and_nothing_is_written(
    offline, content, cause
):
    home_file(offline, ".codex/config.toml", content)
    files = user_files(offline)
    done = offline.cli("setup", "--apply", "--yes")
    assert done.returncode == 1 and cause in done.stderr and "secret" not in done.stderr
    assert user_files(offline) == files


def test_a_link_stays_a_link_and_no_backup_is_replaced(offline):
    target = home_file(offline, "dotfiles/codex.toml", OTHER)
    config = home_file(offline, ".codex/config.toml")
    config.parent.mkdir()
    config.symlink_to("../dotfiles/missing.toml")
    assert "link to a file that is not there" in offline.cli("setup", "--apply", "--yes").stderr
    config.unlink()
    config.symlink_to("../dotfiles/codex.toml")
    target.chmod(0o444)
    assert "read-only" in offline.cli("setup", "--apply", "--yes").stderr

    target.chmod(0o644)
    apply(offline, "--http")
    assert target.stat().st_mode & 0o777 == 0o644
    second = target.read_text()
    offline.configure("require_token", "true")
    said = apply(offline, "--http")
    token = offline.cli("token", "show").stdout.strip()
    assert token in target.read_text() and token not in said
    assert config.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert [it.read_text() for it in sorted(config.parent.glob("*.backup*"))] == [OTHER, second]
    assert list(target.parent.iterdir()) == [target]


def test_it_shows_the_change_and_makes_it_only_at_a_yes(offline):
    def answer(text):
        return offline.cli("setup", "--apply", "--http", stdin=None, input=text)

    for text in ["", "\n", "no\n"]:
        done = answer(text)
        assert f'+ url = "{offline.endpoint}"' in done.stdout and "SKILL.md" in done.stdout
        assert (done.returncode, user_files(offline)) == (1, {})
    assert answer("Y\r\n").returncode == 0
    assert home_file(offline, ".agents/skills/positron/SKILL.md").read_text() == SKILL


@pytest.mark.parametrize(
    ("meanwhile", "is_applied"), [(OTHER, True), ('[mcp_servers.positron]\ncommand = "a"\n', False)]
)
def test_what_was_written_while_the_user_read_is_not_lost(offline, meanwhile, is_applied):
    config = home_file(offline, ".codex/config.toml", "")
    command = [offline.programs / "positron-codex", "setup", "--apply"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=offline.env, **pipes) as process:
        process.stdout.readline()
        config.write_text(meanwhile)
        process.communicate(b"y\n", timeout=DEADLINE)
    assert config.read_text().startswith(meanwhile)
    assert (process.returncode == 0) == ("stdio" in config.read_text()) == is_applied


def test_applying_again_keeps_stdio_and_backs_up_an_edited_skill(offline):
    apply(offline)
    skill = home_file(offline, ".agents/skills/positron/SKILL.md", "My own words.")
    offline.env["DISPLAY"] = ":0"
    assert "config.toml" not in apply(offline)
    assert skill.read_text() == SKILL
    assert skill.with_name("SKILL.md.backup").read_text() == "My own words."


@pytest.mark.parametrize(
    ("client", "name", "key", "skills"),
    [
        ("claude-code", ".claude.json", "mcpServers", [".claude"]),
        ("gemini", ".gemini/settings.json", "mcpServers", [".agents"]),
        ("cursor", ".cursor/mcp.json", "mcpServers", [".agents"]),
        ("vscode", ".config/Code/User/mcp.json", "servers", [".agents"]),
        ("opencode", ".config/opencode/opencode.jsonc", "mcp", [".agents"]),
        ("pi", ".pi/agent/mcp.json", "mcpServers", [".agents"]),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers", []),
    ],
)
def test_each_other_agents_file_keeps_its_comments_and_keys(offline, client, name, key, skills):
    old = {"type": "http", "httpUrl": offline.endpoint, "timeout": 9}
    mine = {"id": 2**70, key: {"docs": {"command": "true"}, "positron": old}}
    text = json.dumps(mine, indent="\t").replace("\n", " // mine\n", 1).replace("\n", "\r\n")
    config = home_file(offline, name, text)

    apply(offline, client)

    after = config.read_bytes().decode()
    ours = json.loads(offline.cli("setup", client, "--config").stdout)[key]["positron"]
    mine[key]["positron"] = {"timeout": 9, **ours}
    assert json.loads(after.replace("// mine", "", 1)) == mine
    assert "// mine" in after and after.count("\n") == after.count("\r\n")
    home = Path(offline.env["HOME"])
    assert [it.relative_to(home).parts[0] for it in home.rglob("SKILL.md")] == skills

    config.write_text(text.replace(",", "", 1))
    assert "line 2 is not valid JSON" in offline.cli("setup", client, "--apply", "--yes").stderr
