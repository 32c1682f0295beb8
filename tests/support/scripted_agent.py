"""An ACP agent that runs `plan.py`, which lies beside it, for each prompt."""

import json
import queue
import sys
import threading
import traceback
from pathlib import Path

answers = queue.Queue()
cancelled = threading.Event()
writing = threading.Lock()


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": str(text)})


def request(method, **params):
    send(id="asked", method=method, params={"sessionId": "s", **params})
    return answers.get()


def ask(title):
    kinds = ["allow_always", "allow_once", "reject_once"]
    options = [{"optionId": f"id-{kind}", "name": kind, "kind": kind} for kind in kinds]
    call = {"toolCallId": "t", "title": title, "rawInput": {"command": title}}
    outcome = request("session/request_permission", toolCall=call, options=options)
    return outcome["result"]["outcome"].get("optionId", "cancelled")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def attempt(action):
    """How it went, in a word."""
    try:
        action()
    except OSError as error:
        return f"refused {getattr(error, 'code', '')}".strip()
    return "succeeded"


def take_turn(message):
    try:
        plan = Path(sys.argv[0]).with_name("plan.py").read_text()
        exec(plan, {**globals(), "prompt": message["params"]["prompt"][0]["text"]})
    except Exception:
        say(traceback.format_exc())
    reason = "cancelled" if cancelled.is_set() else "end_turn"
    cancelled.clear()
    send(id=message["id"], result={"stopReason": reason})


def main():
    for message in map(json.loads, sys.stdin):
        match message.get("method"):
            case "initialize":
                send(id=message["id"], result={"protocolVersion": 1})
            case "session/new":
                send(id=message["id"], result={"sessionId": "s"})
            case "session/prompt":
                threading.Thread(target=take_turn, args=[message], daemon=True).start()
            case "session/cancel":
                cancelled.set()
            case None:
                answers.put(message)
            case _:
                send(id=message["id"], error={"code": -32601, "message": "Unknown."})


if __name__ == "__main__":
    main()
