"""Derives everything again, in the background, once the rules have changed since a home's records were derived.

The work goes in stages, and its place is stored, so that it goes on after a restart.
"""

import logging
import time
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, select, update

from holdover.analysis.prompts import authorship
from holdover.app.wiring import Services
from holdover.errors import HoldoverError
from holdover.events import Prompt
from holdover.harnesses.registry import writer_of
from holdover.ingest import catch_up
from holdover.learning import distiller, rederive
from holdover.memory import entities
from holdover.sessions import journal, records
from holdover.store.database import fact, set_fact
from holdover.store.schema import cursors, events, sessions

log = logging.getLogger(__name__)

JOB = "rederive"

_PLACE = "rederiving"
"""The fact that holds the version of the rules, the stage, and the last file or session that the stage has done."""
_READING, _RECOUNTING, _DISTILLING = "reading", "recounting", "distilling"
_SNIFFED_ROWS = 50


def is_due(connection: Connection) -> bool:
    """Return whether earlier rules than today's have derived this home's records."""
    return distiller.rules_version(connection) < distiller.RULES_VERSION


def run(services: Services, deadline: float = float("inf")) -> bool:
    """Go on with the work until `deadline`, a `time.monotonic()`, and return whether it is done."""
    while time.monotonic() < deadline:
        with services.database.read() as connection:
            if not is_due(connection):
                return True
            stage, last = _place(connection)
        if stage == _DISTILLING:
            return _finish(services, deadline)
        if stage == _READING:
            path = _read_next_transcript(services, last)
            with services.database.write() as connection:
                _note_place(connection, _READING if path else _RECOUNTING, path)
        elif _recount_next_session(services, after=int(last or 0)):
            time.sleep(0.001)  # Lets a waiting hook have the lock.
        elif rederive.correct_rules(services.database, services.journal.workspaces):
            with services.database.write() as connection:
                rederive.begin(connection)
                _note_place(connection, _DISTILLING)
    return False


def _place(connection: Connection) -> tuple[str, str]:
    """Return the stage and what it did last. Work that earlier rules began is begun again."""
    version, stage, path = (fact(connection, _PLACE) or "0  ").split(" ", 2)
    return (stage, path) if int(version) == distiller.RULES_VERSION else (_READING, "")


def _note_place(connection: Connection, stage: str, path: str = "") -> None:
    set_fact(connection, _PLACE, f"{distiller.RULES_VERSION} {stage} {path}")


def _finish(services: Services, deadline: float) -> bool:
    if not services.distiller.catch_up(deadline):
        return False
    with services.database.write() as connection:
        rederive.finish(connection)
        entities.learn_anew(connection)
        distiller.note_rules_version(connection, distiller.RULES_VERSION)
        set_fact(connection, _PLACE, "")
    return True


def _recount_next_session(services: Services, after: int) -> bool:
    """Settle whose words one session's prompts are, in its title and in search too. Return false if none is left."""
    with services.database.write() as connection:
        row = connection.execute(records.SESSIONS.where(sessions.c.id > after).order_by(sessions.c.id).limit(1)).first()
        if row is None:
            return False
        journal.recount(connection, records.Session(*row))
        its_prompts = select(events).where(events.c.session_id == row.id, records.steers_as(Prompt.kind))
        for stored in connection.execute(its_prompts).all():
            if isinstance(prompt := records.load_body(stored), Prompt) and authorship.author_of(prompt) != "user":
                journal.queue_for_search(connection, stored.id, stored)
                services.journal.request_index(connection)
        _note_place(connection, _RECOUNTING, str(row.id))
    return True


def _read_next_transcript(services: Services, after: str) -> str:
    """Read one transcript again, since today's reader may find more in it. Return its path, or "" if none is left."""
    with services.database.read() as connection:
        cursor = connection.execute(
            select(cursors).where(cursors.c.path > after).order_by(cursors.c.path).limit(1)
        ).first()
        if cursor is None:
            return ""
        is_followed = connection.scalar(select(sessions.c.id).where(sessions.c.transcript == cursor.path).limit(1))
    path = Path(cursor.path)
    try:
        # What was added to a file after the user imported it is not ours to read unasked.
        if path.is_file() and (is_followed or cursor.stamp.partition(":")[0] == str(path.stat().st_size)):
            _read_again(services, path)
    except (OSError, HoldoverError) as error:
        log.warning("could not read %s again, so its session stays as it was recorded: %s", path, error)
    return str(cursor.path)


def _read_again(services: Services, path: Path) -> None:
    with catch_up.open_lines(services, path) as lines:
        lines.quiet = True
        rows = islice(lines.objects(), _SNIFFED_ROWS)
        harness = next(filter(None, (writer_of(path, row) for row in rows)), None)
    if harness:
        with services.database.write() as connection:
            connection.execute(update(cursors).where(cursors.c.path == str(path)).values(stamp="", fingerprint=""))
        catch_up.read_transcript(services, harness, path)
