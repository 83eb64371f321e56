"""Events and sessions as pages show them."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, TextClause, select, text

from holdover.analysis.commands.result import result_of
from holdover.analysis.prompts import authorship
from holdover.events import (
    MINUTE,
    Body,
    Compaction,
    Note,
    Plan,
    Prompt,
    Reply,
    SessionEnded,
    SessionStarted,
    Subagent,
    ToolCall,
)
from holdover.sessions import liveness, records
from holdover.sessions.records import Session
from holdover.store.schema import events
from holdover.text.quoting import relative
from holdover.viewer import diffs
from holdover.workspace import Workspaces

# Spelled as in the index that serves it.
COMPACTIONS = text("kind = 'compaction'")

_AT_WORK = 10 * MINUTE
_SUBJECTS = ("description", "pattern", "query", "url", "skill", "prompt", "path", "input")
_MARKDOWN = re.compile(r"\[([^][]+)\]\([^()]+\)|\*\*|(?m:^#+ )")
_STARTS = {"startup": "started", "resume": "resumed", "compact": "went on after the compaction", "fork": "forked"}


@dataclass(frozen=True)
class Entry:
    """An event, with the labels and texts by which a page shows it."""

    id: int
    session: Session
    position: int
    at: int
    subagent: str | None
    body: Body

    @property
    def alias(self) -> str:
        return f"e{self.id}"

    @property
    def kind(self) -> str:
        return self.body.kind

    @property
    def label(self) -> str:
        match body := self.body:
            case ToolCall():
                return body.name.rpartition("__")[2] or body.name
            case Prompt() | Reply() if body.speaker:
                return body.speaker
            case Prompt():
                return "You" if authorship.author_of(body) == "user" else authorship.speaker_of(body).capitalize()
        names = {"reply": "Agent", "subagent": "Sub-agent", "instruction_dropped": "Instruction"}
        return names.get(self.kind, self.kind.partition("_")[0].capitalize())

    def parts(self, most: int) -> list[tuple[str, str]]:
        """Return each part of a prompt of several authors, cut to `most`, with a name where the label is not its."""
        if not isinstance(body := self.body, Prompt) or body.speaker or len(authorship.parts_of(body)) < 2:
            return []
        found = []
        for part in authorship.parts_of(body):
            name = "" if part.author == authorship.author_of(body) else authorship.NAMES[part.author]
            found.append((name, part.text[:most]))
        return found

    @property
    def gist(self) -> str:
        """The text that follows the label where the event is shown on one line."""
        match body := self.body:
            case ToolCall():
                paths = ", ".join(relative(path, self.session.roots) for path in body.paths)
                said = (body.arguments.get(name) for name in (*_SUBJECTS, *body.arguments))
                return body.command or paths or next((each for each in said if each and isinstance(each, str)), "")
            case Reply():
                return _MARKDOWN.sub(r"\1", body.text[:1000])
            case Prompt():
                return authorship.request_text(body)
            case Note():
                return body.text
            case Plan():
                done = sum(step.status == "completed" for step in body.steps)
                steps = "; ".join(step.text or f"step {step.id} {step.status.replace('_', ' ')}" for step in body.steps)
                progress = f"{done} of {len(body.steps)} done: " if body.whole else ""
                return body.document or progress + steps
            case Compaction():
                return "began" if body.phase == "before" else "finished"
            case Subagent():
                return f"{body.role} {body.phase}".strip()
            case SessionStarted():
                return _STARTS.get(body.source, f"started after {body.source}")
            case SessionEnded():
                return "ended"
        return "dropped" if self.kind == "instruction_dropped" else "went back to an earlier prompt"

    @cached_property
    def outcome(self) -> str:
        """Return "passed", "failed", "rejected" or "unknown" for a tool call, and otherwise an empty string."""
        if not isinstance(self.body, ToolCall):
            return ""
        return "rejected" if self.body.outcome == "rejected" else result_of(self.body).verdict

    @cached_property
    def diff(self) -> diffs.Diff:
        body = self.body
        return diffs.of_edit(body.arguments if isinstance(body, ToolCall) and body.action == "edit" else {})

    @property
    def arguments(self) -> str:
        """A tool call's command, or else its arguments, unless the diff shows them."""
        body = self.body
        if not isinstance(body, ToolCall):
            return ""
        if body.command or self.diff.lines:
            return body.command
        return "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in body.arguments.items()
        )


def of_row(session: Session, row: Row[*tuple[Any, ...]]) -> Entry:
    return Entry(row.id, session, row.position, row.at, row.subagent, records.load_body(row))


def read(
    connection: Connection,
    session: Session,
    *conditions: ColumnElement[bool] | TextClause,
    limit: int,
    backwards: bool = False,
) -> list[Entry]:
    """Return a session's events that meet the conditions, in order or backwards."""
    order = (events.c.position.desc(), events.c.id.desc()) if backwards else (events.c.position, events.c.id)
    query = select(events).where(events.c.session_id == session.id, *conditions).order_by(*order).limit(limit)
    return [of_row(session, row) for row in connection.execute(query)]


def state_of(session: Session, workspaces: Workspaces, at: int) -> str:
    """Return a session's state: `working`, `waiting` for its user, `idle`, `interrupted` or `completed`.

    A live session is `interrupted` if its process has gone.
    """
    if not liveness.is_live(session, at):
        return "completed"
    if session.pid and not workspaces.is_running(session.pid, session.pid_seen_at):
        return "interrupted"
    if session.stopped_at >= (session.active_at or 0):
        return "waiting"
    return "working" if at - (session.active_at or 0) < _AT_WORK else "idle"
