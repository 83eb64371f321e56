"""Implements `Database` on PostgreSQL, for several servers at once. Advisory locks stand in for SQLite's one writer."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from sqlalchemy import Column, Connection, Engine, exc, func, select

from holdover.store.address import Server
from holdover.store.database import AT_COMMIT, BUSY_SECONDS, HAS_JOBS, Database, fact
from holdover.store.postgresql.listener import CHANNEL, JOBS, Listener

# Locks of two numbers are apart from those of one, which the keys take.
ALONE = "pg_advisory_xact_lock(1752132708, 0)"
_BESIDE = "pg_advisory_xact_lock_shared(1752132708, 0)"
# A server that freezes must not keep the others' lock for ever.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'"
_WRITERS = (
    "SELECT virtualtransaction FROM pg_locks WHERE relation = %s::regclass AND mode = 'RowExclusiveLock'"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class _Thread(threading.local):
    connection: Connection | None = None
    """The transaction of `holding`, which this thread's writes join."""


class PostgresDatabase(Database):
    """A store that several servers share, whose writes are ordered by advisory locks."""

    is_shared = True

    def __init__(self, server: Server, engine: Engine) -> None:
        self.address, self._engine = server, engine
        self._listener, self._thread = Listener(engine), _Thread()
        # Those that run alone queue here, where waiting takes no connection.
        self._alone = threading.Lock()
        with self.read() as connection:
            self.origin = fact(connection, "origin") or ""

    @contextmanager
    def write(self, key: str | None = None) -> Iterator[Connection]:
        locks = ALONE if key is None else f"{_BESIDE}, {_lock('write', key)}"
        if joined := self._thread.connection:
            joined.exec_driver_sql(f"SELECT {locks}")
            yield joined
            return
        with ExitStack() as held:
            if key is None:
                if not self._alone.acquire(timeout=BUSY_SECONDS):
                    raise _busy("other writers have kept it locked")
                held.callback(self._alone.release)
            yield held.enter_context(self._transaction(locks, is_alone=key is None))

    @contextmanager
    def holding(self, name: str) -> Iterator[Connection]:
        """Hold a lock among all servers, in a transaction that this thread's writes join until the block ends."""
        with self._transaction(_lock("hold", name), is_alone=False) as connection:
            self._thread.connection = connection
            try:
                yield connection
            finally:
                self._thread.connection = None

    def held(self) -> AbstractContextManager[Connection]:
        """Return the transaction that this thread is `holding`, or else one to read in."""
        return nullcontext(self._thread.connection) if self._thread.connection else self.read()

    @contextmanager
    def _transaction(self, locks: str, *, is_alone: bool) -> Iterator[Connection]:
        with self.apart() as connection:
            notes = connection.info
            notes[AT_COMMIT], notes[HAS_JOBS] = None if is_alone else {}, False
            try:
                connection.exec_driver_sql(f"{_BEGIN}; SELECT {locks}")
                yield connection
                for _, (_, step) in sorted((notes[AT_COMMIT] or {}).items()):
                    step()
                news = JOBS if notes[HAS_JOBS] else ""
                wrote = "pg_current_xact_id_if_assigned() IS NOT NULL"
                connection.exec_driver_sql(f"SELECT pg_notify('{CHANNEL}', '{news}') WHERE {wrote}")
                connection.commit()
            finally:
                notes[AT_COMMIT] = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.apart() as connection:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def apart(self) -> Iterator[Connection]:
        try:
            connection = self._engine.connect()
        except exc.TimeoutError as error:
            raise _busy("all connections to it are in use") from error
        with connection:
            yield connection

    def settled(self, ids: Column[int]) -> int:
        """Return the greatest id, after waiting for the table's current writers.

        Whoever has drawn a smaller id has ended, or holds a lock on the table. No writer waits for this.
        """
        deadline = time.monotonic() + BUSY_SECONDS
        with self.apart() as connection:

            def writers() -> set[str]:
                return set(connection.exec_driver_sql(_WRITERS, (ids.table.name,)).scalars())

            greatest, awaited = connection.scalar(select(func.max(ids))) or 0, writers()
            while awaited:
                if time.monotonic() > deadline:
                    raise _busy("a long write is under way")
                time.sleep(0.02)
                awaited &= writers()
        return greatest

    def size(self) -> int:
        with self.apart() as connection:
            return int(connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one())

    def changes(self) -> int | None:
        return self._listener.changes()

    def on_jobs(self, wake: Callable[[], None]) -> None:
        self._listener.on_jobs(wake)

    def close(self) -> None:
        self._listener.close()
        self._engine.dispose()


def _lock(*names: str) -> str:
    digest = hashlib.blake2b(" ".join(names).encode(errors="replace"), digest_size=8).digest()
    return f"pg_advisory_xact_lock({int.from_bytes(digest) >> 1})"


def _busy(why: str) -> exc.OperationalError:
    return exc.OperationalError(None, None, TimeoutError(why))
