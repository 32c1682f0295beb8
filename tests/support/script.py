"""Asks for a session's script, and runs one in a plain interpreter."""

import subprocess

from support.waiting import DEADLINE


def script(live, *names, **arguments):
    return live.call("positron_script", names=list(names), **arguments)


def code_of(result):
    """Its lines, less the heading."""
    return result["script"].split("\n\n", 1)[1].splitlines()


def reasons(result):
    return {each["name"]: each["reason"] for each in result["not_reproduced"]}


def printed_by(live, text):
    file = live.app.folder / "plain-script"
    file.write_text(text)
    command = [live.pick(r="Rscript", python="python"), file]
    options = {"env": live.app.env, "cwd": live.app.project, "timeout": DEADLINE}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{done.stderr}\n{text}"
    return done.stdout
