"""Tells how a work tree's HEAD has moved, from its reflog, and whether a file has been committed."""

import logging
import os
import re
import subprocess

from holdover import gitdir
from holdover.events import SECOND
from holdover.workspace import HeadMove
from holdover.workspace.git_log import GIT_OPTIONS, git_environment

log = logging.getLogger(__name__)

_TAIL_BYTES = 4096
_GIT_SECONDS = 0.25
_ENTRY = re.compile(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^>\t]*> (\d{1,12}) [+-]\d{4}\t?(.*)")
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")


def moved_at(workspace: str) -> int:
    """Return when HEAD last moved, or 0 if git keeps no reflog there."""
    try:
        return os.stat(_reflog(workspace)).st_mtime_ns // 1000
    except (OSError, ValueError):
        return 0


def moves(workspace: str) -> list[HeadMove]:
    """Return the latest moves, the oldest first, without those that left HEAD as it was."""
    try:
        with open(_reflog(workspace), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            lines = file.read().decode(errors="replace").splitlines()
    except OSError:
        return []
    found = []
    for entry in filter(None, map(_ENTRY.fullmatch, lines)):
        old, new, seconds, what = entry.groups()
        checkout = _CHECKOUT.fullmatch(what)
        if old != new or (checkout and checkout[1] != checkout[2]):
            found.append(HeadMove(int(seconds) * SECOND, new[:7], what))
    return found


def is_committed_since(workspace: str, path: str, at: int) -> bool:
    """Return whether a commit from that time on has changed a file. If git cannot tell in time, it is taken to have."""
    if moved_at(workspace) < at:
        return False
    since = f"--max-age={at // SECOND}"
    command = ["git", *GIT_OPTIONS, "-C", workspace, "rev-list", "-1", since, "HEAD", "--", path]
    environment = git_environment(workspace) | {"GIT_LITERAL_PATHSPECS": "1"}
    try:
        done = subprocess.run(command, capture_output=True, env=environment, timeout=_GIT_SECONDS, check=True)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        log.debug("git did not say whether a file is committed: %s", type(error).__name__)
        return True
    return bool(done.stdout.strip())


def _reflog(workspace: str) -> str:
    return os.path.join(gitdir.git_dir(workspace), "logs", "HEAD")
