"""`positron-codex stdio`, driven line by line as an MCP client drives it."""

import itertools
import json
import queue
import subprocess
import threading

from support.app import Result
from support.waiting import DEADLINE


class Relay:
    def __init__(self, app, *arguments, cwd=None, env=None):
        self.process = subprocess.Popen(
            [app.programs / "positron-codex", "stdio", *arguments],
            env=env or app.env,
            cwd=cwd or app.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self._ids = itertools.count(1)
        self._messages = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        client = {"name": "Tester", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.notify("notifications/initialized")

    def _read(self):
        for line in self.process.stdout:
            self._messages.put(line)
        self._messages.put('"the end of its output"')

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}) + "\n")

    def send(self, method, **params):
        """Gives the request's id."""
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self.write(json.dumps(request) + "\n")
        return request["id"]

    def receive(self):
        return json.loads(self._messages.get(timeout=DEADLINE))

    def result_of(self, request_id):
        reply = self.receive()
        assert reply["id"] == request_id and "result" in reply, reply
        return reply["result"]

    def request(self, method, **params):
        return self.result_of(self.send(method, **params))

    def begin_call(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def finish_call(self, request_id):
        return Result(self.result_of(request_id))

    def call(self, tool, /, **arguments):
        return self.finish_call(self.begin_call(tool, **arguments))

    def close(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
