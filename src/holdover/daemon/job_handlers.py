"""Lists the kinds of background job, with the function that runs each."""

import functools
import logging
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy.exc import DatabaseError

from holdover.app.wiring import Services, editor_state
from holdover.compat.signet.artifacts import backfill
from holdover.compat.signet.artifacts.folder import ArtifactFolder
from holdover.compat.signet.artifacts.memory_file import MemoryFile
from holdover.compat.signet.artifacts.session_files import SessionFiles
from holdover.daemon import rescrub, upgrade
from holdover.errors import HoldoverError
from holdover.events import DAY, MINUTE, SECOND
from holdover.forgetting import erasure, purge, retention
from holdover.harnesses.registry import withdraw_context
from holdover.history import reading
from holdover.hook import codex_switches, spool, watchlists
from holdover.hook.wire import PRIVATE_TURNS
from holdover.ingest import catch_up, journal_sync
from holdover.ingest.record import FILE_JOB
from holdover.ingest.stopping import renew_after_turn
from holdover.learning import distiller, extracts
from holdover.learning.lessons import classifier, judging
from holdover.learning.model import enricher
from holdover.learning.writer import DerivedWriter
from holdover.search import indexing
from holdover.search.embeddings import embedder
from holdover.sessions import delivered, markers, records, transcripts
from holdover.sessions.journal import INDEX
from holdover.state import checkpoints
from holdover.store import jobs
from holdover.store.database import cause
from holdover.store.memories import PROJECT_JOB
from holdover.usage import scoring

log = logging.getLogger(__name__)

MAINTAIN = "maintain"
EXPIRE = "expire"

_FLAG_LIFE = 30 * DAY
_PRIVATE_WORDS_LIFE = 7 * DAY
_KEPT_READY = 20
_SLICE_SECONDS = 0.5
_SPOOL_SECONDS = 10


def follow_now(services: Services, state: Path) -> None:
    """Follow the edits in a state folder at once, and renew what was derived from the old messages."""
    if journal_sync.try_to_follow(services, state):
        try:
            _renew_derived(services)
        except (HoldoverError, OSError, DatabaseError) as error:
            log.warning("the files have not followed an edit yet: %s", cause(error))
            journal_sync.try_to_request(services, state)


def _follow(services: Services, state: str) -> None:
    journal_sync.follow(services, Path(state))
    _renew_derived(services)


def _renew_derived(services: Services) -> None:
    _sweep(services)
    _again(services, distiller.JOB)


def _roll(services: Services, subject: str) -> None:
    """Renew a session's rolling checkpoint."""
    checkpoints.roll(services.database, int(subject), services.clock())
    renew_after_turn(services, int(subject))
    _again(services, distiller.JOB)
    _again(services, scoring.JOB)


def _checkpoint(services: Services, subject: str) -> None:
    checkpoints.write(services.database, int(subject), "periodic", services.policy, services.clock())


def _maintain(services: Services, _: str) -> None:
    """Do the hourly housekeeping: prune, ask for the recurring jobs, and remove stale files."""
    with services.database.write() as connection:
        checkpoints.prune(connection, services.policy, services.clock())
        # After an upgrade, so that no session start has to fold one of these from its beginning.
        for session in records.latest_first(connection, limit=_KEPT_READY):
            if session.active_at is not None and not checkpoints.has_fold(connection, session):
                checkpoints.request_roll(connection, session.id, services.clock())
            services.history.request(connection, session.project_id, services.clock())
        for kind in (EXPIRE, indexing.EMBED, INDEX, scoring.JOB):
            jobs.enqueue(connection, kind, "", services.clock())
        if rescrub.is_due(connection):
            jobs.enqueue(connection, rescrub.JOB, "", services.clock())
        if upgrade.is_due(connection):
            jobs.enqueue(connection, upgrade.JOB, "", services.clock())
    if not services.settings.is_team_server:
        follow_now(services, editor_state(services.settings))
    services.history.drop_unwanted()
    backfill.backfill(services)
    _drop_private_words(services)
    # Left by sessions long over, and by hooks that were killed while they wrote.
    home = services.home.path
    watchlists.drop_all(home)
    patterns = (f"{PRIVATE_TURNS}/*", f"{codex_switches.FOLDER}/*", f"{spool.FOLDER}/*.partial")
    for path in (path for pattern in patterns for path in home.glob(pattern)):
        modified = services.journal.workspaces.modified_at(str(path))
        if modified is not None and services.clock() - modified > _FLAG_LIFE:
            path.unlink(missing_ok=True)


