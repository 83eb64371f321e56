"""Stores the summaries that a connector asks for or hands in: of a session so far, and of a compaction."""

from dataclasses import replace

from sqlalchemy import Connection, select

from holdover.events import Compaction
from holdover.learning import distiller, summaries
from holdover.learning.writer import DerivedWriter, uid_for
from holdover.sessions import dialogue, records
from holdover.sessions.records import END, Session
from holdover.store import jobs, memories, schema
from holdover.store.database import new_uid
from holdover.store.memories import COMPACTION, EXTRACT, Memory

JOB = "extract"
LEAST_CHARS = 500
_CONTENT_CHARS = 20_000


def request(connection: Connection, session: Session, sent: int, at: int) -> str | None:
    """Queue a summary and return its id, or None if too little is new. `sent` is a plain transcript's length."""
    if (now := records.by_id(connection, session.id)) is None:
        return None
    chars = len(dialogue.transcript(connection, now).replace(f"{dialogue.UNLABELLED}: ", ""))
    # It is shorter than the cursor once something has been forgotten.
    cursor = now.extracted_chars if chars >= now.extracted_chars else 0
    if not chars or (chars - cursor if cursor else max(chars, sent)) < LEAST_CHARS:
        return None
    records.change(connection, now, extracted_chars=chars)
    jobs.enqueue(connection, JOB, f"{now.id} {now.position} {(uid := new_uid())}", at)
    return uid


def extract(writer: DerivedWriter, through: int, uid: str) -> None:
    """Store a summary of what has happened since the session's last extract."""
    session, table = writer.session, schema.memories.c
    earlier = table.session_key == session.key, table.agent == session.agent, table.source_type == EXTRACT
    reached = (int(memory.details.get("through", -END)) for memory in memories.where(writer.connection, *earlier))
    after = max((position for position in reached if position < through), default=-END)
    found = distiller.turns_from(writer.connection, session, after + 1, through)
    turns = [
        replace(turn, events=new) for turn in found if (new := tuple(e for e in turn.events if e.position > after))
    ]
    if not (turns := [turn for turn in turns if turn.work]):
        return
    parts = list(filter(None, (summaries.of_turn(turn, session.roots) for turn in turns)))
    summary = summaries.of_session(parts) if parts else summaries.Summary()
    replies = [reply for turn in turns for reply in turn.replies]
    content = summary.content() or f"Last said: {''.join(replies[-1:])[-400:]}"
    about = {"kind": "summary", "type": "episodic", "source_type": EXTRACT, "details": summary.details()}
    memory = writer.draft(uid, content, turns[-1].work[-1].at, importance=0.85, **about).with_details(
        {"through": through}
    )
    writer.keep(memory, [event for turn in turns for event in (*turn.asked, *turn.work)])


def keep_compaction(writer: DerivedWriter, ref: str) -> Memory | None:
    """Store a compaction's summary as the agent's own memory.

    It returns None if the journal did not keep that summary, since it may retell what is hidden.
    """
    session, table = writer.session, schema.events
    position = writer.connection.scalar(
        select(table.c.position).where(table.c.session_id == session.id, table.c.ref == ref)
    )
    if not position:
        return None
    for event in list(records.read_events(writer.connection, session, position - 1, position)):
        if event.ref == ref and isinstance(event.body, Compaction) and event.body.text:
            about = {
                "type": "episodic",
                "source_type": COMPACTION,
                "source_id": session.key,
                "made_by": session.harness,
            }
            text = event.body.text[:_CONTENT_CHARS]
            return writer.keep(
                writer.draft(uid_for(COMPACTION, event.id), text, event.at, importance=0.95, **about), [event]
            )
    return None
