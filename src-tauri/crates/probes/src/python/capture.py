"""Collects all that code prints: by itself, through a log handler, from C or in a child process."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import re
import select
import sys
import threading
from typing import Any

from .bindings import shell
from .stand_ins import StandIns
from .values import cut_note

# The app draws progress bars and makes the final cut, so it gets far more than it will show.
KEPT_AT_EACH_END = 200_000
# Text with colours and erasures, but with no move of the cursor.
DRAWING = r"[^\r\n\x1b]*(?:\x1b\[[0-9;]*[mK][^\r\n\x1b]*)*"
# A part of a line that two later parts are drawn over.
OVERDRAWN = re.compile(rf"(?<![^\r\n]){DRAWING}\r(?=\r*(?!\r){DRAWING}\r+[^\r\n])")
DESCRIPTORS = {"stdout": 1, "stderr": 2}
PIPE_BYTES = 1 << 20


class Ends:
    """Keeps the head and the tail of what is written to it."""

    def __init__(self) -> None:
        self.clear()

    def clear(self, wait: bool = False) -> None:
        self._clears_at_next_write = wait
        if not wait:
            self._head, self._left_out, self._rest = "", 0, io.StringIO(newline="")

    def write(self, text: str) -> int:
        if self._clears_at_next_write:
            self.clear()
        for start in range(0, len(text), KEPT_AT_EACH_END):
            self._rest.write(text[start : start + KEPT_AT_EACH_END])
            if self._rest.tell() > 4 * KEPT_AT_EACH_END:
                self._shorten()
        return len(text)

    @property
    def truncated(self) -> bool:
        return self._left_out > 0

    def text(self) -> str:
        self._shorten()
        note = cut_note(self._left_out) if self._left_out else ""
        return self._head + note + self._rest.getvalue()

    def _shorten(self) -> None:
        text = self._rest.getvalue()
        if len(text) > KEPT_AT_EACH_END and "\r" in text:
            text = OVERDRAWN.sub("", text)
        if not self._head and len(text) > 2 * KEPT_AT_EACH_END:
            self._head, text = text[:KEPT_AT_EACH_END], text[KEPT_AT_EACH_END:]
        if self._head:
            self._left_out += max(len(text) - KEPT_AT_EACH_END, 0)
            text = text[-KEPT_AT_EACH_END:]
        self._rest = io.StringIO(newline="")
        self._rest.write(text)


def capture(output: Ends, stand_ins: StandIns) -> None:
    """Diverts the console's own stream objects, so that all who hold one are heard.

    A log handler that is made meanwhile thus gets the console's stream, and not one of ours.
    """
    collector = _Collector(output)
    if sys.platform != "win32":
        collector.take_descriptors(stand_ins)
    for name, descriptor in DESCRIPTORS.items():
        # Positron has put a stream of its own in `sys`, which it drops after our call.
        stream = getattr(getattr(shell(), "kernel", None), f"_{name}", None) or getattr(sys, name)
        stand_ins.put(sys, name, stream)
        stand_ins.divert(stream, "write", collector.write)
        stand_ins.divert(stream, "fileno", descriptor.__int__)
        for needless in ("flush", "close"):
            stand_ins.divert(stream, needless, lambda: None)
        if getattr(stream, "buffer", None) is None:
            stand_ins.put(stream, "buffer", _Bytes(stream))
        # A kernel that we start on Windows passes on its children's output from a thread.
        if hasattr(stream, "catch_up"):
            stand_ins.callback(stream.catch_up)


class _Bytes(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._stream.write(bytes(data).decode("utf-8", "replace"))
        return len(data)


class _Collector:
    """Joins what Python writes and what reaches the process's descriptors, in order."""

    def __init__(self, output: Ends) -> None:
        self._output: Ends | None = output
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pipe: int | None = None

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if os.getpid() != self._process:
            os.write(1, text.encode(errors="replace"))
            return len(text)
        with self._lock:
            self._drain()
            if self._output:
                self._output.write(text)
        return len(text)

    def take_descriptors(self, stand_ins: StandIns) -> None:
        _flush_descriptors()
        self._pipe, writer = os.pipe()
        os.set_blocking(self._pipe, False)
        # C code that prints without releasing the interpreter's lock waits once the pipe is full.
        with contextlib.suppress(AttributeError, OSError):
            fcntl = __import__("fcntl")
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        stand_ins.callback(self._finish)
        for descriptor in DESCRIPTORS.values():
            original = os.dup(descriptor)
            stand_ins.callback(os.close, original)
            stand_ins.callback(os.dup2, original, descriptor)
            os.dup2(writer, descriptor)
        os.close(writer)
        stand_ins.callback(_flush_descriptors)
        threading.Thread(target=self._follow, args=[self._pipe], daemon=True).start()

    def _finish(self) -> None:
        with self._lock:
            self._drain()
            self._output = None

    def _follow(self, pipe: int) -> None:
        """Ends with the last child that the code started, whose later output is the console's."""
        arrivals = select.poll()
        arrivals.register(pipe, select.POLLIN)
        while self._pipe is not None:
            arrivals.poll()
            with self._lock:
                data = self._drain()
            while data:
                data = data[os.write(1, data) :]
        os.close(pipe)

    def _drain(self) -> bytes:
        """Gives what came too late for the evaluation."""
        if self._pipe is None:
            return b""
        try:
            data = os.read(self._pipe, PIPE_BYTES)
        except BlockingIOError:
            return b""
        if not data:
            self._pipe = None
        elif self._output:
            self._output.write(self._decoder.decode(data))
            return b""
        return data


def _flush_descriptors() -> None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        with contextlib.suppress(Exception):
            stream.flush()
    with contextlib.suppress(Exception):
        __import__("ctypes").CDLL(None).fflush(None)
