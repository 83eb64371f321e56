"""Runs `write_memory`, `search_memories`, `read_memories` and `add_link`."""

from dataclasses import replace
from typing import Any

from holdover.collab import actors, tasks
from holdover.compat.agent_protocol import shapes
from holdover.compat.agent_protocol.requests import Entry, Find, Link, Read, Write, share
from holdover.compat.agent_protocol.runs import RequestContext
from holdover.errors import ForbiddenError, HoldoverError
from holdover.memory import collab_search
from holdover.memory.requests import Search, Statement
from holdover.memory.service import memory_named
from holdover.memory.staleness import Judge
from holdover.store import memories
from holdover.store.memories import Memory


def statement(entry: Entry, project: str) -> Statement:
    """Turn one of the protocol's memories into a request to the memory service."""
    same = entry.model_dump(include={"content", "entities", "tags", "scope", "visibility", "supersedes"})
    grades: dict[str, Any] = {"importance": share(entry.importance), "confidence": share(entry.confidence)}
    return Statement(**same, **grades, type=entry.memory_type, project=project, source_type="agent")


def saved(memory: Memory, is_new: bool) -> dict[str, Any]:
    """Return the reply for a memory that was saved, or found to be there already."""
    return {"id": memory.uid, "shortId": memory.alias, "memoryType": memory.type, "deduped": not is_new}


def write_memory(request: RequestContext, asked: Write) -> dict[str, Any]:
    said = statement(asked, asked.project).model_copy(update={"idempotency_key": asked.idempotency_key})
    draft = request.memory_service.draft(said, request.caller)
    with request.services.database.write() as connection:
        session = request.session_to_write_in(connection)
        return saved(*request.memory_service.keep(connection, draft, said, request.caller, session, dedup=asked.dedup))


def search_memories(request: RequestContext, asked: Find) -> dict[str, Any]:
    """Search the memories. Nothing is held back, since this is how an agent checks for a duplicate."""
    with request.services.database.read() as connection:
        session = request.find(connection)
    types: list[str] = [asked.memory_type] if asked.memory_type else []
    search = Search(query=asked.query, kinds=["memory"], limit=asked.limit, project=asked.project, type=types)
    found = request.memory_service.search(
        search, replace(request.caller, session=session.key) if session else request.caller, noted=False
    )
    hits = [
        shapes.of_memory(hit.record.memory, summary_only=asked.summary_only, stale=hit.record.stale)
        | {"score": hit.score}
        for hit in found.hits
        if hit.record.memory
    ]
    return {"memories": hits, "method": found.method, "notice": found.notice}


def read_memories(request: RequestContext, asked: Read) -> dict[str, Any]:
    shown, judge = [], Judge(request.memory_service.journal.workspaces)
    with request.services.database.read() as connection:
        reader = request.memory_service.reader(connection, request.caller)
        actor = request.memory_service.actor(connection, request.caller, "", None)
        named = collab_search.among(connection, actor, asked.ids)
        found = {name: record for name, record in named.items() if isinstance(record, tasks.Task)}
        for name in (name for name in asked.ids if name not in found):
            memory = memory_named(connection, "ids", name, reader, own=False)
            links = [
                {"relation": relation, "id": other.uid, "shortId": other.alias}
                for relation, other in memories.linked(connection, memory)
                if reader.sees_memory(other)
            ]
            shown.append(shapes.of_memory(memory, stale=judge.remark(memory)) | {"links": links})
    return {"memories": shown, "tasks": [task.shown() for task in found.values()]}


def add_link(request: RequestContext, asked: Link) -> dict[str, Any]:
    with request.services.database.write() as connection:
        reader = request.memory_service.reader(connection, request.caller)
        source = memory_named(connection, "sourceId", asked.source_id, reader, own=False)
        target = memory_named(connection, "targetId", asked.target_id, reader, own=False)
        if source.uid == target.uid:
            raise HoldoverError("targetId: it is the same memory as sourceId")
        if not (own := [each for each in (source, target) if reader.sees(each.agent, each.project_id)]):
            raise ForbiddenError("sourceId: one of the two has to be a memory of your own")
        actors.of_agent(connection, request.caller.agent, 0).needs("write", own[0].project_id)
        memories.link(connection, source.uid, target.uid, asked.relation)
    return {"sourceId": source.uid, "targetId": target.uid, "relation": asked.relation}
