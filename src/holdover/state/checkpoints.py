"""Checkpoints: the fold so far and a digest of it. Recovery is the last one plus the events since."""

import json
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import starmap
from typing import Literal

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, func, insert, select, update

from holdover.analysis.prompts import authorship, continuation
from holdover.events import DAY, HOUR, MINUTE, SECOND, Event, Prompt, Rewind
from holdover.privacy.secrets import redact
from holdover.sessions import records
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import END, Session
from holdover.state.fold import FOLD, WorkingState, carried_over, fold
from holdover.store import jobs
from holdover.store.database import Database, new_uid, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import checkpoints, events, memories, sessions
from holdover.store.usage_tables import uses
from holdover.text.quoting import clip

log = logging.getLogger(__name__)

Trigger = Literal["periodic", "pre_compaction", "agent", "explicit"]

JOB = "checkpoint"
ROLL = "roll"
BUFFER = 2 * SECOND
# One to a session, without a digest and never listed: it only keeps recovery quick between the others.
ROLLING = "rolling"

_MAX_LINEAGE = 20
_KEPT_REMEMBERS = 10
_TOP_MEMORIES = 5
_DISCARD = Prepared(
    update(checkpoints).where(checkpoints.c.session_id == bindparam("session")).values(state=None, fold=None)
)
_LATEST_STATE = Prepared(
    select(checkpoints.c.through, checkpoints.c.state)
    .where(checkpoints.c.session_id == bindparam("session"), checkpoints.c.fold == FOLD)
    .where(checkpoints.c.through <= bindparam("through"))
    .order_by(checkpoints.c.through.desc())
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Policy:
    """When checkpoints are written, how long they are kept, and how the work is worded in them."""

    describe_work: Callable[[Session, WorkingState, int], str]
    """It words a working state in at most so many characters, as the brief does."""
    enabled: bool = True
    prompt_interval: int = 10
    time_interval: int = 15 * MINUTE
    max_per_session: int = 50
    retention: int = 7 * DAY
    budget_chars: int = 2000
    window: int = 4 * HOUR


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A checkpoint as it is listed and exported: its digest, without the folded state."""

    id: str
    session_key: str
    agent: str
    harness: str
    project: str
    project_normalized: str
    trigger: str
    digest: str
    prompt_count: int
    memory_queries: str | None
    recent_remembers: str | None
    created_at: int


@cache
def _codec() -> TypeAdapter[WorkingState]:
    return TypeAdapter(WorkingState)


def working_state(connection: Connection, session: Session, through: int = END, depth: int = 0) -> WorkingState:
    saved = _LATEST_STATE.first(connection, {"session": session.id, "through": through})
    # A rewind reaches back past the checkpoint.
    if saved and not list(records.read_events(connection, session, saved.through, through, Rewind.kind)):
        try:
            return fold(
                _codec().validate_json(saved.state), records.read_events(connection, session, saved.through, through)
            )
        except ValidationError:
            log.warning("a checkpoint of session %s cannot be read; folding its events anew", session.key)
    rewound = records.rewound_stretches(connection, session, through)
    stored = records.read_events(connection, session, through=through)
    return fold(_inherited(connection, session, depth), records.outside(rewound, stored))


def has_fold(connection: Connection, session: Session) -> bool:
    return _LATEST_STATE.first(connection, {"session": session.id, "through": END}) is not None


def _inherited(connection: Connection, session: Session, depth: int) -> WorkingState:
    """Return the state that a session starts from. One that opens by going on is the same work as the one before it."""
    previous = records.find(connection, session.previous_key, session.agent) if session.previous_key else None
    if previous is None or depth >= _MAX_LINEAGE or (first := _opening_to_go_on(connection, session, previous)) is None:
        return WorkingState()
    if not previous.is_mirrored:
        return carried_over(working_state(connection, previous, first.position, depth + 1))
    # Its positions are by its own machine's clock, and its paths are in its own clone.
    ahead = max(previous.position - (previous.active_at or 0), 0)
    state = carried_over(working_state(connection, previous, first.position + ahead, depth + 1))
    return _moved(state, previous.workspace, session.workspace)


def _opening_to_go_on(connection: Connection, session: Session, previous: Session) -> Event | None:
    """Return the session's first prompt that is more than a greeting, if it goes on with the previous work."""
    for event in records.read_events(connection, session, steering=Prompt.kind):
        text = authorship.request_text(event.body) if isinstance(event.body, Prompt) else ""
        if continuation.is_bare(text) or not continuation.is_small_talk(text):
            wish = continuation.wish_to_go_on(text)
            goes_on = wish is not None and (wish.is_certain or wish.is_about(previous.title))
            return event if goes_on or continuation.is_bare(text) else None
    return None


def discard_folds(connection: Connection, session: Session) -> None:
    """Have the session's state folded anew from its first event."""
    _DISCARD.run(connection, {"session": session.id})


def _moved(state: WorkingState, old_root: str, new_root: str) -> WorkingState:
    """Return the state with another folder in place of `old_root`, and of the start of each path inside it."""
    if not (old_root and new_root):
        return state
    old, new = (json.dumps(root, ensure_ascii=False)[:-1].encode() for root in (old_root, new_root))
    dumped = re.sub(re.escape(old) + b'(?=[/"])', lambda _: new, _codec().dump_json(state))
    return _codec().validate_json(dumped)


def request_if_due(connection: Connection, session: Session, policy: Policy, at: int) -> bool:
    """Buffers a periodic checkpoint. Requests that come while one waits merge with it."""
    due = session.prompts - session.checkpoint_prompts >= policy.prompt_interval
    due = due or (session.active_at or 0) - session.checkpoint_at >= policy.time_interval
    if policy.enabled and due:
        records.change(
            connection, session, checkpoint_prompts=session.prompts, checkpoint_at=max(at, session.active_at or 0)
        )
        jobs.enqueue(connection, JOB, str(session.id), at + BUFFER)
    return policy.enabled and due


def request_roll(connection: Connection, session_id: int, at: int) -> None:
    jobs.enqueue(connection, ROLL, str(session_id), at)


def flush(database: Database, session: Session, policy: Policy, at: int) -> None:
    """Writes the buffered checkpoint now, if there is one."""
    with database.read() as connection:
        waiting = jobs.is_waiting(connection, JOB, str(session.id))
    if waiting:
        write(database, session.id, "periodic", policy, at)
        with database.write() as connection:
            jobs.cancel(connection, JOB, str(session.id))


def write(database: Database, session_id: int, trigger: Trigger, policy: Policy, at: int, text: str = "") -> str | None:
    """Returns its id. `text`, already scrubbed, is the agent's own digest, or else an addition to ours."""
    with database.read() as connection:
        if (session := records.by_id(connection, session_id)) is None:
            return None
        state = working_state(connection, session)
        counted = connection.scalar(_listed(func.max(checkpoints.c.prompt_count), session)) or 0
        remembers, accessed = _remembered(connection, session), _accessed(connection, session)
        text = "" if SessionMarkers(connection, session.key, session.agent).hides(at) else text
    queries = state.queries[-(session.prompts - counted) :] if session.prompts > counted else []
    activity = {"Queries": queries, "Remembered": remembers, "Top memories accessed": accessed}
    values = {
        "uid": new_uid(),
        "trigger": trigger,
        "created_at": at,
        "digest": text if trigger == "agent" else _digest(session, state, activity, text, policy),
        "remembers": json.dumps(remembers, ensure_ascii=False) if remembers else None,
        "queries": json.dumps(queries, ensure_ascii=False) if queries else None,
    }
    with database.write() as connection:
        _store(connection, session, session.position, state, values)
        records.change(connection, session, checkpoint_prompts=session.prompts, checkpoint_at=at)
        newest = _listed(checkpoints.c.id, session).order_by(checkpoints.c.created_at.desc(), checkpoints.c.id.desc())
        connection.execute(delete(checkpoints).where(checkpoints.c.id.in_(newest.offset(policy.max_per_session))))
    return str(values["uid"])


def roll(database: Database, session_id: int, at: int) -> None:
    """Saves the fold as far as the transcript has confirmed the order of events, so that it stays valid."""
    with database.read() as connection:
        if (session := records.by_id(connection, session_id)) is None:
            return
        confirmed = select(events.c.position).where(events.c.session_id == session.id, events.c.source_row.is_not(None))
        through = connection.scalar(confirmed.order_by(events.c.position.desc()).limit(1)) or session.position
        state = working_state(connection, session, through)
    with database.write() as connection:
        connection.execute(
            delete(checkpoints).where(checkpoints.c.session_id == session.id, checkpoints.c.trigger == ROLLING)
        )
        _store(
            connection, session, through, state, {"uid": new_uid(), "trigger": ROLLING, "created_at": at, "digest": ""}
        )


def _store(
    connection: Connection, session: Session, through: int, state: WorkingState, values: dict[str, object]
) -> None:
    # The fold was made outside the write lock. If the past has changed since, only the digest is worth keeping.
    if (current := records.intact(connection, session)) is None:
        return
    if current.amendments == session.amendments:
        values = values | {"fold": FOLD, "state": _codec().dump_json(state, exclude_defaults=True).decode()}
    values = values | {"session_id": session.id, "through": through, "prompt_count": session.prompts}
    connection.execute(insert(checkpoints), values)


def _listed(column: ColumnElement[int], session: Session) -> Select[int]:
    return select(column).where(checkpoints.c.session_id == session.id, checkpoints.c.trigger != ROLLING)


def _remembered(connection: Connection, session: Session) -> list[str]:
    """Since its last checkpoint."""
    since = connection.scalar(_listed(func.max(checkpoints.c.created_at), session)) or 0
    query = select(memories.c.content).where(memories.c.session_key == session.key, memories.c.agent == session.agent)
    query = query.where(memories.c.made_by == "", memories.c.created_at > since).order_by(memories.c.created_at.desc())
    return [clip(content, 200) for content in connection.scalars(query.limit(_KEPT_REMEMBERS))][::-1]


def _accessed(connection: Connection, session: Session) -> list[str]:
    """Return the memories that the session's prompts and searches had hit most often by its last turn."""
    hits = uses.c.session_id == session.id, uses.c.how.in_(("matched", "recalled")), uses.c.memory_id.is_not(None)
    query = select(uses.c.memory_id).where(*hits).group_by(uses.c.memory_id)
    ranked = query.order_by(func.count().desc(), func.max(uses.c.position).desc(), uses.c.memory_id)
    return [f"m{each}" for each in connection.scalars(ranked.limit(_TOP_MEMORIES))]


def _digest(session: Session, state: WorkingState, lists: dict[str, list[str]], text: str, policy: Policy) -> str:
    minutes = ((session.active_at or session.started_at) - session.started_at) // MINUTE
    lines = [
        "## Session Checkpoint",
        f"Project: {session.folder}",
        f"Prompts: {session.prompts} | Duration: {minutes}m",
    ]
    if text:
        lines += ["", "### Session Context", text]
    if activity := [f"{name}: {'; '.join(each)}" for name, each in lists.items() if each]:
        lines += ["", "### Memory Activity Since Last Checkpoint", *activity]
    work = policy.describe_work(session, state, policy.budget_chars)
    return "\n".join([*lines, "", "### Working State", work]).rstrip("\n")


def listing(
    connection: Connection,
    *conditions: ColumnElement[bool],
    workspace: str | None = None,
    session: Session | None = None,
    limit: int | None = None,
) -> list[Checkpoint]:
    """List checkpoints, the newest first. Digests are redacted again, since the rules may have learned more."""
    query = (
        select(
            *(checkpoints.c.uid, sessions.c.key, sessions.c.agent, sessions.c.harness, sessions.c.folder),
            *(sessions.c.workspace, checkpoints.c.trigger, checkpoints.c.digest, checkpoints.c.prompt_count),
            *(checkpoints.c.queries, checkpoints.c.remembers, checkpoints.c.created_at),
        )
        .join(sessions)
        .where(checkpoints.c.trigger != ROLLING, *conditions)
        .order_by(checkpoints.c.created_at.desc(), checkpoints.c.id.desc())
        .limit(limit)
    )
    if workspace is not None:
        query = query.where(sessions.c.workspace == workspace)
    if session is not None:
        query = query.where(sessions.c.id == session.id)
    found = starmap(Checkpoint, connection.execute(query))
    return [replace(checkpoint, digest=redact(checkpoint.digest)) for checkpoint in found]


def adopt(connection: Connection, session: Session, checkpoint: Checkpoint) -> None:
    """Takes over a checkpoint from an export, which has its digest and not its fold."""
    values = {
        "uid": checkpoint.id,
        "session_id": session.id,
        "trigger": checkpoint.trigger,
        "created_at": checkpoint.created_at,
        "prompt_count": checkpoint.prompt_count,
        "digest": checkpoint.digest,
        "queries": checkpoint.memory_queries,
        "remembers": checkpoint.recent_remembers,
        "through": 0,
    }
    connection.execute(upsert(checkpoints).values(values).on_conflict_do_nothing())


def prune(connection: Connection, policy: Policy, at: int) -> int:
    return connection.execute(delete(checkpoints).where(checkpoints.c.created_at < at - policy.retention)).rowcount


def forget_folds(connection: Connection) -> None:
    connection.execute(update(checkpoints).values(state=None, fold=None))
