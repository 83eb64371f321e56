"""Drives the copy of Claude Code that `make harnesses` installs, in a sandbox and against a scripted model."""

import json
import subprocess
from pathlib import Path

import pytest
from support.model_server import ModelServer

PACKAGES = Path(__file__).parent.parent / "harnesses" / "node_modules" / "@anthropic-ai"
QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
)


class ClaudeCode:
    """This runs the real Claude Code in a sandbox. The test is skipped if it is not installed."""

    def __init__(self, box):
        self.program = next(iter(sorted(PACKAGES.glob("claude-code-*/claude"))), None)
        if self.program is None:
            pytest.skip("Claude Code is not installed for the tests; `make harnesses` does that, and needs Node")
        self.model = ModelServer()
        environment = box.environment | {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "scripted"}
        self.where = {"env": environment | dict.fromkeys(QUIET, "1"), "cwd": box.project, "text": True}
        self.process = None

    def ask(self, prompt, *options, script=(), tools="Bash"):
        """Run one prompt headless, and return the requests that the model received."""
        self.model.script, self.model.requests = list(script), []
        command = [self.program, "-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", tools, *options]
        subprocess.run(command, **self.where, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True)
        return self.model.requests

    def converse(self, prompt, script, on_permission):
        """Run one turn in which the test plays the user."""
        self.model.script = list(script)
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command = [self.program, "-p", *streams, "--permission-mode", "default", "--permission-prompt-tool", "stdio"]
        with subprocess.Popen(command, **self.where, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as self.process:
            self.type(prompt)
            for message in map(json.loads, self.process.stdout):
                if message["type"] == "control_request":
                    answer = {"request_id": message["request_id"], "response": on_permission(message["request"])}
                    self._send({"type": "control_response", "response": {"subtype": "success", **answer}})
                elif message["type"] == "result":
                    self.process.stdin.close()

    def type(self, text):
        self._send({"type": "user", "message": {"role": "user", "content": text}})

    def _send(self, message):
        self.process.stdin.write(json.dumps(message) + "\n")
        self.process.stdin.flush()

    def close(self):
        self.model.close()
