"""Works out what a request to forget covers. It only reads, so it is also the preview."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, func, select

from holdover.access.readers import Reader
from holdover.collab.records import CollabRecord
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import DEFAULT_AGENT, LOCAL_OWNER
from holdover.forgetting import collab_records, names
from holdover.forgetting.names import Name
from holdover.forgetting.text_matcher import TextMatcher
from holdover.search import lookup
from holdover.sessions import forks, records
from holdover.sessions.fingerprints import said_in, strings
from holdover.sessions.records import END, Session
from holdover.store.memories import DERIVED_SOURCES, MEMORIES, Memory, from_row, named
from holdover.store.schema import checkpoints, events, memories, projects, sessions


@dataclass(frozen=True, slots=True)
class Choice:
    """A request to forget: either `ids`, or all that meets every other condition given."""

    ids: Sequence[str] = ()
    text: str | None = None
    session: Session | None = None
    project_id: int | None = None
    since: int | None = None
    until: int | None = None
    agent: str | None = None
    """None for every agent's."""
    confined_to: int | None = None
    """The project that ids must be of."""

    @property
    def is_dated(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def is_narrowed(self) -> bool:
        """True if the request is limited to a period, a session or a project."""
        return self.is_dated or self.session is not None or self.project_id is not None


@dataclass(slots=True)
class Selection:
    """The records that a request to forget covers, by their local ids. It is false if there are none."""

    choice: Choice
    memories: list[int] = field(default_factory=list)
    events: list[int] = field(default_factory=list)
    """Those chosen one by one."""
    stretches: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By session, the positions from and before which everything goes."""
    checkpoints: list[int] = field(default_factory=list)
    collab_records: list[CollabRecord] = field(default_factory=list)
    """Tasks, messages and versions of documents."""
    names: list[Name] = field(default_factory=list)
    """Folders, branches and the like, in which the text is masked."""

    def __bool__(self) -> bool:
        return bool(
            self.memories or self.events or self.stretches or self.checkpoints or self.collab_records or self.names
        )

    def in_stretch(self, session_id: int) -> ColumnElement[bool]:
        """Return the SQL condition for the events in a session's selected stretch."""
        since, until = self.stretches[session_id]
        return (events.c.session_id == session_id) & (events.c.position >= since) & (events.c.position < until)

    def count_events(self, connection: Connection) -> int:
        """Count the selected events, both the single ones and those in stretches."""
        counts = (connection.scalar(select(func.count()).where(self.in_stretch(each))) for each in self.stretches)
        return len(self.events) + sum(count or 0 for count in counts)

    def sample(self, connection: Connection, count: int) -> list[lookup.Record]:
        """Load up to `count` of the selected memories and events, for a preview."""
        chosen = self.events[:count]
        for session_id in list(self.stretches)[:count]:
            prompts = select(events.c.id).where(self.in_stretch(session_id), events.c.kind == "prompt")
            chosen += connection.scalars(prompts.order_by(events.c.position).limit(1))
        aliases = [f"m{each}" for each in self.memories[:count]] + [f"e{each}" for each in chosen]
        return lookup.load(connection, aliases[:count])


def choose(connection: Connection, choice: Choice, at: int) -> Selection:
    """Return what a request to forget covers. Raise `HoldoverError` if it is empty or mixes ids with filters."""
    selected = Selection(choice)
    if choice.ids:
        if choice.text is not None or choice.is_narrowed:
            raise HoldoverError("id: give either ids, or a text, session, project or date")
        _by_ids(connection, selected, at)
    elif choice.text is not None:
        _by_text(connection, selected, choice.text)
    elif choice.is_narrowed:
        selected.memories += connection.scalars(select(memories.c.id).where(*_memory_conditions(choice)))
        selected.collab_records += _matching_collab_records(connection, choice)
        _by_stretch(connection, selected, at)
    else:
        raise HoldoverError("say what to forget: an id, a text, a session, a project or a date")
    _add_copies(connection, selected)
    return selected


def _add_copies(connection: Connection, selected: Selection) -> None:
    """Add the events that forks have copied from those which go."""
    originals = [selected.in_stretch(session_id) for session_id in selected.stretches]
    originals += [
        events.c.id.in_(selected.events[start : start + 500]) for start in range(0, len(selected.events), 500)
    ]
    if originals:
        selected.events += forks.copies_of(connection, originals)


def _by_ids(connection: Connection, selected: Selection, at: int) -> None:
    """Add the records and sessions that the request names by id."""
    reader = Reader(selected.choice.agent or DEFAULT_AGENT, project_id=selected.choice.confined_to)
    for name in dict.fromkeys(selected.choice.ids):
        collab_record = collab_records.named(connection, name, selected.choice.agent)
        if collab_record and reader.project_id in (None, collab_record.project_id):
            selected.collab_records.append(collab_record)
            continue
        found = lookup.named(connection, name, _reader_of(connection, name, selected.choice) or reader)
        if reader.project_id not in (None, found.project_id):
            raise ForbiddenError("id: it holds in every project, and the token is for one")
        if isinstance(found, Session):
            whole = choose(connection, Choice(session=found), at)
            selected.memories += whole.memories
            selected.collab_records += whole.collab_records
            selected.stretches |= whole.stretches
        else:
            ids = selected.memories if found.memory else selected.events
            ids.append(found.id)


def _reader_of(connection: Connection, name: str, choice: Choice) -> Reader | None:
    """Return a reader for a team member's memory, or None if the usual reader applies.

    Whoever may forget every agent's may also name what has come from a member's machine.
    """
    memory = named(connection, name) if choice.agent is None else None
    return Reader(memory.agent, project_id=choice.confined_to) if memory and memory.owner != LOCAL_OWNER else None


def _by_stretch(connection: Connection, selected: Selection, at: int) -> None:
    """Add a stretch of each session that the request covers.

    A stretch reaches past the last event to the end of the time asked for, since the transcript may hold more.
    """
    choice = selected.choice
    if not choice.is_dated:
        for session in (
            Session(*row) for row in connection.execute(records.SESSIONS.where(*_session_conditions(choice)))
        ):
            selected.stretches[session.id] = 1 - END, max(at, session.position + 1)
        return
    spans = select(events.c.session_id, func.min(events.c.position), func.max(events.c.position)).join(sessions)
    spans = spans.where(*_session_conditions(choice), *_date_conditions(events.c.at, choice)).group_by(
        events.c.session_id
    )
    for session_id, first, last in connection.execute(spans):
        since = 1 - END if choice.since is None else min(choice.since, first)
        # In a conversation without times, a position is only a count.
        until = min(at, at if choice.until is None else choice.until + 1) if last > 1 << 40 else 0
        selected.stretches[session_id] = since, max(until, last + 1)


def _by_text(connection: Connection, selected: Selection, text: str) -> None:
    """Add the records and names that contain the text, within the request's other conditions."""
    choice, wanted = selected.choice, TextMatcher(text)
    for row in connection.execute(MEMORIES.where(*_memory_conditions(choice))):
        if wanted.is_in(written_in(from_row(row))):
            selected.memories.append(row.id)
    selected.collab_records += [
        each for each in _matching_collab_records(connection, choice) if wanted.is_in(each.text)
    ]
    query = select(events.c.id, events.c.body).join(sessions)
    query = query.where(*_session_conditions(choice), *_date_conditions(events.c.at, choice))
    if wanted.sieve:
        query = query.where(events.c.body.icontains(wanted.sieve))
    for row in connection.execute(query):
        if wanted.is_in(*said_in(json.loads(row.body))):
            selected.events.append(row.id)
    digests = select(checkpoints.c.id, checkpoints.c.digest, checkpoints.c.queries, checkpoints.c.remembers)
    digests = digests.join(sessions).where(
        *_session_conditions(choice), *_date_conditions(checkpoints.c.created_at, choice)
    )
    selected.checkpoints += [found for found, *parts in connection.execute(digests) if wanted.is_in(*parts)]
    in_time = select(events.c.session_id).where(*_date_conditions(events.c.at, choice))
    dated = [sessions.c.id.in_(in_time)] if choice.is_dated else []
    selected.names += names.of_sessions(connection, wanted.is_in, *_session_conditions(choice), *dated)
    # These are no one session's or agent's.
    if choice.agent is None and not choice.is_dated and choice.session is None:
        if choice.project_id is None:
            selected.names += names.of_projects(connection, wanted.is_in) + names.of_labels(connection, wanted.is_in)
        else:
            selected.names += names.of_projects(connection, wanted.is_in, projects.c.id == choice.project_id)


def _matching_collab_records(connection: Connection, choice: Choice) -> list[CollabRecord]:
    session, (since, until) = choice.session, _bounds(choice)
    return [
        each
        for each in collab_records.owned_by(connection, choice.agent, choice.project_id)
        if any(
            since <= at <= until and (session is None or (key, each.agent) == (session.key, session.agent))
            for key, at in each.writings
        )
    ]


def written_in(memory: Memory) -> str:
    """Return all of a memory's text that came from outside: its content, labels, source and details."""
    source = None if memory.source_type in (*DERIVED_SOURCES, "manual") else memory.source_type
    labels = memory.who, source, memory.source_id, memory.idempotency_key, memory.tags, memory.entities
    return "\0".join(strings([memory.content, labels, memory.details]))


def _session_conditions(choice: Choice) -> list[ColumnElement[bool]]:
    given = {"id": choice.session and choice.session.id, "project_id": choice.project_id, "agent": choice.agent}
    return [sessions.c[name] == value for name, value in given.items() if value is not None]


def _memory_conditions(choice: Choice) -> list[ColumnElement[bool]]:
    session = choice.session
    given = {
        "session_key": session and session.key,
        "project_id": choice.project_id,
        "agent": session.agent if session else choice.agent,
    }
    equal = [memories.c[name] == value for name, value in given.items() if value is not None]
    return equal + _date_conditions(memories.c.created_at, choice)


def _date_conditions(column: ColumnElement[int], choice: Choice) -> list[ColumnElement[bool]]:
    return [column.between(*_bounds(choice))] if choice.is_dated else []


def _bounds(choice: Choice) -> tuple[int, int]:
    return -END if choice.since is None else choice.since, END if choice.until is None else choice.until
