"""Puts a forgetting on the record, while what goes is still there to be named."""

from collections import Counter

from sqlalchemy import Connection, select

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.forgetting.choosing import Doomed
from holdover.store import schema


def note(connection: Connection, by: Caller, doomed: Doomed, at: int) -> None:
    """Write the audit entry for a forgetting. Call it first, while the selected records are there to be named.

    What was derived from them goes too, and is not listed.
    """
    chosen = {
        schema.projects: [doomed.choice.project_id] if doomed.choice.project_id else [],
        schema.sessions: list(doomed.stretches),
        schema.memories: doomed.memories,
        schema.events: doomed.events,
        schema.checkpoints: doomed.checkpoints,
    }
    ids = [
        uid
        for table, local in chosen.items()
        for uid in connection.scalars(select(table.c.uid).where(table.c.id.in_(local[: audit.MAX_IDS])))
    ]
    counts = Counter(each.table.name for each in doomed.postings)
    counts.update(sessions=len(doomed.stretches), events=doomed.count_events(connection))
    counts.update(memories=len(doomed.memories), checkpoints=len(doomed.checkpoints), names=len(doomed.names))
    audit.record(connection, by, "forget", at, [*ids, *(each.uid for each in doomed.postings)], **+counts)
