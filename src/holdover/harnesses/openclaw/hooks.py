"""The payloads of the plugin and of the legacy hook."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from holdover.editor.folders import AgentFolder
from holdover.events import MINUTE, Event, Prompt, Reply, SessionStarted, Setting
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Hooked, Stamp
from holdover.harnesses.calls import Bodies
from holdover.harnesses.fields import id_at, object_at
from holdover.harnesses.openclaw import prompts, store, tools
from holdover.harnesses.openclaw.transcript import NAME

_ANSWERED = ("SessionStart", "UserPromptSubmit")
_ABOUT_SUBAGENT = ("SubagentStart", "SubagentStop")
_HOOKS = (*_ANSWERED, *_ABOUT_SUBAGENT, "PreToolUse", "PostToolUse", "Stop", "PreCompact", "PostCompact", "SessionEnd")
_GOES_ON = ("shutdown", "restart")


def parse(payload: dict[str, Any], stamp: Stamp, skipped: frozenset[str]) -> Hooked:
    name, session_id = id_at(payload, "hook_event_name"), id_at(payload, "session_id")
    folder = store.folder_of(Path(id_at(payload, "transcript_path"))) if session_id else None
    found = store.conversation(folder, session_id, stamp.at) if folder else store.Conversation(session_id)
    key = found.key
    if name == "SessionEnd" and id_at(payload, "reason") not in _GOES_ON and stamp.at - found.reset_at < MINUTE:
        key = found.before_reset  # The reset that ended it is already in the store.
    parent = id_at(payload, "parent_session_id")
    # A sub-agent has a session of its own. Its id is in its payloads for the hook client, which hides a private one's.
    is_subagent = name not in _ABOUT_SUBAGENT and bool(id_at(payload, "agent_id"))
    if is_subagent and folder and name in _ANSWERED and (above := store.parent_of(folder, session_id, stamp.at)):
        parent = above.key
    own = payload | {"session_id": key} | ({"agent_id": ""} if is_subagent else {})
    hooked = _DIALECT.parse(own, stamp, skipped, Setting(transcript=str(found.transcript or ""), parent=parent))
    path = id_at(payload, "runtime_path")
    # The legacy hook has no event for the end of a turn.
    has_prompt = any(isinstance(event.body, Prompt) for event in hooked.events)
    is_behind = path == "legacy" and name == "UserPromptSubmit" and found.transcript
    return replace(
        hooked,
        events=tuple(_refined(event, folder, found) for event in hooked.events),
        catch_up=(str(found.transcript),) if is_behind else hooked.catch_up,
        # What one person's other conversations hold is not for a group, and a running turn's system prompt is fixed.
        injects=name in _ANSWERED and payload.get("is_group") is not True and payload.get("is_steering") is not True,
        runtime_path=path,
        is_endless=True,
        is_between_turns=has_prompt if path == "legacy" else hooked.ends_turn,
    )


def _refined(event: Event, folder: AgentFolder | None, found: store.Conversation) -> Event:
    """Adjust an event for OpenClaw: clean a reply, note who is present, and tell a new start from a resumed one."""
    match body := event.body:
        case Reply():
            return replace(event, body=Reply(prompts.spoken(body.text)))
        case Prompt():
            return replace(event, setting=replace(event.setting, attended=body.own_words))
        case SessionStarted(previous=str(previous)):
            previous = store.conversation(folder, previous, event.at).key if folder else previous
            if previous != found.key:
                return replace(event, body=SessionStarted("new", previous))
            if body.source == "new" and found.before_reset:
                return replace(event, body=SessionStarted("new", found.before_reset))
            return replace(event, body=SessionStarted("compact" if body.source == "compact" else "resume"))
    return event


def _tool(payload: dict[str, Any], cwd: str, skipped: frozenset[str]) -> Bodies:
    call_id, name = id_at(payload, "tool_use_id"), id_at(payload, "tool_name")
    return tools.bodies(call_id, name, object_at(payload, "tool_input"), payload.get("tool_response"), cwd, skipped)


_DIALECT = lifecycle.Dialect(NAME, _HOOKS, _tool, prompts.prompt_from, shells=("exec", "bash"))
