"""Reads git's own files, since running git would cost more than a whole hook. Nothing here writes.

The hook uses this module, so it imports only the standard library.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_ORIGIN = r'(?m)\[remote "origin"\][^\[]*?^[^\S\n]*url\s*=\s*"?([^"\r\n]+)'
_URL = (
    r"(?is)(?:[\w-]+::)?(?:[a-z][\w+.-]*://)?"  # Helper and scheme.
    r"(?:[^/:@]*:(?!\d+/)[^@]*@(?=[^/]+/)|[^/]*@)?"  # Credentials.
    r"(?P<host>[^/:@]+)(?::\d+(?=/))?[:/]++(?P<path>[^?#]+?)(?:\.git)?(?<!/)/*+(?:[?#].*)?"
)
# Git makes these with a repository and seldom changes them, and no git command changes all four.
_MADE_ONCE = ("description", "hooks", "refs/tags", "objects/info")


class Fingerprint(NamedTuple):
    """Tells one clone from another, whatever it is called and whether or not it has a commit or a remote.

    A commit would not do, since projects begun from one template share theirs. Nor would the inode alone, which the
    file system hands to the next folder once this one is deleted.
    """

    device: int
    inode: int
    times: tuple[int, ...]
    """When each of `_MADE_ONCE` was last modified, in nanoseconds. 0 for one that is missing."""

    def __str__(self) -> str:
        return "-".join(map(str, (self.device, self.inode, *self.times)))

    @classmethod
    def parse(cls, text: str) -> "Fingerprint":
        """Reverse `str`. Raises ValueError for any other text."""
        device, inode, *times = map(int, text.split("-"))
        return cls(device, inode, tuple(times))

    @property
    def made_at(self) -> int:
        """A time by which the clone existed, in microseconds."""
        return min(filter(None, self.times), default=0) // 1000

    def shares_times(self, other: "Fingerprint") -> bool:
        """True for the same clone, and for a copy of it that kept its files' times."""
        return any(mine and mine == theirs for mine, theirs in zip(self.times, other.times, strict=False))

    def is_same(self, other: "Fingerprint | None") -> bool:
        """True for the very same folder. The device is left out, since its number may change at a restart."""
        return other is not None and self.inode == other.inode and self.shares_times(other)


class Checkout(NamedTuple):
    """A folder that holds a `.git`."""

    root: str
    git_dir: str
    common_dir: str
    """The git folder that all worktrees of the clone share."""

    @property
    def repository(self) -> str:
        """The main checkout; or the git folder, for a bare repository or a submodule."""
        return os.path.dirname(self.common_dir) if os.path.basename(self.common_dir) == ".git" else self.common_dir

    @property
    def is_linked(self) -> bool:
        """True for a worktree that `git worktree add` made."""
        return self.git_dir != self.common_dir

    @property
    def main_folder(self) -> str:
        """The folder that a user means by "this repository", from any of its worktrees."""
        if not self.is_linked:
            return self.root
        if work_tree := re.search(r'(?m)^[^\S\n]*worktree\s*=\s*"?([^"\r\n]+)', read(self.common_dir, "config")):
            return os.path.realpath(os.path.join(self.common_dir, work_tree[1]))  # A submodule's.
        return top_folder(self.repository)


def checkouts_above(path: str) -> Iterator[Checkout]:
    """Yield each checkout that holds a real path, the innermost first. The path need not exist."""
    while True:
        if os.path.exists(os.path.join(path, ".git")):
            yield checkout_at(path)
        parent = os.path.dirname(path)
        if parent == path:
            return
        path = parent


def checkout_at(root: str) -> Checkout:
    """Follow a folder's `.git` to the git folders that it leads to."""
    own = os.path.realpath(git_dir(root))
    if shared := read(own, "commondir").strip():
        return Checkout(root, own, os.path.realpath(os.path.join(own, shared)))
    parent = os.path.dirname(own)
    if os.path.basename(parent) == "worktrees" and not os.path.isdir(own):
        return Checkout(root, own, os.path.dirname(parent))  # Its repository has moved, and left the link broken.
    return Checkout(root, own, own)


