"""Teaches ipykernel an interrupt that spares the user's child processes.

Its own `interrupt_request`, which stays as it is, signals the whole process group.
"""

import contextlib
import contextvars
import os
import signal
import sys
import threading
import time
from datetime import datetime
from typing import Any

from IPython.core.getipython import get_ipython

# Linux counts the start of a process in hundredths of a second.
CLOCK_TICK = 0.02
NOT_SPARED = "[The interrupt went to all child processes too. Install psutil to spare them.]\n"


def install(message_type: str) -> str:
    shell: Any = get_ipython()
    kernel = shell.kernel
    main_thread = threading.get_ident()
    signal_thread = signal.pthread_kill

    def interrupt(stream: Any, identities: Any, request: dict[str, Any]) -> None:
        try:
            if request["content"]["children_since"]:
                interrupt_children(request["content"]["children_since"])
        finally:
            signal_thread(main_thread, signal.SIGINT)
            reply = {"status": "ok"}
            kernel.session.send(stream, "interrupt_reply", reply, request, ident=identities)

    kernel.control_handlers[message_type] = interrupt
    return "installed"


def interrupt_children(since: str) -> None:
    """For code that ignores the signal while it waits for a child, as `os.system` does."""
    try:
        psutil: Any = __import__("psutil")
    except ImportError:
        if os.getpgrp() == os.getpid():
            # With this thread's context, the text would belong to no cell.
            contextvars.Context().run(sys.stderr.write, NOT_SPARED)
            os.killpg(0, signal.SIGINT)
        return
    start = datetime.fromisoformat(since.replace("Z", "+00:00")).timestamp()
    if sys.platform == "linux":
        # psutil adds a time of boot that is rounded to seconds.
        start += psutil.boot_time() + time.clock_gettime(time.CLOCK_BOOTTIME) - time.time()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if child.create_time() > start - CLOCK_TICK:
                for process in [child, *child.children(recursive=True)]:
                    process.send_signal(signal.SIGINT)
