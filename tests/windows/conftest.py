"""These tests run in a Windows Python: `scripts/test-windows` starts one under Wine."""

import os
from contextlib import contextmanager

import pytest

from link.relay import Relay
from support.app import App
from windows.system import wait_until_gone

INHERITED = [
    "SystemRoot",
    "SystemDrive",
    "ComSpec",
    "PATHEXT",
    "TEMP",
    "TMP",
    "PYTHONPYCACHEPREFIX",
]


class WindowsApp(App):
    def _wait_until_gone(self, process_id):
        """Under Wine there is a /proc too, but its numbers are those of other processes."""
        wait_until_gone(process_id)


@contextmanager
def scratch_app(folder):
    user = folder / "user"
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    env["USERPROFILE"] = str(user)
    env["APPDATA"] = str(user / "AppData" / "Roaming")
    env["LOCALAPPDATA"] = str(user / "AppData" / "Local")
    with WindowsApp(folder, env) as app:
        try:
            yield app
        finally:
            app.quit()


@pytest.fixture
def offline(tmp_path):
    with scratch_app(tmp_path / "José Smith") as app:
        yield app


@pytest.fixture(scope="session")
def python_app(tmp_path_factory):
    """An app with a Python kernel, which the tests share."""
    with scratch_app(tmp_path_factory.mktemp("python") / "José Smith") as app:
        yield app.start("--kernel", "python")


@pytest.fixture
def agent(python_app):
    with Relay(python_app) as relay:
        yield relay
