"""Teaches ipykernel to answer on its control channel while a debugger holds its shell."""

import sys
import threading
from typing import Any

from IPython.core.getipython import get_ipython


def install(message_type: str) -> str:
    shell: Any = get_ipython()
    kernel = shell.kernel
    cell_thread = threading.get_ident()

    def is_at_prompt() -> bool:
        frame, names = sys._current_frames().get(cell_thread), []
        while frame:
            names.append(frame.f_code.co_name)
            if names[-1] == "interaction":
                return {"cmdloop", "_input_request"} <= set(names)
            frame = frame.f_back
        return False

    def answer(stream: Any, identities: Any, request: dict[str, Any]) -> None:
        reply = {"status": "error"}
        try:
            if is_at_prompt():
                reply = {"status": "ok", "text": eval(request["content"]["code"], {})}
        finally:
            reply_type = message_type.replace("_request", "_reply")
            kernel.session.send(stream, reply_type, reply, request, ident=identities)

    kernel.control_handlers[message_type] = answer
    return "installed"
