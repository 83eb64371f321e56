"""Backfills the markdown transcripts that an older Signet left in `memory/`."""

import logging
from collections.abc import Callable

from holdover.access.callers import Caller
from holdover.app.services import Services
from holdover.compat.signet.artifacts import session_files
from holdover.compat.signet.artifacts.folder import front_matter, token
from holdover.events import SessionEnded
from holdover.harnesses import staged
from holdover.ingest.connector_session import ConnectorSession
from holdover.privacy.decode import NotUtf8Error, decode_text
from holdover.privacy.scrub import valid_text
from holdover.store.database import fact, set_fact
from holdover.text.dates import read_period

log = logging.getLogger(__name__)


def backfill(desk_at: Callable[[int], Services], services: Services) -> None:
    """`desk_at` gives a desk whose clock stands at a time. Each file is read once, and again if it changes."""
    for path in sorted(services.filer.folder.memory.glob(session_files.LEGACY)):
        name, version = f"backfilled:{token(path.name)}", f"{path.stat().st_size}:{path.stat().st_mtime_ns}"
        with services.database.read() as connection:
            if fact(connection, name) == version:
                continue
        try:
            fields, body = front_matter(valid_text(decode_text(path.read_bytes(), str(path))))
        except NotUtf8Error as error:
            log.warning("%s, so the file is left out until it is saved as UTF-8", error)
            continue
        key, agent = session_files.session_named(fields, path)
        try:
            at = read_period(fields.get("captured_at", ""), services.memory_service.clock())[0]
        except ValueError:
            log.info("%s has no time that can be read, and is given the file's", path.name)
            at = path.stat().st_mtime_ns // 1000
        connector = ConnectorSession(
            desk_at(at), Caller(agent), fields.get("harness") or "unknown", key, fields.get("project", "")
        )
        if connector.open().merge(staged.conversation(body)) and connector.session:
            connector.record(SessionEnded(), ref="ended:backfill", stops=True)
            services.filer.file(connector.session.id)
        with services.database.write() as connection:
            set_fact(connection, name, version)
