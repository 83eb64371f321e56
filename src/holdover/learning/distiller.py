"""Derives records from the events that are new or changed, a slice of one session at a time.

The journal keeps in `sessions.undistilled_from` where to go on. Reading and judging are done outside the write lock.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from sqlalchemy import Connection, bindparam, delete, func, select, update

from holdover.analysis.commands import remedies
from holdover.analysis.commands.corrections import correction_of
from holdover.analysis.commands.mistakes import mistake_in
from holdover.analysis.commands.project_commands import may_be_in_a_package
from holdover.analysis.commands.result import Call, calls_in
from holdover.analysis.prompts.reading import signals_in
from holdover.events import CLAUDE_MEM, Event, InstructionDropped, Prompt, is_copy
from holdover.events import now as real_time
from holdover.learning import (
    fixes,
    pitfalls,
    preferences,
    project_commands,
    resolved_errors,
    task_evidence,
    turn_records,
    turns,
)
from holdover.learning.lessons import judging
from holdover.learning.observations import observations
from holdover.learning.summaries import of_turn
from holdover.learning.turns import Turn, opens_turn
from holdover.learning.writer import DerivedWriter
from holdover.sessions import records
from holdover.sessions.records import END, QUIET, Session
from holdover.state import checkpoints
from holdover.store.database import Database, fact, set_fact
from holdover.store.memories import RULES
from holdover.store.prepared import Prepared
from holdover.store.schema import events, findings, memories, sessions
from holdover.store.shredding import writes_are_held
from holdover.workspace import Workspaces

RULES_VERSION = 2
"""Raise it when the rules change so that what they derived before should be derived again."""
JOB = "distill"
CLOSE = "close"
"""The job that is due when the next session will have been quiet for long enough."""
ASKED = "asked"
"""The finding that a model was asked about a turn."""
_DERIVED_BY = "rules_version"
_SLICE = 200
_EARLIER_PROMPTS = 8
_CALLS_TO_CORRECT = 40
# Conversations between people hold no work to observe, and their "user" need not be ours.
_NOT_AGENTS = ("conversation",)
_NEXT = Prepared(
    (
        records.SESSIONS.where(
            sessions.c.undistilled_from.is_not(None), sessions.c.id <= bindparam("through")
        ).order_by(sessions.c.started_at, sessions.c.id)
    ).limit(1)
)
_OPEN = sessions.c.ended_at.is_(None), sessions.c.active_at.is_not(None)

Finished = Callable[[Connection, Session, Turn], None]
Write = Callable[[DerivedWriter], None]
"""Something to store, which is worked out first and then run in a write transaction."""


@dataclass(frozen=True, slots=True)
class Distiller:
    """Derives observations, summaries, fixes and preferences for every session that has events waiting."""

    database: Database
    workspaces: Workspaces
    finished: Finished = lambda *_: None
    """It is called for each finished turn, in the transaction that stores that turn."""
    clock: Callable[[], int] = real_time
    commit_seconds: float = 0
    """For how long further writes join a transaction. By default each has its own, so that no hook waits."""

    def catch_up(self, deadline: float = float("inf"), through_session: int = END) -> bool:
        """Work until nothing waits or until `deadline`, a `time.monotonic()`, and return whether all is done.

        Sessions with an id after `through_session` are left.
        """
        while time.monotonic() < deadline and not writes_are_held(self.database):
            with self.database.read() as connection:
                row = _NEXT.first(connection, {"through": through_session})
                is_first = row is not None and fact(connection, _DERIVED_BY) is None and not _has_derived(connection)
            if row is None:
                return True
            if is_first:
                with self.database.write() as connection:
                    note_rules_version(connection, RULES_VERSION)
            self._distill(Session(*row))
            time.sleep(0.001)  # Lets a waiting hook have the lock.
        return False

    def _distill(self, session: Session) -> None:
        """Derive the records of a session's next slice. It stops if something of the session is erased meanwhile."""
        start = session.undistilled_from
        assert start is not None
        work: list[Write] = []
        with self.database.read() as connection:
            ours = select(events.c.position).where(events.c.session_id == session.id, events.c.position >= start)
            last = connection.scalar(ours.order_by(events.c.position).offset(_SLICE).limit(1))
            through = session.position if last is None else min(last, session.position)
            if session.harness not in _NOT_AGENTS and not session.is_mirrored:
                work = list(self._work(connection, session, start, through))
        steps = deque([*work, _bound(_advance, session, through)])
        while steps:
            with self.database.write() as connection:
                commit_at = time.monotonic() + self.commit_seconds
                while steps:
                    if (now := records.intact(connection, session)) is None:
                        return
                    steps.popleft()(DerivedWriter(connection, now, self.workspaces))
                    if time.monotonic() >= commit_at:
                        break

    def _work(self, connection: Connection, session: Session, start: int, through: int) -> Iterator[Write]:
        """Yield what is to be stored for the events between two positions."""
        rewound = records.rewound_stretches(connection, session)
        for stretch in rewound:
            if start <= stretch.stop <= through:
                yield _bound(DerivedWriter.retract, stretch)
        new = list(records.counted_events(connection, session, start - 1, through))
        for event in new:
            if isinstance(event.body, InstructionDropped):
                yield _bound(preferences.drop, event, event.body)
            elif isinstance(event.body, Prompt) and event.body.via != "queued" and not event.subagent:
                yield _bound(_learn_from_prompt, event, event.body)
        own = [event for event in new if not is_copy(event.body)]
        yield from _from_commands(connection, session, own)
        yield from task_evidence.writes(connection, session, own, self.clock)
        at_end = through >= session.position
        if any(map(opens_turn, new)) or len(new) >= _SLICE // 2 or (at_end and _has_stopped(session)):
            found = list(turns_from(connection, session, start - 1, start - 1, followed_by=new))
            finished = found if at_end and _has_stopped(session) else found[:-1]
            for turn in finished:
                if not all(is_copy(event.body) for event in turn.work):
                    yield from self._from_turn(session, turn)
        if at_end and session.ended_at is not None:
            yield turn_records.write_session

    def _from_turn(self, session: Session, turn: Turn) -> Iterator[Write]:
        # Until its turn is over, a queued prompt can be taken back.
        for event in turn.events:
            if isinstance(event.body, Prompt) and event.body.via == "queued":
                yield _bound(_learn_from_prompt, event, event.body)
        if any((event.delivery or "").startswith(CLAUDE_MEM) for event in turn.events[:2]):
            return
        yield _bound(turn_records.write_turn, turn, list(observations(turn)), of_turn(turn, session.roots))
        yield lambda writer: self.finished(writer.connection, writer.session, turn)


