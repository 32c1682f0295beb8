"""A live session with its user, on either backend, so that one test serves both."""

import os
import re
import shutil
import uuid
from contextlib import ExitStack, contextmanager, nullcontext

import zmq
from jupyter_client import BlockingKernelClient

from support import TOOLS
from support.app import App
from support.waiting import DEADLINE, wait_for
from support.window import Window

# `flipped` turns round each behaviour of Positron that we could not verify.
BACKENDS = ["positron", "positron-flipped", "kernel", "kernel-oldest"]
OLDEST = {"r": "/usr/bin/R", "python": TOOLS / "oldest-python" / "bin" / "python"}


class Live:
    def __init__(self, folder, backend, language, env=None, **settings):
        self.backend, self.language = backend, language
        self.in_positron = backend.startswith("positron")
        # R 4.2 with no packages; Python 3.9 with pandas 2 and matplotlib alone.
        self.is_oldest = backend == "kernel-oldest"
        self.window = None
        with ExitStack() as stack:
            env = {**(env or {}), **(_oldest_first(folder, language) if self.is_oldest else {})}
            self.app = stack.enter_context(App(folder, env, **settings))
            if self.in_positron:
                unverified = "flipped" if backend == "positron-flipped" else "usual"
                window = Window(self.app.start(), language, "--unverified", unverified)
                self.user = self.window = stack.enter_context(window)
            else:
                self.app.start("--kernel", language)
                self.user = stack.enter_context(JupyterUser(_connection_file(self.app)))
            self._cleanup = stack.pop_all()
        self.call = self.app.call

    def close(self):
        self._cleanup.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def pick(self, *, r, python):
        return r if self.language == "r" else python

    def type(self, line=None, **by_language):
        """The user types one line. Gives what their console printed, once the app knows of it."""
        line = line or self.pick(**by_language)
        with self._until_heard(line):
            return self.user.type(line)

    def _until_heard(self, line):
        # The app asks a window afresh at each call.
        return nullcontext() if self.in_positron else until_heard(self.app, line)

    def evaluate(self, code=None, *, r=None, python=None, **arguments):
        code = code or self.pick(r=r, python=python)
        return self.call("positron_evaluate", code=code, **arguments)

    def execute(self, code=None, *, r=None, python=None, **arguments):
        code = code or self.pick(r=r, python=python)
        return self.call("positron_execute", code=code, **arguments)

    def reset(self):
        """Gives the next test an idle session with no variables."""
        wait_for(lambda: self.call("positron_interrupt").code == "RUN_NOT_FOUND", "the run to end")
        self.wait_until_idle()
        self.type(
            r="base::rm(list = base::ls(all.names = TRUE))",
            python="get_ipython().run_line_magic('reset', '-f')",
        )

    def wait_until_idle(self):
        wait_for(lambda: self.call("positron_session")["state"] in ("idle", "ready"), "idle")

    def gate(self):
        return Gate(self)

    @contextmanager
    def user_is_busy(self):
        gate = self.gate()
        with self._until_heard(gate.code):
            self.user.send(gate.code)
            try:
                gate.wait_until_reached()
                wait_for(lambda: self.call("positron_session")["state"] == "busy", "busy")
                yield
            finally:
                gate.open()
                self.user.expect("done")

    @contextmanager
    def setting(self, key, value):
        before = self.app.cli("config", "get", key).stdout.strip()
        self.app.configure(key, value)
        try:
            yield
        finally:
            self.app.configure(key, before)


class Gate:
    """One line of `code` that runs until the test opens the gate."""

    def __init__(self, live):
        self._file = live.app.folder / f"gate-{uuid.uuid4().hex}"
        path = self._file.as_posix()
        self.code = live.pick(
            r=f'local({{file.create("{path}"); while (file.exists("{path}")) Sys.sleep(0.02)}})',
            python=f"exec(\"import os, time\\nopen('{path}', 'w').close()\\n"
            f"while os.path.exists('{path}'): time.sleep(0.02)\", {{}})",
        )

    def wait_until_reached(self):
        wait_for(self._file.exists, "the code to start")

    def open(self):
        self._file.unlink(missing_ok=True)


class JupyterUser:
    """Another front end of a kernel, with the `send`, `expect` and `type` of a Window."""

    def __init__(self, connection_file):
        self.client = BlockingKernelClient(connection_file=str(connection_file))
        self.client.load_connection_file()
        # In a bounded queue, what others made the kernel print could crowd out this client's own.
        self.client.context.setsockopt(zmq.RCVHWM, 0)
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(DEADLINE)

    def send(self, line):
        self._request = self.client.execute(line)

    def expect(self, _done):
        printed = []
        while True:
            message = self.client.get_iopub_msg(timeout=DEADLINE)
            if message["parent_header"].get("msg_id") != self._request:
                continue
            content = message["content"]
            if content.get("execution_state") == "idle":
                return "".join(printed)
            value = content.get("data", {}).get("text/plain")
            printed.append(content.get("text") or value or content.get("evalue") or "")

    def type(self, line):
        self.send(line)
        return self.expect("done")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()


@contextmanager
def until_heard(app, line):
    """The user runs `line` in this block, which ends once the app has heard that run end.

    A kernel tells each front end separately, so the user's may well know before the app does.
    """

    def history():
        return app.call("positron_console_history", max_entries=3)["entries"]

    def is_the_run(entry):
        # A long input is cut in the middle, and a secret is masked.
        start = entry["input"].split("[masked secret]")[0][:40]
        return entry["when"] > newest and line.startswith(start)

    newest = max((entry["when"] for entry in history()), default=0)
    yield
    wait_for(lambda: any(map(is_the_run, history())), f"the app to hear of {line!r}")


def _connection_file(app):
    def shown():
        return re.search(r"--existing '?([^'\n]+\.json)", app.cli("status").stdout)

    return wait_for(shown, "the kernel")[1]


def _oldest_first(folder, language):
    assert os.path.exists(OLDEST[language]), "scripts/test installs the oldest interpreters"
    if language == "python":
        return {"PATH": os.pathsep.join([str(OLDEST["python"].parent), os.environ["PATH"]])}
    programs = folder / "oldest"
    programs.mkdir(parents=True)
    (programs / "R").symlink_to(OLDEST["r"])
    (programs / "ark").symlink_to(shutil.which("ark"))
    return {"PATH": os.pathsep.join([str(programs), "/usr/bin", "/bin"])}
