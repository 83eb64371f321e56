"""Writes into OpenClaw's folders: whole or not at all, and so that the gateway's user can go on using them."""

import logging
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

# Only the holder of an agent's editing lock writes, so one name will do, and what a killed writer left is replaced.
_TEMPORARY = ".holdover.tmp"

Version = tuple[int, int, int] | None


def version(path: Path) -> Version:
    """Return a value that changes when the file is written to or replaced, or None if it is missing."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def adopt(target: int | Path, like: os.stat_result) -> None:
    """Give a file the owner of another. Only root can do that for another user's, so a failure is only logged."""
    own = os.stat(target)
    if (own.st_uid, own.st_gid) != (like.st_uid, like.st_gid):
        try:
            os.chown(target, like.st_uid, like.st_gid)
        except PermissionError as error:
            log.warning("a new file cannot be given to user %d and group %d: %s", like.st_uid, like.st_gid, error)


@contextmanager
def staged(folder: Path, parts: Iterable[bytes], like: Path) -> Iterator[Path]:
    """Yield a temporary file that is already on the disk, to be renamed.

    It has the owner of `like` and, if that is a file, its mode.
    """
    temporary, status = folder / _TEMPORARY, like.stat()
    temporary.unlink(missing_ok=True)
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", 1 << 20) as file:
            adopt(file.fileno(), status)
            os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode) if stat.S_ISREG(status.st_mode) else 0o600)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Flush a folder's entries to the disk, so that a rename in it survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write(path: Path, parts: Iterable[bytes], like: Path) -> None:
    """Write a file atomically, with the owner and mode of `like`."""
    with staged(path.parent, parts, like) as temporary:
        temporary.replace(path)
    sync_folder(path.parent)


def make_folder(path: Path) -> None:
    """Create a private folder and its missing parents, each with the owner of the folder above it."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
        adopt(path, path.parent.stat())
