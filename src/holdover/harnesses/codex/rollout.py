"""Reads Codex's rollouts, from the first format, whose rows are bare items, to the paginated one."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from holdover.analysis.commands.head_moves import branch_entered
from holdover.events import SECOND, Body, Compaction, Event, Reply, Rewind, Sender, Setting, ToolCall
from holdover.gitdir import normal_remote
from holdover.harnesses.codex import threads, tools
from holdover.harnesses.codex.hooks import NAME
from holdover.harnesses.codex.prompts import prompt_from
from holdover.harnesses.codex.tools import Call
from holdover.harnesses.fields import (
    content_text,
    id_at,
    items_at,
    number_at,
    object_at,
    objects_at,
    text_at,
    time_and_position,
)

_SCRIPT = "exec"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_PREAMBLE_END = "to assist with your own analysis:\n"
_KEPT_PROMPTS = 32
# A fork writes its copy of the parent's rows in one go, all with the time of the fork.
_COPYING_PAUSE = SECOND // 4


def recognises(row: dict[str, Any]) -> bool:
    """Return whether a row is the header of a rollout."""
    wrapped = row.get("type") == "session_meta" and "payload" in row
    return wrapped or ("type" not in row and {"id", "timestamp", "instructions"} <= row.keys())


@dataclass(slots=True)
class _State:
    """What the reader saves in order to resume."""

    thread: str = ""
    session: str = ""
    """The session's key, which differs from `thread` in a sub-agent's rollout."""
    parent: str = ""
    """The session whose sub-agent it is, where it has to be a session of its own."""
    folder: str = ""
    cwd: str = ""
    branch: str = ""
    remote: str = ""
    attended: bool | None = None
    turn: str | None = None
    position: int = 0
    rows: int = 0
    is_fork: bool = False
    forked_from: str = ""
    copying: bool = False
    """Whether the rows are a sub-agent's copy of its parent's."""
    sender: Sender | None = "user"
    """Who sends the thread's prompts. None for one of Codex's own helpers."""
    repeats_parent: bool = False
    """Whether the rows are the copy with which a fork that is a session of its own begins."""
    is_parents_turn: bool = False
    """Whether the turn's id proves that. Without such an id, the copy ends at the first pause."""
    last_row_at: int = 0
    has_events: bool = False
    has_commands: bool = False
    """Whether this version keeps a record of each command that a script runs."""
    prompts: list[str] = field(default_factory=list)
    """The row ids of the latest prompts, which a rollback counts back through."""


