"""Remembering, recall and search."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from holdover.agents.callers import Caller
from holdover.api.access import From, Recalls, Remembers
from holdover.api.backend import Given
from holdover.context.desk import Desk
from holdover.context.visit import Visit
from holdover.memory import aggregating, showing
from holdover.memory.asking import Count, Name, Search, Statement, Text
from holdover.memory.recall import Found

router = APIRouter(prefix="/api")


class Remember(Statement, From):
    pass


class SearchAll(Search, From):
    pass


class Recall(SearchAll):
    aggregate: bool = False
    aggregate_budget: Literal["small", "medium", "large"] = "small"
    save_aggregate: bool = True


@router.post("/memory/remember")
@router.post("/hook/remember")
def remember(backend: Given, caller: Remembers, said: Remember) -> dict[str, Any]:
    return remembered(backend.desk(), said, said.caller(caller))


def remembered(desk: Desk, said: Statement, caller: Caller) -> dict[str, Any]:
    memory, is_new = desk.library.remember(said, caller)
    desk.wake()
    # It is embedded a moment later, in the background.
    return showing.as_memory(memory) | {"deduped": not is_new, "embedded": False}


@router.post("/memory/recall")
def recall(backend: Given, caller: Recalls, asked: Recall) -> dict[str, Any]:
    desk, caller = backend.desk(), asked.caller(caller)
    _open_ledger(desk, caller, asked.project)
    return recalled(desk, asked, caller)[0]


@router.get("/memory/search")
def recall_by_get(
    backend: Given, caller: Recalls, q: Annotated[Text, Query()], limit: Count = 10, project: Name = ""
) -> dict[str, Any]:
    return recalled(backend.desk(), Recall(query=q, limit=limit, project=project), caller)[0]


@router.post("/search")
def search(backend: Given, caller: Recalls, asked: SearchAll) -> dict[str, Any]:
    desk, caller = backend.desk(), asked.caller(caller)
    desk.library.check_project(asked.project, caller, only_if_near=True)
    _open_ledger(desk, caller, asked.project)
    found = desk.library.search(asked, caller)
    return {"hits": list(map(showing.as_hit, found.hits)), "method": found.method, "notice": found.notice}


def recalled(desk: Desk, asked: Recall, caller: Caller) -> tuple[dict[str, Any], Found]:
    desk.library.check_project(asked.project, caller, only_if_near=True)
    asked = asked.model_copy(update={"kinds": ["memory"]})
    if not asked.aggregate:
        return as_recall(asked.query, found := desk.library.search(asked, caller)), found
    caller = caller.needs("remember") if asked.save_aggregate else caller
    made = aggregating.aggregate(desk.library, asked, caller, asked.aggregate_budget, save=asked.save_aggregate)
    desk.wake()
    about = {
        "savedMemoryId": made.saved and made.saved.uid,
        "saved": made.saved is not None,
        "deduped": made.saved is not None and not made.is_new,
        "budget": asked.aggregate_budget,
        "queries": made.queries,
        "sourceMemoryIds": [memory.uid for memory in made.sources],
        "stoppedReason": "complete" if made.sources else "no_evidence",
    }
    return as_recall(asked.query, made.found) | {"aggregate": about}, made.found


def as_recall(query: str, found: Found) -> dict[str, Any]:
    dedupe = {
        "enabled": found.epoch is not None,
        "contextEpoch": found.epoch,
        "suppressed": len(found.held_back),
        "repeatedReturned": sum(hit.handed is not None for hit in found.hits),
    }
    return {
        "results": [showing.as_recalled(hit, found.method) for hit in found.hits],
        "query": query,
        "method": found.method,
        "notice": found.notice,
        "meta": {
            "totalReturned": len(found.hits),
            "hasSupplementary": False,
            "noHits": not found.hits,
            "dedupe": dedupe,
        },
    }


def _open_ledger(desk: Desk, caller: Caller, project: str) -> None:
    """A session that no hook has told of still gets nothing twice."""
    with desk.database.read() as connection:
        is_new = bool(caller.session) and desk.library.session_of(connection, caller) is None
    if is_new:
        Visit(desk, caller, "api", caller.session, project * project.startswith("/")).open()
