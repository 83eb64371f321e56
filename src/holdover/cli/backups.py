"""The `backup`, `restore` and `repair` commands, which work on the SQLite file."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from holdover.access import audit, tokens
from holdover.app import settings
from holdover.app.home import Home
from holdover.app.wiring import wire
from holdover.archive import corrections
from holdover.archive.repair import repair_into
from holdover.cli.access import caller, opened, remove_old_secrets, tell
from holdover.daemon import control, rescrub
from holdover.errors import HoldoverError
from holdover.events import now
from holdover.forgetting import purge
from holdover.hook import error_flags, launch
from holdover.sessions import markers
from holdover.store import damage, files, scratch
from holdover.store.migrate import open_database
from holdover.store.salvage import keep_ids_unused, salvage
from holdover.team import after_restore
from holdover.text.words import counted
from holdover.workspace.absent import AbsentWorkspaces
from holdover.workspace.local import LocalWorkspaces

# What a new store must not lose without a word.
_ADVICE_IF_LOST = {
    "markers": "What you had forgotten or hidden may come back from transcripts: forget it again.",
    "agents": "Check who is isolated with `holdover agent`.",
    "grants": "Check who may enter each vault with `holdover vault`.",
    "shares": "Check which projects are shared with `holdover status`.",
    "tokens": "Some tokens may no longer work: see `holdover token list`.",
}


def backup(
    path: Annotated[
        Path | None, typer.Argument(help="A new file, or a folder. Default: the home's backups folder.")
    ] = None,
) -> None:
    """Copy the database, safely while it is in use, and print the copy's path."""
    source = _file_of(Home.from_environment(), "`pg_dump --format custom`, or `holdover export`")
    with opened() as services:
        target = (path or services.home.backups).expanduser()
        if path is None or target.is_dir():
            target = files.unused(target, "holdover")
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
    with scratch.making(database, "restoring") as incoming:
        files.copy(path, incoming)
        try:
            open_database(incoming, None).close()
        except HoldoverError as error:
            raise HoldoverError(str(error).replace(str(incoming), str(path))) from error
        with _daemon_held(home):
            _carry_over(_current(database), incoming)
            _swap(incoming, database, files.unused(home.backups, "before-restore"))
            _rescrub(home)
    print(f"Restored {path}")


def _rescrub(home: Home) -> None:
    """Apply today's rules for secrets to the restored database, and to the one that it replaced."""
    with closing(open_database(home.database, home.backups)) as database:
        with database.write() as connection:
            rescrub.ask_again(connection)
        try:
            services = wire(home, database)
        except HoldoverError as error:
            tell(f"Secrets that an earlier version stored are removed once the settings can be read: {error}")
        else:
            remove_old_secrets(services)


def repair() -> None:
    """Make a new database of all that can be read of a damaged one, which is kept in the backups folder."""
    home = Home.from_environment()
    database = _file_of(home, "PostgreSQL's own tools")
    if _current(database) is None:
        raise HoldoverError(f"there is no database at {database}.")
    home.create()
    workspaces = AbsentWorkspaces() if settings.load(home.config)[0].is_team_server else LocalWorkspaces()
    with _daemon_held(home), scratch.making(database, "repairing") as incoming:
        source = _current(database) or database
        repaired, has_lost_log = repair_into(source, incoming, workspaces, now()), damage.has_bad_log(source)
        if repaired.lost or has_lost_log:
            with closing(open_database(incoming, None)) as new, new.write() as connection:
                after_restore.start_over(connection, has_lost_changes="changes" in repaired.lost)
        _swap(incoming, database, files.unused(home.backups, damage.BACKUP_PREFIX))
    kept = counted(repaired.sessions, "session"), counted(repaired.events, "event")
    print(f"The new store has {', '.join(kept)} and {counted(repaired.memories, 'memory', 'memories')}.")
    if has_lost_log:
        print("The database's log could not be read, so the latest changes are lost. Repeat any recent `forget`.")
    if repaired.lost:
        what = f"Part of these tables was lost: {', '.join(repaired.lost)}."
        print(what if repaired.events or repaired.memories else "No event and no memory could be read.")
        print(
            "\n".join(
                (*(advice for table, advice in _ADVICE_IF_LOST.items() if table in repaired.lost), _refill_advice(home))
            )
        )
    else:
        print("Every table could be read. `holdover import` adds whatever else the harnesses' transcripts hold.")


def latest_backup(home: Home) -> Path | None:
    return max(home.backups.glob("holdover-*.db"), key=lambda path: path.stat().st_mtime, default=None)


