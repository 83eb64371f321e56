"""Cursor, from its documented payloads."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from holdover.events import Action, Compaction, Outcome, Setting, ToolCall
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Harness, Hooked, Stamp, is_installed
from holdover.harnesses.calls import Found, called, planned
from holdover.harnesses.fields import decoded, id_at, number_at, object_at, objects_at, result_text, text_at
from holdover.harnesses.installing import Fitting, Launch, jsonfile
from holdover.harnesses.installing.jsonfile import Entry, JsonFile, is_hook
from holdover.hook.names import flattened

NAME = "cursor"

_INSTALLED = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "afterAgentResponse": "Stop",
    "preCompact": "PreCompact",
    "sessionEnd": "SessionEnd",
}
# The first two repeat postToolUse, and are for a build that lacks it. The others come through Claude Code's hooks.
_TOOLS = {"afterFileEdit": "Write", "afterShellExecution": "Shell"}
_KNOWN_AS = (
    _INSTALLED | dict.fromkeys(_TOOLS, "PostToolUse") | {"stop": "Stop", "subagentStart": "", "subagentStop": ""}
)
_ACTIONS: dict[str, Action] = {"Shell": "run", "Read": "read", "Write": "edit", "StrReplace": "edit", "Delete": "edit"}
# Cursor names an MCP tool without its server.
_OWN_TOOLS = (
    "memory_search",
    "memory_store",
    "memory_forget",
    "read_memories",
    "session_search",
    "session_digest",
    "timeline",
)


def _folder() -> Path:
    return Path("~/.cursor").expanduser()


def _fittings(launch: Launch) -> list[Fitting]:
    hook = {"command": launch.hook_command, "timeout": 10}
    entries = [Entry(("version",), 1), *(Entry(("hooks", name), hook, is_hook, listed=True) for name in _INSTALLED)]
    return [JsonFile("hooks", _folder() / "hooks.json", entries), jsonfile.server(_folder() / "mcp.json", launch)]


def _parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    payload = flattened(payload)
    # User hooks run in ~/.cursor, so the process's own folder says nothing.
    folder = id_at(payload, "workspace") or stamp.environment.get("CURSOR_PROJECT_DIR", "")
    hooked = _DIALECT.parse(payload, stamp, skipped, Setting(folder))
    occasion, events = _KNOWN_AS.get(hooked.name, hooked.name), hooked.events
    if events and isinstance((event := events[0]).body, Compaction):
        # No hook follows a compaction, so it is taken as done.
        ref = f"compaction:{event.turn}:{number_at(payload, 'message_count')}:{number_at(payload, 'context_tokens')}"
        done = replace(event, ref=f"{ref}:after", body=replace(event.body, phase="after"))
        events = (replace(event, ref=ref), done)
    follows = occasion in ("UserPromptSubmit", "PostToolUse") and hooked.name not in _TOOLS
    injects = follows or occasion == "SessionStart"
    return replace(hooked, events=events, injects=injects, makes_up=("compact",) * follows, may_be_doubled=True)


def _tool(payload: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Found:
    hook, call_id = id_at(payload, "hook_event_name"), id_at(payload, "tool_use_id")
    name, arguments = _TOOLS.get(hook) or id_at(payload, "tool_name"), object_at(payload, "tool_input")
    if name == "TodoWrite" and not arguments.get("merge"):
        return planned(call_id, objects_at(arguments, "todos"), "content")
    action, result = _ACTIONS.get(name, "other"), decoded(payload.get("tool_output"))
    streams = "\n".join(filter(None, (text_at(result, "stdout", "output"), text_at(result, "stderr"))))
    exit_code = number_at(result, "exitCode")
    output = text_at(payload, "error_message") or (streams if exit_code is not None else streams or result_text(result))
    outcome: Outcome = "failed" if exit_code or hook.endswith("Failure") else "ok"
    if payload.get("failure_type") == "permission_denied":
        outcome = "rejected"
    elif payload.get("is_interrupt") or hook == "afterShellExecution":
        outcome = "unknown"
    paths = (id_at(arguments, "file_path", "path"),) if action in ("read", "edit") else ()
    call = ToolCall(name, action, outcome, paths, arguments, output, exit_code)
    return [] if name.removeprefix("MCP:") in _OWN_TOOLS else called(call_id, call, cwd, skipped)


def _reply(name: str, text: str, notice: str) -> str:
    """Cursor has no way to show the notice."""
    answer: dict[str, Any] = {"continue": True} if _KNOWN_AS.get(name, name) == "UserPromptSubmit" else {}
    return json.dumps(answer | ({"additional_context": text} if text else {}), ensure_ascii=False)


_DIALECT = lifecycle.Dialect(NAME, {*_KNOWN_AS, *_INSTALLED.values()}, _tool, known_as=_KNOWN_AS)

HARNESS = Harness(
    name=NAME,
    parse=_parse,
    reply=_reply,
    probe=lambda key, cwd: {"hook_event_name": "sessionStart", "conversation_id": key, "workspace_roots": [cwd]},
    is_present=lambda: is_installed(_folder(), "cursor", "cursor-agent"),
    fittings=_fittings,
    sent=lambda payload, environment: "cursor_version" in payload,
)