def _drop_private_words(services: Services) -> None:
    """Delete the digests of the sessions that were forgotten, or have been quiet for a week."""
    files = services.journal.private_words
    for key, used_at in files.last_used().items():
        with services.database.write() as connection:
            if services.clock() - used_at * SECOND > _PRIVATE_WORDS_LIFE or markers.is_session_gone(connection, key):
                # Should it be resumed after all, its transcript tells the words again.
                transcripts.drop_cursors(connection, key)
                files.delete(key)


def _again(services: Services, kind: str) -> None:
    """Ask for a job of this kind. Long work goes in slices, with other jobs between them."""
    with services.database.write(key=jobs.KEY) as connection:
        jobs.enqueue(connection, kind, "", services.clock())


def _index(services: Services, _: str) -> None:
    if not indexing.catch_up(services.database, time.monotonic() + _SLICE_SECONDS):
        _again(services, INDEX)
    _again(services, distiller.JOB)


def _distill(services: Services, _: str) -> None:
    if not services.distiller.catch_up(time.monotonic() + _SLICE_SECONDS):
        _again(services, distiller.JOB)
    with services.database.write() as connection:
        if (active_at := distiller.quietest(connection)) is not None:
            jobs.enqueue(connection, distiller.CLOSE, "", active_at + quiet_time(services))
    _request_judging(services)


def _close(services: Services, _: str) -> None:
    """Close the sessions that have been quiet for long enough, so that they are summarised."""
    with services.database.write() as connection:
        distiller.close_quiet(connection, services.clock() - quiet_time(services))
    _again(services, distiller.JOB)
    _again(services, scoring.JOB)


def _score(services: Services, _: str) -> None:
    if not scoring.catch_up(services.database, time.monotonic() + _SLICE_SECONDS):
        _again(services, scoring.JOB)


def quiet_time(services: Services) -> int:
    """Return how long a session has to be quiet to count as over."""
    return int(services.settings.learning.quiet_minutes * MINUTE)


def _embed(services: Services, _: str) -> None:
    searcher = services.memory_service.searcher
    if searcher.embedder.embed_some(searcher.options):
        _again(services, indexing.EMBED)
    _request_judging(services)


def _can_judge(services: Services) -> bool:
    """Return whether prompts wait for the classifier, and the model that it was fitted for is ready."""
    options = services.memory_service.searcher.options
    if not classifier.is_fitted_for(options.model):
        return False
    with services.database.read() as connection:
        return embedder.shortfall(connection, options) is None and judging.has_waiting(connection)


def _request_judging(services: Services) -> None:
    if _can_judge(services):
        _again(services, judging.JOB)


def _judge(services: Services, _: str) -> None:
    if _can_judge(services):
        searcher = services.memory_service.searcher
        embed = functools.partial(searcher.embedder.embed, searcher.options)
        judging.judge_some(services.database, services.journal.workspaces, embed)
        _request_judging(services)


def _read_history(services: Services, project_id: str) -> None:
    """Read a project's history. What waits in the spool may say that some of it is private, so that goes first."""
    deadline = time.monotonic() + _SPOOL_SECONDS
    while spool.listing(str(services.home)) and time.monotonic() < deadline:
        time.sleep(0.05)
    services.history.read(int(project_id))


