"""Drives the copy of OpenCode that `make harnesses` installs, in a sandbox and against a scripted model."""

import json
import platform
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support.model_server import ModelServer, say, text_of

PACKAGES = Path(__file__).parent.parent / "harnesses" / "node_modules"
QUIET = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "EXTERNAL_SKILLS", "SHARE")
MODEL = {"providerID": "scripted", "modelID": "m1"}
FULL = 199_000
"""This many input tokens make OpenCode compact."""
SUMMARY = "Some work was done."


def _aside(request):
    """Answer a request for a title or a summary. Those are the ones that come without tools."""
    return not request.get("tools") and say(SUMMARY)


def injected(request):
    return "\n".join(re.findall(r"(?s)<holdover-context>(.*?)</holdover-context>", text_of(request["messages"])))


class OpenCode:
    """This runs the real OpenCode in a sandbox. The test is skipped if it is not installed."""

    def __init__(self, box):
        processor = "x64" if platform.machine() == "x86_64" else "arm64"
        self.program = PACKAGES / f"opencode-{platform.system().lower()}-{processor}" / "bin" / "opencode"
        if not self.program.exists():
            pytest.skip("OpenCode is not installed for the tests; `make harnesses` does that, and needs Node")
        self.model = ModelServer(_aside)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"},
            "models": {"m1": {"limit": {"context": 200_000, "output": 4096}}},
        }
        settings = {"model": "scripted/m1", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        self.settings = box.user / ".config" / "opencode" / "opencode.jsonc"
        self.settings.parent.mkdir(parents=True)
        self.settings.write_text(json.dumps(settings | {"snapshot": False}, indent=2).replace("{", "{ // Mine.", 1))
        environment = box.environment | {f"OPENCODE_DISABLE_{name}": "1" for name in QUIET}
        environment |= {"npm_config_offline": "true", "TMPDIR": str(box.folder)}
        self.where = {"env": environment, "cwd": box.project, "text": True, "stdin": subprocess.DEVNULL}
        self.http = None

    def run(self, prompt, *options, script=()):
        """Run one prompt headless, and return the requests of the conversation that the model received."""
        self.model.script, self.model.requests = list(script), []
        subprocess.run(
            [self.program, "run", *options, prompt], **self.where, capture_output=True, timeout=120, check=True
        )
        return self.steps()

    @contextmanager
    def serving(self):
        """Keep one process running for many turns, as the terminal interface does."""
        command = [self.program, "serve", "--hostname", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(command, **self.where, stdout=subprocess.PIPE) as process:
            try:
                url = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
                with httpx.Client(base_url=url, timeout=120, trust_env=False) as self.http:
                    yield
            finally:
                process.kill()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def ask(self, session, prompt, script=()):
        self.model.script, self.model.requests = list(script), []
        self.post(f"/session/{session}/message", parts=[{"type": "text", "text": prompt}])
        return self.steps()

    def steps(self):
        return [request for request in self.model.requests if request.get("tools")]

    def close(self):
        self.model.close()
