"""Memory: searching and browsing, one record with its sources, and correcting it."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from holdover.collab.messages import Message
from holdover.errors import HoldoverError, NotFoundError
from holdover.forgetting import collab_records
from holdover.memory import collab_search, edits, evidence, format, requests, staleness
from holdover.memory.requests import ALL_PROJECTS, Name, Names, Search, Share, Statement, Text
from holdover.memory.service import MemoryService, memory_named
from holdover.memory.staleness import Judge, judged
from holdover.search import lookup
from holdover.search.lookup import Record
from holdover.sessions import projects, records
from holdover.sessions.records import Session
from holdover.store import memories, schema
from holdover.store.memories import DEFAULT_IMPORTANCE, TYPES
from holdover.store.schema import attributes, entities, events, sources
from holdover.viewer import entries
from holdover.viewer.links import SHORT_ID
from holdover.viewer.page import ChangeResult, Modifies, Opened, Page, Remembers
from holdover.vocabulary import CollabKind, MemoryType, SearchKind

router = APIRouter(prefix="/memory")
_PAGE, _SOURCES, _EXCERPT = 20, 20, 340


class Filters(BaseModel):
    q: Name = ""
    kind: SearchKind | Literal[""] = ""
    type: Name = ""
    tag: Name = ""
    since: Name = ""
    only: Literal["", "pinned", "superseded"] = ""
    skip: Annotated[int, Query(ge=0, le=10**9)] = 0


class MemoryForm(BaseModel):
    content: Text
    type: MemoryType = "fact"
    importance: Share = DEFAULT_IMPORTANCE
    tags: Names = []
    project: Name = ""


class Pin(BaseModel):
    pinned: bool


@dataclass(frozen=True, slots=True)
class _Results:
    records: list[Record]
    has_more: bool = False
    notice: str = ""
    problem: str = ""
    matches: list[collab_search.Match] = field(default_factory=list)
    """The tasks, messages and documents, which follow the records."""


@router.get("")
def listing(page: Opened, asked: Annotated[Filters, Query()]) -> Response:
    """Search or browse the memories.

    A short id in brackets, as agents are shown it, leads straight to its record. A bare one may be a word, as `s3` is.
    So it is searched for, and its record is offered too.
    """
    named = asked.q.strip().strip("[]").lower()
    is_id = SHORT_ID.fullmatch(named) is not None
    if is_id and asked.q.strip().startswith("["):
        return RedirectResponse(page.links.of(named), 303)
    _ = page.project  # One that is not known is refused, and is no fault of the query's.
    try:
        found = _searched(page, asked) if asked.q.strip() else _browsed(page, asked)
    except HoldoverError as error:
        found = _Results([], problem=str(error))
    shown = [(record, format.excerpt(_on_a_line(record), asked.q, _EXCERPT)) for record in found.records]
    paging = asked.skip, _PAGE, found.has_more
    return page.render(
        "memory",
        asked=asked,
        found=found,
        shown=shown,
        sessions=_sessions_of(page, found.records),
        named=(named, _gist_of(page, named)) if is_id else None,
        types=TYPES,
        paging=paging,
        attribution=evidence.attribution,
    )


def _sessions_of(page: Page, hits: list[Record]) -> dict[str, Session]:
    """Return the session of each hit that has one which the visitor may see, by the hit's short id."""
    found = {hit.alias: records.find(page.connection, hit.session, hit.agent) for hit in hits if hit.session}
    return {alias: session for alias, session in found.items() if session and page.reader.sees_session(session)}


def _gist_of(page: Page, alias: str) -> str | None:
    """Return the text of the record with this short id, or None if the visitor can see no such record."""
    for kind in collab_records.KINDS:
        if record := kind.named(page.connection, alias, *page.actor.sees(kind.table)):
            return (
                "a message" if isinstance(record, Message) else record.text
            )  # Only its own page knows who may read it.
    try:
        found = lookup.named(page.connection, alias, page.reader)
    except NotFoundError:
        return None
    return found.title if isinstance(found, Session) else found.text


def _on_a_line(record: Record) -> str:
    """Join a memory's lines with dots, since each line of a derived record is a statement of its own."""
    return (
        " · ".join(line.removeprefix("- ") for line in record.text.splitlines() if line)
        if record.memory
        else record.text
    )


def _searched(page: Page, asked: Filters) -> _Results:
    if asked.only == "superseded":
        raise HoldoverError("what has been superseded is not searched. Empty the query to list it.")
    search = Search(
        query=asked.q,
        kinds=[asked.kind] if asked.kind else [],
        type=list(filter(None, [asked.type])),
        tags=list(filter(None, [asked.tag])),
        pinned=asked.only == "pinned" or None,
        since=asked.since,
        project=page.project.uid if page.project else ALL_PROJECTS,
        limit=asked.skip + _PAGE + 1,
    )
    found = page.memory_service.search(search, page.caller, noted=False)
    hits = [hit.record for hit in found.hits[asked.skip :]]
    matches = collab_search.search(page.memory_service, search, page.caller)[asked.skip :]
    has_more = max(len(hits), len(matches)) > _PAGE
    return _Results(hits[:_PAGE], has_more, found.notice or "", matches=matches[:_PAGE])


