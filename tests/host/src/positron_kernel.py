"""Gives ipykernel the habits of Positron's Python kernel that its panes rest on.

The host imports it before the user's first line. The files named are in Positron's
extensions/positron-python/python_files/posit/positron.
"""

import base64
import os
import types
import webbrowser

import comm
from IPython import get_ipython
from positron_comms import channels, is_table, visible_roots

shell = get_ipython()


def announce(target, method, **params):
    if target in channels:
        channels[target].send({"method": method, "params": params})


class VariablesService:
    """variables.py: the pane is sent what differs between a snapshot and the next poll."""

    _snapshot = None

    def snapshot_user_ns(self):
        self._snapshot = self._look()

    def poll_variables(self):
        before, now, self._snapshot = self._snapshot, self._look(), None
        if before is None or before == now:
            return
        changed = [name for name in now if before.get(name) != now[name]]
        assigned = [
            {"access_key": name, "display_name": name, "display_value": now[name][1]}
            for name in changed
        ]
        removed = [name for name in before if name not in now]
        announce("positron.variables", "update", assigned=assigned, removed=removed)

    @staticmethod
    def _look():
        def shown(value):
            if type(value) in (int, float) and abs(value) < 1e100:
                return repr(value)
            is_plain = type(value).__module__.startswith(("pandas", "polars"))
            return str(value.shape) if is_plain and is_table(value) else ""

        return {name: (id(value), shown(value)) for name, value in visible_roots()}


class Plot:
    """plots.py: a comm that opens with its figure, and renders only when the pane asks."""

    def __init__(self, render):
        self._render = render
        self._comm = comm.create_comm(target_name="positron.plot")
        self._comm.on_msg(self._answer)

    def tell(self, event):
        self._comm.send({"method": event, "params": {}})

    def _answer(self, _request):
        data = base64.b64encode(self._render()).decode()
        self._comm.send({"result": {"data": data, "mime_type": "image/png"}})


class Viewer(webbrowser.BaseBrowser):
    """ui.py registers the Viewer as the first browser."""

    def open(self, url, new=0, autoraise=True):
        announce("positron.ui", "show_url", url=url)
        return True


def show_help(topic=None):
    """help.py: it prints nothing."""
    announce("positron.ui", "show_help")


def install(mode):
    """positron_ipkernel.py"""
    variables = shell.kernel.variables_service = VariablesService()
    shell.kernel.plots_service = types.SimpleNamespace(_plots=[])
    shell.user_ns["help"] = shell.user_ns_hidden["help"] = show_help
    webbrowser.register("positron_viewer", None, Viewer(), preferred=True)
    if mode == "console":
        os.environ["MPLBACKEND"] = "module://positron_backend"
    directory = os.getcwd()

    def after_cell(_result):
        nonlocal directory
        variables.poll_variables()
        try:
            before, directory = directory, os.getcwd()
        except OSError:
            return
        if before != directory:
            announce("positron.ui", "working_directory", directory=directory)

    shell.events.register("pre_run_cell", lambda _info: variables.snapshot_user_ns())
    shell.events.register("post_run_cell", after_cell)
