"""A stand-in Positron window: `scripts/positron-host`, with the real shim and a real kernel."""

import json
import queue
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from support import ROOT
from support.waiting import DEADLINE, end_process

if sys.platform == "win32":
    HOST = ["node", ROOT / "tests" / "host" / "dist" / "host.cjs"]
else:
    HOST = [ROOT / "scripts" / "positron-host"]


class Window:
    def __init__(self, app, language, *options, workspace=None, ready=True):
        """`options` go to the host. With `ready=False` it does not wait for the app."""
        folder = Path(tempfile.mkdtemp(prefix="window-", dir=app.folder))
        self.workspace = workspace or app.project
        self.transcript_file = folder / "transcript.jsonl"
        self.stderr = folder / "stderr"
        self.transcript_file.touch()
        command = [*HOST, "--language", language]
        command += ["--workspace", self.workspace, "--transcript", self.transcript_file, *options]
        with self.stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                command,
                env=app.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                encoding="utf-8",
            )
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        try:
            if ready:
                self.expect("ready")
        except BaseException:
            self.close()
            raise

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line.strip())
        self._lines.put("the end of the host's output")

    def expect(self, word):
        try:
            line = self._lines.get(timeout=DEADLINE)
        except queue.Empty:
            line = "nothing"
        assert line == word, f"Expected {word}, got {line}: {self.stderr.read_text()}"

    def send(self, line):
        """Types a line, or a `:command`, without waiting for its `done`."""
        assert "\n" not in line
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def type(self, line):
        """Types a line and gives what the console printed meanwhile."""
        seen = self.transcript_file.stat().st_size
        self.send(line)
        self.expect("done")
        return "".join(entry["text"] for entry in self.transcript("output", seen))

    def transcript(self, kind=None, from_byte=0):
        with self.transcript_file.open("rb") as file:
            file.seek(from_byte)
            entries = [json.loads(line) for line in file if line.endswith(b"\n")]
        return [entry for entry in entries if kind in (None, entry["kind"])]

    def close(self):
        try:
            self.process.stdin.close()
            self.process.wait(15)
        except (BrokenPipeError, subprocess.TimeoutExpired):
            end_process(self.process)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
