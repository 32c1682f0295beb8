"""Runs as a user expression, which IPython keeps out of its history and its last values."""

import builtins
import getpass
from typing import Any

from IPython.core.getipython import get_ipython


class Answer:
    """The answer travels as a payload of the reply, where no display formatter can change it.

    Its first letter says whether the rest is a value or an error.
    """

    def __init__(self, code: str) -> None:
        shell: Any = get_ipython()
        prompts = builtins.input, getpass.getpass
        try:
            # ipykernel forwards prompts only while a cell runs.
            builtins.input, getpass.getpass = shell.kernel.raw_input, shell.kernel.getpass
            text = "V" + eval(code, shell.user_global_ns, shell.user_ns)
        except BaseException as error:
            text = f"E{type(error).__name__}: {error}"
        finally:
            builtins.input, getpass.getpass = prompts
        text = text.encode(errors="replace").decode()
        shell.payload_manager.write_payload({"source": "positron_codex", "text": text})

    def _ipython_display_(self) -> None:
        """Keeps the user's formatters from being called at all."""
