"""Aggregate recall: several searches, and their evidence gathered into one answer. It quotes, and needs no model."""

from collections import Counter
from dataclasses import dataclass, replace

from holdover.access.callers import Caller
from holdover.analysis import entity_names, questions
from holdover.events import LOCAL_OWNER
from holdover.memory import format, saving
from holdover.memory.requests import Search
from holdover.memory.service import MemoryService
from holdover.privacy.scrub import Scrubber
from holdover.search import lookup
from holdover.search.searcher import Found, Hit
from holdover.sessions import delivered
from holdover.store import memories
from holdover.store.database import new_uid
from holdover.store.memories import AGGREGATE, Memory
from holdover.text.quoting import clip
from holdover.text.words import terms

BUDGETS = {"small": 3, "medium": 5, "large": 8}
_MAX_EVIDENCE = 12


@dataclass(frozen=True, slots=True)
class Aggregate:
    """The result of an aggregate recall."""

    found: Found
    """The answer as the first hit, followed by its evidence."""
    queries: list[str]
    sources: list[Memory]
    saved: Memory | None = None
    is_new: bool = False


def aggregate(memory_service: MemoryService, asked: Search, caller: Caller, budget: str, *, save: bool) -> Aggregate:
    """Search for the query, its parts and the names that turn up, and quote the evidence in one answer.

    `budget` limits the number of searches. With `save`, the answer is kept as a memory where it belongs to one project.
    """
    parts = questions.parts_of(asked.query[:2000])
    queries, waiting = list[str](), [asked.query, *(part for part in parts if terms(part))]
    hits: dict[str, Hit] = {}
    while len(queries) < BUDGETS[budget]:
        query = next((each for each in waiting if each not in queries), None)
        if query is None:
            break
        queries.append(query)
        found = memory_service.search(asked.model_copy(update={"query": query}), caller, noted=False)
        for hit in found.hits:
            if hit.record.memory and hit.record.memory.source_type != AGGREGATE:
                hits.setdefault(hit.record.alias, hit)
        waiting += _leads(list(hits.values()), asked.query)
    with memory_service.database.write() as connection:
        session = memory_service.session_of(connection, caller)
        had = delivered.received(connection, session)
        held = [] if asked.include_recalled else [hit for alias, hit in hits.items() if alias in had]
        # Read again, in case one has been forgotten meanwhile.
        still = {record.alias for record in lookup.load(connection, list(hits))}
        evidence = [hit for alias, hit in hits.items() if hit not in held and alias in still][:_MAX_EVIDENCE]
        sources = [hit.record.memory for hit in evidence if hit.record.memory]
        found = replace(found, hits=[], held_back=held, epoch=session.epoch if session else None)
        if not sources:
            return Aggregate(found, queries, [])
        answer, is_new = _answer(memory_service, asked.query, caller, sources), False
        projects = {memory.project_id for memory in sources} - {None}
        # One memory cannot belong to two projects, and must not carry either's into all.
        save = save and len(projects) <= 1 and bool(projects or not caller.confined_to)
        if save:
            answer, is_new = saving.save(connection, replace(answer, project_id=next(iter(projects), None)))
            for source in sources:
                memories.link(connection, answer.uid, source.uid, AGGREGATE)
        if session:
            delivered.note(connection, session, [memory.alias for memory in sources], "recalled")
    first = evidence[0].record
    record = replace(first, alias=answer.alias, uid=answer.uid, text=answer.content, memory=answer, stale="")
    found = replace(found, hits=[Hit(record, evidence[0].score), *evidence[: asked.limit - 1]])
    return Aggregate(found, queries, sources, answer if save else None, is_new)


def _leads(hits: list[Hit], query: str) -> list[str]:
    """Return the names that the evidence mentions and the query does not, the most frequent first."""
    found = (hit.record.memory for hit in hits if hit.record.memory)
    names = Counter(claim.name for memory in found for claim in entity_names.claims(memory.content, memory.entities))
    return [name for name, _ in names.most_common() if not terms(name) <= terms(query)]


def _answer(memory_service: MemoryService, query: str, caller: Caller, sources: list[Memory]) -> Memory:
    lines = [f"- [{memory.alias}] {format.agent_mark(memory)}{clip(memory.content, 300)}" for memory in sources]
    content = "\n".join([f"On “{clip(Scrubber().text(query), 200)}”:", *lines])
    memory = Memory(new_uid(), content, memory_service.clock(), type="episodic", importance=0.5, source_type=AGGREGATE)
    return replace(memory, private=True, agent=caller.agent, origin=memory_service.journal.origin, owner=LOCAL_OWNER)
