"""Backfills the markdown transcripts that an older Signet left in `memory/`."""

import logging
from collections.abc import Callable

from holdover.agents.callers import Caller
from holdover.artifacts import filing
from holdover.artifacts.folder import front_matter, token
from holdover.context.desk import Desk
from holdover.context.visit import Visit
from holdover.dates import read_period
from holdover.events import SessionEnded
from holdover.harnesses import staged
from holdover.privacy.decode import NotUtf8Error, decode_text
from holdover.privacy.scrub import valid_text
from holdover.store.database import fact, set_fact

log = logging.getLogger(__name__)


def backfill(desk_at: Callable[[int], Desk], desk: Desk) -> None:
    """`desk_at` gives a desk whose clock stands at a time. Each file is read once, and again if it changes."""
    for path in sorted(desk.filer.folder.memory.glob(filing.LEGACY)):
        name, version = f"backfilled:{token(path.name)}", f"{path.stat().st_size}:{path.stat().st_mtime_ns}"
        with desk.database.read() as connection:
            if fact(connection, name) == version:
                continue
        try:
            fields, body = front_matter(valid_text(decode_text(path.read_bytes(), str(path))))
        except NotUtf8Error as error:
            log.warning("%s, so the file is left out until it is saved as UTF-8", error)
            continue
        key, agent = filing.session_named(fields, path)
        try:
            at = read_period(fields.get("captured_at", ""), desk.library.clock())[0]
        except ValueError:
            log.info("%s has no time that can be read, and is given the file's", path.name)
            at = path.stat().st_mtime_ns // 1000
        visit = Visit(desk_at(at), Caller(agent), fields.get("harness") or "unknown", key, fields.get("project", ""))
        if visit.open().merge(staged.conversation(body)) and visit.session:
            visit.record(SessionEnded(), ref="ended:backfill", stops=True)
            desk.filer.file(visit.session.id)
        with desk.database.write() as connection:
            set_fact(connection, name, version)
