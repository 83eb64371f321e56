"""Serves Signet's routes for entities, their claims and their aliases."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.api.access import CallerFields, Modifies, Recalls
from holdover.api.context import Api, ApiContext
from holdover.errors import HoldoverError
from holdover.events import to_iso
from holdover.learning.writer import uid_for
from holdover.memory.ontology import Claim, Ontology
from holdover.memory.requests import Asked, Filled, Name, Share, checked
from holdover.store.memories import Memory

router = APIRouter(prefix="/api/ontology")
EntityType = Literal["person", "project", "system", "tool", "concept", "skill", "task", "unknown"]


class Operation(Asked):
    """One change to the ontology."""

    operation: Literal["create_entity", "set_claim_value", "add_claim_value"]
    payload: dict[str, Any]


class Options(CallerFields):
    """The fields that say how changes are applied."""

    dry_run: bool = False
    propose: bool = False


class Apply(Operation, Options):
    """A request for one change."""


class Batch(Options):
    """A request for several changes."""

    operations: Annotated[list[Operation], Field(min_length=1, max_length=500)]


class NewAlias(CallerFields):
    """Another name for an entity."""

    alias: Filled
    confidence: Share = 1
    source: Name = ""


class _Entity(Asked):
    """The payload of `create_entity`."""

    name: Filled
    entity_type: EntityType = "unknown"


class _Claim(Asked):
    """The payload that sets or adds a claim."""

    entity: Filled
    aspect: Filled
    claim_key: Filled
    value: Filled
    group_key: Filled = "general"
    kind: Literal["attribute", "constraint"] = "attribute"
    confidence: Share = 1
    importance: Share = 0.5
    entity_type: EntityType = "unknown"
    force: bool = False


@contextmanager
def _opened(api: ApiContext, caller: Caller, *, dry_run: bool = False) -> Iterator[Ontology]:
    services = api.services()
    with services.database.write() as connection:
        project = services.memory_service.reader(connection, caller).project_id
        if project == -1:
            project = services.memory_service.ensure_project(connection, caller.confined_to)
        yield Ontology(connection, caller.agent, services.database.origin, services.clock(), project)
        if dry_run:
            connection.rollback()
    services.wake()


@router.post("/operations/apply")
def apply(api: Api, caller: Modifies, asked: Apply) -> dict[str, Any]:
    return _applied(api, caller, asked, [asked])[0]


@router.post("/operations/batch")
def batch(api: Api, caller: Modifies, asked: Batch) -> dict[str, Any]:
    """Apply all of the changes, or none."""
    return {"items": (done := _applied(api, caller, asked, asked.operations)), "count": len(done)}


def _applied(api: ApiContext, caller: Caller, options: Options, operations: list[Any]) -> list[dict[str, Any]]:
    if options.propose:
        raise HoldoverError("propose: there is no queue of proposals. Apply it, or try it with dry_run")
    with _opened(api, caller := options.caller(caller), dry_run=options.dry_run) as ontology:
        about = {"dryRun": options.dry_run}
        return [
            {"operation": each.operation, "result": _result(ontology, caller, each), **about} for each in operations
        ]


def _result(ontology: Ontology, caller: Caller, asked: Operation) -> dict[str, Any]:
    if asked.operation == "create_entity":
        entity = checked(_Entity, asked.payload)
        made = ontology.create(entity.name, entity.entity_type)
        return {"entityId": made.source_id, "entity": made.details["entity"]}
    said = checked(_Claim, asked.payload)
    claim = Claim(
        said.aspect,
        said.claim_key,
        said.value,
        said.group_key,
        said.kind == "constraint",
        said.confidence,
        said.importance,
    )
    replaces = asked.operation == "set_claim_value"
    made, older = ontology.claim(said.entity, said.entity_type, claim, replaces=replaces, force=said.force)
    if older:
        superseded = [old.uid for old in older]
        audit.record(ontology.connection, caller, "supersede", ontology.at, superseded, successor=made.uid)
    ids = {
        "entityId": made.source_id,
        "aspectId": uid_for(made.source_id, said.aspect.lower()),
        "attributeId": made.uid,
    }
    return ids | {"supersededAttributeIds": [old.uid for old in older]}


@router.post("/entities/{entity}/aliases", status_code=201)
def add_alias(api: Api, caller: Modifies, entity: Name, said: NewAlias) -> dict[str, Any]:
    with _opened(api, said.caller(caller)) as ontology:
        return {"item": _alias(ontology.add_alias(entity, said.alias, said.confidence, said.source))}


@router.get("/entities/{entity}/aliases")
def aliases(
    api: Api, caller: Recalls, entity: Name, status: Literal["active", "archived", "all"] = "active"
) -> dict[str, Any]:
    with _opened(api, caller, dry_run=True) as ontology:
        ontology.name_of(entity)
        found = map(_alias, ontology.stated(entity, "alias", history=True))
        return {"items": [alias for alias in found if status in ("all", alias["status"])]}


@router.delete("/entities/{entity}/aliases/{alias}")
def archive_alias(api: Api, caller: Modifies, entity: Name, alias: Name) -> dict[str, Any]:
    with _opened(api, caller) as ontology:
        archived = ontology.archive_alias(entity, alias)
        audit.record(ontology.connection, caller, "archive", ontology.at, [archived.uid])
        return {"item": _alias(archived)}


def _alias(memory: Memory) -> dict[str, Any]:
    return {
        "id": memory.uid,
        "entityId": memory.source_id,
        "alias": memory.details.get("alias"),
        "confidence": memory.confidence,
        "source": memory.details.get("source") or None,
        "status": "archived" if memory.superseded_by else "active",
        "createdAt": to_iso(memory.created_at),
    }
