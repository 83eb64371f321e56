"""Asks git what is committed and what is not. A hook may be waiting, so a slow repository gets no answer."""

import logging
import os
import subprocess
import time

from holdover import gitdir
from holdover.events import SECOND
from holdover.workspace import GitStatus
from holdover.workspace.git_log import GIT_OPTIONS, git_environment

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 0.4
_COMMITS = 5
# Longer settings may not have been read to their end.
_LONGEST_SETTINGS = 500_000
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", "--untracked-files=normal")


def git_status(workspace: str, since: int) -> GitStatus | None:
    """Return the work tree's changes and its commits since that time. Return None if git has no answer."""
    if not os.path.exists(os.path.join(workspace, ".git")) or _may_name_a_filter(workspace):
        return None
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    try:
        entries = [entry for entry in _run(workspace, _STATUS, deadline).split("\0") if entry]
    except (OSError, subprocess.SubprocessError) as error:
        log.debug("git has no status for %s: %s", workspace, error)
        return None
    changed = [entry[3:] for entry in entries if "D" not in entry[:2]]
    commits = _commits(workspace, since, deadline) if _may_have_moved(workspace, since) else []
    return GitStatus(changed, len(entries) - len(changed), commits)


def _commits(workspace: str, since: int, deadline: float) -> list[tuple[str, str]]:
    asked = (
        "rev-list",
        "--first-parent",
        f"-{_COMMITS}",
        f"--max-age={since // SECOND + 1}",
        "--pretty=oneline",
        "HEAD",
        "--",
    )
    try:
        lines = _run(workspace, asked, deadline).split("\n")
    except (OSError, subprocess.SubprocessError) as error:
        log.debug("git has no log for %s: %s", workspace, error)
        return []
    return [(name, subject) for name, _, subject in (line.partition(" ") for line in lines) if name]


def _may_name_a_filter(workspace: str) -> bool:
    """Return whether the repository's own settings may name a program that `git status` would run on its files."""
    checkout = gitdir.checkout_at(workspace)
    shared, own = gitdir.read(checkout.common_dir, "config"), gitdir.read(gitdir.git_dir(workspace), "config.worktree")
    settings = "".join(f"{shared}{own}".lower().split())
    return "[filter" in settings or "[include" in settings or len(shared) + len(own) > _LONGEST_SETTINGS


def _may_have_moved(workspace: str, since: int) -> bool:
    """Return False if git's log of HEAD is older than that time, which spares a second process."""
    try:
        return os.stat(os.path.join(gitdir.git_dir(workspace), "logs", "HEAD")).st_mtime_ns // 1000 >= since
    except OSError:
        return True


def _run(workspace: str, arguments: tuple[str, ...], deadline: float) -> str:
    done = subprocess.run(
        ["git", *GIT_OPTIONS, "-C", workspace, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=git_environment(workspace),
        timeout=max(deadline - time.monotonic(), 0.01),
        check=True,
    )
    return done.stdout.decode(errors="replace")
