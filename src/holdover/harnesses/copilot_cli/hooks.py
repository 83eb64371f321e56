"""Reads Copilot CLI's hook payloads, in the form that it sends to hooks which have Claude Code's names.

`hook/names.py` has moved their fields to where Claude Code has them. No hook tells of a reply, of a message that steers
a turn, or that a compaction is over. The transcript has these, and the next prompt or tool call makes up for the brief.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from holdover.events import SECOND, Event, Setting, ToolCall
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Hooked, Stamp
from holdover.harnesses.calls import Bodies
from holdover.harnesses.copilot_cli import tools, transcript
from holdover.harnesses.fields import id_at, number_at, object_at, text_at
from holdover.hook import names
from holdover.hook.copilot_steering import HOOKS_AFTER_STEERING, transcript_of

TIMEOUTS = {
    "SessionStart": 10,
    "UserPromptSubmit": 5,
    "PreToolUse": 5,
    "PostToolUse": 5,
    "PostToolUseFailure": 5,
    "SubagentStart": 5,
    "SubagentStop": 5,
    "Stop": 5,
    "PreCompact": 5,
    "SessionEnd": 5,
}
BEFORE_SHELL = (lifecycle.BEFORE_CALL, tools.SHELL)

_MAKING_UP = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
_ANSWERED = (*_MAKING_UP, "SessionStart", "SubagentStart")
# Copilot CLI writes its transcript once it has been quiet for a moment, so the last reply is not there at the stop.
_TRANSCRIPT_LAG = SECOND


def parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    flat = names.flattened(payload)
    if flat.get("source") == "new":
        flat["source"] = "startup"
    if id_at(flat, "transcript_path") and flat.get("hook_event_name") in ("SubagentStart", "SubagentStop"):
        flat["session_id"] = transcript.key_of(Path(id_at(flat, "transcript_path")))  # Its parent may be a sub-agent.
    path = id_at(flat, "transcript_path") or transcript_of(id_at(flat, "session_id"), stamp.environment)
    hooked = _DIALECT.parse(flat, stamp, skipped, Setting(transcript=path))
    # The other hooks that need the transcript read it at once. A job of theirs would bring this one forward.
    is_over = hooked.name in ("Stop", "SessionEnd")
    return replace(
        hooked,
        events=tuple(map(_matchable, hooked.events)),
        injects=hooked.name in _ANSWERED,
        makes_up=("compact",) if hooked.name in _MAKING_UP else (),
        may_follow_steering=hooked.name in HOOKS_AFTER_STEERING,
        catch_up=hooked.catch_up if is_over else (),
        transcript_lag=_TRANSCRIPT_LAG if is_over else 0,
    )


def reply(name: str, text: str, notice: str) -> str:
    """Format a hook's output. Copilot CLI wants its fields at the top, and a notice as a line of progress before."""
    answer = {}
    if text and name == lifecycle.BEFORE_CALL:
        answer = {"permissionDecision": "deny", "permissionDecisionReason": text}
    elif text:
        answer = {"additionalContext": text}
    lines = [progress(notice), answer] if notice else [answer]
    return "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)


def progress(notice: str) -> dict[str, str]:
    """Return what a hook prints to show the user a notice."""
    return {"type": "progress", "message": notice}


def _matchable(event: Event) -> Event:
    """Say how a tool call is known again.

    A sub-agent's payload names only its parent. If that is a sub-agent too, the call is left to the transcript.
    """
    if not isinstance(event.body, ToolCall):
        return event
    return replace(event, known_by_input=True, requires=f"started:{event.subagent}" if event.subagent else None)


def _tool(payload: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Bodies:
    name, given = id_at(payload, "tool_name"), payload.get("tool_input")
    response = object_at(payload, "tool_response")
    has_failed = payload.get("hook_event_name") == "PostToolUseFailure" or response.get("isError") is True
    output = text_at(payload, "error") or text_at(response, "content")
    exit_code = number_at(response, "exitCode")
    found = tools.bodies(name, given, tools.Result(has_failed, output, exit_code), cwd, skipped)
    return [(None, body) for body in found]


_DIALECT = lifecycle.Dialect(transcript.NAME, (*TIMEOUTS, names.COPILOT_ASIDE), _tool, shells=(tools.SHELL,))
