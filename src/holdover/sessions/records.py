"""Reads sessions and their events from the store."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    CursorResult,
    Row,
    and_,
    bindparam,
    func,
    or_,
    select,
    text,
    update,
)

from holdover.errors import NotFoundError
from holdover.events import BODIES, DEFAULT_AGENT, LOCAL_OWNER, Body, Event, Prompt, Rewind, ToolCall
from holdover.privacy.scrub import valid_text
from holdover.sessions import moves
from holdover.store import changes
from holdover.store.database import among, listed
from holdover.store.prepared import Prepared
from holdover.store.schema import events, sessions

END = 1 << 62
QUIET = "quiet"
"""The reason for the end of a session that never reported one."""


@dataclass(slots=True)
class Session:
    """A row of `sessions`."""

    id: int
    uid: str
    origin: str
    owner: str
    agent: str
    key: str
    harness: str
    project_id: int | None = None
    folder: str = ""
    workspace: str = ""
    branch: str = ""
    transcript: str = ""
    title: str = ""
    attended: bool | None = None
    pid: int | None = None
    pid_seen_at: int = 0
    started_at: int = 0
    active_at: int | None = None
    """When work was last done. None for a session that was only opened."""
    ended_at: int | None = None
    end_reason: str = ""
    position: int = 0
    amendments: int = 0
    """How often its past has changed, by a late event or an addition to one."""
    prompts: int = 0
    edits: int = 0
    epoch: int = 0
    checkpoint_at: int = 0
    checkpoint_prompts: int = 0
    previous_key: str | None = None
    """The session that this one follows."""
    briefed: bool = False
    """Whether it has been handed that session's brief."""
    epoch_opened_by: str = ""
    """Which of a compaction's two signs has come, while the other has not."""
    erasures: int = 0
    """How often something of it has been forgotten."""
    undistilled_from: int | None = None
    """The first position that is new or changed since it was last distilled."""
    stopped_at: int = 0
    """When the agent last ended a turn."""
    parent_key: str | None = None
    """The session whose sub-agent this is."""
    runtime_path: str = ""
    """Which of a connector's two paths has claimed it."""
    provider: str = ""
    claimed_at: int = 0
    seen_at: int = 0
    """When a connector last called about it."""
    extracted_chars: int = 0
    """The length of its transcript at the last mid-session summary."""
    filed_through: int = 0
    """The id of the last event that has been considered for `transcript.jsonl`."""
    owed_start: str = ""
    """The source of a start whose hand-over never reached the agent."""
    owed_prompt: int = 0
    """The time of a prompt that asked to go on, and whose hand-over never reached the agent."""
    interrupted_at: int = 0
    """When a turn was last cut off, by the user or by an error such as a rate limit."""

    @property
    def has_ended(self) -> bool:
        """True if the harness reported the session's end. One that was only quiet may still be running."""
        return self.ended_at is not None and self.end_reason != QUIET

    @property
    def is_interrupted(self) -> bool:
        """True if the last turn was cut off, and no work has been done since."""
        return self.interrupted_at > 0 and self.interrupted_at >= (self.active_at or 0)

    @property
    def is_mirrored(self) -> bool:
        """True if another machine records and distils the session."""
        return self.owner != LOCAL_OWNER

    @property
    def alias(self) -> str:
        return f"s{self.id}"

    @property
    def roots(self) -> tuple[str, ...]:
        """The folders that paths are shown relative to: the work tree, and the link by which the harness reached it."""
        return self.workspace, self.folder


SESSION_COLUMNS = tuple(column.name for column in fields(Session))
SESSIONS = select(*(sessions.c[name] for name in SESSION_COLUMNS))
NOT_ENDED = sessions.c.ended_at.is_(None) | (sessions.c.end_reason == QUIET)

_BY_ID = Prepared(SESSIONS.where(sessions.c.id == bindparam("id")))
_BY_KEY = Prepared(SESSIONS.where(sessions.c.key == bindparam("key"), sessions.c.agent == bindparam("agent")))
_IN_WORKSPACE = Prepared(
    SESSIONS.where(sessions.c.workspace == bindparam("workspace"), sessions.c.agent == bindparam("agent"))
    # The sum keeps the database from reading all of the project's sessions by that index.
    .where(sessions.c.project_id + 0 == bindparam("project"), sessions.c.active_at.is_not(None))
    .order_by(sessions.c.active_at.desc())
    .limit(bindparam("limit"))
)
_OF_PROJECT = (
    SESSIONS.where(sessions.c.project_id == bindparam("project"), sessions.c.agent == bindparam("agent"))
    .where(sessions.c.active_at.is_not(None))
    .order_by(sessions.c.active_at.desc())
    .limit(bindparam("limit"))
)
_IN_PROJECT = Prepared(_OF_PROJECT)
_WITHOUT_WORK = Prepared(
    SESSIONS.where(sessions.c.workspace == bindparam("workspace"))
    .where(sessions.c.active_at.is_(None), sessions.c.ended_at.is_(None))
    .order_by(sessions.c.id.desc())
    .limit(3)
)
_BODIES = Prepared(select(events.c.id, events.c.kind, events.c.body).where(among(events.c.id, bindparam("ids"))))
_UPDATE = Prepared(update(sessions).where(sessions.c.id == bindparam("session_id")))
_IN_ORDER = (
    select(*(column for column in events.c if column.name not in ("session_id", "digest")))
    .where(events.c.session_id == bindparam("session_id"))
    .where(events.c.position > bindparam("after"), events.c.position <= bindparam("through"))
    .order_by(events.c.position, events.c.id)
)


