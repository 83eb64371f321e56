"""What the tools do. They run in the daemon, whichever transport the call came by."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import AliasChoices, Field
from sqlalchemy import Connection, select

from holdover.context import reading
from holdover.context.desk import Desk
from holdover.continuity import notes, recovery
from holdover.errors import HoldoverError, NotFoundError
from holdover.forgetting import choosing, erasing, preview
from holdover.memory import items, showing
from holdover.memory.asking import Asked, Caller, Count, Name, Names, Search, Statement, Text, checked
from holdover.memory.staleness import Judge
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store.schema import events

Arguments = Mapping[str, Any]
Depth = Annotated[int, Field(ge=0, le=50)]

_SESSION_HITS = 20


class _Forget(Asked):
    id: Name = ""
    ids: Names = Field(default_factory=list)
    text: Text | None = None
    project: Name = ""
    confirm: bool = False


class _Read(Asked):
    ids: Names = Field(validation_alias=AliasChoices("ids", "memoryIds", "id"))


class _SessionSearch(Asked):
    query: Text
    session_key: Name = ""
    current_session_key: Name = ""
    project: Name = ""
    limit: Count = 10


class _Digest(Asked):
    summary: Text


class _Timeline(Asked):
    anchor: int | Name = ""
    query: Text = ""
    depth_before: Depth = 3
    depth_after: Depth = 3
    project: Name = ""


def memory_search(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    asked = checked(Search, arguments)
    with desk.database.read() as connection:
        request = _request_in_hand(connection, desk.library.session_of(connection, caller))
    return showing.listing(desk.library.search(asked, caller, without=request), asked.query)


def _request_in_hand(connection: Connection, session: Session | None) -> list[str]:
    """The prompt that led to a search matches it best, and tells the agent nothing."""
    if session is None:
        return []
    prompts = select(events.c.id).where(events.c.session_id == session.id, events.c.kind == "prompt")
    return [f"e{each}" for each in connection.scalars(prompts.order_by(events.c.position.desc()).limit(1))]


def memory_store(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    memory, is_new = desk.library.remember(checked(Statement, {**arguments, "sourceType": "agent"}), caller)
    return json.dumps({"id": memory.uid, "short_id": memory.alias, "type": memory.type, "deduped": not is_new})


def memory_forget(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    asked, at = checked(_Forget, arguments), desk.library.clock()
    ids = [*filter(None, [asked.id]), *asked.ids]
    if not ids and asked.text is None:
        raise HoldoverError("id: give an id or a text")
    desk.library.searcher.catch_up()
    with desk.database.read() as connection:
        session = desk.library.session_of(connection, caller)
        project = None if ids else desk.library.project_of(connection, asked.project, caller, session)
        choice = choosing.Choice(ids, asked.text, project_id=project, agent=caller.agent)
        if not (doomed := choosing.choose(connection, choice, at)):
            return "Nothing holds that text."
        if not asked.confirm and (asked.text is not None or doomed.stretches):
            return f"{preview.preview(connection, doomed)}\nNothing is forgotten yet. Call again with confirm: true."
        count = preview.tally(connection, doomed)
    with desk.database.write() as connection:
        erasing.forget(connection, doomed, at, shred_at=at)
    gone = desk.wait_for(erasing.SHRED)
    return f"Forgot {count}." + " Its bytes are still being removed from the disk." * (not gone)


def read_memories(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    with desk.database.read() as connection:
        return reading.expand(connection, desk.handovers(connection), checked(_Read, arguments).ids, caller.agent)


def session_search(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    asked = checked(_SessionSearch, arguments)
    limit = min(asked.limit, _SESSION_HITS)
    search = Search(query=asked.query, kinds=["turn"], limit=limit, project=asked.project, session=asked.session_key)
    found = desk.library.search(search, caller, noted=False, without_session=asked.current_session_key)
    hits = [showing.as_session_hit(hit, asked.query) for hit in found.hits]
    notice = {"notice": found.notice} if found.notice else {}
    return json.dumps({"query": asked.query, "hits": hits, "count": len(hits), **notice}, ensure_ascii=False)


def session_digest(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    summary, library = checked(_Digest, arguments).summary, desk.library
    if not summary.strip():
        raise HoldoverError("summary: it is empty")
    workspace = library.journal.workspaces.locate(caller.folder).workspace
    with desk.database.read() as connection:
        session = library.session_of(connection, caller)
        if session is None and not caller.session:
            here = recovery.ranked(records.in_workspace(connection, workspace, caller.agent))
            session = next((s for s in here if library.clock() - (s.active_at or 0) < library.policy.window), None)
    if session is None and not workspace:
        raise HoldoverError("the project is not known: add ?project=FOLDER to this server's URL")
    writer = notes.Writer(desk.database, library.journal, library.policy)
    target = session or notes.NewSession("mcp", caller.folder, caller.session, caller.agent)
    return f"Saved. It leads the next brief of session {writer.checkpoint(target, 'agent', summary).key}."


def timeline(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    asked = checked(_Timeline, arguments)
    name = f"m{asked.anchor}" if str(asked.anchor).isdecimal() else str(asked.anchor)
    if not name and not asked.query.strip():
        raise HoldoverError("anchor: give an anchor or a query")
    desk.library.searcher.catch_up()
    if not name:
        hits = desk.library.search(Search(query=asked.query, limit=1, project=asked.project), caller, noted=False).hits
        if not hits:
            return showing.NOTHING
        name = hits[0].item.alias
    with desk.database.read() as connection:
        if isinstance(anchor := items.named(connection, name, caller.agent, "anchor"), Session):
            raise NotFoundError("anchor: it is a session; read_memories gives its brief")
        around = items.around(connection, anchor, asked.depth_before, asked.depth_after)
    return showing.timeline(items.judged(around, Judge(desk.library.journal.workspaces)), anchor)


_TOOLS: dict[str, Callable[[Desk, Arguments, Caller], str]] = {
    tool.__name__: tool
    for tool in (memory_search, memory_store, memory_forget, read_memories, session_search, session_digest, timeline)
}


def call(desk: Desk, name: str, arguments: Arguments, caller: Caller) -> str:
    if name not in _TOOLS:
        raise HoldoverError(f"there is no tool {name[:60]!r}. There are: {', '.join(_TOOLS)}")
    try:
        return _TOOLS[name](desk, arguments, caller)
    finally:
        desk.wake()
