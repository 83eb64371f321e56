"""Agents and their read policies."""

from typing import Literal

from sqlalchemy import Connection, bindparam, select

from holdover.store.database import upsert
from holdover.store.schema import agents

Policy = Literal["shared", "isolated"]
_POLICY = select(agents.c.read_policy).where(agents.c.name == bindparam("name"))
_REGISTER = upsert(agents).on_conflict_do_nothing()


def register(connection: Connection, name: str) -> None:
    """One that is known keeps its policy."""
    connection.execute(_REGISTER, {"name": name, "read_policy": "shared"})


def set_policy(connection: Connection, name: str, policy: Policy) -> None:
    statement = upsert(agents).values(name=name, read_policy=policy)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"read_policy": policy}))


def reads_others(connection: Connection, name: str) -> bool:
    """Whether it may read the memories that other agents have not kept private."""
    return bool(connection.scalar(_POLICY, {"name": name}) != "isolated")


def policies(connection: Connection) -> dict[str, Policy]:
    return {row.name: row.read_policy for row in connection.execute(select(agents).order_by(agents.c.name))}
