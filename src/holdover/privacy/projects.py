"""Decides which folders are recorded."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from holdover import gitdir
from holdover.gitdir import Checkout
from holdover.privacy import folders
from holdover.privacy.switched import Switched

_NAME_SEPARATORS = ("-", "_", ".")


class ProjectRules(NamedTuple):
    """The settings that switch projects off and on, and the questions that they answer."""

    off: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    opt_in: bool = False
    is_local: bool = True
    """False where folders are those of other machines, and must not be looked at."""
    switched: tuple[Switched, ...] = ()
    """What is known of the repositories that the entries name."""

    def records(self, folder: str) -> bool:
        """True if a folder or a file is recorded. It need not exist.

        The most specific entry wins; of two as deep, a folder wins over a pattern, and then `off` over `on`. An entry
        for a repository also holds in its worktrees, and after it has been renamed.
        """
        if not (self.off or self.opt_in):
            return True
        verdict = self._verdict(_as_path(folder)) if folder else None
        return not self.opt_in if verdict is None else verdict

    def records_session(self, folder: str, remote: str = "", repository: str = "") -> bool:
        """True if a session that began in `folder` is recorded. A transcript may name its remote or its main checkout.

        A worktree that has been removed no longer leads to its repository. So a folder that is gone is also left out
        if the transcript or the folder's name ties it to a repository that is off.
        """
        if not (self.off or self.opt_in) or not (folder and self.is_local) or os.path.exists(_as_path(folder)):
            return self.records(folder)
        folder = _as_path(folder)
        if (verdict := self._verdict(folder)) is not None:
            return verdict
        if repository and (verdict := self._verdict(_as_path(repository))) is not None:
            return verdict
        ties = [self.records(note.folder) for note in self.switched if remote and note.remote == remote]
        if ties:
            return all(ties)
        is_suspect = any(
            _is_named_after(folder, note.folder) and not (remote and note.remote) and not self.records(note.folder)
            for note in self.switched
        )
        return not (self.opt_in or is_suspect)

    def records_slug(self, slug: str) -> bool:
        """True if a folder that is gone is recorded, of which only the words of its path are known."""
        if self.opt_in or not self.off:
            return not self.opt_in
        notes = [note for note in self.switched if not self.records(note.folder)]
        entries = [*self.off, *(path for note in notes for path in note.worktrees)]
        if any(folders.holds_slug(entry, slug) for entry in entries):
            return False
        names = (folders.slug_of(gitdir.project_name(note.folder)) for note in notes)
        return not ("worktree" in slug and any(f"-{name}-" in f"-{slug}-" for name in names))

    def _verdict(self, path: str) -> bool | None:
        """Return whether the entries switch a path on or off, or None if they say nothing of it."""
        if not self.is_local:
            return self._by_path(os.path.normpath(path))[0]
        real = os.path.realpath(path)
        verdict, depth = self._by_path(real)
        if verdict is False:
            return False
        # An entry that switches on a whole folder of projects does not outweigh one for the repository itself.
        others = {other for root, other in self._other_paths(real) if folders.depth(root) > depth}
        if verdict is None:
            others.add(os.path.abspath(path))
        verdicts = {verdict, *(self._by_path(other)[0] for other in others - {real})} - {None}
        return all(verdicts) if verdicts else None

    def _by_path(self, path: str) -> tuple[bool | None, int]:
        """Return what the most specific entry that holds the path says, and its depth."""
        off, on = (folders.closest(entries, path, is_local=self.is_local) for entries in (self.off, self.on))
        return (on > off, max(on, off).depth) if off.depth or on.depth else (None, 0)

    def _other_paths(self, path: str, *, follow: bool = True) -> Iterator[tuple[str, str]]:
        """Yield each work tree that holds `path`, with the path as it is in the main checkout or was before a move."""
        for checkout in gitdir.checkouts_above(path):
            for folder in self._other_folders(checkout):
                yield checkout.root, folder + path[len(checkout.root.rstrip("/")) :]
                # The main checkout may itself be a submodule of a repository that was renamed.
                if follow and checkout.is_linked:
                    yield from ((checkout.root, other) for _, other in self._other_paths(folder, follow=False))
        if follow and self.switched and not os.path.exists(path):
            for note in self.switched:
                common_dir = gitdir.common_dir_of(note.folder)
                for worktree in (*note.worktrees, *(gitdir.linked_worktrees(common_dir) if common_dir else ())):
                    if gitdir.is_within(path, worktree) and not os.path.exists(worktree):
                        yield worktree, note.folder + path[len(worktree) :]

    def _other_folders(self, checkout: Checkout) -> set[str]:
        main = checkout.main_folder
        fingerprint = gitdir.fingerprint(checkout.common_dir) if self.switched else None
        return {main, *(note.folder for note in self.switched if note.is_clone(fingerprint, main))} - {checkout.root}


def _as_path(text: str) -> str:
    """Replace the characters that no path can hold, for which `os` would raise an error."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        text = text.encode("ascii", "replace").decode()
    return text.replace("\0", "?")


def _is_named_after(folder: str, repository: str) -> bool:
    """True for the usual places of a worktree: `../shop-fix`, and `shop` or `shop-fix` in a folder of worktrees."""
    name, parent = gitdir.project_name(repository), os.path.dirname(repository)
    prefixes = tuple(name + separator for separator in _NAME_SEPARATORS)
    if gitdir.is_within(folder, parent):
        neighbour, _, _ = os.path.relpath(folder, parent).partition("/")
        if neighbour.startswith(prefixes) and gitdir.common_dir_of(os.path.join(parent, neighbour)) is None:
            return True
    names = folder.split("/")
    has_name = any(each == name or each.startswith(prefixes) for each in names)
    return has_name and any("worktree" in each for each in names)
