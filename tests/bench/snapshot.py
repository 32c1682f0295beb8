"""What a snapshot of a frame of the argument's MB takes, beside a plain uncompressed save."""

import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.checkpoint import FRAMES
from support.live import Live
from support.measure import milliseconds, report

ROUNDS = 3
PLAIN = {
    "r": "saveRDS(t, 'plain', compress = FALSE)",
    "python": "with open('plain', 'wb') as file: __import__('pickle').dump(t, file, 5)",
}


def main(megabytes=1000):
    for kind in ("data.frame", "pandas 3"):
        backend, language, code = FRAMES[kind]
        with tempfile.TemporaryDirectory() as folder, Live(folder, backend, language) as live:
            if language == "python":
                live.type("import numpy as np")
            live.type(code.format(rows=megabytes * 10**6 // 80))
            rounds = [one_round(live) for _ in range(ROUNDS)]
        ours, plain, flushed = map(statistics.median, zip(*rounds, strict=True))
        for baseline, time in [("a plain save", plain), ("a plain save and its flush", flushed)]:
            figure = f"snapshot of a {megabytes} MB {kind}, beside {baseline}"
            measured = f"{ours:.0f} ms / {time:.0f} ms = {ours / time:.2f}"
            report(figure, measured, "at most 1.5", ours <= 1.5 * time)


def one_round(live):
    """A snapshot is on the disk when it ends. A plain save is only in the system's cache."""
    file = Path(live.app.project, "plain")
    plain = milliseconds(partial(live.user.type, PLAIN[live.language]))
    with file.open("ab") as opened:
        flush = milliseconds(partial(os.fsync, opened))
    file.unlink()
    ours = milliseconds(partial(live.call, "positron_snapshot", action="save", names=["t"]))
    (saved,) = live.call("positron_snapshot", action="list")["snapshots"]
    live.call("positron_snapshot", action="delete", snapshot_id=saved["snapshot_id"])
    return ours, plain, plain + flush


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
