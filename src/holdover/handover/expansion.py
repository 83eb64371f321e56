"""Expands ids for whoever asks."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection

from holdover.access.callers import Caller
from holdover.access.readers import Reader
from holdover.errors import HoldoverError, NotFoundError
from holdover.handover.builder import Handovers
from holdover.memory import format
from holdover.memory.requests import Search
from holdover.memory.service import MemoryService
from holdover.memory.staleness import Judge, judged
from holdover.search import lookup
from holdover.sessions.records import Session


def expand(connection: Connection, handovers: Handovers, names: Sequence[str], reader: Reader) -> str:
    """Return each memory or event in full, and each session's whole hand-over."""
    if not names:
        raise HoldoverError("ids: none was given")
    found = [lookup.named(connection, name, reader, "ids") for name in names]
    judge = Judge(handovers.workspaces)
    return "\n\n".join(
        f"[{each.alias}] session\n{handovers.in_full(each).text}"
        if isinstance(each, Session)
        else format.whole(connection, judged([each], judge)[0], reader)
        for each in found
    )


def timeline(
    memory_service: MemoryService, caller: Caller, anchor: str, query: str, project: str, depths: tuple[int, int]
) -> str:
    """Return what happened around an id, or else around the best hit. claude-mem's ids are `12` and `#P3`."""
    name = re.sub(r"^#?(P)?S?(?=[0-9]+$)", lambda found: "e" if found[1] else "m", anchor)
    if not name and not query.strip():
        raise HoldoverError("anchor: give an anchor or a query")
    memory_service.searcher.catch_up()
    if not name:
        if not (hits := memory_service.search(Search(query=query, limit=1, project=project), caller, noted=False).hits):
            return format.NOTHING
        name = hits[0].record.alias
    with memory_service.database.read() as connection:
        reader = memory_service.reader(connection, caller)
        if isinstance(item := lookup.named(connection, name, reader, "anchor"), Session):
            raise NotFoundError("anchor: it is a session; read_memories gives its hand-over")
        around = lookup.visible(lookup.around(connection, item, *depths), reader)
    return format.timeline(judged(around, Judge(memory_service.journal.workspaces)), item)
