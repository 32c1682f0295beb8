"""However the app is started, it stays, and its sessions work in a sensible folder."""

import os
from pathlib import Path

import pytest

from link.relay import Relay
from support import PROGRAMS
from support.waiting import DEADLINE, wait_for
from windows.system import IS_WINE, desktop, job_around


@pytest.mark.parametrize("allows_breakaway", [False, True], ids=["as-codex", "lenient"])
def test_the_app_outlives_the_agent_that_started_it(offline, allows_breakaway):
    with desktop(), Relay(offline) as relay:
        with job_around(relay.process, allows_breakaway):
            assert relay.call("positron_session").code == "NO_ACTIVE_RUNTIME"
            process_id = offline.process_id()
        relay.process.wait(DEADLINE)
        assert process_id and offline.process_id() == process_id


def test_with_no_desktop_the_app_still_starts_and_the_agent_is_told(offline, capfd):
    assert IS_WINE, "Only Wine has no Explorer."
    with Relay(offline) as relay, job_around(relay.process, allows_breakaway=False):
        assert relay.call("positron_session").code == "NO_ACTIVE_RUNTIME"
    wait_for(lambda: not offline.status()["running"], "the app to end with the job")
    assert "will end with the program that started it" in capfd.readouterr().err


@pytest.mark.parametrize(
    "start",
    [PROGRAMS, Path(os.environ["SystemRoot"].upper()) / "system32"],
    ids=["start-menu", "run-key"],
)
def test_a_session_works_in_the_users_folder_and_not_where_windows_starts_the_app(offline, start):
    offline.project = start
    offline.start("--kernel", "python")
    assert working_folder(offline) == Path(offline.env["USERPROFILE"])


def test_a_session_works_in_the_project_where_the_app_was_started(python_app):
    assert working_folder(python_app) == python_app.project


def working_folder(app):
    with Relay(app) as relay:
        return Path(relay.call("positron_evaluate", code="__import__('os').getcwd()")["result"])
