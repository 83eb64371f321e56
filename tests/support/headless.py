"""Drives the harnesses that run once for each prompt, as `make harnesses` installs them, against a scripted model."""

import json
import subprocess
from pathlib import Path

import pytest
from support.model_server import ModelServer, say, text_of
from support.node import find_node

_HARNESSES = Path(__file__).parent.parent / "harnesses"
_CODEX_CONFIG = """model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
model_auto_compact_token_limit = 50000
tools.update_plan.enabled = true
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "tools": {"useRipgrep": False},
    "model": {"compressionThreshold": 0.1},
}
_PI_SETTINGS = {
    "defaultProvider": "scripted",
    "defaultModel": "scripted",
    "enableAnalytics": False,
    "compaction": {"keepRecentTokens": 1},
}


def _installed(pattern, name):
    found = next(iter(sorted((_HARNESSES / "node_modules").glob(pattern))), None)
    return found or pytest.skip(f"{name} is not installed for the tests; `make harnesses` does that, and needs Node")


class Headless:
    """This is the base for a harness that is run once for each prompt."""

    def __init__(self, box, asks_for_summary, summary, settings_path):
        self.box, self.is_summary = box, asks_for_summary
        self.model = ModelServer(lambda request: asks_for_summary(request) and say(summary))
        self.settings = box.user / settings_path
        self.settings.parent.mkdir(parents=True)

    def run(self, command, environment, script):
        """Run the harness to its end, and return the requests that the model received."""
        self.model.script, self.model.requests = list(script), []
        where = {"env": self.box.environment | environment, "cwd": self.box.project, "stdin": subprocess.DEVNULL}
        done = subprocess.run(command, **where, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0 and not self.model.script, done.stdout + done.stderr
        return self.model.requests

    def close(self):
        self.model.close()


class Codex(Headless):
    """This runs the real Codex in a sandbox. The test is skipped if it is not installed."""

    def __init__(self, box):
        self.program = _installed("@openai/codex-*/vendor/*/bin/codex", "Codex")
        super().__init__(
            box, lambda asked: "COMPACTION" in text_of(asked["input"][-1]), "Some work was done.", ".codex/config.toml"
        )
        self.settings.write_text(_CODEX_CONFIG.format(self.model.url))

    def ask(self, prompt, *options, script=(), approved=True):
        flags = ["--dangerously-bypass-hook-trust"] * approved
        command = [self.program, "exec", *flags, "-s", "workspace-write", *options, prompt]
        return self.run(command, {"SCRIPTED_KEY": "scripted"}, script)

    def approve_hooks(self):
        """Write what Codex writes when the user approves the hooks."""
        asked = (
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {}},
        )
        where = {"env": self.box.environment, "cwd": self.box.project, "stdin": subprocess.PIPE, "text": True}
        with subprocess.Popen([self.program, "app-server"], **where, stdout=subprocess.PIPE) as server:
            print(*map(json.dumps, asked), sep="\n", file=server.stdin, flush=True)
            listed = next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == 2)
        with self.settings.open("a") as file:
            for hook in listed["result"]["data"][0]["hooks"]:
                file.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


class GeminiCli(Headless):
    """This runs the real Gemini CLI in a sandbox. The test is skipped if it is not installed."""

    def __init__(self, box):
        self.program = _installed("@google/gemini-cli/bundle/gemini.js", "Gemini CLI")
        self.node = find_node()
        summary = "<state_snapshot>Some work was done.</state_snapshot>"
        super().__init__(
            box, lambda asked: "state_snapshot" in text_of(asked["contents"][-1]), summary, ".gemini/settings.json"
        )
        self.settings.write_text("// Mine.\n" + json.dumps(_GEMINI_SETTINGS, indent=2))

    def ask(self, prompt, *options, script=()):
        environment = {"GEMINI_API_KEY": "scripted", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        command = [self.node, self.program, "-m", "gemini-2.5-pro", "--approval-mode", "yolo", *options, "-p", prompt]
        return self.run(command, environment, script)


class CopilotCli(Headless):
    """This runs the real GitHub Copilot CLI in a sandbox. The test is skipped if it is not installed."""

    def __init__(self, box):
        self.program = _installed("@github/copilot-*/copilot", "GitHub Copilot CLI")
        super().__init__(
            box,
            lambda asked: "The history is being compacted" in text_of(asked["messages"][-1]),
            "<overview>Some work was done.</overview>",
            ".copilot/settings.json",
        )
        self.environment = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "100000",
            # It unpacks 235 MB at its first start, which is too much for each sandbox.
            "COPILOT_PKG_CACHE_HOME": str(_HARNESSES / "node_modules" / ".cache" / "copilot"),
        }

    def ask(self, prompt, *options, script=()):
        return self.run([self.program, "--allow-all", *options, "-p", prompt], self.environment, script)


class Pi(Headless):
    """This runs the real pi in a sandbox. The test is skipped if it is not installed."""

    def __init__(self, box):
        self.program = _installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js", "pi")
        self.node = find_node()
        super().__init__(box, lambda asked: not asked.get("tools"), "Some work was done.", ".pi/agent/settings.json")
        self.settings.write_text(json.dumps(_PI_SETTINGS))
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": "scripted"}
        provider["models"] = [{"id": "scripted", "contextWindow": 100_000}]
        self.settings.with_name("models.json").write_text(json.dumps({"providers": {"scripted": provider}}))

    def ask(self, prompt, *options, script=()):
        environment = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
        return self.run([self.node, self.program, *options, "-p", prompt], environment, script)
