"""Expands ids for whoever asks."""

from collections.abc import Sequence

from sqlalchemy import Connection

from holdover.context.handover import Handovers
from holdover.errors import HoldoverError
from holdover.memory import items, showing
from holdover.memory.staleness import Judge
from holdover.sessions.records import Session


def expand(connection: Connection, handovers: Handovers, names: Sequence[str], agent: str) -> str:
    """A memory or an event in full; of a session, its brief."""
    if not names:
        raise HoldoverError("ids: none was given")
    found = [items.named(connection, name, agent, "ids") for name in names]
    judge = Judge(handovers.workspaces)
    return "\n\n".join(
        f"[{each.alias}] session\n{handovers.brief(each)}"
        if isinstance(each, Session)
        else showing.whole(connection, *items.judged([each], judge))
        for each in found
    )
