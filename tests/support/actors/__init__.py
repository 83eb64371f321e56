"""Holds a module for each harness, whose `Actor` sends what that harness would. The contract tests play them."""

import importlib
import uuid

from support.claude import context


def actor_of(harness):
    return importlib.import_module(f"support.actors.{harness.replace('-', '_')}").Actor


class Base:
    """An actor sends payloads to `sink`, by default in Claude Code's shape. Each step returns what it was handed."""

    harness = ""
    settings = ()
    """These are pairs of a path under HOME and a text, as a user might have them before Holdover is installed."""
    injects = compacts = sees_failures = True
    turn_field = "prompt_id"

    def __init__(self, sink, key, cwd, clock, folder):
        self.sink, self.key, self.cwd, self.clock, self.folder = sink, key, str(cwd), clock, folder
        self.turn = None

    def send(self, payload, environment=None):
        return self.sink(payload, environment, self.harness)

    def hook(self, name, **fields):
        common = {"hook_event_name": name, "session_id": self.key, "cwd": self.cwd}
        return context(self.send(common | ({self.turn_field: self.turn} if self.turn else {}) | fields))

    def tool(self, name, arguments, response, hook="PostToolUse", **fields):
        fields = {"tool_use_id": uuid.uuid4().hex, **fields}
        return self.hook(hook, tool_name=name, tool_input=arguments, tool_response=response, **fields)

    def start(self):
        return self.hook("SessionStart", source="startup")

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        return self.hook("UserPromptSubmit", prompt=text)

    def edit(self, path, text):
        raise NotImplementedError

    def run(self, command, output, exit_code=0):
        """Run a shell command. An actor sets this to None if its harness runs no commands."""
        raise NotImplementedError

    def recall(self, text):
        """Call `memory_search`, which answers with `text`. An actor sets this to None if its harness has no MCP."""
        raise NotImplementedError

    def reply(self, text):
        return self.hook("Stop", last_assistant_message=text)

    def compact(self):
        self.hook("PreCompact", trigger="auto")
        self.hook("PostCompact", trigger="auto")
        return self.hook("SessionStart", source="compact")

    def end(self):
        return self.hook("SessionEnd", reason="exit")