def _refill_advice(home: Home) -> str:
    """Return advice on how to get back what a repair has lost."""
    advice = "`holdover import` reads the harnesses' transcripts again."
    backup = latest_backup(home)
    return f"{advice} `holdover restore {backup}` goes back instead." if backup else advice


def _file_of(home: Home, instead: str) -> Path:
    """Return the database's file. On PostgreSQL, raise an error that recommends `instead`."""
    if not isinstance(home.database, Path):
        raise HoldoverError(f"the store is on PostgreSQL, at {home.database}. Use {instead}.")
    return home.database


def _current(database: Path) -> Path | None:
    """Return the database's file, or the one that was set aside as damaged, or None if there is neither."""
    return next((path for path in (database, damage.aside(database)) if path.exists()), None)


@contextmanager
def _daemon_held(home: Home) -> Iterator[None]:
    """Hold the daemon's lock, so that hooks spool. A daemon that had to be stopped is started again afterwards."""
    was_running = False
    while (lock := launch.take_lock(str(home))) is None:
        was_running |= control.stop(home)
    try:
        yield
        error_flags.clear(str(home))
    finally:
        os.close(lock)
    if was_running:
        control.start(home)


def _swap(incoming: Path, database: Path, kept: Path) -> None:
    """Put `incoming` in the database's place, and move the old one to `kept`.

    At no moment is there neither a database nor one set aside, which would be taken for a new home.
    """
    with damage.locked(database):
        if database.exists():
            if damage.aside(database).exists():
                damage.put_away(database, kept.parent)
                kept = files.unused(kept.parent, damage.BACKUP_PREFIX)
            files.move(database, damage.aside(database))
        files.move(incoming, database)
        if damage.aside(database).exists():
            files.move(damage.aside(database), kept)
            tell(f"The previous database is kept as {kept}")


def _carry_over(current: Path | None, incoming: Path) -> None:
    """Copy the user's later decisions from the current database into the one being restored.

    What is shared stays as the user has it now; where that cannot be read, nothing is shared.
    """
    readable, lost = incoming.with_name(f"{incoming.name}.current"), None
    try:
        tables = "markers", "tokens", "audit", "sessions", *corrections.TABLES, *after_restore.TABLES
        lost = salvage(current, readable, only=tables) if current else None
    except HoldoverError as error:
        tell(f"Nothing is taken over from the current database: {error}")
    if lost is not None:
        keep_ids_unused(readable, incoming)
        _carry_markers(readable, incoming, lost)
        _carry_corrections(readable, incoming, lost)
    with closing(open_database(incoming, None)) as restored, restored.write() as connection:
        if lost is None or "shares" in lost:
            ended = after_restore.stop(connection, now())
        else:
            with closing(open_database(readable, None)) as source, source.read() as present:
                ended = after_restore.carry(present, connection, now())
        after_restore.start_over(connection, has_lost_changes="changes" in (lost or ()))
    for repository in ended:
        tell(f"{repository} was shared when the backup was made, and is not now. `holdover share` shares it again.")


def _carry_corrections(readable: Path, incoming: Path, lost: list[str]) -> None:
    """Keep superseded what a person has superseded since the backup."""
    with (
        closing(open_database(readable, None)) as source,
        closing(open_database(incoming, None)) as target,
        source.read() as present,
    ):
        try:
            with target.write() as restored:
                count = corrections.carry(present, restored)
        except (ValueError, TypeError):  # SQLite has no checksums, so a damaged row may be there and make no sense.
            count, lost = 0, ["memories"]
    if count:
        tell(f"Kept your later corrections of {counted(count, 'memory', 'memories')}.")
    if "memories" in lost:
        tell("The current database is damaged, so what you superseded since the backup may be current again.")


def _carry_markers(readable: Path, incoming: Path, lost: list[str]) -> None:
    """Copy over the markers, tokens and audit log, so that no hidden or forgotten text or revoked token comes back."""
    with closing(open_database(readable, None)) as source, source.read() as connection:
        hidden, granted, changes = markers.every(connection), tokens.listing(connection), audit.rows(connection)
    if "markers" in lost:
        tell("The current database is damaged, so what was forgotten since the backup may be back: forget it again.")
    if "tokens" in lost:
        tell("The tokens are the backup's. Check them with `holdover token list`.")
    purge.bring_in_line(incoming, hidden)
    with closing(open_database(incoming, None)) as restored, restored.write() as connection:
        if "tokens" not in lost:
            tokens.replace_all(connection, granted)
        audit.adopt(connection, changes)
        audit.record(connection, caller(), "restore", now())
