"""Opens a database at the current schema. Alembic is imported only when there is something to migrate."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from holdover.errors import HoldoverError
from holdover.store import audit, changes, damage, files, postgresql, text_index, usage_tables  # noqa: F401
from holdover.store.address import Address
from holdover.store.database import Database, cause, fact, new_uid, set_fact
from holdover.store.schema import REVISION, metadata
from holdover.store.sqlite import SqliteDatabase, make_engine, require_features

log = logging.getLogger(__name__)

SCRIPTS = Path(__file__).with_name("migrations")
KEPT_BACKUPS = 2
BACKUP_PREFIX = "before-migration-"


def open_database(address: Address, backups: Path | None) -> Database:
    """Migrate a database if it needs it, and open it. `backups` is None for a database that is itself a copy."""
    migrate(address, backups)
    return connect(address, is_copy=backups is None)


def connect(address: Address, *, is_copy: bool = False) -> Database:
    """Open a database that is known to be at the current schema."""
    try:
        return SqliteDatabase(address, is_copy) if isinstance(address, Path) else postgresql.connect(address)
    except DBAPIError as error:
        raise HoldoverError(f"{address} cannot be opened: {cause(error)}") from error


def revision_of(address: Address) -> str | None:
    """Return the schema's revision, or None for a database that is missing or empty."""
    if isinstance(address, Path):
        try:
            return damage.revision_of(address)
        except files.DamagedError:
            # One that is being made looks emptied for a moment.
            with damage.setting_aside(address), damage.locked(address):
                return damage.revision_of(address)
    with postgresql.connector(address) as connection:
        return postgresql.revision_of(connection, address)


def needs_upgrade(address: Address) -> bool:
    found = revision_of(address)
    return found is not None and _is_older(found, REVISION)


def migrate(address: Address, backups: Path | None, head: str = REVISION, scripts: Path = SCRIPTS) -> None:
    """Create or upgrade the database in one transaction, so that a crash leaves it as it was."""
    if isinstance(address, Path):
        with damage.setting_aside(address) if backups else nullcontext():
            _migrate_file(address, backups, head, scripts)
        return
    with postgresql.connector(address) as connection:
        if postgresql.revision_of(connection, address) == head:
            return
        with _unchanged_on_failure(address, head):
            postgresql.begin_alone(connection)
            # Another server may have done it meanwhile.
            if (found := postgresql.revision_of(connection, address)) != head:
                refuse_newer(address, found, head)
                postgresql.add_pgvector(connection, address)
                _upgrade(connection, head, scripts)
                _finish(connection, head, found)


def refuse_newer(address: Address, found: str | None, head: str = REVISION) -> None:
    """Raise `HoldoverError` if the revision `found` is one that this version does not know."""
    if found is not None and found != head and not _is_older(found, head):
        raise HoldoverError(
            f"{address} was written by a newer Holdover (schema {found}; this one knows {head})."
            " It was left untouched. Upgrade Holdover."
        )


def _migrate_file(path: Path, backups: Path | None, head: str, scripts: Path) -> None:
    require_features()
    with damage.locked(path) as lock:
        found = damage.revision_of(path)
        if backups and damage.aside(path).exists():
            damage.put_away(path, backups)  # The user has put another in its place.
        lock.truncate(0 if found is None else 1)  # A lock that is not empty says that there has been a store.
        if found == head:
            return
        refuse_newer(path, found, head)
        if found is not None and backups:
            _back_up(path, backups, found)
        path.touch(0o600)
        engine = make_engine(path)
        try:
            with _unchanged_on_failure(path, head), engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                # Alembic alters a table by copying it, which the keys that point at it would refuse.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                if found is None and head == REVISION:
                    _create(connection)
                else:
                    _upgrade(connection, head, scripts)
                _finish(connection, head, found)
        finally:
            engine.dispose()
        lock.truncate(1)


@contextmanager
def _unchanged_on_failure(address: Address, head: str) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise HoldoverError(f"could not bring {address} to schema {head}: {cause(error)}. It is unchanged.") from error


def _finish(connection: Connection, head: str, found: str | None) -> None:
    if fact(connection, "origin") is None:
        set_fact(connection, "origin", new_uid())
    connection.commit()
    log.info("the database is at schema %s (was %s)", head, found)


def _is_older(found: str, head: str) -> bool:
    return found.isdecimal() and len(found) == len(head) and found < head


def _back_up(path: Path, backups: Path, revision: str) -> None:
    """Copy the database before a migration. The copy is named by revision, so repeated failures fill no disk."""
    files.copy(path, backups / f"{BACKUP_PREFIX}{revision}.db")
    for old in sorted(backups.glob(f"{BACKUP_PREFIX}*.db"), key=lambda p: p.stat().st_mtime_ns)[:-KEPT_BACKUPS]:
        old.unlink()


def _create(connection: Connection) -> None:
    metadata.create_all(connection)
    text_index.create(connection)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (REVISION,))


def _upgrade(connection: Connection, head: str, scripts: Path) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, head)
