"""Manages one runner's leases on the jobs that it runs."""

import hashlib
import logging
import socket
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from holdover.events import SECOND
from holdover.store import jobs
from holdover.store.database import Database, cause
from holdover.store.jobs import Job

log = logging.getLogger(__name__)

_RENEWALS = 4

Outcome = Callable[[Connection], None]
"""Stores how a job ended, which also ends its lease."""


class Leases:
    """Leases jobs for one runner, renews the leases while they run, and gives the jobs back when it stops."""

    def __init__(self, database: Database, home: str, clock: Callable[[], int]) -> None:
        self._database, self._clock = database, clock
        # A home has one daemon at a time, so a lease under this name at the start is a dead predecessor's.
        self._holder = hashlib.blake2b(ascii((socket.gethostname(), home)).encode(), digest_size=8).hexdigest()
        self._lease = jobs.SHARED_LEASE if database.is_shared else jobs.LEASE
        self._changed, self._turns, self._is_closed = threading.Condition(), 0, False
        self._unstored: deque[Outcome] = deque()

    def take_over(self) -> None:
        """Release the leases that a dead predecessor left."""
        with self._database.write(key=jobs.KEY) as connection:
            jobs.release_leases(connection, self._holder if self._database.is_shared else None)

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Count a job as running, from before it is leased until its outcome is stored.

        Yield False once none may begin.
        """
        with self._changed:
            self._turns += 1
        try:
            yield not self._is_closed
        finally:
            with self._changed:
                self._turns -= 1
                self._changed.notify_all()

    def close(self, seconds: float) -> None:
        """Wait up to `seconds` for the running jobs, and leave those that take longer to other servers."""
        with self._changed:
            self._is_closed = True
            if self._changed.wait_for(lambda: not self._turns, seconds) or not self._database.is_shared:
                return
        try:
            with self._database.apart() as connection:
                log.info("unfinished jobs given back: %d", jobs.give_back(connection, self._holder))
        except DBAPIError as error:
            log.warning("could not give back its jobs, whose leases will run out: %s", cause(error))

    def lease_next(self, at: int, kinds: Collection[str] | None) -> Job | None:
        """Lease the next due job of these kinds, if there is one."""
        with self._database.write(key=f"claims of {self._holder}") as connection:
            return jobs.lease_next(connection, at, kinds, self._holder, self._lease)

    def store(self, outcome: Outcome) -> None:
        """Store a job's outcome. If the store refuses, as on a full disk, keep it for `store_the_rest`, and raise."""
        try:
            with self._database.write(key=jobs.KEY) as connection:
                outcome(connection)
        except Exception:
            self._unstored.append(outcome)
            raise

    def store_the_rest(self) -> None:
        """Store the outcomes that were refused. Until then, their jobs cannot run again before the lease is over."""
        while True:
            try:
                outcome = self._unstored.popleft()
            except IndexError:
                return
            self.store(outcome)

    @contextmanager
    def kept(self, job: Job) -> Iterator[None]:
        """Renew a job's lease during the block, where another server would otherwise take it."""
        done = threading.Event()
        if self._database.is_shared:
            threading.Thread(target=self._renew, args=(job, done), name="lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _renew(self, job: Job, done: threading.Event) -> None:
        while not done.wait(self._lease / SECOND / _RENEWALS):
            try:
                # Not as a write, which might wait for the job's own.
                with self._database.apart() as connection:
                    jobs.renew(connection, job, self._clock() + self._lease)
            except DBAPIError as error:
                log.warning("could not renew the lease of a %s job: %s", job.kind, cause(error))
