"""Takes the lock that editors share among themselves, and OpenClaw's own lock files."""

import fcntl
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from holdover.editor import files
from holdover.editor.errors import OvertakenError
from holdover.editor.folders import AgentFolder
from holdover.editor.records import iso
from holdover.errors import ConflictError

log = logging.getLogger(__name__)

# The ages at which OpenClaw takes a lock over.
INDEX_SECONDS = 30
TRANSCRIPT_SECONDS = 30 * 60

INDEX_WAIT_SECONDS = 3
POLL_SECONDS = 0.01
_EDITOR_SECONDS = 60
_OWNER = "holdover"


@contextmanager
def editing(folder: AgentFolder) -> Iterator[None]:
    """Hold the lock that allows one editor at a time among an agent's sessions, which share an index.

    A killed process lets go of it.
    """
    descriptor, deadline = os.open(folder.path, os.O_RDONLY), time.monotonic() + _EDITOR_SECONDS
    try:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise ConflictError(f"other edits have kept {folder.path} locked for a minute") from None
                time.sleep(POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def lock_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def is_held(path: Path, seconds: float, *, trust_pid: bool = True) -> bool:
    """True if OpenClaw has the file locked. The pid of a gateway in another container means nothing here."""
    lock = lock_of(path)
    try:
        written, age = lock.read_bytes(), time.time() - lock.stat().st_mtime
    except FileNotFoundError:
        return False
    try:
        holder = json.loads(written)
        age = time.time() - datetime.fromisoformat(holder["createdAt"]).timestamp()
        return holder.get("owner") != _OWNER and age < seconds and (not trust_pid or _is_alive(holder))
    except (ValueError, TypeError, KeyError) as error:
        log.debug("%s is judged by its age: %r", lock, error)
        # An empty one is being written just now, or its writer was killed.
        return age < (seconds if written else INDEX_SECONDS)


def _is_alive(holder: dict[str, Any]) -> bool:
    try:
        if psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE:
            return False
    except (psutil.NoSuchProcess, OverflowError):
        return False
    except psutil.AccessDenied:
        return True
    started = _start_time(holder["pid"])
    return started is None or holder.get("starttime") in (None, started)


def _start_time(pid: int) -> int | None:
    """Return when a process started, in clock ticks, as OpenClaw notes it to spot a reused pid. Only Linux says."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    except OSError:
        return None


@contextmanager
def holding(path: Path, seconds: float, wait: float, *, trust_pid: bool = True) -> Iterator[None]:
    """Hold OpenClaw's lock on a file, waiting up to `wait` seconds. A lock older than `seconds` is stale.

    The caller has the editing lock, so any lock of Holdover's that is found was left by a dead editor.
    """
    lock, deadline = lock_of(path), time.monotonic() + wait
    holder = {"pid": os.getpid(), "createdAt": iso(datetime.now(UTC)), "owner": _OWNER}
    content = json.dumps(holder).encode()
    while not _create(lock, content):
        found = files.version(lock)
        if not is_held(path, seconds, trust_pid=trust_pid) and found and found == files.version(lock):
            log.info("removing the stale lock %s", lock)
            lock.unlink(missing_ok=True)
        elif time.monotonic() > deadline:
            failure = ConflictError if wait else OvertakenError
            raise failure(f"OpenClaw holds {lock.name}. Nothing was changed; try again when its turn is over.")
        else:
            time.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        # Newer gateways take over any lock that is not OpenClaw's, so it may be theirs by now.
        try:
            if lock.read_bytes() == content:
                lock.unlink()
        except OSError as error:
            log.info("%s was not released: %s", lock, error)


def _create(lock: Path, content: bytes) -> bool:
    try:
        descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    except FileExistsError:
        return False
    try:
        os.write(descriptor, content)
        os.fchmod(descriptor, 0o644)
    except OSError:
        lock.unlink()
        raise
    finally:
        os.close(descriptor)
    return True