def _browsed(page: Page, asked: Filters) -> _Results:
    """Return one page of the memories that pass the filters, the latest first."""
    if asked.kind in ("turn", "tool"):
        raise HoldoverError("turns and tool calls are found by a query. Sessions list them in order.")
    if asked.kind in get_args(CollabKind):
        raise HoldoverError("tasks, messages and documents are found by a query. Work lists them.")
    column, (since, _) = schema.memories.c, requests.bounds(asked.since, "", page.at)
    conditions: list[ColumnElement[bool]] = [
        page.within.memories_seen(),
        column.kind == (asked.kind or "memory"),
        column.superseded_by.is_not(None) if asked.only == "superseded" else column.superseded_by.is_(None),
    ]
    if asked.only == "pinned":
        conditions.append(column.pinned)
    if asked.type:
        conditions.append(column.type == asked.type)
    if asked.tag:
        conditions.append(column.tags.contains(json.dumps(asked.tag.lower(), ensure_ascii=False), autoescape=True))
    if since is not None:
        conditions.append(column.created_at >= since)
    query = (
        select(column.id)
        .where(memories.BY_TIME, *conditions)
        .order_by(column.created_at.desc())
        .offset(asked.skip)
        .limit(_PAGE + 1)
    )
    aliases = [f"m{each}" for each in page.connection.scalars(query)]
    found = lookup.visible(lookup.load(page.connection, aliases[:_PAGE]), page.within)
    return _Results(judged(found, Judge(page.memory_service.journal.workspaces)), len(aliases) > _PAGE)


@router.get("/{name}")
def record(page: Opened, name: Name) -> Response:
    """Show one memory with its sources, links and entities."""
    connection, reader = page.connection, page.reader
    memory = memory_named(connection, "id", name, reader, own=False)
    is_own = memory.agent == reader.agent
    cited = select(events).join(sources, sources.c.event_id == events.c.id).where(sources.c.memory_id == memory.id)
    rows = connection.execute(cited.order_by(sources.c.event_id).limit(_SOURCES)).all() if is_own else []
    owners = {each: records.by_id(connection, each) for each in {row.session_id for row in rows}}
    cited_entries = [entries.of_row(s, row) for row in rows if (s := owners[row.session_id]) and reader.sees_session(s)]
    about = select(entities.c.uid, entities.c.name).join(attributes).where(attributes.c.memory_id == memory.id)
    session = records.find(connection, memory.session_key, memory.agent) if memory.session_key else None
    return page.render(
        "record",
        memory=memory,
        stale=Judge(page.memory_service.journal.workspaces).remark(memory),
        files=memory.details.get("paths") if memory.is_evidence else staleness.files_of(memory),
        attribution=evidence.attribution,
        is_own=reader.sees(memory.agent, memory.project_id),
        can_reword=edits.can_reword(memory),
        evidence=cited_entries,
        cited=connection.scalar(select(func.count()).where(sources.c.memory_id == memory.id)) if cited_entries else 0,
        session=session if session and reader.sees_session(session) else None,
        linked=[(how, other) for how, other in memories.linked(connection, memory) if reader.sees_memory(other)],
        entities=connection.execute(about.distinct()).all() if is_own else [],
        types=TYPES,
    )


@router.post("")
def remember(visitor: Remembers, form: MemoryForm) -> ChangeResult:
    with visitor.services.database.read() as connection:
        chosen = visitor.home_of(connection, form.project)
        project_id = visitor.memory_service.project_named(connection, chosen) if chosen else None
        where = _where(visitor.memory_service, connection, project_id)
    memory, is_new = visitor.memory_service.remember(_statement(form, **where), visitor.caller)
    visitor.services.wake()
    return ChangeResult(notice=f"Saved as {memory.alias}." if is_new else f"{memory.alias} says that already.")


@router.post("/{name}/pin")
def pin(visitor: Modifies, name: Name, asked: Pin) -> ChangeResult:
    memory = edits.pin(visitor.memory_service, visitor.caller, name, asked.pinned)
    visitor.services.wake()
    return ChangeResult(notice=f"{'Pinned' if memory.pinned else 'Unpinned'} {memory.alias}.")


@router.post("/{name}/edit")
def edit(visitor: Modifies, name: Name, form: MemoryForm) -> ChangeResult:
    memory = edits.reword(visitor.memory_service, visitor.caller, name, _statement(form))
    visitor.services.wake()
    return ChangeResult(notice=f"Saved {memory.alias}.")


@router.post("/{name}/supersede")
def supersede(visitor: Modifies, name: Name, form: MemoryForm) -> ChangeResult:
    memory_service, caller = visitor.memory_service, visitor.caller.needs("remember")
    with memory_service.database.read() as connection:
        old = edits.current(memory_service, connection, caller, name)
        where = _where(memory_service, connection, old.project_id)
        visibility = "global" if edits.has_other_readers(connection, old) else "private"
    inherited = {"pinned": old.pinned, "visibility": visibility}
    new, _ = memory_service.remember(_statement(form, supersedes=[old.uid], **inherited, **where), caller)
    visitor.services.wake()
    if new.id == old.id:
        return ChangeResult(notice=f"It says the same as before, so {old.alias} stands.")
    return ChangeResult(notice=f"{new.alias} now stands in for {old.alias}.", location=visitor.links.of(new.alias))


def _statement(form: MemoryForm, **fields: object) -> Statement:
    return requests.checked(Statement, form.model_dump(exclude={"project"}) | fields)


def _where(memory_service: MemoryService, connection: Connection, project_id: int | None) -> dict[str, str]:
    """Return the fields that tell a statement which project it belongs to.

    The project is named by its folder where that still works, so that the state of the files that a memory names is
    noted.
    """
    if project_id is None:
        return {"scope": "user"}
    if (project := projects.described(connection, project_id)) is None:
        raise NotFoundError("project: there is no such project")
    is_there = project.repository and memory_service.project_named(connection, project.repository) == project_id
    return {"project": project.repository if is_there else project.uid}
