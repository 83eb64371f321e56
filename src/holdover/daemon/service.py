"""Does the running daemon's work: deliveries from the socket and the spool, and background jobs."""

import logging
import os
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sqlalchemy.exc import DatabaseError

from holdover.access.sign_ins import SignIns
from holdover.app.wiring import Services, wire
from holdover.daemon import job_handlers
from holdover.daemon.gauges import Gauges
from holdover.daemon.sync_worker import SyncWorker
from holdover.errors import HoldoverError
from holdover.events import HOUR, MINUTE, SECOND
from holdover.harnesses.base import PendingCall
from holdover.hook import error_flags, spool, watchlists
from holdover.hook.wire import ANSWERED, FAILED, OK
from holdover.ingest import answer, pipeline, record
from holdover.ingest.delivery import Answer, Delivery, unpack
from holdover.ingest.stopping import reason_to_stop
from holdover.ingest.twins import Twins
from holdover.sessions.journal import INDEX
from holdover.store import import_priority, jobs
from holdover.store.database import cause
from holdover.store.leases import Leases
from holdover.store.memories import PROJECT_JOB
from holdover.store.shredding import writes_are_held

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_IDLE_SECONDS = 30.0
_HELD_SECONDS = 0.1
# Each new memory asks for its agent's MEMORY.md anew. On a busy server that gets a fifth of the time.
_PROJECTING_REST = 4


def log_failure(what: str, error: BaseException) -> str:
    """Log where it failed, and return the cause.

    An unknown exception's message is left out, since it could quote text that is not yet scrubbed.
    """
    why = str(error) if isinstance(error, HoldoverError) else cause(error)
    expected = isinstance(error, HoldoverError | OSError | DatabaseError)
    log.error("%s: %s%s", what, why, "" if expected else "\n" + "".join(traceback.format_tb(error.__traceback__)))
    return why


