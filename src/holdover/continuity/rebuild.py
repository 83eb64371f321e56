"""Derives anew all that can be derived from the journal."""

from dataclasses import replace

from holdover.continuity import checkpoints
from holdover.sessions import records
from holdover.sessions.journal import tally
from holdover.store import jobs
from holdover.store.database import Database

_COUNTED = ("prompts", "edits", "epoch", "title")


def rebuild(database: Database, at: int) -> int:
    """Returns the number of sessions. Checkpoints keep their ids and digests, and failed jobs get another try."""
    with database.write() as connection:
        checkpoints.forget_folds(connection)
        jobs.retry_failed(connection, at)
        sessions = records.latest_first(connection)
    # The oldest first, so that a session which continues another finds its fold ready.
    for session in reversed(sessions):
        with database.write() as connection:
            counted = replace(session, prompts=0, edits=0, epoch=0, title="")
            for event in records.read_events(connection, session):
                tally(counted, event)
            records.change(connection, session, **{name: getattr(counted, name) for name in _COUNTED})
        checkpoints.roll(database, session.id, at)
    return len(sessions)
