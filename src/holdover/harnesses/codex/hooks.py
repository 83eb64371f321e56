"""Parses Codex's hook payloads."""

import logging
import os
from dataclasses import replace
from functools import partial
from typing import Any

from holdover.events import Setting
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Hooked, Stamp
from holdover.harnesses.calls import Bodies
from holdover.harnesses.codex import threads, tools
from holdover.harnesses.codex.prompts import prompt_from
from holdover.harnesses.fields import id_at, object_at, result_text
from holdover.privacy.decode import decoded

log = logging.getLogger(__name__)

NAME = "codex"

# Changing one of these, like changing the command, makes Codex ask for the user's approval again.
TIMEOUTS = {
    "SessionStart": 10,
    "UserPromptSubmit": 5,
    "PreToolUse": 5,
    "PostToolUse": 5,
    "SubagentStart": 5,
    "SubagentStop": 5,
    "Stop": 5,
    "PreCompact": 5,
    "PostCompact": 5,
    "SessionEnd": 3,
}
BEFORE_SHELL = (lifecycle.BEFORE_CALL, lifecycle.SHELL)
_INJECT = ("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart")
_OF_SUBAGENTS = ("PostToolUse", "SubagentStart", "SubagentStop")
_TAILS = (1 << 16, 1 << 22)


def parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    cwd, rollout, subagent = (id_at(payload, name) for name in ("cwd", "transcript_path", "agent_id"))
    is_command = payload.get("tool_name") == lifecycle.SHELL and payload.get("hook_event_name") != lifecycle.BEFORE_CALL
    ran = _finished(rollout, id_at(payload, "tool_use_id"), cwd) if is_command else None

    def tool(payload: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Bodies:
        call_id, name, response = (
            id_at(payload, "tool_use_id"),
            id_at(payload, "tool_name"),
            payload.get("tool_response"),
        )
        call = tools.Call(call_id, name, object_at(payload, "tool_input"), cwd, "ok", result_text(response))
        if is_command:
            call = replace(call, outcome="unknown").exited(ran.exit_code if ran else None)
        elif isinstance(response, dict) and response.get("isError"):
            call = replace(call, outcome="failed")
        return call.bodies(skipped)

    # A sub-agent's hooks name its own rollout, and its compactions are not the session's.
    setting = Setting(folder=cwd, transcript="" if subagent else rollout)
    # Only the rollout's header tells `codex exec`, or one of Codex's helpers, from a person.
    speaks = not subagent and id_at(payload, "hook_event_name") in ("UserPromptSubmit", "Stop")
    sender = threads.sender_of(threads.header_of(rollout)) if speaks else "user"
    dialect = lifecycle.Dialect(NAME, TIMEOUTS, tool, partial(prompt_from, sender=sender or "agent"))
    hooked = dialect.parse(payload | {"cwd": ran.cwd if ran else cwd}, stamp, skipped, setting)
    events = () if sender is None or (subagent and hooked.name not in _OF_SUBAGENTS) else hooked.events
    return replace(hooked, events=events, injects=hooked.name in _INJECT)


def _finished(rollout: str, call_id: str, cwd: str) -> tools.Call | None:
    """Look for a finished command near the end of the rollout, since the payload has no exit code.

    If it is not found, reading the rollout later fills the code in.
    """
    if not (call_id and os.path.isfile(rollout)):
        return None
    try:
        with open(rollout, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            for tail in _TAILS:
                file.seek(max(size - tail, 0))
                for line in reversed(file.read(tail).splitlines()):
                    row = (
                        object_at(decoded(line.decode(errors="replace")), "payload") if call_id.encode() in line else {}
                    )
                    if (call := tools.completed(object_at(row, "item") or row, cwd)) and call.id == call_id:
                        return call
    except OSError as error:
        log.warning("could not look up an exit code in %s: %s", rollout, error.strerror)
    return None
