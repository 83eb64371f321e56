"""Serves Signet's routes for sessions: their state, transcripts and summaries, and presence across agents."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field, StrictBool
from pydantic.alias_generators import to_camel
from sqlalchemy import Connection

from holdover.access.callers import Caller
from holdover.api.access import CallerFields, Modifies, Recalls, Remembers
from holdover.api.context import Api
from holdover.compat.signet.artifacts.tree import Node, SummaryTree
from holdover.errors import NotFoundError
from holdover.events import SessionStarted, to_iso
from holdover.ingest.connector_session import ConnectorSession
from holdover.memory import format, session_search
from holdover.memory.requests import Filled, Name
from holdover.memory.service import MemoryService
from holdover.sessions import dialogue, liveness, markers, projects, records
from holdover.sessions.records import Session
from holdover.store import schema

router = APIRouter(prefix="/api")

_LINKED = 50


class Bypass(CallerFields):
    """A request to stop or resume the recording of a session."""

    enabled: StrictBool


class Present(CallerFields):
    """An agent's word that it is at work."""

    harness: Filled
    project: Name = ""
    runtime_path: Name = ""
    provider: Name = ""


class Expand(CallerFields):
    """A request for one node of the summary tree, with its neighbours."""

    id: Filled
    include_transcript: bool = True
    transcript_char_limit: Annotated[int, Field(ge=0)] = 2000


