"""`backup` and `restore`."""

import os
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from holdover.agents import audit, tokens
from holdover.cli.access import caller, opened, tell
from holdover.daemon import control
from holdover.daemon.home import Home
from holdover.errors import HoldoverError
from holdover.events import now
from holdover.forgetting import purging
from holdover.hook import launch
from holdover.sessions import markers
from holdover.store import files
from holdover.store.migrate import open_database


def backup(
    path: Annotated[
        Path | None, typer.Argument(help="A new file, or a folder. Default: the home's backups folder.")
    ] = None,
) -> None:
    """Copy the database, safely while it is in use, and print the copy's path."""
    source = _file_of(Home.from_environment(), "`pg_dump --format custom`, or `holdover export`")
    with opened() as core:
        target = (path or core.home.backups).expanduser()
        if path is None or target.is_dir():
            target = _unused(target, "holdover")
        elif target.exists():
            raise HoldoverError(f"{target} exists already. Name a new file.")
        files.copy(source, target)
    print(target.absolute())


def restore(path: Annotated[Path, typer.Argument(help="A file that `holdover backup` wrote.")]) -> None:
    """Put a backup in the database's place. The current database is kept in the backups folder."""
    home, path = Home.from_environment(), path.expanduser()
    database = _file_of(home, "`pg_restore` into an empty database, or `holdover import`")
    if not path.is_file() or files.revision_of(path) is None:
        raise HoldoverError(f"{path} is not a Holdover backup. Nothing was changed.")
    files.verify(path)
    home.create()
    incoming = database.with_name("restoring.db")
    try:
        files.copy(path, incoming)
        try:
            open_database(incoming, None).close()
        except HoldoverError as error:
            raise HoldoverError(str(error).replace(str(incoming), str(path))) from error
        was_running = _swap(home, database, incoming)
    finally:
        for leftover in incoming.parent.glob(f"{incoming.name}*"):
            leftover.unlink()
    if was_running:
        control.start(home)
    print(f"Restored {path}")


def _file_of(home: Home, instead: str) -> Path:
    if not isinstance(home.database, Path):
        raise HoldoverError(f"the store is on PostgreSQL, at {home.database}. Use {instead}.")
    return home.database


def _swap(home: Home, database: Path, incoming: Path) -> bool:
    """Holds the daemon's lock meanwhile, so that hooks spool. Returns whether a daemon had to be stopped."""
    was_running = False
    while (lock := launch.take_lock(str(home))) is None:
        was_running |= control.stop(home)
    try:
        if database.exists():
            _carry_markers(home, database, incoming)
            files.move(database, kept := _unused(home.backups, "before-restore"))
            tell(f"The previous database is kept as {kept}")
        files.move(incoming, database)
    finally:
        os.close(lock)
    return was_running


def _carry_markers(home: Home, database: Path, incoming: Path) -> None:
    """What was hidden since the backup stays hidden, and no forgotten text or revoked token comes back."""
    try:
        files.verify(database)
        with closing(open_database(database, home.backups)) as current, current.read() as connection:
            hidden, granted, changes = markers.every(connection), tokens.every(connection), audit.rows(connection)
    except HoldoverError as error:
        tell(f"Nothing is taken over from the current database: {error}")
        return
    purging.bring_in_line(incoming, hidden)
    with closing(open_database(incoming, None)) as restored, restored.write() as connection:
        tokens.replace_all(connection, granted)
        audit.adopt(connection, changes)
        audit.record(connection, caller(), "restore", now())


def _unused(folder: Path, stem: str) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S")
    names = (folder / f"{stem}-{stamp}{f'-{n}' if n else ''}.db" for n in range(1000))
    return next(name for name in names if not name.exists())
