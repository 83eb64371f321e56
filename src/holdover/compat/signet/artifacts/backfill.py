"""Backfills the markdown transcripts that an older Signet left in `memory/`."""

import logging
from dataclasses import replace

from holdover.access.callers import Caller
from holdover.app.wiring import Services
from holdover.compat.signet.artifacts import session_files
from holdover.compat.signet.artifacts.folder import ArtifactFolder, front_matter, token
from holdover.compat.signet.artifacts.session_files import SessionFiles
from holdover.events import SessionEnded
from holdover.harnesses import staged
from holdover.ingest.connector_session import ConnectorSession
from holdover.privacy.decode import NotUtf8Error, decode_text
from holdover.privacy.scrub import valid_text
from holdover.store.database import fact, set_fact
from holdover.text.dates import read_period

log = logging.getLogger(__name__)


def backfill(services: Services) -> None:
    """Record each such file once, and again if it changes."""
    for path in sorted(ArtifactFolder.of(services).memory.glob(session_files.LEGACY)):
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
            at = read_period(fields.get("captured_at", ""), services.clock())[0]
        except ValueError:
            log.info("%s has no time that can be read, and is given the file's", path.name)
            at = path.stat().st_mtime_ns // 1000
        connector = ConnectorSession(
            _stopped_at(services, at), Caller(agent), fields.get("harness") or "unknown", key, fields.get("project", "")
        )
        if connector.open().merge(staged.conversation(body)) and connector.session:
            connector.record(SessionEnded(), ref="ended:backfill", stops=True)
            SessionFiles.of(services).file(connector.session.id)
        with services.database.write() as connection:
            set_fact(connection, name, version)


def _stopped_at(services: Services, at: int) -> Services:
    """Return the services with a clock that stands at `at`."""
    return replace(services, clock=lambda: at, memory_service=replace(services.memory_service, clock=lambda: at))
