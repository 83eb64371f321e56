"""What claude-mem's hooks send. Its `agentId` is a harness's sub-agent: lineage, and never whose memory it is."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AliasChoices, Field

from holdover.agents.callers import Caller
from holdover.api.access import Remembers
from holdover.api.backend import Given
from holdover.context.desk import Desk
from holdover.context.visit import Visit
from holdover.errors import NotFoundError
from holdover.events import SECOND, Prompt
from holdover.harnesses.claude_mem.events import harness_of, tool_use
from holdover.memory.asking import Asked, Filled, Name, Text
from holdover.privacy.scrub import Scrubber
from holdover.privacy.tags import is_wholly_private
from holdover.sessions import records
from holdover.sessions.markers import SessionMarkers
from holdover.store.database import new_uid

router = APIRouter()
Answer = dict[str, Any]
_RETRY = 10 * SECOND


class Asks(Asked):
    project: Name = ""
    cwd: Name = ""
    platform_source: Name = ""
    prompt: Annotated[Text, Field(validation_alias=AliasChoices("prompt", "userPrompt"))] = ""
    prompt_number: int | None = None


class OfSession(Asks):
    content_session_id: Annotated[
        Filled, Field(validation_alias=AliasChoices("contentSessionId", "claudeSessionId", "sessionId", "session_id"))
    ]
    agent_id: Name = ""

    def visit(self, desk: Desk, caller: Caller, *, create: bool = True) -> Visit:
        project = self.cwd if self.cwd.startswith("/") else self.project
        return Visit(desk, caller, harness_of(self.platform_source), self.content_session_id, project).open(
            create=create
        )


class ToolUse(OfSession):
    tool_name: Filled
    tool_input: Any = None
    tool_response: Any = None
    tool_use_id: Name = ""


class Stop(OfSession):
    last_user_message: Text = ""
    last_assistant_message: Text = ""


class End(OfSession):
    reason: Name = ""


class Processing(Asked):
    is_processing: bool = False


@router.post("/api/sessions/init")
@router.post("/sessions/init")
def init(backend: Given, caller: Remembers, asked: OfSession) -> Answer:
    return _prompted(asked.visit(backend.desk(), caller), asked)


@router.post("/sessions/{session}/init")
def init_by_id(backend: Given, caller: Remembers, session: Name, asked: Asks) -> Answer:
    """By the `sessionDbId` that `init` gave."""
    desk = backend.desk()
    with desk.database.read() as connection:
        known = (
            records.by_id(connection, int(session))
            if session.isascii() and session.isdecimal() and len(session) < 16
            else None
        )
        known = known or desk.library.session_named(connection, caller, session)
        if known is None or not desk.library.reader(connection, caller).sees_session(known):
            raise NotFoundError("there is no session with that id")
    return _prompted(Visit(desk, caller, known.harness, known.key, asked.project).open(), asked)


def _prompted(visit: Visit, asked: Asks) -> Answer:
    session, text = visit.session, asked.prompt.strip()
    if session is None or visit.is_muted:
        return {"sessionDbId": session.id if session else 0, "promptNumber": 0, "skipped": True, "reason": "bypassed"}
    answer = {"sessionDbId": session.id, "promptNumber": session.prompts}
    with visit.desk.database.read() as connection:
        last = next(records.prompts_before(connection, session, records.END), None)
    if last and not _why_not(visit) and last.body == Prompt(Scrubber().text(text).strip()):
        is_known = asked.prompt_number is not None and asked.prompt_number <= session.prompts
        is_retry = asked.prompt_number is None and visit.desk.library.clock() - last.at < _RETRY
        if is_known or is_retry:
            return answer | (
                {"skipped": False, "status": "initialized"} if is_known else {"skipped": True, "reason": "duplicate"}
            )
    added = visit.record(Prompt(text))
    if text and (is_wholly_private(text) or not added):
        return answer | {"promptNumber": session.prompts + 1, "skipped": True, "reason": "private"}
    number = session.prompts + added
    return answer | {"promptNumber": number, "skipped": False, "contextInjected": number > 1, "status": "initialized"}


@router.post("/api/sessions/observations")
@router.post("/sessions/observations")
def observation(backend: Given, caller: Remembers, used: ToolUse) -> Answer:
    visit = used.visit(backend.desk(), caller)
    cwd, skipped = used.cwd or (visit.session.folder if visit.session else ""), backend.rules().skipped_tools
    found = tool_use(used.tool_use_id or new_uid(), used.tool_name, used.tool_input, used.tool_response, cwd, skipped)
    if reason := _why_not(visit):
        return {"status": "skipped", "reason": reason}
    events = [replace(visit.event(body), ref=ref, subagent=used.agent_id or None) for ref, body in found]
    # Such a client may never say that the agent has stopped, so what it has sent is written up at once.
    visit.record_events(events, stops=True)
    return (
        {"status": "queued"}
        if found and used.tool_name not in skipped
        else {"status": "skipped", "reason": "tool_excluded"}
    )


@router.post("/api/sessions/summarize")
@router.post("/sessions/summarize")
def summarize(backend: Given, caller: Remembers, stop: Stop) -> Answer:
    if stop.agent_id:
        return {"status": "skipped", "reason": "subagent_context"}
    visit = stop.visit(backend.desk(), caller)
    if visit.session and not visit.session.prompts and not _why_not(visit):
        visit.record(Prompt(stop.last_user_message))
    visit.record_reply(stop.last_assistant_message)
    return {"status": "skipped", "reason": reason} if (reason := _why_not(visit)) else {"status": "queued"}


@router.post("/api/sessions/session-end")
@router.post("/api/sessions/complete")
@router.post("/sessions/complete")
def end(backend: Given, caller: Remembers, ended: End) -> Answer:
    visit = ended.visit(backend.desk(), caller, create=False)
    if visit.session and not visit.session.has_ended:
        visit.end(ended.reason)
    return {"status": "accepted" if visit.session else "unknown_session"}


@router.post("/api/processing")
def processing(_: Remembers, said: Processing) -> Answer:
    """Accepted, and not needed: whether work is going on is known from the jobs."""
    return {"status": "ok", "isProcessing": said.is_processing}


def _why_not(visit: Visit) -> str:
    if visit.is_muted:
        return "bypassed"
    with visit.desk.database.read() as connection:
        return "private" * SessionMarkers(connection, visit.key, visit.caller.agent).hides(visit.desk.library.clock())