def steers_as(kind: str | BindParameter[str]) -> ColumnElement[bool]:
    """Return the condition for only the prompts, or only the rewinds, in the form that their index serves."""
    # The second term is spelled as in the index. If it comes first, SQLite reads every event of the session instead.
    return and_(events.c.kind == kind, text("kind IN ('prompt', 'rewind')"))


_STEERING = _IN_ORDER.where(steers_as(bindparam("kind")))


def find(connection: Connection, key: str, agent: str = DEFAULT_AGENT) -> Session | None:
    """Return an agent's session by its exact key, if there is one."""
    row = _BY_KEY.first(connection, {"key": key, "agent": agent})
    return Session(*row) if row else None


def named(connection: Connection, key: str, agent: str = DEFAULT_AGENT) -> Session | None:
    """Find a session by a key that a caller gave, raw or as `session:KEY`, or by its alias, `s12`."""
    key = valid_text(key)
    found = find(connection, key, agent) or find(connection, key.removeprefix("session:"), agent)
    if found is None and re.fullmatch(r"s[0-9]{1,15}", key):
        found = by_id(connection, int(key[1:]))
    return found if found and found.agent == agent else None


def require(connection: Connection, key: str, agent: str = DEFAULT_AGENT) -> Session:
    """Return the session that `named` finds, or raise `NotFoundError`."""
    if session := named(connection, key, agent):
        return session
    raise NotFoundError(f"there is no session {key!r}. `holdover sessions` lists the keys.")


def by_id(connection: Connection, session_id: int) -> Session | None:
    row = _BY_ID.first(connection, {"id": session_id})
    return Session(*row) if row else None


def intact(connection: Connection, read: Session) -> Session | None:
    """Read a session again. Return None if any of it has been forgotten since it was first read."""
    now = by_id(connection, read.id)
    return now if now and now.erasures == read.erasures else None


def in_workspace(
    connection: Connection, workspace: str, project_id: int | None, agent: str = DEFAULT_AGENT, limit: int = 200
) -> list[Session]:
    """List a workspace's sessions in which work was done, the latest first.

    The project is given too, since the folder may have held other projects before this one.
    """
    rows = _IN_WORKSPACE.run(
        connection, {"workspace": workspace, "project": project_id, "agent": agent, "limit": limit}
    )
    return [Session(*row) for row in rows] if workspace else []


def in_project(connection: Connection, project_id: int, agent: str, limit: int) -> list[Session]:
    """List a project's sessions in which work was done, in any worktree or clone, the latest first."""
    return [
        Session(*row) for row in _IN_PROJECT.run(connection, {"project": project_id, "agent": agent, "limit": limit})
    ]


def on_other_machines(connection: Connection, project_id: int | None, agent: str, limit: int) -> list[Session]:
    """List the sessions of `in_project` that other machines record."""
    if changes.share_of(connection, project_id) is None:
        return []
    query = _OF_PROJECT.where(sessions.c.owner != LOCAL_OWNER)
    return [Session(*row) for row in connection.execute(query, {"project": project_id, "agent": agent, "limit": limit})]


def of_processes(connection: Connection, pids: list[int]) -> list[Session]:
    """List these processes' sessions that have not ended, the latest to be seen first."""
    query = SESSIONS.where(sessions.c.pid.in_(pids), NOT_ENDED)
    return [Session(*row) for row in connection.execute(query.order_by(sessions.c.position.desc()))]


def without_work(connection: Connection, workspace: str) -> list[Session]:
    """List a workspace's latest few sessions that were opened, have done nothing and have not ended."""
    return [Session(*row) for row in _WITHOUT_WORK.run(connection, {"workspace": workspace})]


def latest_first(connection: Connection, project_id: int | None = None, limit: int | None = None) -> list[Session]:
    """List the sessions of every agent, in one project or in all, the most recently active first."""
    query = SESSIONS.order_by(func.coalesce(sessions.c.active_at, sessions.c.started_at).desc()).limit(limit)
    if project_id is not None:
        query = query.where(sessions.c.project_id == project_id)
    return [Session(*row) for row in connection.execute(query)]


