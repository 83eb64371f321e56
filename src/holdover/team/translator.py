"""Translates a machine's agent names and times to the team's, and back.

On a server a member's own agent has the member's name, and their other agents and addressees are `NAME/OTHER`. On a
machine those are `default` and `OTHER`, and everybody else's begin with `@`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from holdover.access.grants import ANY
from holdover.collab.actors import USER
from holdover.events import DEFAULT_AGENT, TEAMMATE, is_teammate
from holdover.team.wire import Record

_NAMES = ("agent", "assignee", "holder_agent", "recipient", "read_by")
_TIMES = ("at", "started_at", "created_at", "opened_at", "updated_at", "edited_at", "evidence_at", "read_at")


def member_of(agent: str) -> str:
    """Return the member to whom an agent's name on a server belongs."""
    return agent.partition("/")[0]


def retimed(record: Record, time: Callable[[int], int]) -> Record:
    """Return the record with `time` applied to each of its times."""
    return record.model_copy(update={name: time(at) for name in _TIMES if (at := getattr(record, name, None))})


@dataclass(frozen=True, slots=True)
class Translator:
    """Converts records between one member's machine and the server."""

    member: str
    skew: int = 0
    """How far the server's clock is ahead of this machine's."""

    def outward(self, record: Record) -> Record:
        """Return a local record with the server's names and times."""
        names = {field: self._for_team(field, name) for field in _NAMES if (name := getattr(record, field, ""))}
        return retimed(record, lambda at: at + self.skew).model_copy(update=names)

    def inward(self, record: Record) -> Record:
        """Return a record from the server with this machine's names and times."""
        names = {field: self.local_name(name) for field in _NAMES if (name := getattr(record, field, ""))}
        if getattr(record, "who", "").lower() == USER and is_teammate(names["agent"]):
            names["who"] = names["agent"]  # Their user is not ours.
        return retimed(record, lambda at: at - self.skew).model_copy(update=names)

    def local_name(self, name: str) -> str:
        """Return what an agent's name on the server is on this machine."""
        member, _, other = name.partition("/")
        if member == self.member:
            return other or DEFAULT_AGENT
        return name if name == ANY else TEAMMATE + name

    def _for_team(self, field: str, name: str) -> str:
        # A task for any agent is the whole team's. A message goes to one reader, so it stays among its sender's.
        if name == ANY and field == "assignee":
            return ANY
        if is_teammate(name):
            return name.removeprefix(TEAMMATE)
        return self.member if name == DEFAULT_AGENT else f"{self.member}/{name}"
