"""A person or an agent as tasks, messages and documents know them: where they are, and what they may see and do."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table

from holdover.access import agents, grants
from holdover.access.grants import ANY, DEFAULT_ROLE, ROLES, Role
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import DEFAULT_AGENT, LOCAL_OWNER, is_teammate
from holdover.privacy.private_words import PrivateWords
from holdover.sessions.records import Session
from holdover.store import changes
from holdover.store.database import new_uid

USER = "user"
"""The addressee that means the person."""


def name_of(agent: str, harness: str) -> str:
    """Return the name by which an agent is shown and addressed.

    All of a user's harnesses are the default agent, so that one goes by its harness's name.
    """
    return harness if agent == DEFAULT_AGENT and harness else agent


@dataclass(frozen=True, slots=True)
class Actor:
    """A person or an agent that reads or writes tasks, messages and documents."""

    agent: str
    at: int
    person: bool = False
    harness: str = ""
    session_key: str | None = None
    project_id: int | None = None
    """The project that the actor is in. With None it is in no project, and sees all of them."""
    confined: bool = False
    """Whether its token confines it to `project_id`."""
    reads_others: bool = True
    roles: dict[int, Role] = field(default_factory=dict)
    origin: str = ""
    harnesses: tuple[str, ...] = ()
    """The harnesses that it can address."""
    agents: Collection[str] = ()
    """The names of all known agents."""
    token: str = ""
    private_words: PrivateWords = field(default_factory=PrivateWords)
    """The private words of its session, which nothing that it writes may hold."""

    @property
    def name(self) -> str:
        return USER if self.person else name_of(self.agent, self.harness)

    @property
    def addresses(self) -> tuple[str, ...]:
        """The addressees that mean this actor.

        An agent cannot pose as the person by taking that name, nor as another agent through its harness's name.
        """
        harness = "" if self.harness in self.agents else self.harness
        return (USER,) if self.person else tuple({self.agent, harness, ANY} - {"", USER})

    def role(self, project_id: int | None) -> Role:
        """Return the actor's role in a project's vault."""
        if self.person:
            return "manage"
        if self.confined and project_id != self.project_id:
            return "read" if project_id is None else "none"
        return self.roles.get(project_id or 0, DEFAULT_ROLE)

    def may(self, role: Role, project_id: int | None) -> bool:
        """Return whether the actor has at least this role in the project."""
        return ROLES.index(self.role(project_id)) >= ROLES.index(role)

    def needs(self, role: Role, project_id: int | None) -> None:
        """Raise ForbiddenError unless the actor has at least this role in the project."""
        if self.confined and project_id != self.project_id:
            raise ForbiddenError("project: the token is for one project, and this is not of it")
        if not self.may(role, project_id):
            raise ForbiddenError(
                f"project: this needs the {role} role in its vault, and {self.agent} has {self.role(project_id)}."
                " A person can change that with `holdover vault access`."
            )

    def sees(self, table: Table) -> list[ColumnElement[bool]]:
        """Return SQL conditions for the tasks, messages or documents that the actor may see, in any project."""
        project, found = table.c.project_id, []
        if self.confined:
            found.append(self.here(table))
        if closed := grants.closed(self.roles):
            found.append(project.is_(None) | project.not_in(closed))
        if not self.reads_others:
            is_the_users = table.c.by_person & ((table.c.owner == LOCAL_OWNER) | (table.c.agent == DEFAULT_AGENT))
            found.append(is_the_users | (table.c.agent == self.agent))
        return [] if self.person else found

    def here(self, table: Table) -> ColumnElement[bool]:
        """Return an SQL condition for the rows that belong to the actor's project, or to no project."""
        project = table.c.project_id
        return project.is_(None) | (project.is_not(None) if self.project_id is None else project == self.project_id)

    def stamp(self) -> dict[str, Any]:
        """Return the common fields of a record that the actor writes now, after checking that it may write."""
        self.needs("write", self.project_id)
        whose = {"origin": self.origin, "owner": LOCAL_OWNER, "agent": self.agent, "harness": self.harness}
        where = {"project_id": self.project_id, "session_key": self.session_key}
        return {"uid": new_uid(), "by_person": self.person, "created_at": self.at, **whose, **where}

    def check_known(self, connection: Connection, field: str, name: str) -> None:
        """Raise an error about `field` unless `name` is a known addressee."""
        if name not in (allowed := dict.fromkeys([ANY, USER, *self.harnesses, *agents.known(connection)])):
            raise HoldoverError(
                f"{field}: {name[:60]!r} is not known. It is one of: {', '.join(allowed)}."
                " An agent is known once it has connected, or after `holdover agent NAME --policy shared`."
            )

    def addressee(self, connection: Connection, field: str, name: str) -> str:
        """Return `name` if it can be addressed. One whom nothing would ever reach is refused."""
        self.check_known(connection, field, name)
        if is_teammate(name) and changes.share_of(connection, self.project_id) is None:
            raise HoldoverError(
                f"{field}: {name} can be reached only from a project that is shared. See `holdover share`."
            )
        if name not in (ANY, USER):
            agent = name if name in agents.known(connection) else DEFAULT_AGENT
            if agent != self.agent and not self.person and not agents.reads_others(connection, agent):
                raise ForbiddenError(f"{field}: {name} is isolated, and reads nothing from other agents")
            if self.project_id in grants.closed(grants.roles_of(connection, agent)):
                raise ForbiddenError(f"{field}: {name} has no access to this project's vault")
        return name


def of_agent(connection: Connection, agent: str, at: int, **fields: Any) -> Actor:
    """Build the actor for an agent, with its stored policy and roles."""
    reads_others, roles = agents.reads_others(connection, agent), grants.roles_of(connection, agent)
    return Actor(agent, at, reads_others=reads_others, roles=roles, agents=agents.known(connection), **fields)


def of_session(connection: Connection, session: Session, at: int) -> Actor:
    """Build the actor for a session. A session that is in no project sees only what applies to all projects."""
    where = {"harness": session.harness, "session_key": session.key, "project_id": session.project_id or -1}
    return of_agent(connection, session.agent, at, confined=True, **where)
