"""The one check of what a caller may do, for every route and tool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from holdover.errors import ForbiddenError
from holdover.events import DEFAULT_AGENT

Permission = Literal["recall", "remember", "modify", "forget"]
PERMISSIONS: tuple[str, ...] = get_args(Permission)


@dataclass(frozen=True, slots=True)
class Caller:
    """Who makes a request. Without a token it is the machine's own user, who may do anything as any agent."""

    agent: str = DEFAULT_AGENT
    folder: str = ""
    session: str = ""
    processes: Sequence[int] = ()
    """The ids of the caller's process and of its ancestors, the nearest first."""
    token: str = ""
    """The id of the token that it showed."""
    permissions: Sequence[str] = PERMISSIONS
    confined_to: str = ""
    """The token's project, as a folder or a name."""
    person: bool = False
    """Whether it is the user in person, at a terminal or a page. No request can claim to be."""

    def needs(self, permission: Permission) -> "Caller":
        """Return the caller if it has the permission, and raise ForbiddenError if not."""
        if permission not in self.permissions:
            raise ForbiddenError(f"the token lacks the {permission} permission")
        return self

    def as_agent(self, agent: str) -> "Caller":
        """Return the caller acting as this agent, if one is named. A token can act only as its own agent."""
        if agent and self.token and agent != self.agent:
            raise ForbiddenError("agentId: the token is another agent's")
        return replace(self, agent=agent or self.agent)

    def in_session(self, key: str) -> "Caller":
        return replace(self, session=key or self.session)
