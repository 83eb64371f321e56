"""All that the core knows of the user's files and git."""

from dataclasses import dataclass
from typing import Protocol

from holdover.gitdir import Fingerprint


@dataclass(frozen=True, slots=True)
class Place:
    workspace: str
    """The real path of the work tree, or of the folder outside git."""
    repository: str
    """The same for all worktrees of one clone."""
    remote: str = ""
    """`host/path` of its origin, the same for all clones."""
    branch: str = ""
    name: str = ""
    """What the project is called, where that is not the last name in `repository`."""
    fingerprint: Fingerprint | None = None
    """None outside git, and for a folder that is gone or is on another machine."""
    local_origin: str = ""
    """The path that it was cloned from, if its origin is on this machine."""
    is_plain_folder: bool = False
    """True for a folder that is here, and in no repository."""


class Workspaces(Protocol):
    def locate(self, folder: str) -> Place: ...

    def branch(self, workspace: str) -> str:
        """Empty outside git, and for a workspace that is not on this machine."""

    def modified_at(self, path: str) -> int | None:
        """None if there is no such file."""

    def read(self, path: str) -> str:
        """The start of a text file. Empty if there is none."""

    def is_running(self, pid: int, seen_at: int) -> bool:
        """Whether the process that had this id at `seen_at` is still there."""
