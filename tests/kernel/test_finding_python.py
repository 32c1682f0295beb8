"""Python as an app that was opened from the desktop has to find it: with nothing useful on PATH."""

import platform
import sys
import sysconfig
from pathlib import Path

import pytest

from support.app import App
from support.venvs import make_venv
from support.waiting import wait_for

PREFIX = "__import__('sys').prefix"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)
    return path


def evaluate_in_new_python(app, code):
    app.start("--kernel", "python")
    wait_for(lambda: app.status()["sessions"], "the kernel")
    return app.call("positron_evaluate", code=code)["result"]


@pytest.fixture
def desktop_app(tmp_path):
    with App(tmp_path, {"PATH": str(tmp_path / "bin")}) as app:
        yield app


def test_the_projects_choice_comes_first_then_positrons_setting(desktop_app):
    app, home = desktop_app, Path(desktop_app.env["HOME"])
    make_venv(home / ".virtualenvs/positron")
    pinned = make_venv(home / ".pyenv/versions/3.13.1")
    write(app.project / ".python-version", "3.13.1\r\n", "utf-8-sig")
    assert evaluate_in_new_python(app, PREFIX) == pinned
    app.close()

    make_venv(app.project / ".venv")
    chosen = make_venv(app.project / "envs/study")
    setting = '"python.defaultInterpreterPath": "${workspaceFolder}/envs/study/bin/python"'
    write(app.project / ".vscode/settings.json", f"{{\n// for the paper\n{setting},\n}}")
    assert evaluate_in_new_python(app, PREFIX) == chosen


def test_stand_ins_and_pythons_without_ipykernel_are_passed_over(desktop_app):
    app, home = desktop_app, Path(desktop_app.env["HOME"])
    stand_in = "#!/bin/sh\necho 'Python was not found; install it from the Store' >&2; exit 49\n"
    write(app.folder / "bin/python", stand_in).chmod(0o755)
    make_venv(home / ".virtualenvs/positron", has_ipykernel=False)
    make_venv(home / ".local/share/uv/python/cpython-3.13.1-linux")
    named = make_venv(home / "conda/envs/study")
    write(home / ".conda/environments.txt", f"{home}/conda/envs/removed\n{named}\n")
    assert evaluate_in_new_python(app, PREFIX) == named


def test_a_python_without_ipykernel_runs_with_positrons_copy(desktop_app):
    app, home = desktop_app, Path(desktop_app.env["HOME"])
    bare = make_venv(app.project / ".venv", has_ipykernel=False)
    extension = home / ".positron-server/bin/a-commit/extensions/positron-python"
    bundle = extension / "python_files/lib/ipykernel"
    chip = "x64" if platform.machine() == "x86_64" else "arm64"
    for part in ("cp3", f"cp3{sys.version_info.minor}"):
        (bundle / chip / part).mkdir(parents=True)
    (bundle / "py3").symlink_to(sysconfig.get_path("purelib"))
    prefix, kernel = evaluate_in_new_python(app, f"[{PREFIX}, __import__('ipykernel').__file__]")
    assert (prefix, kernel) == (bare, f"{bundle}/py3/ipykernel/__init__.py")