def git_dir(root: str) -> str:
    """Return a checkout's own git folder, which holds its HEAD."""
    git = os.path.join(root, ".git")
    return os.path.join(root, read(root, ".git").removeprefix("gitdir:").strip()) if os.path.isfile(git) else git


def common_dir_of(folder: str) -> str | None:
    """Return the shared git folder of a checkout or a bare repository. None if the folder itself is neither."""
    if os.path.exists(os.path.join(folder, ".git")):
        return checkout_at(folder).common_dir
    is_bare = os.path.isfile(os.path.join(folder, "HEAD")) and os.path.isdir(os.path.join(folder, "objects"))
    return folder if is_bare else None


def top_folder(repository: str) -> str:
    """Return the folder around a bare repository that is tucked into one, as `shop/.bare` is; or else its own."""
    parent, name = os.path.split(repository)
    if name in (".bare", ".git"):
        return parent
    is_tucked_in = os.path.isfile(os.path.join(parent, ".git")) and checkout_at(parent).git_dir == repository
    return parent if is_tucked_in else repository


def project_name(repository: str) -> str:
    """Return what a repository is called: `shop` for `shop`, `shop.git` and `shop/.bare`."""
    return os.path.basename(top_folder(repository)).removesuffix(".git")


def linked_worktrees(common_dir: str) -> list[str]:
    """List the worktrees that git has on record, among them those deleted without `git worktree remove`."""
    records = os.path.join(common_dir, "worktrees")
    try:
        links = [(name, read(os.path.join(records, name), "gitdir").strip()) for name in sorted(os.listdir(records))]
    except OSError:
        return []
    return [os.path.dirname(os.path.realpath(os.path.join(records, name, link))) for name, link in links if link]


def fingerprint(folder: str) -> Fingerprint | None:
    """Return the fingerprint of the clone whose checkout or git folder this is, or None if there is none."""
    if (common_dir := common_dir_of(folder)) is None:
        return None
    try:
        status = os.stat(common_dir)
    except OSError:
        return None
    times = tuple(_modified_at(os.path.join(common_dir, name)) for name in _MADE_ONCE)
    return Fingerprint(status.st_dev, status.st_ino, times) if any(times) else None


def is_same_clone(then: Fingerprint, old_folder: str, now: Fingerprint, new_folder: str) -> bool:
    """True if the clone that was seen in `old_folder` is the one now in `new_folder`.

    A move to another disk is a copy that keeps the files' times, after which the original is gone. Such a copy on the
    same disk must keep its name as well, or it could be any project that was copied from the same template.
    """
    if now.is_same(then):
        return True
    has_same_name = os.path.basename(old_folder) == os.path.basename(new_folder)
    if not (now.shares_times(then) and (now.device != then.device or has_same_name)):
        return False
    return not then.is_same(fingerprint(old_folder)) and not was_renamed(then, old_folder)


def was_renamed(then: Fingerprint, old_folder: str) -> bool:
    """True if the clone that was in `old_folder` now lies beside it, under another name."""
    parent = os.path.dirname(old_folder)
    try:
        neighbours = [os.path.join(parent, name) for name in os.listdir(parent)]
    except OSError:
        return False
    return any(
        then.is_same(fingerprint(folder)) and not os.path.islink(folder)
        for folder in neighbours
        if folder != old_folder
    )


def origin_url(common_dir: str) -> str:
    """Return the address of `origin` as it is written, which may include credentials."""
    found = re.search(_ORIGIN, read(common_dir, "config"))
    return found[1] if found else ""


def normal_remote(url: str) -> str:
    """Return one spelling for a repository's SSH and HTTPS addresses, without credentials. Empty for a local path."""
    found = None if url.startswith(("/", ".", "~", "file:")) else re.fullmatch(_URL, url.strip())
    return f"{found['host']}/{found['path']}".lower() if found else ""


def is_within(path: str, folder: str) -> bool:
    """True for the folder itself and all beneath it, going by the text of the two paths."""
    return path == folder or path.startswith(os.path.join(folder, ""))


def read(folder: str, name: str) -> str:
    """Return the start of a text file. Empty if there is none, or it cannot be read."""
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20).replace("\0", "\ufffd")
    except OSError:
        return ""


def _modified_at(path: str) -> int:
    try:
        return max(os.stat(path).st_mtime_ns, 0)
    except OSError:
        return 0
