"""On Windows ipykernel does not pass on what child processes and C code print. This does."""

import _thread
import codecs
import os
import sys
import threading
from typing import Any

from IPython.core.getipython import get_ipython

# C code that prints without releasing the interpreter's lock waits once the pipe is full.
PIPE_BYTES = 1 << 20
# Written behind the output, to learn when all before it has been passed on.
MARK = b"\x16"
CATCH_UP_SECONDS = 2


def install(_: str) -> str:
    shell: Any = get_ipython()
    streams: dict[int, Any] = {1: sys.stdout, 2: sys.stderr}
    for descriptor, stream in streams.items():
        # An evaluation is no cell, so it calls this itself.
        stream.catch_up = Forwarder(descriptor, stream).catch_up
        shell.events.register("post_execute", stream.catch_up)
    send_value = shell.displayhook.finish_displayhook

    def send_value_after_output() -> None:
        for stream in streams.values():
            stream.catch_up()
        send_value()

    shell.displayhook.finish_displayhook = send_value_after_output
    return "installed"


class Forwarder:
    def __init__(self, descriptor: int, stream: Any) -> None:
        self._windows: Any = __import__("_winapi")
        self._stream = stream
        self._caught_up = threading.Event()
        self._unfinished = b""
        self._reader, writer = self._windows.CreatePipe(None, PIPE_BYTES)
        self._writer = __import__("msvcrt").open_osfhandle(writer, os.O_WRONLY)
        os.dup2(self._writer, descriptor)
        # ipykernel would give the output of a `Thread` to the cell that started it.
        _thread.start_new_thread(self._follow, ())

    def catch_up(self) -> None:
        self._caught_up.clear()
        os.write(self._writer, MARK)
        self._caught_up.wait(CATCH_UP_SECONDS)

    def _follow(self) -> None:
        while True:
            data = self._windows.ReadFile(self._reader, PIPE_BYTES)[0]
            if text := self._decode(data.replace(MARK, b""), is_last=data.endswith(MARK)):
                self._stream.write(text.replace("\r\n", "\n"))
            if MARK in data:
                self._caught_up.set()

    def _decode(self, data: bytes, is_last: bool) -> str:
        """Programs print either UTF-8 or the system's code page, and do not say which."""
        data, self._unfinished = self._unfinished + data, b""
        try:
            text, used = codecs.utf_8_decode(data, "strict", is_last)
        except UnicodeDecodeError:
            return data.decode("mbcs", "replace")
        self._unfinished = data[used:]
        return text