def _expire(services: Services, _: str) -> None:
    """Remove tool output and copies of hand-overs that are older than the retention allows."""
    if days := services.settings.retention.tool_output_days:
        with services.database.write() as connection:
            delivered.expire_copies(connection, before := services.clock() - int(days * DAY))
            more = retention.expire_some(connection, before)
            indexing.index_events(connection, 1000, only_changed=True)
        if more:
            _again(services, EXPIRE)


def _rescrub(services: Services, _: str) -> None:
    if not rescrub.run(services, time.monotonic() + _SLICE_SECONDS):
        _again(services, rescrub.JOB)


def _upgrade(services: Services, _: str) -> None:
    if not upgrade.run(services, time.monotonic() + _SLICE_SECONDS):
        _again(services, upgrade.JOB)


def shred(services: Services, _: str, progress: purge.Progress = lambda _: None) -> None:
    """Remove what was forgotten from the database's free pages, the backups, the logs and all other files."""
    withdraw_context(editor_state(services.settings))
    watchlists.drop_all(services.home.path)
    _drop_private_words(services)
    folder = services.home.path / spool.FOLDER
    set_aside, partial = (list(folder.glob(f"*{suffix}")) for suffix in (spool.SET_ASIDE, ".partial"))
    try:
        purge.purge(services.database, services.home.path, services.home.backups, progress)
    finally:
        purge.purge_files(services.database, set_aside, partial, list(services.home.logs.glob("*.log*")))
        _sweep(services)


def _sweep(services: Services) -> None:
    """Remove from the sessions' files and `MEMORY.md` what the store no longer holds."""
    with ArtifactFolder.of(services).locked():
        SessionFiles.of(services).sweep()
        MemoryFile.of(services).sweep(services.clock())


def _file(services: Services, subject: str) -> None:
    """Write a session's files. The summary's cannot be changed, so this waits until the session is distilled."""
    services.distiller.catch_up(time.monotonic() + _SLICE_SECONDS)
    with services.database.write() as connection:
        session = records.by_id(connection, int(subject))
        if session and session.undistilled_from is not None:
            jobs.enqueue(connection, FILE_JOB, subject, services.clock())
            return
    SessionFiles.of(services).file(int(subject), summary=True)
    backfill.backfill(services)


def _extract(services: Services, subject: str) -> None:
    """Summarise a stretch of a session that is still going on."""
    session_id, through, uid = subject.split()
    with services.database.write() as connection:
        if session := records.by_id(connection, int(session_id)):
            extracts.extract(DerivedWriter(connection, session, services.journal.workspaces), int(through), uid)


HANDLERS: dict[str, Callable[[Services, str], None]] = {
    catch_up.JOB: catch_up.run_job,
    checkpoints.ROLL: _roll,
    checkpoints.JOB: _checkpoint,
    MAINTAIN: _maintain,
    INDEX: _index,
    distiller.JOB: _distill,
    distiller.CLOSE: _close,
    scoring.JOB: _score,
    enricher.JOB: lambda services, subject: services.enricher.enrich(subject),
    FILE_JOB: _file,
    extracts.JOB: _extract,
    PROJECT_JOB: lambda services, agent: MemoryFile.of(services).project(agent, services.clock()),
    EXPIRE: _expire,
    journal_sync.JOB: _follow,
    erasure.SHRED: shred,
    rescrub.JOB: _rescrub,
    upgrade.JOB: _upgrade,
    indexing.EMBED: _embed,
    judging.JOB: _judge,
    reading.JOB: _read_history,
}

# An import indexes and distils by itself, and keeps making more of this work, which would slow every hook.
AFTER_IMPORT = (INDEX, distiller.JOB, scoring.JOB, FILE_JOB, PROJECT_JOB)
# What waits for a model or for git has a thread of its own, so that the rest never waits for it.
SLOW: tuple[tuple[str, ...], ...] = ((indexing.EMBED, judging.JOB), (enricher.JOB,), (reading.JOB,))
# Where many write at once these never run out, and would keep each other and the rest waiting.
BUSY: tuple[tuple[str, ...], ...] = ((INDEX,), (PROJECT_JOB,))
