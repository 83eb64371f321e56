"""Connections and transactions."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    BindParameter,
    ColumnElement,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from holdover.store.schema import facts

BUSY_SECONDS = 10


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


def among(column: ColumnElement[Any], ids: BindParameter[str]) -> ColumnElement[bool]:
    """For hundreds of ids, which `listed` makes one parameter of. SQLAlchemy is slow to expand that many."""
    return column.in_(select(literal_column("value")).select_from(func.json_each(ids)))


def listed(ids: Iterable[int | str]) -> str:
    return json.dumps(list(ids))


def cause(error: BaseException) -> str:
    """What went wrong, without the statement or the data that it carried."""
    if isinstance(error, DBAPIError):
        return str(error.orig)
    return str(error) if isinstance(error, OSError | sqlite3.Error) else type(error).__name__


def make_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None, "check_same_thread": False},
        hide_parameters=True,
        pool_size=3,
        max_overflow=-1,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # With WAL, NORMAL loses nothing when a process dies. A power cut may cost the last commits, never the file.
        for pragma in ("synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=16777216"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = make_engine(path)
        self._writer = self._engine.connect()
        # SQLite's own wait for the lock sleeps in steps of milliseconds, so this process's writers queue here.
        self._writing = threading.Lock()
        self._inode = path.stat().st_ino
        with self.read() as connection:
            self.origin = fact(connection, "origin") or ""

    @contextmanager
    def write(self, key: str | None = None) -> Iterator[Connection]:
        """One transaction, committed on the way out.

        Those with different keys may run side by side, and one without a key runs alone. SQLite runs each alone.
        """
        with self._writing:
            try:
                self._writer.exec_driver_sql("BEGIN IMMEDIATE")
                yield self._writer
                self._writer.commit()
            except BaseException:
                self._writer.rollback()
                # After a failed commit SQLAlchemy takes the transaction to be over, and SQLite may not.
                self._writer.connection.rollback()
                raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which never waits for a writer."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def apart(self) -> Iterator[Connection]:
        """Outside any transaction, for what cannot be done in one."""
        with self._engine.connect() as connection:
            yield connection

    def size(self) -> int:
        """In bytes, with what is yet to be moved from the log into the file."""
        with self.read() as connection:
            pages, each = (connection.exec_driver_sql(f"PRAGMA page_{name}").scalar_one() for name in ("count", "size"))
        return int(pages * each)

    def is_in_place(self) -> bool:
        """False once the file has been deleted or replaced, when writes would go to a file that nobody can open."""
        return self.path.exists() and self.path.stat().st_ino == self._inode

    def close(self) -> None:
        with self._writing:
            self._writer.close()
            self._engine.dispose()


def fact(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(facts.c.value).where(facts.c.name == name))
    return value


def set_fact(connection: Connection, name: str, value: str) -> None:
    statement = upsert(facts).values(name=name, value=value)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"value": value}))