def _bound(function: Callable[..., None], *arguments: object) -> Write:
    return lambda writer: function(writer, *arguments)


def _learn_from_prompt(writer: DerivedWriter, event: Event, prompt: Prompt) -> None:
    preferences.learn(writer, event, prompt)
    judging.learn(writer, event, prompt)


def _has_stopped(session: Session) -> bool:
    return max(session.stopped_at, session.ended_at or 0) >= (session.active_at or 0)


def _advance(writer: DerivedWriter, read: Session, through: int) -> None:
    """Move the session's cursor past the slice, unless the session has changed since it was read."""
    now = writer.session
    if (now.amendments, now.stopped_at, now.ended_at) == (read.amendments, read.stopped_at, read.ended_at):
        records.change(writer.connection, now, undistilled_from=through + 1 if now.position > through else None)


def _from_commands(connection: Connection, session: Session, new: list[Event]) -> Iterator[Write]:
    """Yield the fixes, pitfalls and project commands that the commands among the new events teach."""
    calls = calls_in(new)
    if not any(call.command or remedies.may_undo(call) for call in calls):
        return
    before = select(events.c.position).where(events.c.session_id == session.id, events.c.position < new[0].position)
    after = connection.scalar(before.order_by(events.c.position.desc()).offset(resolved_errors.WINDOW).limit(1)) or -END
    window = [*records.counted_events(connection, session, after, new[0].position - 1), *new]
    places = {event.id: n for n, event in enumerate(window)}
    every = calls_in(window[: -len(new)]) + calls
    if session.project_id:
        yield from _from_mistakes(session, every, len(every) - len(calls))
    for index, call in enumerate(calls, len(every) - len(calls)):
        if remedies.may_undo(call):
            yield _bound(fixes.take_back_undone, call)
        if not (call.passed and call.command):
            continue
        earliest = places[call.event.id] - resolved_errors.WINDOW
        near = [each for each in every[: index + 1] if places[each.event.id] >= earliest]
        if resolved := resolved_errors.resolved_by(near, session.roots):
            yield _bound(fixes.learn, resolved)
        if call.checks and not may_be_in_a_package(call, near[:-1], session.roots):
            yield _bound(project_commands.learn, call)


