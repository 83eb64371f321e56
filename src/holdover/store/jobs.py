"""Queues slow work as rows, with leases, retries and a visible failed state.

One row stands for all requests with the same kind and subject.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from sqlalchemy import ColumnElement, Connection, Integer, bindparam, case, delete, func, select, update

from holdover.events import MINUTE, SECOND
from holdover.store.database import HAS_JOBS, among, at_commit, listed, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import jobs

LEASE = 10 * MINUTE
SHARED_LEASE = 20 * SECOND
"""The lease among several servers, where only a lapse tells that one has died. Its holder renews it."""
MAX_ATTEMPTS = 4
_FURTHEST = 5 * MINUTE
KEY = "jobs"
"""The key for a write that touches only jobs."""


@dataclass(frozen=True, slots=True)
class Job:
    """A row of `jobs`, as it was when it was leased or listed."""

    id: int
    kind: str
    subject: str
    requests: int
    attempts: int
    error: str | None
    holder: str = ""


_COLUMNS = (jobs.c.id, jobs.c.kind, jobs.c.subject, jobs.c.requests, jobs.c.attempts, jobs.c.error, jobs.c.holder)
_DUE = case((jobs.c.leased_until > jobs.c.run_at, jobs.c.leased_until), else_=jobs.c.run_at)
_WHEN = bindparam("when", type_=Integer)
_ENQUEUE = Prepared(
    upsert(jobs)
    .values(run_at=_WHEN, requests=1, attempts=0, leased_until=0, failed=False)
    .on_conflict_do_update(
        index_elements=["kind", "subject"],
        set_={
            "requests": jobs.c.requests + 1,
            "run_at": case((jobs.c.run_at < _WHEN, jobs.c.run_at), else_=_WHEN),
            "failed": False,
        },
    )
    .returning(jobs.c.requests)
)
_FAILED = Prepared(select(*_COLUMNS).where(jobs.c.failed))


def enqueue(connection: Connection, kind: str, subject: str, run_at: int) -> bool:
    """Queue a job, and return whether it may be new.

    Asking again merges with the queued job, never delays it, and retries it if it has failed.
    """

    def request() -> bool:
        return bool(_ENQUEUE.scalar(connection, {"kind": kind, "subject": subject, "when": run_at}) == 1)

    connection.info[HAS_JOBS] = True
    return at_commit(connection, (jobs.name, kind, subject), request, rank=run_at) or request()


def is_waiting(connection: Connection, kind: str, subject: str) -> bool:
    """True if the job is queued, running or failed."""
    return connection.scalar(select(jobs.c.id).where(jobs.c.kind == kind, jobs.c.subject == subject)) is not None


def cancel(connection: Connection, kind: str, subject: str) -> None:
    connection.execute(delete(jobs).where(jobs.c.kind == kind, jobs.c.subject == subject))


def _waiting(kinds: Collection[str] | None) -> ColumnElement[bool]:
    return ~jobs.c.failed if kinds is None else ~jobs.c.failed & among(jobs.c.kind, bindparam("kinds", listed(kinds)))


def lease_next(
    connection: Connection, at: int, kinds: Collection[str] | None = None, holder: str = "", lease: int = LEASE
) -> Job | None:
    """Lease to `holder` the job that has been due the longest, or return None if none is due."""
    due = select(jobs.c.id).where(_waiting(kinds), at >= _DUE).order_by(jobs.c.run_at, jobs.c.id).limit(1)
    leased = update(jobs).where(jobs.c.id == due.with_for_update(skip_locked=True).scalar_subquery())
    leased = leased.values(leased_until=at + lease, holder=holder, attempts=jobs.c.attempts + 1)
    row = connection.execute(leased.returning(*_COLUMNS)).first()
    return Job(*row) if row else None


def _held(job: Job) -> ColumnElement[bool]:
    """Return the condition that the job is still its holder's. A runner that has lost its lease may change nothing."""
    return (jobs.c.id == job.id) & (jobs.c.holder == job.holder)


def renew(connection: Connection, job: Job, until: int) -> None:
    """Extend a running job's lease."""
    connection.execute(update(jobs).where(_held(job), jobs.c.leased_until > 0).values(leased_until=until))


def finish(connection: Connection, job: Job, at: int = 0) -> None:
    """Delete a job that has run. One that was asked for again meanwhile stays, to run once more at `at`."""
    connection.execute(delete(jobs).where(_held(job), jobs.c.requests == job.requests))
    connection.execute(update(jobs).where(_held(job)).values(leased_until=0, attempts=0, error=None, run_at=at))


def fail(connection: Connection, job: Job, error: str, at: int) -> None:
    """Record a job's error and schedule a retry, or mark it as failed after `MAX_ATTEMPTS`."""
    retry_at = at + SECOND * 2 ** min(job.attempts - 1, 8) // 2
    values = {"leased_until": 0, "error": error, "run_at": retry_at, "failed": job.attempts >= MAX_ATTEMPTS}
    connection.execute(update(jobs).where(_held(job)).values(values))


def release_leases(connection: Connection, holder: str | None = None) -> None:
    """Release a dead predecessor's leases. A runner that knows it is the only one gives no `holder`, to free all."""
    its = [] if holder is None else [jobs.c.holder == holder]
    connection.execute(update(jobs).where(jobs.c.leased_until > 0, *its).values(leased_until=0))


def give_back(connection: Connection, holder: str) -> int:
    """Release the jobs of a runner that is stopping, without counting an attempt, and return how many there were."""
    held = update(jobs).where(jobs.c.holder == holder, jobs.c.leased_until > 0)
    return connection.execute(held.values(leased_until=0, holder="", attempts=jobs.c.attempts - 1)).rowcount


def retry_failed(connection: Connection, at: int, job_id: int | None = None) -> int:
    """Queue every failed job again, or only `job_id`, and return how many there were."""
    connection.info[HAS_JOBS] = True
    failed = update(jobs).where(jobs.c.failed)
    if job_id is not None:
        failed = failed.where(jobs.c.id == job_id)
    return connection.execute(failed.values(failed=False, attempts=0, run_at=at)).rowcount


def bring_forward(connection: Connection, at: int) -> None:
    """Make due the jobs that were asked for before the clock was set back. An early timer only sets itself again."""
    connection.execute(update(jobs).where(jobs.c.run_at > at + _FURTHEST).values(run_at=at))


def next_due(connection: Connection, kinds: Collection[str] | None = None) -> int | None:
    """Return when the next job of these kinds is due, or None if there is none."""
    due: int | None = _next_due(None if kinds is None else tuple(kinds)).scalar(connection)
    return due


@cache
def _next_due(kinds: tuple[str, ...] | None) -> Prepared:
    """Return the cached statement for `next_due`, which every lane asks whenever a hook has woken the runner."""
    return Prepared(select(func.min(_DUE)).where(_waiting(kinds)))


def count_pending(connection: Connection, kind: str | None = None) -> int:
    query = select(func.count()).where(~jobs.c.failed)
    return connection.scalar(query.where(jobs.c.kind == kind) if kind else query) or 0


def list_failed(connection: Connection) -> list[Job]:
    return [Job(*row) for row in _FAILED.run(connection)]
