"""Reads Claude Code's transcripts: `<session>.jsonl`, and `<session>/subagents/agent-<id>.jsonl` beside it."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from holdover.analysis.prompts import senders
from holdover.events import Body, Compaction, Event, Interrupted, Prompt, Reply, Rewind, Setting, Withdrawn
from holdover.harnesses.claude_code import background, prompts
from holdover.harnesses.claude_code.forks import private_parent
from holdover.harnesses.claude_code.hooks import NAME, attended
from holdover.harnesses.claude_code.prompts import prompt_from
from holdover.harnesses.claude_code.tools import Call, bodies
from holdover.harnesses.fields import content_text, id_at, object_at, objects_at, text_at, time_and_position
from holdover.privacy.scrub import Scrubber
from holdover.sessions.matching import text_digest

_ROOT = "root"
_AGENTS = ("peer", "coordinator")
_INTERRUPTED = "[Request interrupted by user"
# A call whose result has not come after this many messages never got one.
_MAX_WAIT_ROWS = 200
# Claude Code writes this beside the result of a search for tools.
_TOOL_LOADED = "Tool loaded."
_KEPT_LINKS = 64
_KEPT_QUEUED = 32
_KEPT_TASKS = 32


def recognises(row: dict[str, Any]) -> bool:
    """Return whether a row is from a Claude Code transcript."""
    return ("sessionId" in row and "type" in row) or row.get("type") == "file-history-snapshot" or "leafUuid" in row


def companions(path: Path) -> list[Path]:
    """Return the files of the session that a transcript belongs to.

    The main file comes first, since it tells which of the sub-agents ran in a private turn.
    """
    if path.parent.name == "subagents":
        main = path.parent.parent.with_name(path.parent.parent.name + ".jsonl")
        return [main, path] if main.is_file() else [path]
    return [path, *sorted((path.with_suffix("") / "subagents").glob("*.jsonl"))]


@dataclass(slots=True)
class _State:
    """What the reader saves in order to resume."""

    session: str = ""
    cwd: str = ""
    turn: str | None = None
    position: int = 0
    rows: int = 0
    trigger: str = ""
    chained: bool = False
    """Whether rows have named their parents so far."""
    leaf: str = ""
    """The digest of the last message's id."""
    links: dict[str, str] = field(default_factory=dict)
    """The parents of the latest rows that are not messages."""
    entrypoint: str = ""
    is_observer: bool = False
    """Whether the session is that of claude-mem's observer, which only retells another."""
    queued: list[list[str]] = field(default_factory=list)
    """The digest and row id of each message that was typed while the agent was busy and has not been seen again."""
    tasks: dict[str, str] = field(default_factory=dict)
    """By the task's id, the call that started each of the latest background commands."""


