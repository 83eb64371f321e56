"""Stores the access lists of vaults. A vault is a project, with or without a repository."""

from typing import Literal, get_args

from sqlalchemy import Connection, bindparam, delete, select

from holdover.store.database import upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import grants

Role = Literal["none", "read", "write", "manage"]
ROLES: tuple[Role, ...] = get_args(Role)
DEFAULT_ROLE: Role = "write"
ANY = "any"
"""In an access list, every agent that it does not name. As an addressee, whichever agent comes first."""

_OF_AGENT = Prepared(select(grants).where((grants.c.agent == bindparam("agent")) | (grants.c.agent == ANY)))


def roles_of(connection: Connection, agent: str) -> dict[int, Role]:
    """Return the agent's role in each project whose access list covers it. Its own entry overrides `ANY`."""
    rows = sorted(_OF_AGENT.run(connection, {"agent": agent}), key=lambda row: row.agent != ANY)
    return {row.project_id: row.role for row in rows}


def closed(roles: dict[int, Role]) -> tuple[int, ...]:
    """Return the ids of the projects in which the role is `none`."""
    return tuple(project for project, role in roles.items() if role == "none")


def grant(connection: Connection, project_id: int, agent: str, role: Role | None) -> None:
    """Give an agent a role in a project. A role of None takes the agent off the list."""
    if role is None:
        connection.execute(delete(grants).where(grants.c.project_id == project_id, grants.c.agent == agent))
    else:
        statement = upsert(grants).values(project_id=project_id, agent=agent, role=role)
        connection.execute(statement.on_conflict_do_update(index_elements=grants.primary_key, set_={"role": role}))


def access_lists(connection: Connection) -> dict[int, dict[str, Role]]:
    """Return each listed agent's role, by project id."""
    found: dict[int, dict[str, Role]] = {}
    for row in connection.execute(select(grants).order_by(grants.c.agent)):
        found.setdefault(row.project_id, {})[row.agent] = row.role
    return found
