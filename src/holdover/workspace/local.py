"""Workspaces on this machine. Git's files are read directly, since running git would cost more than a whole hook."""

import logging
import os
import re

import psutil

from holdover.events import SECOND
from holdover.workspace import Place

log = logging.getLogger(__name__)

_ON_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?^[^\S\n]*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_URL = re.compile(
    r"(?:[\w-]+::)?(?:[a-z][\w+.-]*://)?(?:[^/:@]*:(?!\d+/)[^@]*@(?=[^/]+/)|[^/]*@)?"  # Helper, scheme, credentials.
    r"(?P<host>[^/:@]+)(?::\d+(?=/))?[:/]++(?P<path>[^?#]+?)(?:\.git)?(?<!/)/*+(?:[?#].*)?",
    re.IGNORECASE | re.DOTALL,
)


class LocalWorkspaces:
    def locate(self, folder: str) -> Place:
        if not folder:
            return Place("", "")
        if _ON_WINDOWS.match(folder):
            # From a transcript that was written there. It would be taken to lie in the current folder.
            folder = (folder[0].upper() + folder[1:]).replace("\\", "/").rstrip("/")
            return Place(folder, folder)
        folder = os.path.realpath(folder)
        root = _work_tree(folder)
        if root is None:
            return Place(folder, folder)
        git_dir = _git_dir(root)
        common = os.path.realpath(os.path.join(git_dir, _read(git_dir, "commondir").strip()))
        origin = _ORIGIN.search(_read(common, "config"))
        repository = os.path.dirname(common) if os.path.basename(common) == ".git" else common
        return Place(root, repository, normal_remote(origin[1]) if origin else "", self.branch(root))

    def branch(self, workspace: str) -> str:
        head = _read(_git_dir(workspace), "HEAD").strip() if workspace else ""
        name = head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:10]
        return "" if name == ".invalid" else name  # A reftable repository keeps its branch elsewhere.

    def modified_at(self, path: str) -> int | None:
        try:
            return os.stat(path).st_mtime_ns // 1000
        except (OSError, ValueError) as error:
            log.debug("no file to look at: %s", error)
            return None

    def read(self, path: str) -> str:
        return _read(*os.path.split(path)) if os.path.isfile(path) else ""

    def is_running(self, pid: int, seen_at: int) -> bool:
        try:
            process = psutil.Process(pid)
            # Ids are reused. A process that began after we saw the id is another one.
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= seen_at / SECOND + 2
        except psutil.Error as error:
            log.debug("no process to look at: %s", error)
            return False


def normal_remote(url: str) -> str:
    """One spelling for a repository's SSH and HTTPS addresses, without credentials. Empty for a local path."""
    found = None if url.startswith(("/", ".", "~", "file:")) else _URL.fullmatch(url.strip())
    return f"{found['host']}/{found['path']}".lower() if found else ""


def _work_tree(folder: str) -> str | None:
    if not os.path.isdir(folder):
        return None
    # A repository of dotfiles in the user's home does not make one project of every folder beneath it.
    user_home = os.path.realpath(os.path.expanduser("~"))
    place = folder
    while not os.path.exists(os.path.join(place, ".git")):
        parent = os.path.dirname(place)
        if parent in (place, user_home):
            return None
        place = parent
    return place


def _git_dir(root: str) -> str:
    git = os.path.join(root, ".git")
    return os.path.join(root, _read(root, ".git").removeprefix("gitdir:").strip()) if os.path.isfile(git) else git


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20)
    except OSError as error:
        log.debug("no file to read: %s", error)
        return ""
