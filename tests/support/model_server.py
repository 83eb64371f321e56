"""A scripted stand-in for the language model: Anthropic's streaming Messages API on loopback."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "<analysis>Scripted.</analysis>\n<summary>Some work was done.</summary>"


def say(text):
    return {"type": "text", "text": text}


def use(name, input_tokens=1000, **arguments):
    """A tool call. A large `input_tokens` makes the harness believe that its context is full."""
    return {"type": "tool_use", "name": name, "input": arguments, "input_tokens": input_tokens}


def text_of(value):
    """Every string in a request, joined."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(text_of(item) for item in value)
    return value if isinstance(value, str) else ""


def asks_for_summary(request):
    last = text_of([m for m in request["messages"] if m["role"] == "user"][-1])
    return "<summary>" in last


def stream(step):
    if step["type"] == "text":
        block, delta, reason = say(""), {"type": "text_delta", "text": step["text"]}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step["name"], "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}, "tool_use"
    usage = {"input_tokens": step.get("input_tokens", 1000), "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    for event in (
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ):
        yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


class ModelServer:
    """Answers each request with the next step of `script`, and keeps what it was sent in `requests`."""

    def __init__(self):
        self.script = []
        self.requests = []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path.split("?")[0] != "/v1/messages":
                    self.send_error(404)
                    return
                body = "".join(stream(outer._answer(request))).encode()
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _answer(self, request):
        self.requests.append(request)
        if asks_for_summary(request):
            return say(SUMMARY)
        return self.script.pop(0) if self.script else say("Done.")

    def close(self):
        self._server.shutdown()
        self._server.server_close()
