"""All that the core knows of the user's files and git."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Place:
    workspace: str
    """The real path of the work tree, or of the folder outside git."""
    repository: str
    """The same for all worktrees of one clone."""
    remote: str = ""
    """`host/path` of its origin, the same for all clones."""
    branch: str = ""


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
