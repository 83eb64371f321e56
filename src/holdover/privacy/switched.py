"""Keeps notes on the repositories that `projects.off` and `projects.on` name.

An entry is a path, which says nothing once its repository is renamed or one of its worktrees is removed. The notes are
kept in a file beside the settings, since the hook cannot read the database.
"""

import contextlib
import json
import os
from typing import NamedTuple

from holdover import gitdir
from holdover.gitdir import Fingerprint
from holdover.privacy.folders import folder_of

FILE = "switched.json"


class Switched(NamedTuple):
    """A repository as it was last seen in the folder of an entry."""

    folder: str
    fingerprint: Fingerprint
    remote: str = ""
    worktrees: tuple[str, ...] = ()
    """All that it has been seen to have."""

    def is_clone(self, fingerprint: Fingerprint | None, folder: str) -> bool:
        """True if this is the clone that is now in `folder`."""
        return fingerprint is not None and gitdir.is_same_clone(self.fingerprint, self.folder, fingerprint, folder)


def read(home: str) -> tuple[Switched, ...]:
    """Return the notes. Where there are none to be read, the entries still hold for their paths."""
    try:
        with open(os.path.join(home, FILE), "rb") as file:
            return tuple(
                Switched(
                    str(note["folder"]),
                    Fingerprint.parse(str(note["fingerprint"])),
                    str(note["remote"]),
                    tuple(map(str, note["worktrees"])),
                )
                for note in json.load(file)
            )
    except (OSError, ValueError, TypeError, KeyError):
        return ()


def write(home: str, notes: tuple[Switched, ...]) -> None:
    """Replace the file in one step, so that a hook never reads half of it."""
    import tempfile

    descriptor, partial = tempfile.mkstemp(dir=home, prefix=FILE)
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            json.dump([note._asdict() | {"fingerprint": str(note.fingerprint)} for note in notes], file, indent=2)
        os.replace(partial, os.path.join(home, FILE))
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)


def updated(notes: tuple[Switched, ...], entries: tuple[str, ...]) -> tuple[Switched, ...]:
    """Note the repository that is in each entry's folder now, and drop the notes of entries that are gone."""
    folders = dict.fromkeys(map(folder_of, entries))
    kept = [note for note in notes if note.folder in folders]
    for folder in folders:
        common_dir, fingerprint = gitdir.common_dir_of(folder), gitdir.fingerprint(folder)
        if common_dir is None or fingerprint is None:
            continue
        if common_dir != folder and gitdir.checkout_at(folder).is_linked:
            continue  # An entry for one worktree is about that folder only.
        earlier = [note for note in kept if note.folder == folder and fingerprint.is_same(note.fingerprint)]
        worktrees = {*gitdir.linked_worktrees(common_dir), *(path for note in earlier for path in note.worktrees)}
        remote = gitdir.normal_remote(gitdir.origin_url(common_dir))
        kept = [note for note in kept if note not in earlier]
        kept.append(Switched(folder, fingerprint, remote, tuple(sorted(worktrees))))
    return tuple(sorted(kept))
