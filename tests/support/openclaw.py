"""Drives a real OpenClaw gateway, as `make harnesses` installs it, in a sandbox and against a scripted model."""

import json
import os
import signal
import socket
import subprocess
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support.model_server import ModelServer
from support.node import find_node
from support.sandbox import wait_for
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

FILES, SQLITE = "openclaw", "openclaw-sqlite"
"""These packages are the last release that keeps sessions in files, and one that keeps them in SQLite."""
MAIN = "agent:main:main"
TOKEN = "token-of-the-test-gateway"

_HARNESSES = Path(__file__).parent.parent / "harnesses"
_SKIPPED = ("CHANNELS", "CRON", "GMAIL_WATCHER", "CANVAS_HOST", "BROWSER_CONTROL_SERVER")
_QUIET = ("DISABLE_BONJOUR", "NO_RESPAWN", "NO_AUTO_UPDATE", *(f"SKIP_{name}" for name in _SKIPPED))


def _merged(base, extra):
    both = isinstance(base, dict) and isinstance(extra, dict)
    return base | {key: _merged(base.get(key), value) for key, value in extra.items()} if both else extra


def _config(package, port, model_url, state):
    model = {"id": "m1", "name": "m1", "contextWindow": 200_000, "maxTokens": 4096}
    provider = {"baseUrl": f"{model_url}/v1", "apiKey": "scripted", "api": "openai-completions", "models": [model]}
    defaults = {
        "model": {"primary": "mock/m1"},
        "skipBootstrap": True,
        "heartbeat": {"every": "0m"},
        "compaction": {"mode": "default", "keepRecentTokens": 20, "memoryFlush": {"enabled": False}},
    }
    common = {
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": port,
            "auth": {"mode": "token", "token": TOKEN},
            "controlUi": {"enabled": False},
        },
        "update": {"checkOnStart": False},
        "discovery": {"mdns": {"mode": "off"}},
        "browser": {"enabled": False},
        "logging": {"file": str(state / "gateway.log")},
        "models": {"mode": "replace", "providers": {"mock": provider}},
        "agents": {"defaults": defaults},
        "plugins": {"slots": {"memory": "none"}},
    }
    if package == FILES:
        return _merged(common, {"models": {"pricing": {"enabled": False}}})
    return _merged(common, {"models": {"catalogRefresh": {"enabled": False}}, "telemetry": {"enabled": False}})


class OpenClaw:
    """Making one writes `~/.openclaw/openclaw.json`, which `configure` or an installer may change before `start`."""

    def __init__(self, box, package=FILES):
        node = find_node()
        program = _HARNESSES / "node_modules" / package / "openclaw.mjs"
        if not program.exists():
            pytest.skip("OpenClaw is not installed for the tests; `make harnesses` does that, and needs Node 24.16")
        self.command, self.box, self.process = [node, str(program)], box, None
        self.state = box.user / ".openclaw"
        self.config, self.workspace = self.state / "openclaw.json", self.state / "workspace"
        self.sessions = self.state / "agents" / "main" / "sessions"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.model = ModelServer()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.config.write_text(json.dumps(_config(package, self.port, self.model.url, self.state), indent=2))

    @property
    def environment(self):
        (temporary := self.box.folder / "tmp").mkdir(exist_ok=True)
        own = {"PATH": os.pathsep.join((str(Path(self.command[0]).parent), os.defpath)), "TMPDIR": str(temporary)}
        return self.box.environment | own | {f"OPENCLAW_{name}": "1" for name in _QUIET}

    def configure(self, extra):
        """Merge these values into the settings, at any depth."""
        self.config.write_text(json.dumps(_merged(json.loads(self.config.read_text()), extra), indent=2))

    def start(self):
        with (self.box.folder / "gateway.out").open("ab") as output:
            self.process = subprocess.Popen(
                [*self.command, "gateway", "run"],
                env=self.environment,
                cwd=self.box.user,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        wait_for(self._is_up, 180)
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.output()
        with suppress(OSError, WebSocketException, RefusedError), self._connected():
            return True
        return False

    def output(self):
        return (self.box.folder / "gateway.out").read_text()

    def call(self, method, **parameters):
        """Make any RPC and return its payload, or raise `RefusedError`."""
        with self._connected() as connection:
            return _request(connection, method, parameters)

    def send(self, message, key=MAIN, script=(), meanwhile=lambda: None):
        """Run a whole turn, or a command such as `/compact`, and return the requests that the model received.

        `meanwhile` is called once the message is sent.
        """
        self.model.script, self.model.requests = list(script), []
        run = str(uuid.uuid4())
        with self._connected() as connection:
            _ask(connection, "chat.send", {"sessionKey": key, "message": message, "idempotencyKey": run})
            meanwhile()
            for frame in _frames(connection):
                payload = frame.get("payload") or {}
                assert frame.get("ok", True), frame
                if frame.get("event") == "chat" and payload.get("runId") == run:
                    assert payload["state"] not in ("error", "aborted"), payload
                    if payload["state"] == "final":
                        break
            # The run outlasts its last event, and a message sent meanwhile would only be queued.
            _request(connection, "agent.wait", {"runId": run, "timeoutMs": 60_000})
        return self.model.requests

    @contextmanager
    def _connected(self):
        with connect(f"ws://127.0.0.1:{self.port}", proxy=None, max_size=None, open_timeout=60) as connection:
            next(frame for frame in _frames(connection) if frame.get("event") == "connect.challenge")
            hello = {
                "minProtocol": 3,
                "maxProtocol": 4,
                "client": {"id": "gateway-client", "version": "1", "platform": "test", "mode": "backend"},
                "role": "operator",
                "scopes": ["operator.admin", "operator.read", "operator.write"],
                "auth": {"token": TOKEN},
            }
            _request(connection, "connect", hello)
            yield connection

    def stop(self):
        """Stop the gateway as a service manager would, so that the hooks of a shutdown run."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGTERM)
            try:
                self.process.wait(20)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()

    def close(self):
        self.stop()
        self.model.close()


class RefusedError(Exception):
    """The gateway answered a request with an error."""


def _frames(connection):
    while True:
        yield json.loads(connection.recv(120))


def _ask(connection, method, parameters):
    connection.send(json.dumps({"type": "req", "id": method, "method": method, "params": parameters}))


def _request(connection, method, parameters):
    _ask(connection, method, parameters)
    answer = next(frame for frame in _frames(connection) if frame.get("id") == method)
    if not answer["ok"]:
        raise RefusedError(answer["error"])
    return answer.get("payload")
