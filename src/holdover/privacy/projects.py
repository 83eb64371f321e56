"""Which folders are recorded."""

import os
import unicodedata
from typing import NamedTuple


class ProjectRules(NamedTuple):
    off: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    opt_in: bool = False
    is_local: bool = True
    """False where folders are those of other machines, and must not be looked at."""

    def records(self, folder: str) -> bool:
        """The most specific rule wins, and `off` wins a tie. A linked worktree follows its main checkout."""
        if not (self.off or self.opt_in):
            return True
        if not folder:
            return not self.opt_in
        folder = os.path.realpath(folder) if self.is_local else os.path.normpath(folder)
        for place in (folder, _main_checkout(folder) if self.is_local else folder):
            off, on = (_closest(roots, place, self.is_local) for roots in (self.off, self.on))
            if off or on:
                return on > off
        return not self.opt_in


def _closest(roots: tuple[str, ...], folder: str, is_local: bool) -> int:
    """The depth of the deepest root that holds `folder`, or 0."""
    real = (os.path.join(os.path.realpath(os.path.expanduser(root)), "") for root in roots)
    folder = os.path.join(folder, "")
    held = (root for root in real if folder.startswith(root) or (is_local and _is_respelled(root, folder)))
    return max((root.count("/") for root in held), default=0)


def _is_respelled(root: str, folder: str) -> bool:
    """Whether `folder` begins with another name for `root`. A Mac's disk ignores case, and how accents are coded."""
    start = "/".join(folder.split("/")[: root.count("/")]) + "/"
    one, other = (unicodedata.normalize("NFD", path).casefold() for path in (root, start))
    return one == other and os.path.exists(root) and os.path.exists(start) and os.path.samefile(root, start)


def _main_checkout(folder: str) -> str:
    place = folder
    while not os.path.exists(link := os.path.join(place, ".git")):
        if place == (place := os.path.dirname(place)):
            return folder
    if not (os.path.isfile(link) and os.access(link, os.R_OK)):
        return folder
    with open(link, encoding="utf-8", errors="replace") as file:
        git_dir = os.path.realpath(os.path.join(place, file.readline().removeprefix("gitdir:").strip()))
    main, found, _ = git_dir.partition("/.git/worktrees/")
    return main if found else folder
