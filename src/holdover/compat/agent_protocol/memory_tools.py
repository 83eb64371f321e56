"""`write_memory`, `search_memories`, `read_memories` and `add_link`."""

from dataclasses import replace
from typing import Any

from holdover.collab import actors, tasks
from holdover.compat.agent_protocol import shapes
from holdover.compat.agent_protocol.requests import Entry, Find, Link, Read, Write, share
from holdover.compat.agent_protocol.runs import Run
from holdover.errors import ForbiddenError, HoldoverError
from holdover.memory import memories
from holdover.memory.memories import Memory
from holdover.memory.requests import Search, Statement
from holdover.memory.service import memory_named
from holdover.memory.staleness import Judge


def statement(entry: Entry, project: str) -> Statement:
    same = entry.model_dump(include={"content", "entities", "tags", "scope", "visibility", "supersedes"})
    grades: dict[str, Any] = {"importance": share(entry.importance), "confidence": share(entry.confidence)}
    return Statement(**same, **grades, type=entry.memory_type, project=project, source_type="agent")


def saved(memory: Memory, is_new: bool) -> dict[str, Any]:
    return {"id": memory.uid, "shortId": memory.alias, "memoryType": memory.type, "deduped": not is_new}


def write_memory(run: Run, asked: Write) -> dict[str, Any]:
    said = statement(asked, asked.project).model_copy(update={"idempotency_key": asked.idempotency_key})
    draft = run.memory_service.draft(said, run.caller)
    with run.services.database.write() as connection:
        session = run.session_to_write_in(connection)
        return saved(*run.memory_service.keep(connection, draft, said, run.caller, session, dedup=asked.dedup))


def search_memories(run: Run, asked: Find) -> dict[str, Any]:
    """It holds nothing back, since it is how an agent checks for a duplicate."""
    with run.services.database.read() as connection:
        session = run.find(connection)
    types: list[str] = [asked.memory_type] if asked.memory_type else []
    search = Search(query=asked.query, kinds=["memory"], limit=asked.limit, project=asked.project, type=types)
    found = run.memory_service.search(
        search, replace(run.caller, session=session.key) if session else run.caller, noted=False
    )
    hits = [
        shapes.of_memory(hit.item.memory, summary_only=asked.summary_only, stale=hit.item.stale) | {"score": hit.score}
        for hit in found.hits
        if hit.item.memory
    ]
    return {"memories": hits, "method": found.method, "notice": found.notice}


def read_memories(run: Run, asked: Read) -> dict[str, Any]:
    shown, judge = [], Judge(run.memory_service.journal.workspaces)
    with run.services.database.read() as connection:
        reader = run.memory_service.reader(connection, run.caller)
        found = tasks.among(connection, run.memory_service.actor(connection, run.caller, "", None), asked.ids)
        for name in (name for name in asked.ids if name not in found):
            memory = memory_named(connection, "ids", name, reader, own=False)
            links = [
                {"relation": relation, "id": other.uid, "shortId": other.alias}
                for relation, other in memories.linked(connection, memory)
                if reader.sees_memory(other)
            ]
            shown.append(shapes.of_memory(memory, stale=judge.remark(memory)) | {"links": links})
    return {"memories": shown, "tasks": [task.shown() for task in found.values()]}


def add_link(run: Run, asked: Link) -> dict[str, Any]:
    with run.services.database.write() as connection:
        reader = run.memory_service.reader(connection, run.caller)
        source = memory_named(connection, "sourceId", asked.source_id, reader, own=False)
        target = memory_named(connection, "targetId", asked.target_id, reader, own=False)
        if source.uid == target.uid:
            raise HoldoverError("targetId: it is the same memory as sourceId")
        if not (own := [each for each in (source, target) if reader.sees(each.agent, each.project_id)]):
            raise ForbiddenError("sourceId: one of the two has to be a memory of your own")
        actors.of_agent(connection, run.caller.agent, 0).needs("write", own[0].project_id)
        memories.link(connection, source.uid, target.uid, asked.relation)
    return {"sourceId": source.uid, "targetId": target.uid, "relation": asked.relation}
