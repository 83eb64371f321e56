"""Stores the known agents, with their read policies and labels."""

import json
from typing import Literal

from sqlalchemy import Connection, bindparam, select, update

from holdover.events import DEFAULT_AGENT
from holdover.store.database import fact, set_fact, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import agents, sessions

Policy = Literal["shared", "isolated"]
_TEAMMATES = "teammates"
_POLICY = Prepared(select(agents.c.read_policy).where(agents.c.name == bindparam("name")))
_LABELS = Prepared(select(agents.c.name, agents.c.label))
_KNOWN = Prepared(select(agents.c.name).union(select(sessions.c.agent)))
_REGISTER = upsert(agents).on_conflict_do_nothing()


def register(connection: Connection, name: str) -> None:
    """Add an agent with the shared policy. An agent that is already known keeps its policy."""
    connection.execute(_REGISTER, {"name": name, "read_policy": "shared"})


def set_policy(connection: Connection, name: str, policy: Policy) -> None:
    statement = upsert(agents).values(name=name, read_policy=policy)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"read_policy": policy}))


def reads_others(connection: Connection, name: str) -> bool:
    """Return whether the agent may read the memories that other agents have not kept private."""
    return bool(_POLICY.scalar(connection, {"name": name}) != "isolated")


def known(connection: Connection) -> list[str]:
    """Return the names of all agents and teammates, including agents known only from imported sessions."""
    names = (row.name for row in _KNOWN.run(connection))
    return sorted({DEFAULT_AGENT, *names, *json.loads(fact(connection, _TEAMMATES) or "[]")})


def set_teammates(connection: Connection, names: list[str]) -> None:
    """Store the teammates' names. Teammates can be addressed, but have no policy or label here."""
    set_fact(connection, _TEAMMATES, json.dumps(names))


def set_label(connection: Connection, name: str, label: str) -> None:
    register(connection, name)
    connection.execute(update(agents).where(agents.c.name == name).values(label=label))


def labels(connection: Connection) -> dict[str, str]:
    """Return the label of every agent that has connected, or "" for one that has none."""
    return {row.name: row.label for row in _LABELS.run(connection)}


def policies(connection: Connection) -> dict[str, Policy]:
    return {row.name: row.read_policy for row in connection.execute(select(agents).order_by(agents.c.name))}
