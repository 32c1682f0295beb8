"""One print of 300 MB on a kernel: how long another client waits, and what memory is kept."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.app import App
from support.measure import memory_mib, milliseconds, report
from support.waiting import wait_for
from support.workbench import Workbench

CODE = "print('x' * 300_000_000, 'end')"
MAX_WAIT_MS = 100
MAX_MIB = 50


def longest_wait(ask, is_done):
    waits = []
    while not is_done():
        waits.append(milliseconds(ask))
        time.sleep(0.01)
    return max(waits)


def report_on(program, pid, wait):
    figure = f"{program}: longest wait of another call during one print of 300 MB"
    report(figure, f"{wait:.0f} ms", f"{MAX_WAIT_MS} ms", wait <= MAX_WAIT_MS)
    time.sleep(1)
    memory, peak = memory_mib(pid), memory_mib(pid, "VmHWM")
    measured = f"{memory:.0f} MiB, after a peak of {peak:.0f}"
    report(f"{program}: memory after that print", measured, f"{MAX_MIB} MiB", memory <= MAX_MIB)


def in_the_app(folder):
    with App(folder) as app, ThreadPoolExecutor() as threads:
        app.start("--kernel", "python")
        wait_for(lambda: not app.call("positron_execute", code="1").is_error, "the kernel")
        run = threads.submit(app.call, "positron_execute", code=CODE, on_timeout="continue")
        wait = longest_wait(lambda: app.call("positron_console_history", max_entries=1), run.done)
        assert run.result()["stdout"].endswith("x end\n"), run.result()["status"]
        report_on("app", app.process.pid, wait)


def in_the_workbench(folder):
    with Workbench(App(folder)) as bench:
        bench.send(python="1")
        cell = bench.begin("tools/call", {"name": "send", "arguments": {"python": CODE}})
        replies = {}

        def ping():
            sent = bench.begin("ping")
            while sent not in replies:
                reply = bench.read()
                replies[reply["id"]] = reply

        wait = longest_wait(ping, lambda: cell in replies)
        assert "x end\n" in replies[cell]["result"]["content"][0]["text"]
        report_on("workbench", bench.process.pid, wait)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        in_the_app(Path(folder, "app"))
        in_the_workbench(Path(folder, "workbench"))