class RolloutReader:
    """Turns the rows of a rollout into events. A tool call is held until its result arrives."""

    def __init__(self, path: Path, skipped: frozenset[str], saved: str) -> None:
        self._path, self._skipped = path, skipped
        self._state = _State(**json.loads(saved)) if saved else _State()
        self._stamp = ""
        self._waiting: dict[str, Call] = {}
        """The unfinished calls by id; one that was answered but still runs is under the name that polls use."""

    def state(self) -> str | None:
        return None if self._waiting else json.dumps(asdict(self._state))

    def unfinished(self) -> list[Event]:
        before = replace(self._state)
        found = [event for call in self._waiting.values() if not tools.polled(call) for event in self._finish(call)]
        self._state = before
        return found

    def read(self, row: dict[str, Any]) -> list[Event]:
        state, item = self._state, object_at(row, "payload") or row
        self._stamp = text_at(row, "timestamp")
        state.rows += 1
        if state.is_fork:
            self._follow_copy(row, item)
        if recognises(row):
            self._meta(item)
        elif row.get("type") == "turn_context":
            state.cwd = id_at(item, "cwd") or state.cwd
        elif item.get("type") == "task_started":
            turn = id_at(item, "turn_id")
            state.turn = id_at(item, "root_turn_id") or turn or None
            state.copying &= state.turn == turn
        elif state.session and not state.copying:
            found = self._item(row, item)
            is_subagent = state.session != state.thread
            if state.sender is None and not is_subagent:
                return []
            return [event for event in found if event.ref or not is_subagent]
        return []

    def _follow_copy(self, row: dict[str, Any], item: dict[str, Any]) -> None:
        """Note whether a fork's row is still one of its parent's."""
        state = self._state
        at = time_and_position(self._stamp, state.position, self._path)[0]
        starts_turn = item.get("type") == "task_started" or row.get("type") == "turn_context"
        is_older = threads.began_before(id_at(item, "turn_id"), state.thread) if starts_turn else None
        if is_older is not None:
            state.repeats_parent = state.is_parents_turn = is_older
        elif recognises(row) and id_at(item, "id") != state.thread:
            state.repeats_parent = True
        elif at - state.last_row_at > _COPYING_PAUSE:
            state.repeats_parent = state.is_parents_turn = False
        state.last_row_at = at

    def _meta(self, meta: dict[str, Any]) -> None:
        state, thread = self._state, id_at(meta, "id") or id_at(meta, "session_id")
        if not state.session:
            spawned = object_at(object_at(object_at(meta, "source"), "subagent"), "thread_spawn")
            state.sender = threads.sender_of(meta)
            parent, forked = id_at(spawned, "parent_thread_id"), bool(meta.get("forked_from_id"))
            if state.sender in ("agent", None):
                parent = parent or id_at(meta, "parent_thread_id")
            # Before `session_id`, nothing told where a forked sub-agent's copy of its parent's rows ends.
            state.thread, state.session = thread, id_at(meta, "session_id") or ("" if forked else parent) or thread
            state.parent = parent if state.session == thread else ""
            state.is_fork, state.copying = forked, forked and state.session != thread
            state.forked_from = id_at(meta, "forked_from_id")
            state.folder = state.cwd = id_at(meta, "cwd")
            state.attended = meta["source"] in ("cli", "vscode") if "source" in meta else None
            state.has_commands = meta.get("history_mode") == "paginated"
            state.position = time_and_position(self._stamp, 0, self._path)[0]
        if thread == state.thread:
            state.branch = id_at(object_at(meta, "git"), "branch")
            state.remote = normal_remote(text_at(object_at(meta, "git"), "repository_url"))

    def _item(self, row: dict[str, Any], item: dict[str, Any]) -> list[Event]:
        state, kind = self._state, text_at(item, "type")
        if row.get("type") == "compacted":
            # A fork's retells its parent, which may have held private text.
            summary = "" if state.is_fork else text_at(item, "message")
            return [self._event(Compaction("after", text=summary.partition(_PREAMBLE_END)[2] or summary))]
        if row.get("type") == "event_msg":
            state.has_events = True
            return self._notice(object_at(item, "item") if kind == "item_completed" else item)
        if kind == "message":
            return self._message(item)
        if kind in _CALLS:
            call = tools.requested(item, state.cwd)
            self._waiting[call.id] = call
        elif kind.removesuffix("_output") in _CALLS and (asked := self._waiting.pop(id_at(item, "call_id"), None)):
            call, goes_on = tools.answered(self._waiting.pop(tools.polled(asked), asked), item.get("output"))
            if goes_on:
                self._waiting[goes_on] = call
            return [] if goes_on else self._finish(call)
        return []

    def _message(self, item: dict[str, Any]) -> list[Event]:
        state, blocks = self._state, [text_at(block, "text") for block in objects_at(item, "content")]
        # Where Codex reports replies as events, these also hold the summaries of its compactions.
        if item.get("role") == "assistant" and not state.has_events:
            return [self._event(Reply("\n".join(blocks)))]
        if item.get("role") != "user":
            return []
        if not state.cwd:
            state.cwd = "".join(blocks).partition("<cwd>")[2].partition("</cwd>")[0]
        kinds = items_at(object_at(item, "internal_chat_message_metadata_passthrough"), "content_item_kinds")
        if len(kinds) == len(blocks):
            blocks = [
                text for text, kind in zip(blocks, kinds, strict=True) if str(kind).startswith(("user.", "unknown"))
            ]
        # In a sub-agent's rollout, only what is proved to be from before the fork is the user's.
        sender = "user" if state.is_parents_turn and state.sender == "agent" else state.sender or "agent"
        if (prompt := prompt_from(*filter(None, blocks), sender=sender)) is None:
            return []
        event = self._event(prompt)
        mark = event.row or ""
        state.prompts = [*state.prompts[-_KEPT_PROMPTS:], mark]
        return [replace(event, body=replace(prompt, after=(mark,), copied=state.repeats_parent))]

    def _notice(self, item: dict[str, Any]) -> list[Event]:
        """Read one of Codex's own `event_msg` rows."""
        state, kind = self._state, item.get("type")
        if kind in ("agent_message", "AgentMessage"):
            return [self._event(Reply(text_at(item, "message") or content_text(item.get("content"))))]
        if kind in ("task_complete", "turn_aborted"):
            found = self.unfinished()
            self._waiting.clear()
            return found
        if kind == "thread_rolled_back" and (turns := number_at(item, "num_turns") or 0) > 0:
            state.prompts, undone = state.prompts[:-turns], state.prompts[-turns:]
            return [self._event(Rewind((mark,))) for mark in undone[:1]]
        if (call := tools.completed(item, state.cwd)) is None:
            return []
        state.has_commands |= call.name == "Bash" and call.id.startswith(f"{_SCRIPT}-")
        self._waiting = {key: waiting for key, waiting in self._waiting.items() if waiting.id != call.id}
        return self._finish(call)

    def _finish(self, call: Call) -> list[Event]:
        if tools.polled(call):
            return []
        calls = [call] if call.name != _SCRIPT else [] if self._state.has_commands else tools.scripted(call)
        bodies = ((each.cwd, *found) for each in calls for found in each.bodies(self._skipped))
        state, found = self._state, []
        for cwd, ref, body in bodies:
            # A rollout names only the branch on which it began.
            state.branch = branch_entered(body, cwd, state.folder) or state.branch
            if ref:
                found.append(replace(self._event(body), cwd=cwd, ref=ref, row=ref))
        return found

    def _event(self, body: Body) -> Event:
        state = self._state
        at, state.position = time_and_position(self._stamp, state.position, self._path)
        if state.repeats_parent and isinstance(body, Reply | ToolCall):
            body = replace(body, copied=True)
        subagent = state.thread if state.thread != state.session else None
        setting = Setting(
            state.folder,
            branch=state.branch,
            remote=state.remote,
            attended=state.attended,
            parent=state.parent,
            forked_from=state.forked_from,
        )
        return Event(
            state.session,
            NAME,
            at,
            body,
            position=state.position,
            cwd=state.cwd,
            turn=state.turn,
            subagent=subagent,
            row=f"{at}#{state.rows}",
            setting=Setting(remote=state.remote) if subagent else setting,
        )
