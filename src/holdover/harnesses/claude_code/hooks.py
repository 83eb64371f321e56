"""Hook payloads in, replies out."""

import json
from typing import Any

from holdover.events import Body, Compaction, Event, Hidden, Reply, SessionEnded, SessionStarted, Setting, Subagent
from holdover.harnesses.base import Hooked, PayloadError, Stamp, id_at, object_at, text_at
from holdover.harnesses.claude_code.prompts import prompt_from
from holdover.harnesses.claude_code.tools import Call, bodies
from holdover.hook.payload import HAD_PRIVATE, HIDDEN

NAME = "claude-code"

# No matcher is set: one on SessionStart that lacked `compact` would lose the brief.
TIMEOUTS = {
    "SessionStart": 10,
    "UserPromptSubmit": 5,
    "PostToolUse": 5,
    "PostToolUseFailure": 5,
    "SubagentStart": 5,
    "SubagentStop": 5,
    "Stop": 5,
    "PreCompact": 5,
    "PostCompact": 5,
    "SessionEnd": 5,
}
_READS_TRANSCRIPT = ("SessionStart", "Stop", "PreCompact", "SessionEnd")


def parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    name, session = id_at(payload, "hook_event_name"), id_at(payload, "session_id", "sessionId")
    if name not in TIMEOUTS:
        raise PayloadError(
            f"unknown event {name!r}" if name.isalpha() and len(name) < 40 else "no known hook_event_name"
        )
    if not session:
        raise PayloadError(f"{name} has no session_id")
    environment, cwd, subagent = stamp.environment, id_at(payload, "cwd"), id_at(payload, "agent_id")
    pid = environment.get("CLAUDE_PID", "")
    setting = Setting(
        folder=environment.get("CLAUDE_PROJECT_DIR", ""),
        transcript=id_at(payload, "transcript_path"),
        pid=int(pid) if pid.isdecimal() and len(pid) < 10 else None,
        attended=attended(
            environment.get("CLAUDE_CODE_ENTRYPOINT", ""), environment.get("CLAUDE_CODE_SESSION_ATTENDED")
        ),
    )
    events = tuple(
        Event(
            session,
            NAME,
            stamp.at,
            body,
            cwd=cwd,
            turn=id_at(payload, "prompt_id") or None,
            subagent=subagent or None,
            ref=ref,
            delivery=stamp.id,
            had_private=payload.get(HAD_PRIVATE) is True,
            setting=setting,
        )
        for ref, body in _bodies(name, payload, cwd, subagent, skipped)
    )
    transcripts = [setting.transcript] if name in _READS_TRANSCRIPT else [id_at(payload, "agent_transcript_path")]
    return Hooked(name, events, tuple(filter(None, transcripts)))


def attended(entrypoint: str, flag: str | None = None) -> bool | None:
    if flag in ("0", "1"):
        return flag == "1"
    return not (entrypoint.startswith("sdk") or "action" in entrypoint) if entrypoint else None


def _bodies(
    name: str, payload: dict[str, Any], cwd: str, subagent: str, skipped: frozenset[str]
) -> list[tuple[str | None, Body]]:
    if HIDDEN in payload:
        return [(None, Hidden("off" if payload[HIDDEN] == "off" else "private"))]
    body: Body | None = None
    said, role = text_at(payload, "last_assistant_message"), id_at(payload, "agent_type")
    match name:
        case "PostToolUse" | "PostToolUseFailure":
            call = Call(
                id_at(payload, "tool_use_id"),
                id_at(payload, "tool_name"),
                object_at(payload, "tool_input"),
                cwd,
                "ok" if name == "PostToolUse" else "unknown" if payload.get("is_interrupt") else "failed",
                payload.get("tool_response"),
                text_at(payload, "error"),
            )
            return bodies(call, skipped)
        case "SubagentStart":
            return [(f"started:{subagent}" if subagent else None, Subagent("started", role))]
        case "SubagentStop" if role:  # Without a type it is the summariser of a compaction.
            return [(f"stopped:{subagent}" if subagent else None, Subagent("stopped", role, said))]
        case "SessionStart":
            previous = id_at(payload, "previousSessionKey", "previous_session_id")
            body = SessionStarted(id_at(payload, "source") or "startup", previous or None)
        case "UserPromptSubmit" if not subagent:
            body = prompt_from(text_at(payload, "prompt", "user_prompt", "userPrompt"))
        case "Stop":
            body = Reply(said)
        case "PreCompact":
            body = Compaction(
                "before", id_at(payload, "trigger"), text_at(payload, "custom_instructions", "sessionContext")
            )
        case "PostCompact":
            summary = text_at(payload, "compact_summary")
            summary = summary.partition("<summary>")[2].rpartition("</summary>")[0] or summary
            body = Compaction("after", id_at(payload, "trigger"), summary)
        case "SessionEnd":
            body = SessionEnded(id_at(payload, "reason"))
    return [(None, body)] if body else []


def reply(name: str, text: str, notice: str) -> str:
    if name == "PreCompact":
        return text  # Only plain output reaches the summariser.
    answer: dict[str, Any] = {"systemMessage": notice} if notice else {}
    if text:
        answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": text}
    return json.dumps(answer, ensure_ascii=False)
