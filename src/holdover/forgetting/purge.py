"""Gets what was erased off the disk: out of the database's files, its copies in the home, the spool and the logs."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from holdover.errors import HoldoverError
from holdover.forgetting import erasure, home_files
from holdover.sessions import fingerprints, markers
from holdover.sessions.markers import FORGOTTEN, Marker
from holdover.store import damage, files, migrate, scratch, shredding
from holdover.store.database import Database, cause

log = logging.getLogger(__name__)

Progress = Callable[[str], None]


def purge(database: Database, home: Path, backups: Path, progress: Progress = lambda _: None) -> None:
    """Rewrite the database and each copy of it in the home. A copy that cannot be rewritten is reported at the end."""
    with database.read() as connection:
        known = markers.every(connection)
    with shredding.holding_writes(database):
        shredding.shred(database, progress)
    scratch.clear_abandoned(database.address.parent if isinstance(database.address, Path) else home)
    # These are of an older schema, and of no use once brought up to this one.
    for path in (*backups.glob(f"{migrate.BACKUP_PREFIX}*"), *backups.glob("*.partial")):
        path.unlink(missing_ok=True)
    problems = []
    for path in list(copies_in(database, home, backups)):
        progress(f"Rewriting the backup {path.name}")
        try:
            _purge_copy(path, known)
        except (HoldoverError, DBAPIError, OSError) as error:
            why = str(error).rstrip(".") if isinstance(error, HoldoverError) else f"{path}: {cause(error)}"
            problems.append(f"{why}. It may hold what was forgotten: delete it, or move it away.")
    if problems:
        raise HoldoverError("\n".join(problems))


def purge_files(database: Database, set_aside: Sequence[Path], partial: Sequence[Path], logs: Sequence[Path]) -> None:
    """Delete the spool's leftovers that may hold what was forgotten, and the logs' lines that name it.

    `set_aside` are events that could not be recorded, and `partial` those whose hook was killed while it wrote.
    """
    with database.read() as connection:
        known = markers.every(connection)
    keys = {marker.session_key for marker in known if marker.reason == FORGOTTEN and marker.session_key}
    texts = [marker.value for marker in known if marker.scope in ("text", "name")]
    for path in set_aside:
        if home_files.has_text(path, lambda held: any(f'"{key}"' in held for key in keys)):
            path.unlink(missing_ok=True)
    for path in (*set_aside, *partial):
        if home_files.has_text(path, lambda held: fingerprints.is_in(held, texts)):
            path.unlink(missing_ok=True)
    for path in logs:
        home_files.drop_lines(path, lambda held: fingerprints.is_in(held, texts))


def bring_in_line(path: Path, known: Sequence[Marker]) -> None:
    """Give a copy of the database these markers, and erase from it what they say was forgotten."""
    with closing(migrate.open_database(path, None)) as copy:
        with copy.write() as connection:
            for marker in known:
                markers.save(connection, marker)
            erasure.enforce(connection)
        if any(marker.reason == FORGOTTEN for marker in known):
            shredding.shred(copy, lambda _: None)


def copies_in(database: Database, home: Path, backups: Path) -> Iterator[Path]:
    """Yield the backups, and every other file that is a store by its contents. A running restore's own are not."""
    # The folder may be a link, which the walk of the home does not follow.
    named = sorted(backups.glob("*.db"))
    yield from named
    for path in dict.fromkeys(
        (*home_files.every(home, database.address), *home_files.every(backups, database.address))
    ):
        if path not in named and not scratch.is_scratch(path) and home_files.is_store(path):
            yield path


def _purge_copy(path: Path, known: Sequence[Marker]) -> None:
    """Apply the markers to one copy. A damaged one is deleted if Holdover set it aside, and otherwise raises."""
    try:
        files.verify(path)
        files.revision_of(path)
    except HoldoverError as error:
        if not path.name.startswith(("before-restore", damage.BACKUP_PREFIX)) and path.suffix != ".partial":
            raise
        log.warning("removing a backup that may hold what was forgotten: %s", error)
        files.remove(path)
    else:
        bring_in_line(path, known)
        Path(f"{path}.lock").unlink(missing_ok=True)