class Daemon:
    """Takes deliveries to the ingest pipeline, runs the jobs, and keeps track of what is going wrong."""

    def __init__(self, services: Services) -> None:
        self._home, self._config = str(services.home), str(services.home.config)
        self._config_stamp = self._stamp()
        self._config_problem: str | None = None
        self._write_problem: str | None = None
        self._draining = threading.Lock()
        self._twins = Twins()
        self._work = threading.Event()
        lanes = job_handlers.SLOW + (job_handlers.BUSY if services.database.is_shared else ())
        self._lanes = {kinds: threading.Event() for kinds in lanes}
        self._quick = tuple(kind for kind in job_handlers.HANDLERS if not any(kind in lane for lane in self._lanes))
        self._maintained_at = self._looked_at = 0
        self._leases = Leases(services.database, self._home, services.clock)
        self.gauges = Gauges()
        self.sign_ins = SignIns(services.clock)
        self.sync_worker = SyncWorker(lambda: self.services, self.wake)
        self._services = self._attached(services)

    @property
    def services(self) -> Services:
        """The services with the settings as they are now. While the file is broken, the last good ones hold."""
        if (stamp := self._stamp()) != self._config_stamp:
            try:
                old = self._services
                self._services = self._attached(
                    wire(old.home, old.database, old.clock, old.memory_service.searcher.embedder)
                )
                self._config_problem, self._maintained_at = None, 0  # The model or the retention may have changed.
                self.wake()
            except HoldoverError as error:
                self._config_problem = log_failure("kept the previous settings", error)
            self._config_stamp = stamp
        return self._services

    def _attached(self, services: Services) -> Services:
        """Return the services with this daemon's job runner and its link to the team."""
        watchlists.drop_all(services.home.path)  # They were made by other settings, or by another version.
        return replace(services, wake=self.wake, team=self.sync_worker)

    def wake(self) -> None:
        """Tell the job runner that there may be work."""
        self._work.set()

    def deliver(
        self, head: list[bytes], body: bytes, is_connected: Callable[[], bool] = lambda: True
    ) -> tuple[bytes, str]:
        """Record a hook's delivery. Return the status for the hook, and what it should print."""
        services = self.services
        import_priority.note_hook(services.database)
        sent = unpack(services, head, body)
        delivery = sent and self._twins.once(sent, spooled=False)
        if delivery is None:
            return OK, ""
        delivery = replace(delivery, is_connected=is_connected)
        if call := delivery.hooked.pending:
            return OK, pipeline.output(services, delivery, self._reason_to_stop(delivery, call))
        if writes_are_held(services.database):
            # The hook spools the event, and the agent still gets what can be known without it.
            self.wake()
            return ANSWERED, pipeline.output(services, delivery, answer.without_recording(services, delivery))
        starts = delivery.hooked.starts_session
        stored, given, has_jobs = True, Answer(), False
        try:
            # What was spooled came first, and a brief needs it.
            self.drain(deadline=(time.monotonic() + delivery.deadline) / 2)
            recording = record.record(services, delivery, spooled=False)
        except Exception as error:
            stored = False
            self._note_failure(error)
        else:
            if recording.session:
                self._note_success()
            try:
                if starts and recording.session:
                    self.sync_worker.hear_for(recording.session, delivery.deadline)
                given = pipeline.respond(services, delivery, recording)
            except Exception as error:
                log_failure("could not build the context", error)
            has_jobs = recording.has_jobs or starts or bool(given.text)
        problem = next(iter(self.problems()), None) if starts else None
        notice = error_flags.tell_once(self._home, problem) if problem else None
        reply = pipeline.output(services, delivery, given, notice or "")
        if has_jobs:
            self.wake()  # Last, or the runner would take turns with this thread.
        return OK if stored else FAILED, reply

    def _reason_to_stop(self, delivery: Delivery, call: PendingCall) -> Answer:
        """Return why a call must not run. If anything is amiss, it may."""
        try:
            if writes_are_held(self._services.database):
                return Answer()
            # A spooled prompt may forbid the command, or ask for it.
            self.drain(deadline=(time.monotonic() + delivery.deadline) / 2)
            return Answer() if spool.listing(self._home) else reason_to_stop(self._services, delivery, call)
        except Exception as error:
            log_failure("could not look at a call", error)
            return Answer()

    def drain(self, deadline: float = float("inf")) -> None:
        """Record what is in the spool. Raise if the store refuses; the spool then keeps the rest."""
        if not spool.listing(self._home):
            return
        wait = max(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), 0)
        if not self._draining.acquire(timeout=wait):
            return
        try:
            for path in map(Path, spool.listing(self._home)):
                if time.monotonic() > deadline:
                    break
                self._record_spooled(path)
        finally:
            self._draining.release()
            self.wake()

    def _record_spooled(self, path: Path) -> None:
        services = self.services
        try:
            sent = unpack(services, *spool.read(str(path)))
            if sent and (delivery := self._twins.once(sent, spooled=True)):
                record.record(services, delivery, spooled=True)
                self._note_success()
        except DatabaseError:
            raise
        except Exception as error:
            if not path.exists():
                return  # An import has recorded it, or its hook has had an answer after all.
            # One bad delivery must not hold up those behind it.
            log_failure(f"set aside {path.name}", error)
            path.rename(path.with_suffix(spool.SET_ASIDE))
        else:
            path.unlink(missing_ok=True)

    def work(self, stopping: threading.Event) -> None:
        """Run the spool and the quick jobs until `stopping`, sleeping until woken or a job is due."""
        started = False
        while not stopping.is_set() and self._services.database.is_in_place():
            self._work.clear()
            if writes_are_held(self._services.database):
                stopping.wait(_HELD_SECONDS)
                continue
            try:
                if not started:
                    self._start_lanes(stopping)
                    started = True
                self.drain()
                if pause := self.run_next_job(self._quick_now()):
                    self.gauges.save_if_due(self._services)
                self._try_again()
                self.sync_worker.nudge()
            except Exception as error:
                self._note_failure(error)
                stopping.wait(_RETRY_SECONDS)
            else:
                if pause:
                    self._wake_lanes()
                    self._work.wait(pause)

    def _quick_now(self) -> tuple[str, ...]:
        """Return the kinds of quick job that may run now. Some wait for an import to end."""
        left = job_handlers.AFTER_IMPORT if import_priority.is_going_on(self._services.database) else ()
        return tuple(kind for kind in self._quick if kind not in left)

    def _wake_lanes(self) -> None:
        for woken in self._lanes.values():
            woken.set()

    def _try_again(self) -> None:
        """Try a write after a failure.

        A server may never hear from a hook, whose event would show that the database is back.
        """
        if self._write_problem and self._services.database.is_shared:
            with self._services.database.write(key=jobs.KEY) as connection:
                jobs.enqueue(connection, INDEX, "", self._services.clock())
            self._note_success()

    def _start_lanes(self, stopping: threading.Event) -> None:
        """Start a thread for each group of jobs that must not hold up the quick ones."""
        self._leases.take_over()
        for wake in (self.wake, self._wake_lanes):
            self._services.database.on_jobs(wake)
        for kinds in self._lanes:
            threading.Thread(target=self._work_slowly, args=(kinds, stopping), name=kinds[0], daemon=True).start()

    def _work_slowly(self, kinds: tuple[str, ...], stopping: threading.Event) -> None:
        """Run one lane's jobs. It is woken whenever the quick jobs are done, since they make its work."""
        while not stopping.is_set():
            self._lanes[kinds].clear()
            try:
                held, began = writes_are_held(self._services.database), time.monotonic()
                pause = _HELD_SECONDS if held else self.run_next_job(kinds)
                if not pause:
                    self.wake()  # Its job may have left quick ones.
                    if PROJECT_JOB in kinds:
                        stopping.wait(min((time.monotonic() - began) * _PROJECTING_REST, _IDLE_SECONDS))
                pause = min(pause, self._services.memory_service.searcher.embedder.rest() or pause)
            except Exception as error:
                log_failure("could not look at the jobs", error)
                pause = _IDLE_SECONDS
            self._lanes[kinds].wait(pause)

    def run_next_job(self, kinds: tuple[str, ...] | None = None) -> float:
        """Run a job if one is due, and return the seconds until there may be another."""
        services = self.services
        self._leases.store_the_rest()
        at = services.clock()
        was_set_back, self._looked_at = at < self._looked_at - MINUTE, at
        if was_set_back or at - self._maintained_at > HOUR:
            with services.database.write(key=jobs.KEY) as connection:
                if was_set_back or not self._maintained_at:
                    jobs.bring_forward(connection, at)
                jobs.enqueue(connection, job_handlers.MAINTAIN, "", at)
            self._maintained_at = at
            self.wake()
        with services.database.read() as connection:
            due = jobs.next_due(connection, kinds)
        if due is None or due > at:
            return _IDLE_SECONDS if due is None else min((due - at) / SECOND, _IDLE_SECONDS)
        with self._leases.turn() as may_begin:
            if may_begin and (job := self._leases.lease_next(at, kinds)):
                self._run(services, job)
        return 0 if may_begin else _IDLE_SECONDS

    def finish_jobs(self, seconds: float) -> None:
        """Give the running jobs this long to end, and begin no more."""
        self._leases.close(seconds)

    def _run(self, services: Services, job: jobs.Job) -> None:
        try:
            with self._leases.kept(job):
                job_handlers.HANDLERS[job.kind](services, job.subject)
        except Exception as error:
            why = log_failure(f"the {job.kind} job failed", error)
            self._leases.store(lambda connection: jobs.fail(connection, job, why, services.clock()))
        else:
            self._leases.store(lambda connection: jobs.finish(connection, job, services.clock()))

    @property
    def is_recording(self) -> bool:
        return self._write_problem is None and self._services.database.is_in_place()

    @property
    def is_in_order(self) -> bool:
        """Whether it records, and by the settings that are in the file."""
        return self.is_recording and self._config_problem is None

    def problems(self) -> list[str]:
        """List what is going wrong, the worst first."""
        found = [self._write_problem, None if self.services.database.is_in_place() else "its database file was removed"]
        try:
            with self._services.database.read() as connection:
                failed = jobs.list_failed(connection)
            found += [f"a {job.kind} job keeps failing ({job.error})" for job in failed[:3]]
        except DatabaseError as error:
            found.append(f"its database cannot be read ({log_failure('could not look at the jobs', error)})")
        if set_aside := len(spool.listing(self._home, spool.SET_ASIDE)):
            found.append(f"{set_aside} of the spooled events could not be recorded")
        return [problem for problem in (*found, self._config_problem) if problem]

    def _note_failure(self, error: Exception) -> None:
        if writes_are_held(self._services.database):
            log.info("a write waited in vain for the database to be rewritten")
            return
        problem = f"it cannot write to its database ({cause(error)})"
        if problem != self._write_problem:
            log_failure("could not record", error)
            error_flags.report(self._home, problem)
            self._write_problem = problem
        self.wake()

    def _note_success(self) -> None:
        if self._write_problem:
            log.info("recording again")
            self._write_problem = None
            error_flags.clear(self._home)

    def _stamp(self) -> tuple[int, int] | None:
        """Return the settings file's time and size, by which a change is noticed."""
        status = os.stat(self._config) if os.path.exists(self._config) else None
        return (status.st_mtime_ns, status.st_size) if status else None
