"""Connections and transactions, and the few statements that the two databases spell differently."""

import json
import os
import re
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import BindParameter, Boolean, Column, ColumnElement, Connection, Table, bindparam, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from holdover.store.address import Address
from holdover.store.prepared import Prepared
from holdover.store.schema import facts

BUSY_SECONDS = 10
AT_COMMIT, HAS_JOBS = "at_commit", "has_jobs"
"""In a connection's `info`, for the length of a transaction."""
_FACT = Prepared(select(facts.c.value).where(facts.c.name == bindparam("name")))


def new_uid() -> str:
    """A UUID of version 7. These sort by time, so their index grows at one end."""
    digits = f"{time.time_ns() // 1_000_000:012x}7{os.urandom(2).hex()[:3]}8{os.urandom(8).hex()[:15]}"
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def made_at(uid: str) -> int | None:
    """When `new_uid` made it. None for any other id."""
    return int(uid[:13].replace("-", ""), 16) * 1000 if re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-7", uid) else None


def upsert(table: Table) -> sqlite.Insert:
    """An INSERT that can say ON CONFLICT."""
    return sqlite.insert(table)


class Among(FunctionElement[bool]):
    type, inherit_cache, _is_implicitly_boolean = Boolean(), True, True


@compiles(Among)
def _among(element: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(each, **options) for each in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({ids}))"


def among(column: ColumnElement[Any], ids: BindParameter[str]) -> ColumnElement[bool]:
    """For hundreds of ids, which `listed` makes one parameter of. SQLAlchemy is slow to expand that many."""
    return Among(column, ids)


def listed(ids: Iterable[int | str]) -> str:
    return json.dumps(list(ids))


def cause(error: BaseException) -> str:
    """What went wrong, without the statement or the data that it carried."""
    if isinstance(error, DBAPIError):
        # PostgreSQL's further lines quote the row.
        return str(error.orig).partition("\n")[0]
    return str(error) if isinstance(error, OSError | sqlite3.Error) else type(error).__name__


class Database(ABC):
    address: Address
    origin: str
    is_shared = False
    """Whether other servers may be at work on it."""
    after_write: Callable[[float], None] | None = None
    """On SQLite, told for how many seconds each transaction had the lock."""

    @abstractmethod
    def write(self, key: str | None = None) -> AbstractContextManager[Connection]:
        """One transaction, committed on the way out.

        Those with different keys may run side by side, and one without a key runs alone. SQLite runs each alone.
        """

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view, which never waits for a writer."""

    @abstractmethod
    def apart(self) -> AbstractContextManager[Connection]:
        """Outside any transaction, for what cannot be done in one."""

    @abstractmethod
    def settled(self, ids: Column[int]) -> int:
        """The greatest id, once no smaller one can still be committed. A cursor may go this far in a later `read`."""

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def close(self) -> None: ...

    def is_in_place(self) -> bool:
        return True

    def changes(self) -> int | None:
        """A number that moves with every commit, on any server. None if the only way to know is to look."""
        return None

    def on_jobs(self, wake: Callable[[], None]) -> None:  # noqa: B027
        """Asks to be woken when another process leaves a job, if the database can tell."""


def is_postgresql(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def take_turns(connection: Connection, name: str) -> None:
    """From here to its end, this transaction is the only one that has said `name`, whatever their keys."""
    if connection.info.get(AT_COMMIT) is not None:
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))


def at_commit(connection: Connection, row: tuple[str, ...], step: Callable[[], object], rank: int = 0) -> bool:
    """Puts off a change to a row that transactions with different keys share. False if this one runs alone.

    They would queue for such a row, or deadlock. So these changes come last, and in the order of `row`. Of
    several for one row, only the first of the lowest `rank` is made.
    """
    steps = connection.info.get(AT_COMMIT)
    if steps is not None and (row not in steps or rank < steps[row][0]):
        steps[row] = rank, step
    return steps is not None


def fact(connection: Connection, name: str) -> str | None:
    value: str | None = _FACT.scalar(connection, {"name": name})
    return value


def set_fact(connection: Connection, name: str, value: str) -> None:
    statement = upsert(facts).values(name=name, value=value)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"value": value}))
