"""Reads Copilot CLI's sessions. Each is a folder, whose `events.jsonl` has a row for everything that happened."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from holdover.events import Body, Compaction, Event, Interrupted, Prompt, Reply, Rewind, Setting, Subagent, ToolCall
from holdover.harnesses.copilot_cli import tools
from holdover.harnesses.fields import id_at, number_at, object_at, text_at, time_and_position
from holdover.harnesses.forks import as_copy, first_row
from holdover.hook import copilot_steering
from holdover.hook.names import COPILOT_SHELL_READERS, is_copilots_own, split_copilot_exit

NAME = copilot_steering.HARNESS

_GUIDANCE = re.compile(r'\n\nTool "[^"\n]{1,200}" succeeded\. Additional guidance from postToolUse hooks:')
_SHELL_ID = re.compile(r"<command [^<>\n]{0,60}shellId: ([\w-]{1,100})[^<>]{0,600}>\s*\Z")
_FORKED_FROM = re.compile(r'Forked from (?:".{0,500}?" )?\(?([0-9a-f-]{36})')
_HEADLESS = "You are running in non-interactive mode"
_START = "start"
# While a call is held, no cursor is saved. One that has not ended after this many rows is given up.
_MAX_WAIT_ROWS = 1000


def recognises(row: dict[str, Any]) -> bool:
    return row.get("type") == "session.start" and bool(id_at(object_at(row, "data"), "sessionId"))


def key_of(path: Path) -> str:
    return path.parent.name


def possible_parents(path: Path, keys: Iterable[str]) -> list[Path]:
    """Return those sessions' transcripts that this one may be a fork of. A fork keeps the id of the first row."""
    beside = (path.parent.parent / key / path.name for key in keys if copilot_steering.KEY.fullmatch(key))
    if not (others := [other for other in beside if other != path and other.is_file()]):
        return []
    own = first_row(path)
    starts = ((other, first_row(other)) for other in others)
    return [
        other
        for other, start in starts
        if start.get("id") == own.get("id") and text_at(start, "timestamp") < text_at(own, "timestamp")
    ]


@dataclass(slots=True)
class _State:
    """What the reader saves in order to resume."""

    session: str = ""
    cwd: str = ""
    branch: str = ""
    remote: str = ""
    position: int = 0
    started_at: int = 0
    """A fork's rows from before this time are copies of its parent's."""
    forked_from: str = ""
    is_headless: bool = False
    last_prompt: str = _START
    """The id of the latest prompt's row, which marks the point that the next prompt or a rewind follows."""


@dataclass(frozen=True, slots=True)
class _Call:
    """A tool call whose result has not come yet."""

    name: str
    given: Any
    since_row: int
    event: Event | None = None
    """Where it stands in the session, once it is known to go on in the background."""


