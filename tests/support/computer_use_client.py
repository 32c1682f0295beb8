"""Stands in for Computer Use's client: an MCP server that notes what it is asked."""

import base64
import json
import os
import sys
from pathlib import Path

FOLDER = Path(sys.argv[0]).parent
PICTURE = base64.b64encode(b"\x89PNG, which is passed on unread").decode()
APPS = """\
Positron — co.posit.positron [running]
Mail — com.apple.mail [running]
positron-codex — org.positron-codex.tray [running]"""


def note(**entry):
    with (FOLDER / "calls.jsonl").open("a") as file:
        print(json.dumps({"pid": os.getpid(), **entry}), file=file)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments, _meta):
    note(name=name, arguments=arguments, meta=_meta)
    text = APPS if name == "list_apps" else f"did {name}"
    match arguments.get("key"):
        case "ask" | "form":
            fields = {"name": {"type": "string"}} if arguments["key"] == "form" else {}
            schema = {"type": "object", "properties": fields, "required": list(fields)}
            params = {"message": "Allow Codex to use Positron?", "requestedSchema": schema}
            send(id="asked", method="elicitation/create", params=params)
            text = json.loads(sys.stdin.readline())["result"]["action"]
        case "fail":
            return {"content": [{"type": "text", "text": "No such key."}], "isError": True}
        case "hang":
            sys.stdin.read()
    if name == "get_app_state":
        image = {"type": "image", "mimeType": "image/png", "data": PICTURE}
        return {"content": [{"type": "text", "text": (FOLDER / "screen").read_text()}, image]}
    return {"content": [{"type": "text", "text": text}]}


def serve():
    for message in map(json.loads, sys.stdin):
        params = message.get("params", {})
        match message.get("method"):
            case "initialize":
                result = {
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": {"tools": {}},
                }
                result["serverInfo"] = {"name": "stand-in", "version": "1"}
                send(id=message["id"], result=result)
            case "tools/list":
                send(id=message["id"], result={"tools": []})
            case "tools/call":
                result = call(params["name"], params.get("arguments", {}), params["_meta"])
                send(id=message["id"], result=result)
            case _ if "id" in message:
                send(id=message["id"], error={"code": -32601, "message": "Unknown."})


if __name__ == "__main__":
    serve() if sys.argv[1] == "mcp" else note(name=sys.argv[1], arguments=json.loads(sys.argv[2]))
