"""A real Jupyter Server in the app's scratch home, driven as JupyterLab drives it."""

import http.client
import json
import subprocess
import sys
import uuid
from pathlib import Path

from support.live import JupyterUser
from support.waiting import DEADLINE, end_process, free_port, wait_for


class JupyterServer:
    def __init__(self, app):
        self.port, self.token = free_port(), uuid.uuid4().hex
        self.runtime = Path(app.env["HOME"]) / ".local" / "share" / "jupyter" / "runtime"
        command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1"]
        command += [f"--port={self.port}", "--ServerApp.port_retries=0"]
        self.process = subprocess.Popen(
            command,
            env={**app.env, "JUPYTER_TOKEN": self.token},
            cwd=app.project,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def __enter__(self):
        try:
            wait_for(self._is_up, "Jupyter Server")
        except BaseException:
            end_process(self.process)
            raise
        return self

    def __exit__(self, *_):
        end_process(self.process)

    def open(self, path):
        """Starts the notebook's kernel, and gives its connection file once it answers."""
        session = self._post("sessions", path=path, name=Path(path).name, type="notebook")
        file = self.runtime / f"kernel-{session['kernel']['id']}.json"
        with JupyterUser(file):
            return file

    def restart(self, file):
        self._post(f"kernels/{file.stem.removeprefix('kernel-')}/restart")

    def _is_up(self):
        # It writes this file once the port is its own.
        return any(self.runtime.glob("jpserver-*.json")) and self._answers()

    def _answers(self):
        try:
            return self._request("GET", "status", None)
        except ConnectionError:
            return False

    def _post(self, route, **body):
        return self._request("POST", route, json.dumps(body))

    def _request(self, method, route, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        try:
            headers = {"Authorization": f"token {self.token}"}
            connection.request(method, f"/api/{route}", body, headers)
            response = connection.getresponse()
            assert response.status < 300, response.read()
            return json.load(response)
        finally:
            connection.close()
