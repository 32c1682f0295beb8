"""What it takes to picture a session's output."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import subprocess
import sys

SCRIPTS = {
    "plotly": ["package_data/plotly.min.js"],
    "bokeh": [
        f"server/static/js/bokeh{part}.min.js" for part in ("", "-gl", "-widgets", "-tables")
    ],
}
PRINT_VEGA = (
    "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
)


def folders() -> list[str]:
    """Python's temporary folder is everybody's, so it is not among them."""
    with contextlib.suppress(OSError):
        return [os.getcwd()]
    return []


def copy_library(name: str, file: str) -> bool:
    """Writes a package's own copy of its JavaScript to `file`, and imports nothing here."""
    spec = importlib.util.find_spec("vl_convert" if name == "vega" else name)
    if not spec or not spec.origin:
        return False
    package = os.path.dirname(spec.origin)
    with open(file, "wb") as copy:
        if name == "vega":
            command = [sys.executable, "-c", PRINT_VEGA]
            quiet = subprocess.DEVNULL
            site = os.path.dirname(package)
            return not subprocess.call(command, cwd=site, stdin=quiet, stdout=copy, stderr=quiet)
        for script in SCRIPTS[name]:
            with open(os.path.join(package, script), "rb") as original:
                copy.write(original.read() + b"\n;")
    return True
