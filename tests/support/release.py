"""The user's part while data is private: allowing code, and releasing its output."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from support.app import read_result
from support.view import CommandError, View
from support.waiting import wait_for


class Steward(View):
    def allow(self, decision="allow"):
        self.command("answer", id=self.wait_for_request()["id"], decision=decision)

    def begin(self, tool, **arguments):
        """Makes a call and allows it. Gives its open connection."""
        call = self.app.begin_call(tool, **arguments)
        self.allow()
        return call

    def wait_for_output(self):
        """The id of the one output that waits, and all that the user is shown of it."""
        (request,) = wait_for(lambda: self.snapshot()["releases"], "output to release")
        return request["id"], self._request("app/held_output", {"id": request["id"]})

    def answer(self, decision):
        """Gives what the user saw."""
        request_id, shown = self.wait_for_output()
        self.command("answer", id=request_id, decision=decision)
        return shown

    def run(self, tool, decision, **arguments):
        """Allows a call, and answers for its output. Gives the result, and what the user saw."""
        call = self.begin(tool, **arguments)
        shown = self.answer(decision)
        return read_result(call), shown

    @contextmanager
    def allowing_all_and_withholding_all(self):
        is_done = threading.Event()

        def answer_what_waits():
            snapshot = self.snapshot()
            for waiting, decision in [("pending", "allow"), ("releases", "deny")]:
                for request in snapshot[waiting]:
                    with suppress(CommandError):
                        self.command("answer", id=request["id"], decision=decision)

        def attend():
            while not is_done.wait(0.01):
                answer_what_waits()

        with ThreadPoolExecutor(1) as pool:
            attending = pool.submit(attend)
            try:
                yield
            finally:
                is_done.set()
            attending.result()