@router.get("/sessions/summaries")
def summaries(
    api: Api,
    caller: Recalls,
    project: Name = "",
    depth: Annotated[int | None, Query(ge=0, le=2)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> dict[str, Any]:
    """List sessions with their compactions and checkpoints, then days, then months. Turns are reached by expanding."""
    memory_service = api.services().memory_service
    with memory_service.database.read() as connection:
        tree = SummaryTree(connection, memory_service.reader(connection, caller, project))
        nodes = [
            node
            for session in (tree.sessions[:limit] if not depth else ())
            for node in (tree.of_session(session), *tree.leaves(session))
            if node.source_type != "chunk"
        ][:limit]
        nodes += [
            node for kind in ("arc", "epoch") for node in tree.periods(kind)[:limit] if depth in (None, node.depth)
        ]
        return {"summaries": [_row(tree, node) for node in nodes]}


@router.post("/sessions/summaries/expand")
def expand(api: Api, caller: Recalls, asked: Expand) -> dict[str, Any]:
    memory_service = api.services().memory_service
    with memory_service.database.read() as connection:
        tree = SummaryTree(connection, memory_service.reader(connection, asked.caller(caller)))
        if (node := tree.find(asked.id)) is None:
            raise NotFoundError("id: there is no such node")
        session = node.sessions[0]
        kept = (
            [] if node.depth else [each for each in tree.records_of(session) if each.kind in ("memory", "observation")]
        )
        answer: dict[str, Any] = {
            "node": _camel(_row(tree, node)),
            "parents": [_camel(_row(tree, each)) for each in tree.parents(node)],
            "children": [_camel(_row(tree, each)) for each in tree.children(node)],
            "linkedMemories": [format.as_memory(memory) for memory in kept if not memory.superseded_by][-_LINKED:],
        }
        if asked.include_transcript and not node.depth:
            excerpt = dialogue.transcript(connection, session)[: asked.transcript_char_limit]
            answer["transcript"] = {"sessionKey": session.key, "excerpt": excerpt}
        return answer


@router.get("/sessions")
def listing(api: Api, caller: Recalls) -> dict[str, Any]:
    memory_service = api.services().memory_service
    with memory_service.database.read() as connection:
        live = liveness.live(
            connection, memory_service.clock(), *memory_service.reader(connection, caller).own(schema.sessions)
        )
        return {"sessions": [_status(connection, session) for session in live], "count": len(live)}


@router.post("/sessions/search")
def search(api: Api, caller: Recalls, asked: session_search.SessionSearch) -> dict[str, Any]:
    return session_search.answer(api.services().memory_service, asked, caller)


@router.get("/sessions/{key:path}/transcript")
def transcript(api: Api, caller: Recalls, key: Name) -> dict[str, str]:
    with api.database.read() as connection:
        session = _named(api.services().memory_service, connection, caller, key)
        if not (content := dialogue.transcript(connection, session)):
            raise NotFoundError("the session has no transcript")
    return {"sessionKey": session.key, "agentId": session.agent, "content": content}


@router.post("/sessions/{key:path}/bypass")
def bypass(api: Api, caller: Modifies, key: Name, asked: Bypass) -> dict[str, Any]:
    memory_service = api.services().memory_service
    with memory_service.database.write() as connection:
        session = _named(memory_service, connection, asked.caller(caller), key)
        markers.SessionMarkers(connection, session.key, session.agent).bypass(
            asked.enabled, max(memory_service.clock(), session.position + 1)
        )
    return {"key": session.key, "bypassed": asked.enabled}


@router.get("/sessions/{key:path}")
def status(api: Api, caller: Recalls, key: Name) -> dict[str, Any]:
    memory_service = api.services().memory_service
    with memory_service.database.read() as connection:
        if not liveness.is_live(session := _named(memory_service, connection, caller, key), memory_service.clock()):
            raise NotFoundError("the session is not active")
        return _status(connection, session)


@router.get("/cross-agent/presence")
def presence(
    api: Api,
    caller: Recalls,
    session_key: Name = "",
    project: Name = "",
    include_self: bool = False,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> dict[str, Any]:
    """List who is at work where. An isolated agent sees only its own sessions."""
    memory_service, table = api.services().memory_service, schema.sessions.c
    with memory_service.database.read() as connection:
        reader = memory_service.reader(connection, caller, project)
        conditions = [] if reader.reads_others else [table.agent == reader.agent]
        if reader.project_id is not None:
            conditions.append(table.project_id == reader.project_id)
        if not include_self and (own := (session_key or caller.session).removeprefix("session:")):
            conditions.append(~((table.agent == reader.agent) & (table.key == own)))
        live = liveness.live(connection, memory_service.clock(), *conditions, limit=limit)
        return {"sessions": [_presence(connection, session) for session in live], "count": len(live)}


@router.post("/cross-agent/presence")
def arrive(api: Api, caller: Remembers, said: Present) -> dict[str, Any]:
    caller = said.caller(caller)
    connector = ConnectorSession(
        api.services(), caller, said.harness, caller.session or f"presence-{said.harness}", said.project
    )
    if connector.open().session and connector.session and connector.session.has_ended:
        connector.record(SessionStarted("resume"))
    if (session := connector.open(said.runtime_path).session) is None:
        return {"presence": None}
    with api.database.write() as connection:
        records.change(connection, session, provider=said.provider or session.provider)
        return {"presence": _presence(connection, session)}


@router.delete("/cross-agent/presence/{key:path}")
def leave(api: Api, caller: Remembers, key: Name) -> dict[str, bool]:
    connector = ConnectorSession(api.services(), caller, "", key).open(create=False)
    if connector.session is None or connector.session.has_ended:
        return {"removed": False}
    return {"removed": connector.end("left")}


def _named(memory_service: MemoryService, connection: Connection, caller: Caller, key: str) -> Session:
    if session := memory_service.session_named(connection, caller, key):
        return session
    raise NotFoundError("there is no session with that key")


def _status(connection: Connection, session: Session) -> dict[str, Any]:
    return {
        "key": session.key,
        "runtimePath": session.runtime_path or None,
        "claimedAt": to_iso(session.claimed_at or session.started_at),
        "expiresAt": to_iso(liveness.seen_at(session) + liveness.LIFE),
        "bypassed": markers.SessionMarkers(connection, session.key, session.agent).is_bypassed,
    }


def _presence(connection: Connection, session: Session) -> dict[str, Any]:
    project = projects.described(connection, session.project_id)
    return {
        "key": f"session:{session.key}",
        "sessionKey": session.key,
        "agentId": session.agent,
        "harness": session.harness,
        "project": session.folder or (project and project.name),
        "runtimePath": session.runtime_path or None,
        "provider": session.provider or session.harness,
        "startedAt": to_iso(session.started_at),
        "lastSeenAt": to_iso(liveness.seen_at(session)),
    }


def _row(tree: SummaryTree, node: Node) -> dict[str, Any]:
    session, (earliest, latest) = node.sessions[0], node.span
    source = "summary-worker" if node.source_type == "summary" else node.source_type
    same = {name: getattr(node, name) for name in ("id", "kind", "depth", "source_type", "source_ref", "score")}
    return same | {
        "content": tree.content(node),
        "agent_id": session.agent,
        "project": session.folder or tree.project_names.get(session.project_id),
        "session_key": None if node.depth else session.key,
        "earliest_at": to_iso(earliest),
        "latest_at": to_iso(latest),
        "meta_json": json.dumps({"source": source}, separators=(",", ":")),
    }


def _camel(row: dict[str, Any]) -> dict[str, Any]:
    return {to_camel(name): value for name, value in row.items()}
