"""Stores a turn's observations and summary, and a session's summary."""

from collections.abc import Sequence

from sqlalchemy import select

from holdover.events import CLAUDE_MEM
from holdover.learning import summaries
from holdover.learning.observations import Observation
from holdover.learning.summaries import Summary
from holdover.learning.turns import Turn
from holdover.learning.writer import DerivedWriter, take_back, uid_for
from holdover.memory import saving
from holdover.store import memories, schema
from holdover.store.memories import OF_RUN, OF_SESSION, OF_TURN, RULES, Memory
from holdover.store.schema import sources

_TURNS_IN_SUMMARY = 300


def write_turn(
    writer: DerivedWriter, turn: Turn, seen: Sequence[Observation], summary: Summary | None, by: str = RULES
) -> None:
    """Store a turn's observations and summary, as made `by` the rules or by a model.

    What the rules made of an earlier state of the turn, and no longer make, is taken back.
    """
    roots, ended, kept = writer.session.roots, turn.work[-1].at, set[str]()
    # A model has read all of the turn, so anything in it may show in what it wrote.
    context = turn.asked if by == RULES else (*turn.asked, *turn.work)
    for each in seen:
        about = {"kind": "observation", "type": each.type, "source_type": OF_RUN, "details": each.details(roots)}
        uid = uid_for(OF_RUN, each.events[0].id)
        memory = writer.draft(uid, each.content(roots), each.events[-1].at, importance=0.5, made_by=by, **about)
        writer.keep(writer.about_files(memory, each.modified or each.read, ended), [*context, *each.events])
        kept.add(uid)
    if summary:
        uid = uid_for(OF_TURN, turn.work[0].id)
        old = memories.named(writer.connection, uid)
        # The turn went on after a model had summed it up.
        if old and old.made_by != by == RULES and old.details.get("calls", 0) < len(turn.calls):
            uid = uid_for(uid)
        memory = _draft(writer, uid, summary, ended, OF_TURN, by).with_details({"calls": len(turn.calls)})
        writer.keep(memory, [*turn.asked, *turn.work])
        kept.add(uid)
    if by == RULES:
        writer.retract(range(turn.work[0].position + 1, turn.positions.stop), (OF_RUN, OF_TURN), but=kept)


def write_session(writer: DerivedWriter) -> None:
    """Store a summary of the session from its turns' current summaries. A single turn needs none."""
    connection, session, table = writer.connection, writer.session, schema.memories.c
    ours = table.session_key == session.key, table.agent == session.agent, table.source_type == OF_TURN
    ids = connection.scalars(select(table.id).where(*ours, memories.CURRENT).order_by(table.created_at)).all()
    if len(ids) < 2:
        if outdated := memories.named(connection, uid_for(OF_SESSION, session.uid)):
            take_back(connection, outdated)
        return
    used = [ids[0], *ids[1:][-_TURNS_IN_SUMMARY:]]
    parts = sorted(memories.where(connection, table.id.in_(used)), key=lambda memory: memory.created_at)
    if all((part.source_id or "").startswith(CLAUDE_MEM) for part in parts):
        return
    summary = summaries.of_session([as_summary(part) for part in parts])
    memory = _draft(writer, uid_for(OF_SESSION, session.uid), summary, parts[-1].created_at, OF_SESSION, RULES)
    if kept := writer.keep(memory, []):
        cited = select(sources.c.event_id).where(sources.c.memory_id.in_(used)).distinct()
        saving.cite(connection, kept, connection.scalars(cited).all())


def as_summary(memory: Memory) -> Summary:
    """Return the fields of a stored summary."""
    return Summary.from_details(memory.details)


def _draft(writer: DerivedWriter, uid: str, summary: Summary, at: int, source: str, by: str) -> Memory:
    about = {"kind": "summary", "type": "episodic", "source_type": source, "details": summary.details()}
    return writer.draft(uid, summary.content(), at, importance=0.5, made_by=by, **about)
