"""Remembering, recall and search."""

from typing import Any

from fastapi import APIRouter

from holdover.api.backend import Given
from holdover.events import DEFAULT_AGENT
from holdover.memory import showing
from holdover.memory.asking import Asked, Caller, Name, Search, Statement

router = APIRouter(prefix="/api")


class From(Asked):
    agent_id: Name = ""
    session_key: Name = ""

    def caller(self) -> Caller:
        return Caller(self.agent_id or DEFAULT_AGENT, session=self.session_key)


class Remember(Statement, From):
    pass


class Recall(Search, From):
    pass


@router.post("/memory/remember")
def remember(backend: Given, said: Remember) -> dict[str, Any]:
    desk = backend.desk()
    memory, is_new = desk.library.remember(said, said.caller())
    desk.wake()
    # It is embedded a moment later, in the background.
    return showing.as_memory(memory) | {"deduped": not is_new, "embedded": False}


@router.post("/memory/recall")
def recall(backend: Given, asked: Recall) -> dict[str, Any]:
    found = backend.desk().library.search(asked.model_copy(update={"kinds": ["memory"]}), asked.caller())
    dedupe = {
        "enabled": found.epoch is not None,
        "contextEpoch": found.epoch,
        "suppressed": len(found.held_back),
        "repeatedReturned": sum(hit.handed is not None for hit in found.hits),
    }
    return {
        "results": [showing.as_recalled(hit, found.method) for hit in found.hits],
        "query": asked.query,
        "method": found.method,
        "notice": found.notice,
        "meta": {
            "totalReturned": len(found.hits),
            "hasSupplementary": False,
            "noHits": not found.hits,
            "dedupe": dedupe,
        },
    }


@router.post("/search")
def search(backend: Given, asked: Recall) -> dict[str, Any]:
    found = backend.desk().library.search(asked, asked.caller())
    return {"hits": list(map(showing.as_hit, found.hits)), "method": found.method, "notice": found.notice}
