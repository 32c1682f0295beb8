"""Processes as Linux's /proc shows them. A signal takes effect some time after it is sent."""

import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from support.waiting import wait_for


def read_threads(pid, name):
    """The file `name` of each thread. Any of them, or the process, may end meanwhile."""
    texts = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                texts.append((thread / name).read_text())
    return texts


def is_running(pid):
    """Its files and locks are held until its last thread has ended."""
    return bool(_live_states(pid))


def wait_until_gone(pids):
    wait_for(lambda: not any(map(is_running, pids)), "the processes to end")


def wait_until_stopped(pid):
    wait_for(lambda: _live_states(pid) == {"T"}, "the process to stop")


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        wait_until_stopped(process.pid)
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def _live_states(pid):
    return {stat.rpartition(") ")[2][0] for stat in read_threads(pid, "stat")} - {"Z", "X"}
