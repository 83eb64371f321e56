"""Plays a language model on loopback from a script. It streams Anthropic's, Google's and OpenAI's two APIs."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "<analysis>Scripted.</analysis>\n<summary>Some work was done.</summary>"


def say(text, input_tokens=1000):
    return {"type": "text", "text": text, "input_tokens": input_tokens}


def use(name, input_tokens=1000, **arguments):
    """Return a step that calls a tool. A large `input_tokens` makes the harness believe that its context is full."""
    return {"type": "tool_use", "name": name, "input": arguments, "input_tokens": input_tokens}


def write(name, text, input_tokens=1000):
    """Return a step that calls a tool with free text, which only the Responses API allows."""
    return {"type": "free_text", "name": name, "input": text, "input_tokens": input_tokens}


def remarking(text, step):
    """Return a step in which the model says something before it calls a tool, so that its turn goes on."""
    return step | {"remark": text}


def rate_limit():
    """Return a step that refuses the request, as a provider does once a usage limit is reached."""
    return {"type": "rate_limit"}


def text_of(value):
    """Return every string in a request, joined."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(text_of(item) for item in value)
    return value if isinstance(value, str) else ""


def asks_for_summary(request):
    last = text_of([m for m in request.get("messages", ()) if m["role"] == "user"][-1:])
    return "<summary>" in last


def _named(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def messages(step):
    if step["type"] == "text":
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step["name"], "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}, "tool_use"
    usage = {"input_tokens": step["input_tokens"], "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    blocks = [(block, delta)]
    if "remark" in step:
        blocks.insert(0, ({"type": "text", "text": ""}, {"type": "text_delta", "text": step["remark"]}))
    return _named(
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        *(event for index, each in enumerate(blocks) for event in _streamed(index, *each)),
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    )


def _streamed(index, block, delta):
    return (
        {"type": "content_block_start", "index": index, "content_block": block},
        {"type": "content_block_delta", "index": index, "delta": delta},
        {"type": "content_block_stop", "index": index},
    )


def _output_message(key, text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}


def _responses(step):
    key, tokens = uuid.uuid4().hex, step["input_tokens"]
    if step["type"] == "text":
        item = _output_message(key, step["text"])
    elif step["type"] == "free_text":
        item = {"type": "custom_tool_call", "call_id": f"call_{key}", "name": step["name"], "input": step["input"]}
    else:
        namespace, _, name = step["name"].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{key}", "name": name, "arguments": json.dumps(step["input"])}
        item |= {"namespace": namespace} if namespace else {}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    items = [_output_message(key, step["remark"]), item] if "remark" in step else [item]
    return _named(
        {"type": "response.created", "response": {"id": key}},
        *({"type": "response.output_item.done", "item": each} for each in items),
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    )


def _chat(step):
    key, tokens = uuid.uuid4().hex, step["input_tokens"]
    if step["type"] == "text":
        delta, reason = {"content": step["text"]}, "stop"
    else:
        function = {"name": step["name"], "arguments": json.dumps(step["input"])}
        call = {"index": 0, "id": f"call_{key[:24]}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": key, "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    chunks = (
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    )
    return "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n"


def _generated(step):
    is_text, tokens = step["type"] == "text", step["input_tokens"]
    part = {"text": step["text"]} if is_text else {"functionCall": {"name": step["name"], "args": step["input"]}}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return json.dumps({"candidates": [candidate], "usageMetadata": usage})


# By how the path ends.
_APIS = {
    "/v1/messages": messages,
    "/v1/responses": _responses,
    "/v1/chat/completions": _chat,
    ":streamGenerateContent": lambda step: f"data: {_generated(step)}\n\n",
    ":generateContent": _generated,
}


class ModelServer:
    """The server answers each request with the next step of `script`, and keeps the request in `requests`.

    `aside` picks out the requests that are no step of the conversation, such as for a summary, and answers them.
    """

    def __init__(self, aside=lambda request: asks_for_summary(request) and say(SUMMARY)):
        self.script = []
        self.requests = []
        self.aside = aside
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                api = next((api for end, api in _APIS.items() if self.path.split("?")[0].endswith(end)), None)
                if api is None:
                    self.send_error(404)
                    return
                if (step := outer._answer(request))["type"] == "rate_limit":
                    self.refuse()
                    return
                body = api(step).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json" if api is _generated else "text/event-stream")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def refuse(self):
                body = json.dumps({"type": "error", "error": {"type": "rate_limit_error", "message": "Limit"}}).encode()
                self.send_response(429)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.send_header("X-Should-Retry", "false")
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _answer(self, request):
        self.requests.append(request)
        return self.aside(request) or (self.script.pop(0) if self.script else say("Done."))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