def _from_mistakes(session: Session, calls: list[Call], first_new: int) -> Iterator[Write]:
    """Yield the mistakes among the new calls, the corrections that those calls complete, and their passes."""
    for index, call in enumerate(calls):
        if (mistake := mistake_in(call)) is None:
            continue
        if index >= first_new:
            yield _bound(pitfalls.count, mistake)
        correction = correction_of(mistake, calls[index + 1 : index + 1 + _CALLS_TO_CORRECT], session.roots)
        if correction and correction.calls[-1].event.position >= calls[first_new].event.position:
            yield _bound(pitfalls.learn, correction)
    if passed := [call for call in calls[first_new:] if call.passed and call.command]:
        yield _bound(pitfalls.note_passes, passed)


def turns_from(
    connection: Connection, session: Session, position: int, through: int, followed_by: Iterable[Event] = ()
) -> Iterator[Turn]:
    """Yield the session's turns, from the one that holds `position`.

    `followed_by` are the events after `through`, for a caller that has read them already.
    """
    rewound = records.rewound_stretches(connection, session)
    prompts = filter(opens_turn, records.prompts_before(connection, session, position))
    earlier = list(islice(records.outside(rewound, prompts), _EARLIER_PROMPTS))
    start = earlier[0].position if earlier else 1 - END
    ours = events.c.session_id == session.id, events.c.position.between(start, position)
    # Of a very long turn, only the parts from there on.
    if skipped := (connection.scalar(select(func.count()).where(*ours)) or 1) // turns.MAX_EVENTS * turns.MAX_EVENTS:
        part = select(events.c.position).where(*ours).order_by(events.c.position).offset(skipped).limit(1)
        start = connection.scalar(part) or position + 1
    leading = earlier if skipped else earlier[1:]
    stored = records.outside(rewound, records.read_events(connection, session, start - 1, through))
    return turns.turns(chain(stored, followed_by), reversed(leading))


def note_stop(connection: Connection, session: Session, at: int) -> None:
    """Record that the agent has stopped, so that its turn is summed up."""
    values = {
        "stopped_at": max(at, session.stopped_at),
        "undistilled_from": records.undistilled(session, session.position),
    }
    records.change(connection, session, **values)


def end_turn(connection: Connection, session: Session, stopped_at: int, roll_at: int) -> None:
    """Record the end of a live session's turn, and ask for its working state to be saved for the next brief."""
    note_stop(connection, session, stopped_at)
    checkpoints.request_roll(connection, session.id, roll_at)


def close_quiet(connection: Connection, quiet_since: int) -> None:
    """End the sessions that have been quiet since that time. A later event opens such a session again."""
    quiet = update(sessions).where(*_OPEN, sessions.c.active_at <= quiet_since)
    cursor = func.coalesce(sessions.c.undistilled_from, sessions.c.position)
    connection.execute(quiet.values(ended_at=sessions.c.active_at, end_reason=QUIET, undistilled_from=cursor))


def quietest(connection: Connection) -> int | None:
    """Return when the open session that has been quiet for longest was last active."""
    found: int | None = connection.scalar(select(func.min(sessions.c.active_at)).where(*_OPEN))
    return found


def rule_writes(connection: Connection, session: Session) -> Iterator[Write]:
    """Yield in order all that the session's prompts teach of the user's rules."""
    if session.harness in _NOT_AGENTS or session.is_mirrored:
        return
    for event in records.counted_events(connection, session):
        if isinstance(event.body, InstructionDropped):
            yield _bound(preferences.drop, event, event.body)
        elif isinstance(event.body, Prompt) and not event.subagent and signals_in(event.body):
            yield _bound(preferences.learn, event, event.body)


def rules_version(connection: Connection) -> int:
    """Return the version of the rules that derived the store's records. It is today's if there are none."""
    if (noted := fact(connection, _DERIVED_BY)) is not None:
        return int(noted)
    return 0 if _has_derived(connection) else RULES_VERSION


def note_rules_version(connection: Connection, version: int) -> None:
    """Record which rules derived the store's records. An earlier version has them derived again."""
    set_fact(connection, _DERIVED_BY, str(version))


def _has_derived(connection: Connection) -> bool:
    return connection.scalar(select(memories.c.id).where(memories.c.made_by == RULES).limit(1)) is not None


def start_anew(connection: Connection) -> None:
    """Have every session distilled again. Records keep their ids, and a model is not asked a second time."""
    connection.execute(delete(findings).where(findings.c.kind != ASKED, findings.c.memory_id.is_(None)))
    connection.execute(update(sessions).values(undistilled_from=1 - END))