class TranscriptReader:
    """Turns the rows of a session into events.

    A call without a result is left out: its hook may still come, and could not be told from a second call.
    """

    def __init__(self, path: Path, skipped: frozenset[str], saved: str) -> None:
        self._path, self._skipped = path, skipped
        self._state = _State(**json.loads(saved)) if saved else _State()
        self._rows = 0
        self._waiting: dict[str, _Call] = {}
        self._in_background: dict[str, _Call] = {}
        self._prompt: Event | None = None
        self._last_said: dict[str, str] = {}

    def state(self) -> str | None:
        is_holding = self._waiting or self._in_background or self._prompt or self._last_said
        return None if is_holding else json.dumps(asdict(self._state))

    def unfinished(self) -> list[Event]:
        return []

    def read(self, row: dict[str, Any]) -> list[Event]:
        kind, data = text_at(row, "type"), object_at(row, "data")
        self._give_up_old_calls()
        if recognises(row):
            self._state.session = id_at(data, "sessionId")
            self._state.started_at, _ = time_and_position(text_at(row, "timestamp"), 0, self._path)
        if not self._state.session:
            return []
        if kind.startswith("tool."):
            return self._read_tool(row, kind, data)
        if subagent := _subagent(row):
            return self._read_subagent(row, kind, data, subagent)
        if kind.startswith("session."):
            return self._read_session(row, kind, data)
        return self._read_conversation(row, kind, data)

    def _give_up_old_calls(self) -> None:
        self._rows += 1
        for calls in (self._waiting, self._in_background):
            for key in [key for key, call in calls.items() if self._rows - call.since_row > _MAX_WAIT_ROWS]:
                del calls[key]

    def _read_session(self, row: dict[str, Any], kind: str, data: dict[str, Any]) -> list[Event]:
        state = self._state
        match kind:
            case "session.start" | "session.resume":
                self._note_place(object_at(data, "context"))
                self._waiting.clear()
                self._last_said.clear()
            case "session.context_changed":
                self._note_place(data)
            case "session.compaction_complete" if data.get("success") is True:
                trigger = "manual" if data.get("trigger") == "manual" else "auto"
                return [self._event(row, Compaction("after", trigger, text_at(data, "summaryContent")))]
            case "session.task_complete":
                return [self._event(row, Reply(text_at(data, "summary")))]
            case "session.error":
                return [self._event(row, Interrupted())]
            case "session.info" if data.get("infoType") == "rewind":
                # The rewound rows are gone from the file. The first of them followed the last prompt that is left.
                event = self._event(row, Rewind((state.last_prompt,)))
                return [replace(event, ref=f"rewind:{event.row}", row=None)]
            case "session.info" if forked := _FORKED_FROM.match(text_at(data, "message")):
                state.forked_from = forked[1]
        return []

    def _note_place(self, context: dict[str, Any]) -> None:
        state = self._state
        state.cwd, state.branch = id_at(context, "cwd") or state.cwd, id_at(context, "branch")
        host, repository = id_at(context, "repositoryHost"), id_at(context, "repository")
        state.remote = f"{host}/{repository}" if host and repository else ""

    def _read_conversation(self, row: dict[str, Any], kind: str, data: dict[str, Any]) -> list[Event]:
        match kind:
            case "user.message":
                return self._read_prompt(row, data)
            case "system.message":
                self._state.is_headless = _HEADLESS in text_at(data, "content")[:500]
            case "assistant.turn_start" if self._prompt:
                # Only the system prompt, which follows a prompt's row, tells whether a script sent it.
                event, self._prompt = self._prompt, None
                if self._state.is_headless and isinstance(event.body, Prompt):
                    setting = replace(event.setting, attended=False, is_headless=True)
                    return [replace(event, body=replace(event.body, sender="script"), setting=setting)]
            case "assistant.message" if text := text_at(data, "content"):
                return [self._event(row, Reply(text))]
            case "abort":
                self._waiting.clear()
                return [self._event(row, Interrupted())]
        return []

    def _read_prompt(self, row: dict[str, Any], data: dict[str, Any]) -> list[Event]:
        state, text = self._state, text_at(data, "content")
        # A source is a skill, the autopilot or another agent.
        if not text.strip() or is_copilots_own(text) or id_at(data, "source") not in ("", "user"):
            return []
        if data.get("delivery") == "steering":
            prompt = Prompt(text, "queued", after=(state.last_prompt,))
        else:
            prompt = Prompt(text, after=(state.last_prompt,))
            self._in_background.clear()  # This turn may be private, and what it reads with it.
        self._prompt = self._event(row, prompt)
        state.last_prompt = id_at(row, "id")
        return [self._prompt]

    def _read_subagent(self, row: dict[str, Any], kind: str, data: dict[str, Any], subagent: str) -> list[Event]:
        role = id_at(data, "agentType", "agentName")
        match kind:
            case "assistant.message" if text := text_at(data, "content"):
                self._last_said[subagent] = text
            case "subagent.started":
                return [replace(self._event(row, Subagent("started", role)), ref=f"started:{subagent}")]
            case "subagent.completed" | "subagent.failed":
                stopped = Subagent("stopped", role, self._last_said.pop(subagent, ""))
                return [replace(self._event(row, stopped), ref=f"stopped:{subagent}")]
        return []

    def _read_tool(self, row: dict[str, Any], kind: str, data: dict[str, Any]) -> list[Event]:
        call_id = id_at(data, "toolCallId")
        if kind in ("tool.execution_start", "tool.user_requested"):
            self._waiting[call_id] = _Call(id_at(data, "toolName"), data.get("arguments"), self._rows)
        if kind != "tool.execution_complete" or not (call := self._waiting.pop(call_id, None)):
            return []
        result = _result(call.name, data)
        if call.name in COPILOT_SHELL_READERS:
            return self._complete(id_at(call.given, "shellId"), result)
        around = self._event(row, Reply(""))
        if result.exit_code is None and (running := _SHELL_ID.search(result.output[-1000:])):
            self._in_background[running[1]] = replace(call, since_row=self._rows, event=around)
        return self._call_events(call, result, around)

    def _complete(self, shell_id: str, result: tools.Result) -> list[Event]:
        """Report a background command again, now that it has ended. It keeps its place, whose code it checked."""
        if result.exit_code is None or not (call := self._in_background.pop(shell_id, None)) or not call.event:
            return []
        return self._call_events(call, result, call.event)

    def _call_events(self, call: _Call, result: tools.Result, around: Event) -> list[Event]:
        found = []
        for body in tools.bodies(call.name, call.given, result, around.cwd, self._skipped):
            event = replace(around, body=body, row=f"{around.row}:{body.kind}")
            found.append(as_copy(replace(event, known_by_input=isinstance(body, ToolCall)), self._state.started_at))
        return found

    def _event(self, row: dict[str, Any], body: Body) -> Event:
        state = self._state
        at, state.position = time_and_position(text_at(row, "timestamp"), state.position, self._path)
        event = Event(
            state.session,
            NAME,
            at,
            body,
            position=state.position,
            cwd=state.cwd,
            subagent=_subagent(row) or None,
            row=id_at(row, "id") or f"@{state.position}",
            setting=Setting(branch=state.branch, remote=state.remote, forked_from=state.forked_from),
        )
        return as_copy(event, state.started_at)


def _subagent(row: dict[str, Any]) -> str:
    """Return the id of the sub-agent whose row this is, or ""."""
    return id_at(row, "agentId") or id_at(object_at(row, "data"), "parentToolCallId")


def _result(name: str, data: dict[str, Any]) -> tools.Result:
    if data.get("success") is False:
        return tools.Result(True, text_at(object_at(data, "error"), "message"))
    shown = _GUIDANCE.split(text_at(object_at(data, "result"), "content"), maxsplit=1)[0]
    if not tools.shows_command(name):
        return tools.Result(False, shown)
    output, exit_code = split_copilot_exit(shown)
    noted = number_at(object_at(data, "shellExecution"), "exitCode")
    return tools.Result(False, output, exit_code if noted is None else noted)
