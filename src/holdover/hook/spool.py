"""Keeps the deliveries that wait for the daemon: one scrubbed frame to a file, named so that they sort by time."""

import contextlib
import os

FOLDER = "spool"
WAITING = ".event"
SET_ASIDE = ".failed"


def write(home: str, name: str, frame: bytes) -> None:
    folder = os.path.join(home, FOLDER)
    os.makedirs(folder, 0o700, exist_ok=True)
    partial = os.path.join(folder, name + ".partial")
    try:
        with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(frame)
        os.rename(partial, os.path.join(folder, name + WAITING))
    finally:
        with contextlib.suppress(FileNotFoundError):  # It was renamed.
            os.unlink(partial)


def withdraw(home: str, name: str) -> None:
    """Remove a delivery that has reached the daemon after all."""
    with contextlib.suppress(FileNotFoundError):  # The daemon has recorded it, or it was never written.
        os.unlink(os.path.join(home, FOLDER, name + WAITING))


def read(path: str) -> tuple[list[bytes], bytes]:
    """Return a spooled frame's head and body."""
    with open(path, "rb") as file:
        head, body = map(int, file.readline(32).split())
        return file.read(head).split(b"\0"), file.read(body)


def retry_set_aside(home: str) -> None:
    """Put the deliveries that could not be recorded back among those that wait."""
    for path in listing(home, SET_ASIDE):
        os.rename(path, path.removesuffix(SET_ASIDE) + WAITING)


def listing(home: str, suffix: str = WAITING) -> list[str]:
    """Return the paths of the spooled deliveries, the oldest first."""
    folder = os.path.join(home, FOLDER)
    if not os.path.isdir(folder):
        return []
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
