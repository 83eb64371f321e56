"""Live sessions, their transcripts and bypass switches, and presence across agents."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import StrictBool
from sqlalchemy import Connection

from holdover.agents.callers import Caller
from holdover.api.access import From, Modifies, Recalls, Remembers
from holdover.api.backend import Given
from holdover.context.visit import Visit
from holdover.errors import NotFoundError
from holdover.events import SessionStarted, to_iso
from holdover.memory import session_search
from holdover.memory.asking import Filled, Name
from holdover.memory.library import Library
from holdover.sessions import claims, dialogue, markers, projects, records
from holdover.sessions.records import Session
from holdover.store import schema

router = APIRouter(prefix="/api")


class Bypass(From):
    enabled: StrictBool


class Present(From):
    harness: Filled
    project: Name = ""
    runtime_path: Name = ""
    provider: Name = ""


@router.get("/sessions")
def listing(backend: Given, caller: Recalls) -> dict[str, Any]:
    library = backend.desk().library
    with library.database.read() as connection:
        live = claims.live(connection, library.clock(), *library.reader(connection, caller).own(schema.sessions))
        return {"sessions": [_status(connection, session) for session in live], "count": len(live)}


@router.post("/sessions/search")
def search(backend: Given, caller: Recalls, asked: session_search.SessionSearch) -> dict[str, Any]:
    return session_search.answer(backend.desk().library, asked, caller)


@router.get("/sessions/{key:path}/transcript")
def transcript(backend: Given, caller: Recalls, key: Name) -> dict[str, str]:
    with backend.database.read() as connection:
        session = _named(backend.desk().library, connection, caller, key)
        if not (content := dialogue.transcript(connection, session)):
            raise NotFoundError("the session has no transcript")
    return {"sessionKey": session.key, "agentId": session.agent, "content": content}


@router.post("/sessions/{key:path}/bypass")
def bypass(backend: Given, caller: Modifies, key: Name, asked: Bypass) -> dict[str, Any]:
    library = backend.desk().library
    with library.database.write() as connection:
        session = _named(library, connection, asked.caller(caller), key)
        markers.SessionMarkers(connection, session.key, session.agent).bypass(
            asked.enabled, max(library.clock(), session.position + 1)
        )
    return {"key": session.key, "bypassed": asked.enabled}


@router.get("/sessions/{key:path}")
def status(backend: Given, caller: Recalls, key: Name) -> dict[str, Any]:
    library = backend.desk().library
    with library.database.read() as connection:
        if not claims.is_live(session := _named(library, connection, caller, key), library.clock()):
            raise NotFoundError("the session is not active")
        return _status(connection, session)


@router.get("/cross-agent/presence")
def presence(
    backend: Given,
    caller: Recalls,
    session_key: Name = "",
    project: Name = "",
    include_self: bool = False,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> dict[str, Any]:
    """Who is at work where. An isolated agent sees only its own sessions."""
    library, table = backend.desk().library, schema.sessions.c
    with library.database.read() as connection:
        reader = library.reader(connection, caller, project)
        conditions = [] if reader.reads_others else [table.agent == reader.agent]
        conditions += [table.project_id == reader.project_id] * (reader.project_id is not None)
        if not include_self and (own := (session_key or caller.session).removeprefix("session:")):
            conditions.append(~((table.agent == reader.agent) & (table.key == own)))
        live = claims.live(connection, library.clock(), *conditions, limit=limit)
        return {"sessions": [_presence(connection, session) for session in live], "count": len(live)}


@router.post("/cross-agent/presence")
def arrive(backend: Given, caller: Remembers, said: Present) -> dict[str, Any]:
    caller = said.caller(caller)
    visit = Visit(backend.desk(), caller, said.harness, caller.session or f"presence-{said.harness}", said.project)
    if visit.open().session and visit.session and visit.session.has_ended:
        visit.record(SessionStarted("resume"))
    if (session := visit.open(said.runtime_path).session) is None:
        return {"presence": None}
    with backend.database.write() as connection:
        records.change(connection, session, provider=said.provider or session.provider)
        return {"presence": _presence(connection, session)}


@router.delete("/cross-agent/presence/{key:path}")
def leave(backend: Given, caller: Remembers, key: Name) -> dict[str, bool]:
    visit = Visit(backend.desk(), caller, "", key).open(create=False)
    if visit.session is None or visit.session.has_ended:
        return {"removed": False}
    return {"removed": visit.end("left")}


def _named(library: Library, connection: Connection, caller: Caller, key: str) -> Session:
    if session := library.session_named(connection, caller, key):
        return session
    raise NotFoundError("there is no session with that key")


def _status(connection: Connection, session: Session) -> dict[str, Any]:
    return {
        "key": session.key,
        "runtimePath": session.runtime_path or None,
        "claimedAt": to_iso(session.claimed_at or session.started_at),
        "expiresAt": to_iso(claims.seen_at(session) + claims.LIFE),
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
        "lastSeenAt": to_iso(claims.seen_at(session)),
    }
