import os
import shutil
import sys
from pathlib import Path

import pytest

from support.app import App
from support.measure import family
from support.processes import wait_until_gone
from support.venvs import make_venv
from support.waiting import wait_for


def start_failure(app, language):
    """What the user is told when `--kernel` cannot be honoured."""
    app.start("--kernel", language)
    wait_for(lambda: "did not start" in app.stderr.read_text(), "the notice")
    return app.stderr.read_text()


@pytest.mark.only("kernel")
def test_a_kernel_and_its_private_files_go_when_we_are_killed(fresh_live):
    file = Path(fresh_live.user.client.connection_file)
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    fresh_live.type(python="import subprocess; subprocess.Popen(['sleep', '600'])", r="1")
    gate = fresh_live.gate()
    fresh_live.user.send(gate.code)
    gate.wait_until_reached()
    processes = family(fresh_live.app.process.pid)
    assert len(processes) >= 3
    fresh_live.app.process.kill()
    wait_until_gone(processes)
    wait_for(lambda: not file.parent.exists(), "its files to go")


def test_the_projects_virtual_environment_comes_first(tmp_path):
    with App(tmp_path, {"VIRTUAL_ENV": sys.prefix}) as app:
        make_venv(app.project / ".venv")
        app.start("--kernel", "python")
        wait_for(lambda: app.status()["sessions"], "the kernel")
        prefix = app.call("positron_evaluate", code="__import__('sys').prefix")["result"]
    assert prefix == str(app.project / ".venv")


def test_a_python_without_ipykernel_gets_the_command_that_installs_it(tmp_path):
    make_venv(tmp_path / "bare", has_ipykernel=False)
    with App(tmp_path, {"VIRTUAL_ENV": str(tmp_path / "bare")}) as app:
        told = start_failure(app, "python")
    assert f"{tmp_path}/bare/bin/python -m pip install ipykernel" in told


def test_a_missing_ark_lists_the_places_checked_and_positrons_own_is_found(tmp_path):
    with App(tmp_path, {"PATH": os.defpath}) as app:
        told = start_failure(app, "r")
        assert (
            "`ark` on PATH" in told and "/usr/share/positron/" in told and "conda install" in told
        )
        app.close()

        server = Path(app.env["HOME"], ".positron-server/bin/a-commit")
        bundled = server / "extensions/positron-r/resources/ark/ark"
        bundled.parent.mkdir(parents=True)
        bundled.symlink_to(shutil.which("ark"))
        app.start("--kernel", "r")
        wait_for(lambda: app.status()["sessions"], "the kernel")
        assert app.call("positron_evaluate", code="R.home()")["result"] == "/usr/lib/R"
