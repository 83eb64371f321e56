"""Expands ids for whoever asks."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection

from holdover.agents.callers import Caller
from holdover.context.handover import Handovers
from holdover.errors import HoldoverError, NotFoundError
from holdover.memory import items, showing
from holdover.memory.asking import Search
from holdover.memory.library import Library
from holdover.memory.readers import Reader
from holdover.memory.staleness import Judge
from holdover.sessions.records import Session


def expand(connection: Connection, handovers: Handovers, names: Sequence[str], reader: Reader) -> str:
    """A memory or an event in full; of a session, its brief."""
    if not names:
        raise HoldoverError("ids: none was given")
    found = [items.named(connection, name, reader, "ids") for name in names]
    judge = Judge(handovers.workspaces)
    return "\n\n".join(
        f"[{each.alias}] session\n{handovers.brief(each)}"
        if isinstance(each, Session)
        else showing.whole(connection, items.judged([each], judge)[0], reader)
        for each in found
    )


def timeline(library: Library, caller: Caller, anchor: str, query: str, project: str, depths: tuple[int, int]) -> str:
    """Around an id, or else around the best hit. claude-mem's ids are `12` and `#P3`."""
    name = re.sub(r"^#?(P)?S?(?=[0-9]+$)", lambda found: "e" if found[1] else "m", anchor)
    if not name and not query.strip():
        raise HoldoverError("anchor: give an anchor or a query")
    library.searcher.catch_up()
    if not name:
        if not (hits := library.search(Search(query=query, limit=1, project=project), caller, noted=False).hits):
            return showing.NOTHING
        name = hits[0].item.alias
    with library.database.read() as connection:
        reader = library.reader(connection, caller)
        if isinstance(item := items.named(connection, name, reader, "anchor"), Session):
            raise NotFoundError("anchor: it is a session; read_memories gives its brief")
        around = items.visible(items.around(connection, item, *depths), reader)
    return showing.timeline(items.judged(around, Judge(library.journal.workspaces)), item)
