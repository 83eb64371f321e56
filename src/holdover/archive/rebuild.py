"""Derives anew all that can be derived from the journal and the memories."""

from holdover.learning import distiller, rederive
from holdover.memory import entities
from holdover.search import indexing
from holdover.sessions import journal, records
from holdover.state import checkpoints
from holdover.store import jobs
from holdover.store.database import Database
from holdover.store.shredding import holding_writes
from holdover.usage import scoring
from holdover.workspace import Workspaces


def rebuild(database: Database, workspaces: Workspaces, at: int) -> int:
    """Rebuild all derived data, and return the number of sessions.

    Checkpoints keep their ids and digests, and failed jobs get another try.
    """
    while not rederive.correct_rules(database, workspaces):
        pass  # Something was forgotten while it read the prompts.
    with holding_writes(database), database.write() as connection:
        checkpoints.forget_folds(connection)
        jobs.retry_failed(connection, at)
        indexing.start_anew(connection)
        rederive.begin(connection)
        scoring.start_anew(connection)
        entities.learn_anew(connection)
        sessions = records.latest_first(connection)
    # The oldest first, so that a session which continues another finds its fold ready.
    for session in reversed(sessions):
        with database.write() as connection:
            journal.recount(connection, session)
        checkpoints.roll(database, session.id, at)
    indexing.catch_up(database)
    if distiller.Distiller(database, workspaces).catch_up():
        with database.write() as connection:
            rederive.finish(connection)
    scoring.catch_up(database)
    return len(sessions)
