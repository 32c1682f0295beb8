"""The app in a scratch home, reached as a user and an MCP client reach it."""

import base64
import copy
import http.client
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from support import PROGRAMS
from support.processes import wait_until_gone
from support.waiting import DEADLINE, end_process, free_port, wait_for

MCP_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "User-Agent": "Tester/1",
}


@dataclass
class Result:
    """A tool's result. Indexing reads its JSON body."""

    raw: dict

    @property
    def text(self):
        return self.raw["content"][0]["text"]

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def images(self):
        return [base64.b64decode(block["data"], validate=True) for block in self.raw["content"][1:]]

    @property
    def is_error(self):
        return self.raw.get("isError", False)

    @property
    def code(self):
        """The error's code, or None."""
        return self.body.get("error", {}).get("code")

    @property
    def message(self):
        return self.body["error"]["message"]

    def __getitem__(self, key):
        body = self.body
        assert key in body, f"No `{key}` in {self.text[:2000]}"
        return body[key]

    def __repr__(self):
        return self.text[:2000]


class App:
    """`positron-codex serve` on a free port. Keyword arguments are its settings."""

    def __init__(self, folder, env=None, **settings):
        self.folder = Path(folder)
        self.programs = PROGRAMS
        self.home = self.folder / "positron-codex"
        self.project = self.folder / "project"
        user_home = self.folder / "user"
        self.home.mkdir(mode=0o700, parents=True)
        self.project.mkdir()
        user_home.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(user_home),
            "POSITRON_CODEX_HOME": str(self.home),
            **{name: value for name, value in os.environ.items() if name == "POSITRON_CODEX_TOOLS"},
            **(env or {}),
        }
        settings = {"port": free_port(), **settings}
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        (self.home / "settings.toml").write_text("".join(lines))
        self.endpoint = f"http://127.0.0.1:{settings['port']}/mcp"
        self.stderr = self.folder / "serve.stderr"
        self.process = None
        self.route = "/mcp"

    def start(self, *arguments, listening=True):
        """Returns once the app listens or, with `listening=False`, once it runs."""
        with self.stderr.open("a") as stderr:
            self.process = subprocess.Popen(
                [self.programs / "positron-codex", "serve", *arguments],
                env=self.env,
                cwd=self.project,
                stdin=subprocess.DEVNULL,
                stderr=stderr,
            )

        def is_up():
            assert self.process.poll() is None, self.stderr.read_text()
            status = self.status()
            return status["listening" if listening else "running"] and status

        self.endpoint = wait_for(is_up, "the app")["endpoint"] or self.endpoint
        return self

    def quit(self):
        """Ends whichever app runs in this home, whoever started it. Another can start at once."""
        process_id = self.process_id()
        self.cli("quit")
        if process_id:
            self._wait_until_gone(process_id)

    def _wait_until_gone(self, process_id):
        wait_until_gone([process_id])

    def process_id(self):
        """Of whichever app runs in this home, or None."""
        found = re.search(r"\(process (\d+)\)", self.cli("status").stdout)
        return found and int(found[1])

    def close(self):
        if self.process:
            end_process(self.process)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def cli(self, *arguments, **options):
        options = {"env": self.env, "cwd": self.project, "stdin": subprocess.DEVNULL, **options}
        command = [self.programs / "positron-codex", *map(str, arguments)]
        options = {"capture_output": True, "encoding": "utf-8", "timeout": DEADLINE, **options}
        return subprocess.run(command, **options)

    def status(self):
        return json.loads(self.cli("status", "--json").stdout)

    def configure(self, key, value):
        """The running app has the new value when this returns."""
        done = self.cli("config", "set", key, value)
        assert done.returncode == 0, done.stderr

    def toolset(self, name):
        """The same app, with requests going to that toolset's server."""
        other = copy.copy(self)
        other.route = f"/mcp/{name}"
        return other

    def send(self, method, params=None, headers=None):
        """Sends a request and gives its open connection, for a test to read or to drop."""
        address = urlsplit(self.endpoint)
        connection = http.client.HTTPConnection(address.hostname, address.port, timeout=DEADLINE)
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        headers = {**MCP_HEADERS, **(headers or {})}
        connection.request("POST", self.route, json.dumps(request), headers)
        return connection

    def request(self, method, params=None, headers=None):
        """Gives the JSON-RPC reply."""
        return read_messages(self.send(method, params, headers))[-1]

    def begin_call(self, tool, /, _meta=None, **arguments):
        params = {"name": tool, "arguments": arguments, **({"_meta": _meta} if _meta else {})}
        return self.send("tools/call", params)

    def call(self, tool, /, **arguments):
        return read_result(self.begin_call(tool, **arguments))


def read_messages(connection):
    """Every message of a response: any notifications, then the reply."""
    try:
        response = connection.getresponse()
        text = response.read().decode()
    finally:
        connection.close()
    assert response.status == 200, f"HTTP {response.status}: {text}"
    if response.getheader("Content-Type").startswith("application/json"):
        return [json.loads(text)]
    events = [line.removeprefix("data:") for line in text.split("\n") if line.startswith("data:")]
    return [json.loads(event) for event in events if event.strip()]


def read_result(connection):
    reply = read_messages(connection)[-1]
    assert "result" in reply, reply
    return Result(reply["result"])
