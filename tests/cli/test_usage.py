import os
import re
import subprocess

import pytest

from support import PROGRAMS, ROOT

COMMANDS = """serve status start stop restart quit attach detach call snapshot script task stdio
    setup skill config token approve deny doctor completions""".split()


def test_help_lists_every_command_with_examples_and_the_manual_has_them_all(offline):
    done = offline.cli("--help")
    assert done.returncode == 0
    assert re.findall(r"^  ([a-z]+)  ", done.stdout, re.MULTILINE) == [*COMMANDS, "help"]
    assert "Examples:\n  positron-codex " in done.stdout
    assert "--automatic" not in offline.cli("serve", "--help").stdout
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [command for command in COMMANDS if f"`{command}" not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage:"),
        (["stauts"], "'status'"),
        (["serve", "--port", "70000"], "0..=65535"),
        (["serve", "--kernel", "julia"], "r, python"),
        (["detach"], "<SESSION_ID>"),
        (["call"], "<TOOL>"),
        (["call", "positron_evaluate", "{code:1}"], "not valid JSON: key must be a string"),
        (["call", "positron_evaluate", '"1+1"'], "not a JSON object"),
        (["setup", "emacs"], "claude-code"),
        (["setup", "--stdio", "--http"], "cannot be used with"),
        (["config", "get", "prot"], "Did you mean `port`?"),
        (["config", "set", "colour", "red"], "is not a setting"),
        (["config", "set", "port", "-1"], "from 0 to 65535"),
        (["config", "set", "access", "none"], '"read-only"'),
        (["completions", "csh"], "bash"),
    ],
)
def test_a_usage_error_names_its_cause_and_exits_with_2(offline, arguments, cause):
    done = offline.cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_bash_completes_a_command(offline):
    script = offline.cli("completions", "bash").stdout
    script += """
        function=$(complete -p positron-codex | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        COMP_WORDS=(positron-codex doc) COMP_CWORD=1
        $function positron-codex doc positron-codex
        echo "${COMPREPLY[@]}"
    """
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True)
    assert done.stdout == "doctor\n"


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [("--help", 0), ("completions zsh", 0), ("setup", 0), ("status", 1), ("config get x", 2)],
)
def test_a_closed_pipe_changes_no_exit_code(offline, arguments, exit_code):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAMS / "positron-codex", *arguments.split()]
    done = subprocess.run(command, env=offline.env, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == exit_code
