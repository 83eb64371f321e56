"""Reads OpenClaw's records, from a JSON Lines file or from SQLite. pi's older files are the same, without ids."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from holdover.editor import database, revisions
from holdover.events import Body, Compaction, Event, Reply, Rewind, Setting
from holdover.harnesses.fields import content_text, id_at, object_at, objects_at, text_at, time_and_position
from holdover.harnesses.openclaw import prompts, store, tools

NAME = "openclaw"

_KEPT_TRAIL = 200
_DATABASE = "openclaw-agent.sqlite"


def recognises(row: dict[str, Any]) -> bool:
    return row.get("type") == "session" and "cwd" in row and bool(id_at(row, "id"))


def read_store(path: Path, skipped: frozenset[str]) -> Iterator[Event] | None:
    """Read the events in an OpenClaw database. Return None for any other file."""
    if path.suffix == ".sqlite" and database.holds_sessions(path):
        return _stored_events(path, skipped)
    return iter(()) if path.name == _DATABASE else None


def _stored_events(path: Path, skipped: frozenset[str]) -> Iterator[Event]:
    windows = database.windows(path)
    for window in windows:
        key = store.first_id(path, windows, window.session_id)
        reader = CurrentReader(path, skipped, json.dumps({"key": key}))
        for row in store.records(path, window.session_id):
            yield from reader.read(row)
        yield from reader.unfinished()


@dataclass(slots=True)
class _State:
    """What the reader saves in order to resume."""

    key: str = ""
    session_id: str = ""
    resets: int = 0
    cwd: str = ""
    position: int = 0
    rows: int = 0
    routine: bool = False
    """Whether the turn is a heartbeat or the like."""
    parent: str = ""
    trail: list[tuple[str, bool]] = field(default_factory=list)
    """The latest records of the active branch: each one's id, and whether it is a prompt."""


