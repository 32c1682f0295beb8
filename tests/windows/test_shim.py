"""The real extension under Windows Node, in a stand-in window."""

import os
import shutil
import signal
from pathlib import Path

from link.relay import Relay
from support import PROGRAMS
from support.waiting import wait_for
from support.window import Window


def test_it_starts_the_installed_app_and_again_after_a_crash_with_the_session_whole(offline):
    installed = Path(offline.env["LOCALAPPDATA"]) / "Programs" / "positron-codex"
    installed.mkdir(parents=True)
    shutil.copy(PROGRAMS / "positron-codex.exe", installed)

    with Window(offline, "python", "--auto-start") as window, Relay(offline) as agent:
        window.type("größe = 20")
        assert agent.call("positron_execute", code="größe += 1; print('李')")["stdout"] == "李\n"
        assert agent.call("positron_session")["source"] == "positron"

        first = offline.process_id()
        os.kill(first, signal.SIGTERM)
        wait_for(lambda: offline.process_id() not in (None, first), "a second start")
        window.type(":listed")
        assert agent.call("positron_evaluate", code="größe * 2")["result"] == 42
