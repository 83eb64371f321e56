"""Searches what was said in sessions, for the route and the tool of that name."""

from typing import Any

from holdover.access.callers import Caller
from holdover.memory import format
from holdover.memory.requests import Asked, Name, Search, Text
from holdover.memory.service import MemoryService
from holdover.sessions import lineage

_MAX_HITS = 20


class SessionSearch(Asked):
    """A query over what was said in sessions."""

    query: Text
    session_key: Name = ""
    current_session_key: Name = ""
    agent_id: Name = ""
    project: Name = ""
    limit: int = 10


def answer(memory_service: MemoryService, asked: SessionSearch, caller: Caller) -> dict[str, Any]:
    """Run a session search, and return its hits as JSON.

    A sub-agent searches its parent, unless it names a session. Any other caller searches all but its own.
    """
    caller, within = caller.as_agent(asked.agent_id), asked.session_key
    with memory_service.database.read() as connection:
        if not within and (key := asked.current_session_key):
            current = memory_service.session_named(connection, caller, key)
            within = (current and current.parent_key) or lineage.parent_by_key(key) or ""
        is_unknown = bool(within) and memory_service.session_named(connection, caller, within) is None
    limit = min(max(asked.limit, 1), _MAX_HITS)
    if is_unknown and asked.query.strip():
        return {"query": asked.query, "hits": [], "count": 0}
    search = Search(
        query=asked.query, kinds=["turn"], limit=limit, project=asked.project, session="" if is_unknown else within
    )
    found = memory_service.search(search, caller, noted=False, without_session=asked.current_session_key)
    hits = [format.as_session_hit(hit, asked.query) for hit in found.hits]
    return {"query": asked.query, "hits": hits, "count": len(hits)} | ({"notice": found.notice} if found.notice else {})
