"""A scripted model that speaks chat completions, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatModel(ThreadingHTTPServer):
    def __init__(self, steps):
        """Each step is a tool's name and its arguments."""
        super().__init__(("127.0.0.1", 0), ChatRequest)
        self.steps, self.requests = steps, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def shown(self):
        """What the tools gave the model."""
        longest = max(self.requests, key=lambda request: len(request["messages"]))
        return [it["content"] for it in longest["messages"] if it["role"] == "tool"]


class ChatRequest(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        taken = sum(message["role"] == "tool" for message in request["messages"])
        delta, reason = {"content": "The filter now uses is.na()."}, "stop"
        if request.get("tools") and taken < len(self.server.steps):
            name, arguments = self.server.steps[taken]
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call-{taken}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in [{"delta": delta}, {"delta": {}, "finish_reason": reason}]:
            chunk = json.dumps({"id": "chat", "choices": [{"index": 0, **choice}]})
            self.wfile.write(f"data: {chunk}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
