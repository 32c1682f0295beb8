import json
import subprocess
from pathlib import Path

import pytest

from support import TOOLS
from support.workbench import WORKBENCH, Workbench


def resolve(home, *arguments):
    command = [WORKBENCH, "config", "resolve", "--full", "--format", "json", *arguments]
    return subprocess.run(command, env=home.env, cwd=home.project, capture_output=True, text=True)


def resolved(home, *arguments):
    done = resolve(home, *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_config(folder, text):
    path = Path(folder, ".agents/console/config.yaml")
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path


def fields(bench):
    return list(bench.request("tools/list")["tools"][0]["inputSchema"]["properties"])


def test_later_layers_win_and_maps_merge(home):
    assert resolved(home) == {}
    write_config(home.env["HOME"], "languages: [r, sql]\nenvironment: {A: global, B: global}\n")
    write_config(home.project, "\ufefflanguages: [python]\r\nenvironment:\r\n  B: project\r\n")
    defaults = ["--default-config", "environment.A=default", "--default-config", "r=/opt/R/bin/R"]
    assert resolved(home, *defaults, "-c", 'environment.C="argument"') == {
        "environment": {"A": "global", "B": "project", "C": "argument"},
        "r": {"executable": "/opt/R/bin/R"},
        "languages": ["python"],
    }
    assert resolved(home, "--no-project-config")["languages"] == ["r", "sql"]
    assert resolved(home, "--no-global-config")["environment"] == {"B": "project"}
    assert resolved(home, "--no-config") == {}
    from_home = resolved(home, "--config-file", "~/.agents/console/config.yaml")
    assert from_home["languages"] == ["r", "sql"]


def test_a_file_may_be_utf_16_but_is_never_read_with_damage(home):
    path = write_config(home.project, "")
    text = "sandbox: {filesystem: {deny: [données]}}\r\n"
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        path.write_bytes(f"\ufeff{text}".encode(encoding))
        assert resolved(home)["sandbox"]["filesystem"]["deny"] == ["données"]
    path.write_bytes(text.encode("cp1252"))
    refused = resolve(home)
    assert refused.returncode == 1 and "save it as UTF-8" in refused.stderr


def test_a_later_layer_keeps_the_chosen_r_and_can_choose_another_python(home):
    write_config(home.project, "r: /usr/bin/R\npython: .venv\n")
    later = ["-c", "r.vanilla=true", "-c", "python.first_available=[{existing: /usr}]"]
    assert resolved(home, *later) == {
        "r": {"executable": "/usr/bin/R", "vanilla": True},
        "python": {"first_available": [{"existing": "/usr"}]},
    }


def test_every_command_line_of_the_r_package_is_served(home, tmp_path):
    file = write_config(home.project, "languages: [sql]\nsandbox: {profile: workspace}\n")
    missing, overrides = tmp_path / "missing.yaml", tmp_path / "overrides.json"
    values = ["sandbox=null", "resolver.sandbox=null", "python=null", 'languages=["r"]']
    overrides.write_text(json.dumps({"files": [str(missing), str(file)], "values": values}))
    by_file = ["--no-config", "--config-overrides-file", overrides]
    later = ["--default-config", 'r.executable="/usr/bin/R"', "--config-file", missing]
    later += ["--optional-config-file", missing, "--config-file", file]
    assert resolved(home, *by_file) == {"languages": ["r"]}
    assert "missing.yaml cannot be read" in resolve(home, "--config-file", missing).stderr
    for arguments, language in [
        ([], "sql"),
        (["--no-config", "-c", 'languages=["python"]'], "python"),
        (by_file, "r"),
        (later, "sql"),
    ]:
        with Workbench(home, *arguments) as bench:
            assert {"r", "python", "sql"} & {*fields(bench)} == {language}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("languages: [r]\nenvironment: {A: b\n", "line 2"),
        ("languages: [r]\nlangauges: [r]\n", "line 2: the setting `langauges` is unknown. Did you"),
        ("# r: x\nr:\n  packages: [sf]\n", "line 3: the setting `r.packages` is not supported"),
        ("sandbox:\n  network:\n    proxy: {}\n", "line 2: the setting `sandbox.network` must"),
        ("sandbox: {tempdir: read_only}\n", "`sandbox.tempdir`"),
        ("sandbox: {profile: inherit_codex}\n", "must be `read_only` or `workspace`"),
        ("python: {managed: {}}\n", "`python.managed`"),
        ("sandbx: {}\n", "line 1: the setting `sandbx` is unknown. Did you"),
        ("sandbox:\n  foo:\n", "line 2: the setting `sandbox.foo` is unknown"),
        ("sandbox.network: enabled\n", "`sandbox.network` has a dot"),
        ("sandbox: {filesystem.deny: [a]}\n", "`filesystem.deny` has a dot"),
        ("sandbox: {filesystem: {deny: [$HOME/secret]}}\n", "`$HOME/secret`, which does not"),
        ("sandbox: {filesystem: {read_only: ['*.env']}}\n", "patterns are not expanded"),
        ("startup: {language: r, code: x}\n", "`startup`"),
        ("environment: {THREADS: 4}\n", "quoted strings"),
        ("languages: [julia]\n", "`languages` must be a list of"),
    ],
)
def test_a_broken_or_unsupported_setting_is_named(home, text, cause):
    file = write_config(home.project, text)
    done = resolve(home)
    assert (done.returncode, done.stdout) == (1, "")
    assert str(file) in done.stderr and cause in done.stderr


def test_an_empty_resolver_counts_but_what_is_left_of_a_cleared_one_does_not(home):
    cleared = ["-c", "resolver.sandbox=null"]
    assert resolved(home, *cleared) == {}
    write_config(home.project, "resolver: {}\n")
    assert resolved(home, *cleared) == {"resolver": {}}
    assert resolved(home, "-c", "resolver=null", *cleared) == {}


def test_a_restriction_is_not_dropped_with_the_sandbox(home):
    done = resolve(home, "--no-sandbox", "-c", "sandbox.filesystem.deny=[secrets]")
    assert done.returncode == 1 and "`sandbox.filesystem.deny`" in done.stderr


def test_the_chosen_interpreters_and_environment_are_used(home):
    settings = {
        "r": "/usr/bin/R",
        "python": str(TOOLS / "oldest-python"),
        "environment": {"MODE": "trial"},
        "inherit_environment": False,
    }
    write_config(home.project, json.dumps(settings))
    with Workbench(home, env={"INHERITED": "yes"}) as bench:
        code = 'import os, sys; sys.version_info[:2], os.getenv("MODE"), os.getenv("INHERITED")'
        assert bench.send(python=code).text == "((3, 9), 'trial', None)\n"
        assert bench.send(r='cat(R.home(), Sys.getenv("MODE"))').text == "/usr/lib/R trial"
        assert bench.send(r='größe <- "José"; cat(nchar(größe))').text == "4"
        assert "-m pip install duckdb" in bench.send(sql="SELECT 1").text


def test_a_missing_interpreter_is_a_tool_error_that_says_what_to_set(home):
    with Workbench(home, env={"PATH": ""}) as bench:
        python, r = bench.send(python="1"), bench.send(r="1")
    assert python.is_error and "pip install ipykernel" in python.text and "PATH" in python.text
    assert r.is_error and "R_HOME" in r.text
