"""The kinds of job, and what each does."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from holdover.app.services import Services
from holdover.app.wiring import Core, openclaw_state
from holdover.compat.signet.artifacts import backfill, session_files
from holdover.daemon import rescrub
from holdover.errors import HoldoverError
from holdover.events import DAY, MINUTE, SECOND
from holdover.forgetting import erasing, purging, retention
from holdover.handover import log as copies
from holdover.harnesses.openclaw import handed as openclaw_handed
from holdover.harnesses.openclaw import store as openclaw_store
from holdover.harnesses.openclaw.transcript import NAME as OPENCLAW
from holdover.harnesses.registry import harness_named
from holdover.hook import spool
from holdover.hook.client import PRIVATE_TURNS
from holdover.ingest import journal_sync
from holdover.learning import distiller, extracts
from holdover.learning.model import enricher
from holdover.learning.writer import DerivedWriter
from holdover.memory.memories import PROJECT_JOB
from holdover.search import indexing
from holdover.sessions import markers, records, transcripts
from holdover.sessions.journal import INDEX
from holdover.sessions.records import Session
from holdover.sessions.transcripts import Reading
from holdover.state import checkpoints
from holdover.store import jobs
from holdover.store.database import cause
from holdover.usage import scoring

log = logging.getLogger(__name__)

CATCH_UP = "catch_up"
MAINTAIN = "maintain"
EXPIRE = "expire"
FOLLOW = "follow"

_FLAG_LIFE = 30 * DAY
_PRIVATE_WORDS_LIFE = 7 * DAY
_KEPT_READY = 20
_SLICE_SECONDS = 0.5


def request_catch_up(connection: Connection, harness: str, path: str, at: int) -> bool:
    """A transcript does not exist before the first prompt, and some never do."""
    if exists := os.path.isfile(path):
        jobs.enqueue(connection, CATCH_UP, f"{harness} {path}", at)
    return exists


def catch_up_now(core: Core, session: Session, deadline: float) -> None:
    """Leaves to a job whatever cannot be read by `deadline`, or at all."""
    if not os.path.isfile(session.transcript):
        return
    reading = Reading(complete=False)
    try:
        _follow_beside(core, session.harness, Path(session.transcript))
        reading = core.read_transcript(harness_named(session.harness), Path(session.transcript), deadline)
    except (OSError, HoldoverError) as error:
        log.warning("could not read the transcript of session %s: %s", session.key, error)
    if reading.sessions or not reading.complete:
        with core.database.write() as connection:
            if not reading.complete:
                request_catch_up(connection, session.harness, session.transcript, core.clock())
            checkpoints.request_roll(connection, session.id, core.clock())


def only_opened(core: Core, session: Session) -> list[Session]:
    """The latest sessions beside this one of which hooks reported only the start. Their transcripts may hold more."""
    with core.database.read() as connection:
        return [other for other in records.without_work(connection, session.workspace) if other.id != session.id]


def _catch_up(core: Core, subject: str) -> None:
    name, _, path = subject.partition(" ")
    if os.path.isfile(path):
        harness = harness_named(name)
        _follow_beside(core, name, Path(path))
        for file in harness.companions(Path(path)):
            for session_id in core.read_transcript(harness, file).sessions:
                with core.database.write() as connection:
                    checkpoints.request_roll(connection, session_id, core.clock())


def request_follow(core: Core, state: Path) -> None:
    with core.database.write() as connection:
        jobs.enqueue(connection, FOLLOW, str(state), core.clock())


def follow_now(core: Core, state: Path) -> None:
    """The edit is made whatever happens here, so a failure is left to a job."""
    try:
        _follow(core, str(state))
    except (HoldoverError, OSError, DatabaseError) as error:
        log.warning(
            "memory has not followed an edit yet: %s", error if isinstance(error, HoldoverError) else cause(error)
        )
        try:
            request_follow(core, state)
        except DatabaseError as failure:
            log.warning("the next maintenance will follow it: %s", cause(failure))


def _follow_beside(core: Core, harness: str, transcript: Path) -> None:
    """An edit may have been made by a server that could not tell us."""
    if harness == OPENCLAW and (folder := openclaw_store.folder_of(transcript)):
        follow_now(core, folder.state)


def _follow(core: Core, state: str) -> None:
    if journal_sync.follow(core, Path(state)):
        _sweep(core)
        _again(core, distiller.JOB)


def _roll(core: Core, subject: str) -> None:
    checkpoints.roll(core.database, int(subject), core.clock())
    _again(core, distiller.JOB)
    _again(core, scoring.JOB)


def _checkpoint(core: Core, subject: str) -> None:
    checkpoints.write(core.database, int(subject), "periodic", core.policy, core.clock())


def _maintain(core: Core, _: str) -> None:
    with core.database.write() as connection:
        checkpoints.prune(connection, core.policy, core.clock())
        # After an upgrade, so that no session start has to fold one of these from its beginning.
        for session in records.latest_first(connection, limit=_KEPT_READY):
            if session.active_at is not None and not checkpoints.has_fold(connection, session):
                checkpoints.request_roll(connection, session.id, core.clock())
        for kind in (EXPIRE, indexing.EMBED, INDEX, scoring.JOB):
            jobs.enqueue(connection, kind, "", core.clock())
        if rescrub.is_due(connection):
            jobs.enqueue(connection, rescrub.JOB, "", core.clock())
    if not core.settings.is_team_server:
        follow_now(core, openclaw_state(core.settings))
    _backfill(core)
    _drop_private_words(core)
    # Left by sessions long over, and by hooks that were killed while they wrote.
    home = core.home.path
    for path in (*home.glob(f"{PRIVATE_TURNS}/*"), *home.glob(f"{spool.FOLDER}/*.partial")):
        modified = core.journal.workspaces.modified_at(str(path))
        if modified is not None and core.clock() - modified > _FLAG_LIFE:
            path.unlink(missing_ok=True)


def _drop_private_words(core: Core) -> None:
    """Delete the digests of the sessions that were forgotten, or have been quiet for a week."""
    files = core.journal.private_words
    for key, used_at in files.last_used().items():
        with core.database.write() as connection:
            if core.clock() - used_at * SECOND > _PRIVATE_WORDS_LIFE or markers.is_session_gone(connection, key):
                # Should it be resumed after all, its transcript tells the words again.
                transcripts.drop_cursors(connection, key)
                files.delete(key)


def _again(core: Core, kind: str) -> None:
    """Long work goes in slices, with other jobs between them."""
    with core.database.write(key=jobs.KEY) as connection:
        jobs.enqueue(connection, kind, "", core.clock())


def _index(core: Core, _: str) -> None:
    if not indexing.catch_up(core.database, time.monotonic() + _SLICE_SECONDS):
        _again(core, INDEX)
    _again(core, distiller.JOB)


def _distill(core: Core, _: str) -> None:
    if not core.distiller.catch_up(time.monotonic() + _SLICE_SECONDS):
        _again(core, distiller.JOB)
    with core.database.write() as connection:
        if (active_at := distiller.quietest(connection)) is not None:
            jobs.enqueue(connection, distiller.CLOSE, "", active_at + quiet_time(core))


def _close(core: Core, _: str) -> None:
    with core.database.write() as connection:
        distiller.close_quiet(connection, core.clock() - quiet_time(core))
    _again(core, distiller.JOB)
    _again(core, scoring.JOB)


def _score(core: Core, _: str) -> None:
    if not scoring.catch_up(core.database, time.monotonic() + _SLICE_SECONDS):
        _again(core, scoring.JOB)


def quiet_time(core: Core) -> int:
    return int(core.settings.learning.quiet_minutes * MINUTE)


def _embed(core: Core, _: str) -> None:
    searcher = core.memory_service.searcher
    if searcher.embedder.embed_some(searcher.options):
        _again(core, indexing.EMBED)


def _expire(core: Core, _: str) -> None:
    if days := core.settings.retention.tool_output_days:
        with core.database.write() as connection:
            copies.expire(connection, before := core.clock() - int(days * DAY))
            more = retention.expire_some(connection, before)
            indexing.index_events(connection, 1000, only_changed=True)
        if more:
            _again(core, EXPIRE)


def _rescrub(core: Core, _: str) -> None:
    if not rescrub.run(core, time.monotonic() + _SLICE_SECONDS):
        _again(core, rescrub.JOB)


def shred(core: Core, _: str, progress: purging.Progress = lambda _: None) -> None:
    openclaw_handed.take_back(openclaw_state(core.settings))
    _drop_private_words(core)
    folder = core.home.path / spool.FOLDER
    set_aside, partial = (list(folder.glob(f"*{suffix}")) for suffix in (spool.SET_ASIDE, ".partial"))
    try:
        purging.purge(core.database, core.home.path, core.home.backups, progress)
    finally:
        purging.purge_files(core.database, set_aside, partial, list(core.home.logs.glob("*.log*")))
        _sweep(core)


def _sweep(core: Core) -> None:
    services = core.services()
    with services.folder.locked():
        services.filer.sweep()
        services.heads.sweep(core.clock())


def _file(core: Core, subject: str) -> None:
    """The summary's file cannot be changed, so it waits until the session has been distilled."""
    core.distiller.catch_up(time.monotonic() + _SLICE_SECONDS)
    with core.database.write() as connection:
        session = records.by_id(connection, int(subject))
        if session and session.undistilled_from is not None:
            jobs.enqueue(connection, session_files.JOB, subject, core.clock())
            return
    core.services().filer.file(int(subject), summary=True)
    _backfill(core)


