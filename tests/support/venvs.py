"""Virtual environments of the tests' own Python."""

import subprocess
import sys


def make_venv(folder, has_ipykernel=True):
    options = ["--system-site-packages"] if has_ipykernel else []
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", *options, folder], check=True)
    return str(folder)
