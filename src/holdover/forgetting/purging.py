"""Gets what has been erased off the disk: out of the database's files, the backups and the spool."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from holdover.errors import HoldoverError
from holdover.forgetting import erasing
from holdover.sessions import fingerprints, markers
from holdover.sessions.markers import FORGOTTEN, Marker
from holdover.store import damage, files, migrate, shredding
from holdover.store.database import Database

log = logging.getLogger(__name__)

Progress = Callable[[str], None]


def purge(database: Database, backups: Path, leftovers: Sequence[Path], progress: Progress = lambda _: None) -> None:
    """`leftovers` are files of events that could not be recorded."""
    with database.read() as connection:
        known = markers.every(connection)
    with shredding.holding_writes(database):
        shredding.shred(database, progress)
    for path in sorted(backups.glob("*.db")):
        if not path.name.startswith(migrate.BACKUP_PREFIX):
            progress(f"Rewriting the backup {path.name}")
            _purge_backup(path, known)
    # These are of an older schema, and of no use once brought up to this one.
    for path in (*backups.glob(f"{migrate.BACKUP_PREFIX}*"), *backups.glob("*.partial"), *backups.glob("*.lock")):
        path.unlink(missing_ok=True)
    keys = {marker.session_key for marker in known if marker.reason == FORGOTTEN and marker.session_key}
    texts = [marker.value for marker in known if marker.scope == "text"]
    for path in leftovers:
        held = path.read_bytes().decode(errors="replace").replace("\\n", " ")
        if any(f'"{key}"' in held for key in keys) or fingerprints.is_in(held, texts):
            path.unlink()


def bring_in_line(path: Path, known: Sequence[Marker]) -> None:
    """Gives a copy of the database these markers, and takes out of it what they say was forgotten."""
    with closing(migrate.open_database(path, None)) as copy:
        with copy.write() as connection:
            for marker in known:
                markers.save(connection, marker)
            erasing.enforce(connection)
        if any(marker.reason == FORGOTTEN for marker in known):
            shredding.shred(copy, lambda _: None)


def _purge_backup(path: Path, known: Sequence[Marker]) -> None:
    try:
        files.verify(path)
        files.revision_of(path)
    except HoldoverError as error:
        if not path.name.startswith(("before-restore", damage.BACKUP_PREFIX)):
            raise HoldoverError(f"{error}. It may hold what was forgotten: delete it, or move it away.") from error
        log.warning("removing a backup that may hold what was forgotten: %s", error)
        for part in path.parent.glob(f"{path.name}*"):
            part.unlink()
    else:
        bring_in_line(path, known)