def change(connection: Connection, session: Session, **values: Any) -> None:
    """Set a session's fields, both in the store and on the object."""
    _UPDATE.run(connection, {"session_id": session.id, **values})
    for name, value in values.items():
        setattr(session, name, value)


def undistilled(session: Session, position: int) -> int:
    """Return the session's new `undistilled_from` for a change at `position`."""
    return position if session.undistilled_from is None else min(position, session.undistilled_from)


@cache
def body_codec(kind: str) -> TypeAdapter[Body]:
    return TypeAdapter(BODIES[kind])


def dump_body(body: Body) -> str:
    return body_codec(body.kind).dump_json(body, exclude_defaults=True).decode()


def load_body(row: Row[*tuple[Any, ...]]) -> Body:
    return body_codec(row.kind).validate_json(row.body)


def read_events(
    connection: Connection, session: Session, after: int = -END, through: int = END, steering: str | None = None
) -> Iterator[Event]:
    """Stream a session's events in order. `steering` asks for only the prompts, or only the rewinds."""
    moved = [] if steering else moves.of_project(connection, session.project_id)
    bounds = {"session_id": session.id, "after": after, "through": through}
    rows = (
        connection.execute(_STEERING, bounds | {"kind": steering})
        if steering
        else connection.execute(_IN_ORDER, bounds)
    )
    return _as_events(session, rows, [] if session.is_mirrored else moved)


def calls_naming(connection: Connection, session: Session, texts: Iterable[str], after: int) -> Iterator[Event]:
    """Stream in order a session's tool calls after a position, leaving out those that hold none of the texts."""
    as_stored = (json.dumps(each, ensure_ascii=False)[1:-1] for each in texts)
    holds_one = or_(*(events.c.body.contains(each, autoescape=True) for each in as_stored))
    query = _IN_ORDER.where(events.c.kind == ToolCall.kind, holds_one)
    rows = connection.execute(query, {"session_id": session.id, "after": after, "through": END})
    return _as_events(session, rows, [] if session.is_mirrored else moves.of_project(connection, session.project_id))


def prompts_before(connection: Connection, session: Session, through: int) -> Iterator[Event]:
    """Return the last 50 prompts up to a position, the latest first."""
    query = _STEERING.order_by(None).order_by(events.c.position.desc()).limit(50)
    rows = connection.execute(query, {"session_id": session.id, "after": -END, "through": through, "kind": Prompt.kind})
    return iter(list(_as_events(session, rows, [])))


def bodies_by_alias(connection: Connection, aliases: Iterable[str]) -> dict[str, Body]:
    """Read the bodies of the events with these short ids, as far as they still exist."""
    rows = _BODIES.run(connection, {"ids": listed(int(alias[1:]) for alias in aliases)})
    return {f"e{row.id}": load_body(row) for row in rows}


def _as_events(session: Session, rows: CursorResult[*tuple[Any, ...]], moved: list[moves.Move]) -> Iterator[Event]:
    """Yield rows as events. The paths in tool calls follow their project's moves."""
    with rows:
        # Unpacking a row is several times as quick as asking it for each column.
        for event_id, uid, kind, position, at, turn, subagent, ref, delivery, source_row, cwd, body in rows:
            if moved and kind == ToolCall.kind:
                cwd, body = moves.current(moved, at, cwd, body)
            yield Event(
                session.key,
                session.harness,
                at,
                body_codec(kind).validate_json(body),
                position=position,
                agent=session.agent,
                cwd=cwd,
                turn=turn,
                subagent=subagent,
                ref=ref,
                delivery=delivery,
                row=source_row,
                id=uid,
                alias=f"e{event_id}",
            )


def rewound_stretches(connection: Connection, session: Session, through: int = END) -> list[range]:
    """Return the positions of the turns that the user went back on."""
    rewinds = [(e.position, e.body) for e in read_events(connection, session, through=through, steering=Rewind.kind)]
    if not rewinds:
        return []
    stretches = []
    for prompt in read_events(connection, session, through=through, steering=Prompt.kind):
        assert isinstance(prompt.body, Prompt)
        for position, rewind in rewinds:
            assert isinstance(rewind, Rewind)
            if prompt.position < position and not set(rewind.to).isdisjoint(prompt.body.after):
                stretches.append(range(prompt.position, position))
    return stretches


def outside(stretches: Sequence[range], found: Iterable[Event]) -> Iterator[Event]:
    """Yield the events that lie in none of the stretches."""
    return (event for event in found if not any(event.position in stretch for stretch in stretches))


def counted_events(connection: Connection, session: Session, after: int = -END, through: int = END) -> Iterator[Event]:
    """Stream a session's events without the turns that the user went back on."""
    return outside(rewound_stretches(connection, session), read_events(connection, session, after, through))
