import re
import tomllib

from support import ROOT


def test_a_new_home_has_the_documented_defaults_and_reading_makes_no_file(offline, tmp_path):
    env = {**offline.env, "POSITRON_CODEX_HOME": str(tmp_path / "new")}
    manual = (ROOT / "docs" / "settings.md").read_text().split("## Commands")[0]
    defaults = dict(re.findall(r'^\| `(\w+)` +\| `"?([\w-]*)"?` +\|', manual, re.MULTILINE))
    assert len(defaults) == 21
    found = {key: offline.cli("config", "get", key, env=env).stdout.strip() for key in defaults}
    assert found == defaults
    assert offline.cli("config", "path", env=env).stdout == f"{tmp_path}/new/settings.toml\n"
    assert not (tmp_path / "new").exists()


def test_the_first_change_makes_a_private_file_with_its_format(offline, tmp_path):
    env = {**offline.env, "POSITRON_CODEX_HOME": str(tmp_path / "new")}
    done = offline.cli("config", "set", "access", "Read Only", env=env)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    file = tmp_path / "new" / "settings.toml"
    assert tomllib.loads(file.read_text()) == {"format_version": 1, "access": "read-only"}
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_file_saved_on_windows_is_understood_and_a_typo_is_pointed_out(offline):
    text = '\ufeffport = "37821"\r\non_timeout = "Continue"\r\nacess = "ask"\r\n'
    (offline.home / "settings.toml").write_bytes(text.encode())
    assert offline.cli("config", "get", "port").stdout == "37821\n"
    done = offline.cli("config", "get", "on_timeout")
    assert (done.returncode, done.stdout) == (0, "continue\n")
    assert "line 3: `acess` is not a setting. Did you mean `access`?" in done.stderr


def test_a_broken_file_fails_with_its_line_and_stays_as_it_is(offline):
    file = offline.home / "settings.toml"
    file.write_text("port = 1\naccess = ask\n")
    for arguments in [("config", "get", "port"), ("config", "set", "port", "2"), ("setup",)]:
        done = offline.cli(*arguments)
        assert (done.returncode, done.stdout) == (1, "")
        assert f"{file}, line 2: " in done.stderr
    assert file.read_text() == "port = 1\naccess = ask\n"


def test_a_new_port_is_announced_and_waits_for_a_restart(app):
    done = app.cli("config", "set", "port", "0")
    assert "positron-codex restart" in done.stderr
    assert app.status()["endpoint"] == app.endpoint


def test_the_shown_token_opens_the_server_until_it_is_rotated(app):
    def status_with(token):
        connection = app.send("ping", headers={"Authorization": f"Bearer {token}"})
        with connection.getresponse() as response:
            return response.status

    assert "require_token true" in app.cli("token", "show").stderr
    app.configure("require_token", "true")
    old = app.cli("token", "show").stdout.strip()
    assert status_with(old) == 200

    rotated = app.cli("token", "rotate")
    assert (rotated.returncode, rotated.stdout) == (0, "")
    new = app.cli("token", "show").stdout.strip()
    assert (status_with(old), status_with(new)) == (401, 200)
