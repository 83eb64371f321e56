"""Opens a database at the current schema. Alembic is imported only when there is something to migrate."""

import fcntl
import logging
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from holdover.errors import HoldoverError
from holdover.store import files, text_index, use  # noqa: F401  `use` adds its tables to the metadata.
from holdover.store.database import Database, cause, fact, make_engine, new_uid, set_fact
from holdover.store.schema import REVISION, metadata

log = logging.getLogger(__name__)

SCRIPTS = Path(__file__).with_name("migrations")
KEPT_BACKUPS = 2
BACKUP_PREFIX = "before-migration-"


def open_database(path: Path, backups: Path | None) -> Database:
    """`backups` is None for a database that is itself a copy."""
    migrate(path, backups)
    try:
        return Database(path)
    except DBAPIError as error:
        raise HoldoverError(f"{path} cannot be opened: {cause(error)}") from error


def needs_upgrade(path: Path) -> bool:
    found = files.revision_of(path)
    return found is not None and _is_older(found, REVISION)


def migrate(path: Path, backups: Path | None, head: str = REVISION, scripts: Path = SCRIPTS) -> None:
    """Creates or upgrades the database in one transaction, so that a crash leaves it as it was."""
    with Path(f"{path}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        found = files.revision_of(path)
        if found == head:
            return
        if found is not None:
            if not _is_older(found, head):
                raise HoldoverError(
                    f"{path} was written by a newer Holdover (schema {found}; this one knows {head})."
                    " It was left untouched. Upgrade Holdover."
                )
            if backups:
                _back_up(path, backups, found)
        path.touch(0o600)
        engine = make_engine(path)
        try:
            with engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                # Alembic alters a table by copying it, which the keys that point at it would refuse.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                if found is None and head == REVISION:
                    _create(connection)
                else:
                    _upgrade(connection, head, scripts)
                if fact(connection, "origin") is None:
                    set_fact(connection, "origin", new_uid())
                connection.commit()
        except DBAPIError as error:
            raise HoldoverError(f"could not bring {path} to schema {head}: {cause(error)}. It is unchanged.") from error
        finally:
            engine.dispose()
        log.info("the database is at schema %s (was %s)", head, found)


def _is_older(found: str, head: str) -> bool:
    return found.isdecimal() and len(found) == len(head) and found < head


def _back_up(path: Path, backups: Path, revision: str) -> None:
    """Named by revision, so that a migration which keeps failing does not fill the disk."""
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