class TranscriptReader:
    """Turns OpenClaw's records into events.

    Events have no turn, since only some channels write the id of the run into the transcript.
    """

    def __init__(self, path: Path, skipped: frozenset[str], saved: str) -> None:
        self._path, self._skipped = path, skipped
        self._state = _State(**json.loads(saved)) if saved else _State()
        self._waiting: dict[str, tuple[dict[str, Any], Event]] = {}

    def state(self) -> str | None:
        return None if self._waiting else json.dumps(asdict(self._state))

    def unfinished(self) -> list[Event]:
        return [event for call, around in self._waiting.values() for event in self._tool_events(call, None, around)]

    def read(self, row: dict[str, Any]) -> list[Event]:
        state, kind = self._state, row.get("type")
        state.rows += 1
        if kind == "session":
            state.key, state.session_id = state.key or store.key_in(row), id_at(row, "id")
            state.cwd = id_at(row, "cwd")
        if kind == "session" or not state.key or row.get("appendMode") == "side":
            return []
        found = self._follow(row)
        if kind == "reset":
            state.resets += 1
        elif kind == "compaction":
            found.append(self._event(row, Compaction("after", text=text_at(row, "summary"))))
        elif kind == "message":
            found += self._message(row, object_at(row, "message"))
        return found

    def _follow(self, row: dict[str, Any]) -> list[Event]:
        """Track the active branch, and return a rewind if this record does not follow the one before it."""
        trail, moves = self._state.trail, row.get("type") == "leaf"
        if "parentId" not in row or not id_at(row, "id"):
            return []
        parent, left = id_at(row, "targetId" if moves else "parentId"), ""
        if trail and parent != trail[-1][0]:
            kept = next((n for n, (each, _) in enumerate(trail, 1) if each == parent), 0)
            if kept or not parent:
                left = next((each for each, is_prompt in trail[kept:] if is_prompt), "")
                del trail[kept:]
            else:
                left = parent  # It is further back than the trail goes, or not in the transcript at all.
        if not moves:
            trail.append((id_at(row, "id"), False))
            del trail[:-_KEPT_TRAIL]
        if not left:
            return []
        rewind = self._event(row, Rewind((left,)))
        return [replace(rewind, ref=f"rewind:{rewind.row}", row=None)]

    def _message(self, row: dict[str, Any], message: dict[str, Any]) -> list[Event]:
        role = message.get("role")
        if role == "user":
            return self._user(row, message)
        if self._state.routine:
            return []
        if role == "assistant":
            return self._assistant(row, message)
        if role == "toolResult" and (waiting := self._waiting.pop(id_at(message, "toolCallId"), None)):
            return self._tool_events(waiting[0], message, self._event(row, Reply("")))
        if role == "bashExecution" and not message.get("excludeFromContext"):
            call = {"name": "bash", "arguments": {"command": text_at(message, "command")}}
            result = {"content": text_at(message, "output"), "details": message}
            return self._tool_events(call, None if message.get("cancelled") else result, self._event(row, Reply("")))
        return []

    def _user(self, row: dict[str, Any], message: dict[str, Any]) -> list[Event]:
        state, text = self._state, content_text(message.get("content"))
        found = self.unfinished()
        self._waiting.clear()
        state.routine = prompts.is_routine(text)
        prompt = prompts.prompt_from(text)
        if prompt is None or (prompt.own_words and text_at(message.get("provenance"), "kind") == "inter_session"):
            return found
        if "id" not in row and re.fullmatch(r"/\w+", prompt.text):
            return found  # pi expands the commands that it knows, so this one was mistyped.
        marks = tuple(filter(None, (id_at(row, "id"), id_at(row, "parentId"))))
        if state.trail:
            state.trail[-1] = state.trail[-1][0], True
        event = self._event(row, replace(prompt, after=marks))
        if not state.parent and prompts.is_for_subagent(text) and (folder := store.folder_of(self._path)):
            parent = store.parent_of(folder, state.session_id, event.at)
            state.parent = parent.key if parent else ""
        return [*found, replace(event, setting=Setting(attended=prompt.own_words, parent=state.parent))]

    def _assistant(self, row: dict[str, Any], message: dict[str, Any]) -> list[Event]:
        """Read a reply, unless it broke off, so that its calls never ran, or the gateway wrote it."""
        if message.get("stopReason") in ("aborted", "error") or message.get("provider") == "openclaw":
            return []
        text = prompts.spoken(content_text(message.get("content")))
        said = self._event(row, Reply(text))
        for block in objects_at(message, "content"):
            if block.get("type") == "toolCall":
                self._waiting[id_at(block, "id")] = block, said
        return [said] if text else []

    def _tool_events(self, call: dict[str, Any], result: dict[str, Any] | None, around: Event) -> list[Event]:
        call_id, arguments = id_at(call, "id"), object_at(call, "arguments")
        found = tools.bodies(call_id, id_at(call, "name"), arguments, result, around.cwd, self._skipped)
        return [replace(around, ref=ref, body=body, row=f"{around.row}:{call_id}") for ref, body in found]

    def _event(self, row: dict[str, Any], body: Body) -> Event:
        state = self._state
        at, position = time_and_position(text_at(row, "timestamp"), state.position, self._path)
        # An inserted message is dated when it was inserted. It must not push the later ones out of their markers.
        state.position = state.position + 1 if row.get("synthetic") else position
        key, name = store.after_resets(state.key, state.resets), id_at(row, "id") or f"#{state.rows}"
        return Event(key, NAME, at, body, position=state.position, cwd=state.cwd, row=name)


class CurrentReader(TranscriptReader):
    """A reader that leaves out what the session editor has replaced, which OpenClaw goes on storing."""

    @cached_property
    def _outdated(self) -> revisions.Outdated:
        folder = store.folder_of(self._path)
        return revisions.outdated(folder) if folder else revisions.Outdated()

    def unfinished(self) -> list[Event]:
        return list(filter(self._counts, super().unfinished()))

    def read(self, row: dict[str, Any]) -> list[Event]:
        return list(filter(self._counts, super().read(row)))

    def _counts(self, event: Event) -> bool:
        if not self._outdated.session_ids.isdisjoint((self._state.session_id, self._path.stem)):
            return False  # Its fork has all that still counts.
        if isinstance(event.body, Rewind):
            return self._outdated.changed.isdisjoint(event.body.to)
        # In SQLite, what was deleted stays as an abandoned branch.
        return self._path.suffix != ".sqlite" or (event.row or "").partition(":")[0] not in self._outdated.deleted
