"""What the tools do. They run in the daemon, whichever transport the call came by."""

import json
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasChoices, Field
from sqlalchemy import Connection, select
from sqlalchemy.exc import OperationalError

from holdover.agents import tasks
from holdover.agents.callers import Caller, Permission
from holdover.context import catalogue, reading, teamwork
from holdover.context.desk import Desk
from holdover.context.protocol.fitting import serialised
from holdover.context.protocol.operations import OPERATIONS
from holdover.continuity import notes, recovery
from holdover.continuity.quoting import clip
from holdover.errors import ForbiddenError, HoldoverError
from holdover.forgetting import choosing, consequences, erasing, preview
from holdover.memory import showing
from holdover.memory.asking import Asked, Name, Names, Search, Statement, Text, checked
from holdover.memory.library import as_folder
from holdover.memory.session_search import SessionSearch, answer
from holdover.sessions import projects, records
from holdover.sessions.records import Session
from holdover.store.database import cause
from holdover.store.schema import events

Arguments = Mapping[str, Any]
Depth = Annotated[int, Field(ge=0, le=50)]


class _Common(Asked):
    agent_id: Name = ""
    project: Name = ""


class _Forget(Asked):
    id: Name = ""
    ids: Names = Field(default_factory=list)
    text: Text | None = None
    project: Name = ""
    confirm: bool = False


class _Read(Asked):
    ids: Names = Field(validation_alias=AliasChoices("ids", "memoryIds", "id"))


class _Observations(Asked):
    ids: Annotated[list[catalogue.Id], Field(max_length=catalogue.MAX_ROWS)]
    project: Name = ""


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
    found = desk.library.search(asked, caller, without=request)
    remarks, notice = teamwork.remarks(desk.team, desk.library, asked, caller)
    return showing.listing(found, asked.query, [remark.line for remark in remarks], notice)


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
        choice = choosing.Choice(
            ids,
            asked.text,
            project_id=project,
            agent=caller.agent,
            confined_to=desk.library.reader(connection, caller).project_id,
        )
        if not (doomed := choosing.choose(connection, choice, at)):
            return "Nothing holds that text."
        words = [name.strip().strip("[]") for name in ids] or ["--text", asked.text or ""]
        if (within := projects.described(connection, project)) is not None:
            words += ["--project", within.repository or within.uid]
        consequences.check_may_forget(connection, doomed, caller, shlex.join(["holdover", "forget", *words]))
        if not asked.confirm and (asked.text is not None or doomed.stretches):
            return f"{preview.preview(connection, doomed)}\nNothing is forgotten yet. Call again with confirm: true."
        count, returning = preview.tally(connection, doomed), consequences.brought_back(connection, doomed)
    with desk.database.write() as connection:
        erasing.forget(connection, doomed, at, shred_at=at, by=caller)
    gone = desk.wait_for(erasing.SHRED)
    return (
        f"Forgot {count}.{preview.current_again(returning)}"
        + " Its bytes are still being removed from the disk." * (not gone)
    )


def read_memories(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    """Tasks too, since `session_start` clips them as it does memories."""
    ids, library = checked(_Read, arguments).ids, desk.library
    with desk.database.read() as connection:
        found = tasks.among(connection, library.actor(connection, caller, "", None), ids)
        shown = [_task_in_full(task) for task in found.values()]
        if (others := [name for name in ids if name not in found]) or not found:
            shown += [
                reading.expand(connection, desk.handovers(connection), others, library.reader(connection, caller))
            ]
    return "\n\n".join(shown)


def _task_in_full(task: tasks.Task) -> str:
    heading = f"[{task.alias}] task, {task.status}, for {task.assignee}, from {task.signature}"
    return "\n".join([clip(heading, 300), *showing.quoted(task.text)])


def session_search(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    return json.dumps(answer(desk.library, checked(SessionSearch, arguments), caller), ensure_ascii=False)


def session_digest(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    summary, library = checked(_Digest, arguments).summary, desk.library
    if not summary.strip():
        raise HoldoverError("summary: it is empty")
    if caller.confined_to:
        caller = replace(caller, folder=as_folder(caller.confined_to))
    place = library.journal.workspaces.locate(caller.folder)
    with desk.database.read() as connection:
        session = library.session_of(connection, caller)
        if session is None and records.named(connection, caller.session, caller.agent):
            raise ForbiddenError("session: the token is for another project")
        if session is None and not caller.session:
            project_id = projects.find(connection, place)
            here = recovery.ranked(records.in_workspace(connection, place.workspace, project_id, caller.agent))
            session = next((s for s in here if library.clock() - (s.active_at or 0) < library.policy.window), None)
    if session is None and not place.workspace:
        raise HoldoverError("the project is not known: add ?project=FOLDER to this server's URL")
    writer = notes.Writer(desk.database, library.journal, library.policy)
    target = session or notes.NewSession("mcp", caller.folder, caller.session, caller.agent)
    return f"Saved. It leads the next brief of session {writer.checkpoint(target, 'agent', summary).key}."


def timeline(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    asked = checked(_Timeline, arguments)
    depths = asked.depth_before, asked.depth_after
    return reading.timeline(desk.library, caller, str(asked.anchor), asked.query, asked.project, depths)


def search(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    return catalogue.table(catalogue.search(desk.library, checked(catalogue.Query, arguments), caller))


def get_observations(desk: Desk, arguments: Arguments, caller: Caller) -> str:
    asked = checked(_Observations, arguments)
    return json.dumps(catalogue.by_ids(desk.library, caller, asked.ids, asked.project), ensure_ascii=False)


_NEEDS: dict[Callable[[Desk, Arguments, Caller], str], Permission] = {
    **dict.fromkeys((memory_search, read_memories, session_search, timeline, search, get_observations), "recall"),
    memory_store: "remember",
    session_digest: "remember",
    memory_forget: "forget",
}
_TOOLS = {tool.__name__: tool for tool in _NEEDS}


def call(desk: Desk, name: str, arguments: Arguments, caller: Caller) -> str:
    try:
        if tool := _TOOLS.get(name):
            common = checked(_Common, arguments)
            caller = caller.as_agent(common.agent_id).needs(_NEEDS[tool])
            desk.library.check_project(common.project, caller)
            return tool(desk, arguments, caller)
        if operation := OPERATIONS.get(name):
            return serialised(operation(desk, caller, checked(operation.request, arguments)))
        raise HoldoverError(f"there is no tool {name[:60]!r}. There are: {', '.join({**_TOOLS, **OPERATIONS})}")
    except OperationalError as error:
        raise HoldoverError(f"the database failed: {cause(error)}. Try again.") from error
    finally:
        desk.wake()