class TranscriptReader:
    """Turns the rows of a transcript into events. A tool call is held until its result arrives."""

    def __init__(self, path: Path, skipped: frozenset[str], saved: str) -> None:
        self._path, self._skipped = path, skipped
        self._state = _State(**json.loads(saved)) if saved else _State()
        self._waiting: dict[str, tuple[int, Call, Event]] = {}

    def state(self) -> str | None:
        return None if self._waiting else json.dumps(asdict(self._state))

    def unfinished(self) -> list[Event]:
        return [event for _, call, around in self._waiting.values() for event in self._tool_events(call, around)]

    def read(self, row: dict[str, Any]) -> list[Event]:
        state, kind = self._state, row.get("type")
        state.session = id_at(row, "sessionId") or state.session
        state.entrypoint = id_at(row, "entrypoint") or state.entrypoint
        state.is_observer = state.is_observer or (not state.leaf and self._opens_observer(row))
        if state.is_observer:
            return []
        attachment = object_at(row, "attachment")
        if kind == "user":
            found = self._user(row)
        elif kind == "assistant":
            found = self._assistant(row)
        elif kind == "queue-operation":
            found = self._queue(row)
        else:
            found = self._queued_command(row, attachment) if attachment.get("type") == "queued_command" else []
            if row.get("subtype") == "compact_boundary":
                state.trigger = id_at(object_at(row, "compactMetadata"), "trigger")
            self._link(row, is_message=False)
        return [*self._background_results(row), *found] if state.session else []

    def _background_results(self, row: dict[str, Any]) -> list[Event]:
        """Note a row that starts a background command, and return the results in a row that reports on one."""
        state, response, message = self._state, row.get("toolUseResult"), object_at(row, "message")
        if row.get("type") not in ("user", "queue-operation", "attachment"):
            return []
        if (task_id := id_at(response, "backgroundTaskId")) and (blocks := objects_at(message, "content")):
            state.tasks[task_id] = id_at(blocks[0], "tool_use_id")
            state.tasks = dict(list(state.tasks.items())[-_KEPT_TASKS:])
        said = message.get("content") or row.get("content") or object_at(row, "attachment").get("prompt")
        reports = background.fetched(response) if response else background.notified(content_text(said))
        reports = [replace(each, call_id=each.call_id or state.tasks.get(each.task_id, "")) for each in reports]
        if not (reports := [report for report in reports if report.call_id]):
            return []
        at, position = time_and_position(text_at(row, "timestamp"), state.position, self._path)
        around = Event(state.session, NAME, at, Reply(""), position=position, cwd=state.cwd, turn=state.turn)
        return [report.event(around) for report in reports]

    def _opens_observer(self, row: dict[str, Any]) -> bool:
        """Return whether a row before the first reply shows that no person began the session, but claude-mem."""
        if attended(self._state.entrypoint) or row.get("type") not in ("user", "queue-operation"):
            return False
        text = content_text(object_at(row, "message").get("content") or row.get("content"))
        return prompts.is_observers_folder(id_at(row, "cwd")) or senders.OBSERVER.matches(text)

    def _user(self, row: dict[str, Any]) -> list[Event]:
        state, message = self._state, object_at(row, "message")
        if results := [block for block in objects_at(message, "content") if block.get("type") == "tool_result"]:
            self._link(row, is_message=True)
            response = row.get("toolUseResult") if len(results) == 1 else None
            found = [event for block in results for event in self._result(row, block, response)]
            return found + self._words_beside_result(row, message)
        text = content_text(message.get("content"))
        if row.get("isCompactSummary"):
            self._link(row, is_message=False)
            return [] if row.get("isSidechain") else [self._summary(row, text)]
        # A fork rewrites the `promptId` of the rows that it copies.
        turn = id_at(row, "turnPromptId", "promptId") or state.turn
        opens_turn = turn != state.turn and not row.get("sourceToolUseID")
        if not row.get("isMeta"):
            state.turn = turn
        harness_made = row.get("isMeta") or row.get("isSidechain") or row.get("rowSource") == "harness"
        prompt = None if harness_made or text_at(row.get("origin"), "kind") not in ("", "human") else prompt_from(text)
        if prompt is None:
            self._link(row, is_message=False)
            if relayed := self._relayed(row, text, opens_turn=opens_turn):
                state.turn = turn
                return [replace(relayed, turn=turn)]
            return self._interruption(row) if text.startswith(_INTERRUPTED) else []
        prompt = prompts.with_sender(prompt, prompts.sender_of(state.entrypoint, id_at(row, "promptSource")))
        after, found = self._ancestors(row), []
        if after and state.leaf and after[-1] != state.leaf:
            rewind = self._event(row, Rewind(after))
            found.append(replace(rewind, ref=f"rewind:{rewind.row}", row=None))
        self._link(row, is_message=True)
        event = self._event(row, replace(prompt, after=after))
        return [*found, replace(event, row=self._dequeue(prompt) or event.row)]

    def _relayed(self, row: dict[str, Any], text: str, *, opens_turn: bool) -> Event | None:
        """Return the event for a channel's or an agent's message, or a wake-up, in a row that the harness wrote.

        A hook or a row of the queue may have reported it as the user's, and this corrects that. The harness's other
        rows, such as the body of a skill, neither open a turn nor wait in the queue.
        """
        message = prompts.message_from(text)
        if row.get("isSidechain") or not row.get("uuid") or not (prompt := message or prompts.wake_up_from(text)):
            return None
        queued = self._dequeue(prompt)
        if not (message or queued or opens_turn):
            return None
        if not message and text_at(row.get("origin"), "kind") in _AGENTS:
            prompt = replace(prompt, sender="agent")
        event = self._uncounted_event(row, prompt if row.get("type") == "user" else replace(prompt, via="queued"))
        return replace(event, row=queued or event.row)

    def _words_beside_result(self, row: dict[str, Any], message: dict[str, Any]) -> list[Event]:
        """Read what the user typed while allowing a tool call. It stands in the row of that call's result."""
        if row.get("isMeta") or row.get("isSidechain") or row.get("rowSource") == "harness":
            return []
        blocks = (block for block in objects_at(message, "content") if block.get("type") == "text")
        text = "\n".join(text_at(block, "text") for block in blocks).strip()
        prompt = prompt_from(text) if text and text != _TOOL_LOADED else None
        if prompt is None or not row.get("uuid"):
            return []
        prompt = prompts.with_sender(prompt, prompts.sender_of(self._state.entrypoint, ""))
        return [self._uncounted_event(row, replace(prompt, via="queued"))]

    def _summary(self, row: dict[str, Any], text: str) -> Event:
        """Return the event for a compaction's summary.

        A fork may begin with its parent's summary, which retells the parent's private spans without their tags.
        """
        event = self._event(row, Compaction("after", self._state.trigger, text))
        if not self._state.leaf and (parent := private_parent(self._path, id_at(row, "uuid"))):
            return replace(event, had_private=True, setting=replace(event.setting, forked_from=parent))
        return event

    def _assistant(self, row: dict[str, Any]) -> list[Event]:
        self._link(row, is_message=True)
        message, found = object_at(row, "message"), []
        text = content_text(message.get("content"))
        if (
            text
            and message.get("model") != "<synthetic>"
            and not (row.get("isSidechain") or row.get("isApiErrorMessage"))
        ):
            found.append(self._event(row, Reply(text)))
        if row.get("isApiErrorMessage"):
            found += self._interruption(row)
        for block in objects_at(message, "content"):
            if block.get("type") == "tool_use":
                around = self._event(row, Reply(""))
                call = Call(id_at(block, "id"), id_at(block, "name"), object_at(block, "input"), around.cwd)
                self._waiting[call.id] = self._state.rows, call, around
        for key, (since, call, around) in list(self._waiting.items()):
            if self._state.rows - since > _MAX_WAIT_ROWS:
                del self._waiting[key]
                found += self._tool_events(call, around)
        return found

    def _interruption(self, row: dict[str, Any]) -> list[Event]:
        """Return the event for a row that tells of a turn being cut off. It leaves the reader's place as it is."""
        if row.get("isSidechain"):
            return []
        at, _ = time_and_position(text_at(row, "timestamp"), self._state.position, self._path)
        return [Event(self._state.session, NAME, at, Interrupted(), cwd=self._state.cwd, turn=self._state.turn)]

    def _result(self, row: dict[str, Any], block: dict[str, Any], response: Any) -> list[Event]:
        waiting = self._waiting.pop(id_at(block, "tool_use_id"), None)
        if waiting is None:
            return []
        call = replace(waiting[1], outcome="ok", response=response, text=content_text(block.get("content")))
        if block.get("is_error"):
            by_user = row.get("holdsPersonsWords") or row.get("toolDenialKind") == "user-rejected"
            call = replace(call, outcome="rejected" if by_user else "failed", response=None)
        return self._tool_events(call, replace(self._event(row, Reply("")), turn=waiting[2].turn))

    def _tool_events(self, call: Call, around: Event) -> list[Event]:
        if not around.session:
            return []
        if call.outcome == "unknown" and call.name.startswith(("Task", "ExitPlanMode")) and call.name != "Task":
            return []  # Its result will make it a plan, not a tool call.
        return [replace(around, ref=ref, body=body, row=ref or around.row) for ref, body in bodies(call, self._skipped)]

    def _queue(self, row: dict[str, Any]) -> list[Event]:
        """Read a message that was typed while the agent was busy. Older versions record it nowhere else."""
        prompt = prompt_from(content_text(row.get("content")))
        if prompt is None:
            return []
        if row.get("operation") == "enqueue":
            event = replace(self._event(row, replace(prompt, via="queued")), turn=None)
            self._state.queued = [*self._state.queued[-_KEPT_QUEUED:], [_digest(prompt), event.row or ""]]
            return [event]
        if row.get("operation") == "popAll" and (queued := self._dequeue(prompt)):
            return [replace(self._event(row, Withdrawn()), row=queued)]
        if row.get("operation") == "remove" and row.get("reason") != "absorbed_mid_turn":
            self._dequeue(prompt)
        return []

    def _queued_command(self, row: dict[str, Any], attachment: dict[str, Any]) -> list[Event]:
        prompt = prompt_from(content_text(attachment.get("prompt")))
        by_person = attachment.get("commandMode", "prompt") == "prompt" and not attachment.get("isMeta")
        if prompt is None or not by_person or row.get("isSidechain"):
            relayed = self._relayed(row, content_text(attachment.get("prompt")), opens_turn=False)
            return [relayed] if relayed else []
        origin = text_at(attachment.get("origin"), "kind")
        if origin not in ("", "human"):
            prompt = prompts.with_sender(prompt, "agent" if origin in _AGENTS else "harness")
        prompt = prompts.with_sender(prompt, prompts.sender_of(self._state.entrypoint, ""))
        event = self._event(row, replace(prompt, via="queued"))
        return [replace(event, row=self._dequeue(prompt) or event.row)]

    def _dequeue(self, prompt: Prompt) -> str | None:
        """Take a prompt off the queue and return its row id, or None if it was not queued."""
        queued, digest = self._state.queued, self._state.queued and _digest(prompt)
        return next((queued.pop(n)[1] for n, entry in enumerate(queued) if entry[0] == digest), None)

    def _link(self, row: dict[str, Any], *, is_message: bool) -> None:
        """Record a row's place in the chain of parents."""
        state, uuid = self._state, text_at(row, "uuid")
        if not uuid or row.get("isSidechain"):
            return
        parent = text_at(row, "parentUuid", "logicalParentUuid")
        state.chained = state.chained or bool(parent)
        if is_message:
            state.leaf = _short_digest(uuid)
        elif parent:
            state.links[_short_digest(uuid)] = _short_digest(parent)
        if len(state.links) > _KEPT_LINKS:
            del state.links[next(iter(state.links))]

    def _ancestors(self, row: dict[str, Any]) -> tuple[str, ...]:
        """Return the row's ancestors, back to the message that it follows.

        Two prompts that share an ancestor mean a rewind.
        """
        state, parent = self._state, text_at(row, "parentUuid")
        if not parent:
            return (_ROOT,) if "parentUuid" in row and (state.chained or not state.leaf) else ()
        chain = [_short_digest(parent)]
        while chain[-1] in state.links and len(chain) <= _KEPT_LINKS:
            chain.append(state.links[chain[-1]])
        return tuple(chain if len(chain) <= 12 else chain[:4] + chain[-8:])

    def _uncounted_event(self, row: dict[str, Any], body: Body) -> Event:
        """Return an event for a row that the first release skipped.

        The queue's rows are known by a count of the events before them, which must stay as it was stored.
        """
        event = self._event(row, body)
        self._state.rows -= 1
        return event

    def _event(self, row: dict[str, Any], body: Body) -> Event:
        state, stamp = self._state, text_at(row, "timestamp")
        at, state.position = time_and_position(stamp, state.position, self._path)
        state.cwd = id_at(row, "cwd") or state.cwd
        state.rows += 1
        sidechain = bool(row.get("isSidechain"))
        is_attended = attended(text_at(row, "entrypoint"))
        # A row of the queue has no entry point. The row that delivers its message says whose turn it was.
        is_headless = is_attended is False or row.get("type") == "queue-operation"
        setting = Setting(branch=id_at(row, "gitBranch"), attended=is_attended, is_headless=is_headless)
        return Event(
            state.session,
            NAME,
            at,
            body,
            position=state.position,
            cwd=state.cwd,
            turn=state.turn,
            subagent=(id_at(row, "agentId") or f"inline-{state.turn or state.leaf}") if sidechain else None,
            row=id_at(row, "uuid") or f"{at if stamp else ''}#{state.rows}",
            setting=Setting() if sidechain else setting,
        )


def _short_digest(uuid: str) -> str:
    return text_digest(uuid)[:12]


def _digest(prompt: Prompt) -> str:
    """Return a digest of the prompt's text, scrubbed first because the digest is saved with the cursor."""
    return text_digest(Scrubber().text(prompt.text))