def _backfill(core: Core) -> None:
    def desk_at(at: int) -> Services:
        return replace(core.services(), memory_service=replace(core.memory_service, clock=lambda: at))

    backfill.backfill(desk_at, core.services())


def _extract(core: Core, subject: str) -> None:
    session_id, through, uid = subject.split()
    with core.database.write() as connection:
        if session := records.by_id(connection, int(session_id)):
            extracts.extract(DerivedWriter(connection, session, core.journal.workspaces), int(through), uid)


HANDLERS: dict[str, Callable[[Core, str], None]] = {
    CATCH_UP: _catch_up,
    checkpoints.ROLL: _roll,
    checkpoints.JOB: _checkpoint,
    MAINTAIN: _maintain,
    INDEX: _index,
    distiller.JOB: _distill,
    distiller.CLOSE: _close,
    scoring.JOB: _score,
    enricher.JOB: lambda core, subject: core.enricher.enrich(subject),
    session_files.JOB: _file,
    extracts.JOB: _extract,
    PROJECT_JOB: lambda core, agent: core.services().heads.project(agent, core.clock()),
    EXPIRE: _expire,
    FOLLOW: _follow,
    erasing.SHRED: shred,
    rescrub.JOB: _rescrub,
    indexing.EMBED: _embed,
}

# An import indexes and distils by itself, and keeps making more of this work, which would slow every hook.
AFTER_IMPORT = (INDEX, distiller.JOB, scoring.JOB, session_files.JOB, PROJECT_JOB)
# What waits for a model has a thread of its own, so that the rest never waits for it.
SLOW: tuple[tuple[str, ...], ...] = ((indexing.EMBED,), (enricher.JOB,))
# Where many write at once these never run out, and would keep each other and the rest waiting.
BUSY: tuple[tuple[str, ...], ...] = ((INDEX,), (PROJECT_JOB,))
