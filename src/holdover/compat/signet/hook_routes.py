"""`/api/hooks/`: a session's life, as a connector reports it."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header
from pydantic import Field

from holdover.access.callers import Caller
from holdover.api import memory
from holdover.api.access import From, Recalls, Remembers
from holdover.api.context import Api
from holdover.app.wiring import Services
from holdover.compat.signet.artifacts import session_files
from holdover.compat.signet.artifacts.folder import token
from holdover.compat.signet.artifacts.session_files import SessionFiles
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import Compaction, Prompt, Reply, SessionStarted, Subagent
from holdover.handover.sources import sections
from holdover.harnesses import staged
from holdover.ingest.connector_session import ConnectorSession
from holdover.learning import extracts
from holdover.learning.writer import DerivedWriter
from holdover.memory import format
from holdover.memory.requests import Filled, Name, Statement, Text
from holdover.privacy.scrub import Scrubber
from holdover.privacy.tags import is_wholly_private
from holdover.search import lookup
from holdover.search.searcher import Found
from holdover.sessions import lineage, liveness, records
from holdover.sessions.dialogue import Said
from holdover.state import checkpoints
from holdover.store import jobs
from holdover.store.database import new_uid

router = APIRouter(prefix="/api/hooks")
Answer = dict[str, Any]


class Hook(From):
    harness: Filled
    project: Name = ""
    cwd: Name = ""
    runtime_path: Name = ""


class WithTranscript(Hook):
    transcript: Text = ""
    transcript_path: Name = ""


class SessionStart(Hook):
    harness_agent_id: Name = ""
    parent_session_key: Name = ""
    previous_session_key: Name = ""


class PromptSubmit(WithTranscript):
    user_message: Text = ""
    user_prompt: Text = ""
    last_assistant_message: Text = ""


class SessionEnd(WithTranscript):
    session_id: Name = ""
    reason: Name = ""


class HookRemember(Statement, Hook):
    pass


class HookRecall(memory.Recall, Hook):
    pass


class PreCompaction(Hook):
    session_context: Text = ""


class CompactionComplete(Hook):
    summary: Annotated[Text, Field(pattern=r"\S")]


class CheckpointExtract(WithTranscript):
    session_key: Filled


@dataclass(frozen=True, slots=True)
class _Door:
    """What each hook does first."""

    services: Services
    staging: staged.Staging | None
    runtime_path: str
    is_internal: bool

    def enter(self, hook: Hook, caller: Caller, key: str = "") -> tuple[ConnectorSession, Answer]:
        """The flags say why the call is to do nothing, if it is."""
        caller = hook.caller(caller)
        connector = ConnectorSession(
            self.services, caller, hook.harness, key or caller.session, hook.cwd or hook.project
        )
        if self.is_internal:
            return connector, {"internal": True}
        connector.open(self.runtime_path or hook.runtime_path)
        return connector, {"bypassed": True} if connector.is_muted else {}

    def transcript(self, hook: WithTranscript) -> str:
        if hook.transcript or not hook.transcript_path:
            return hook.transcript
        if self.staging is None:
            raise ForbiddenError("transcriptPath: a team server reads no files. Send the text as `transcript`")
        return self.staging.read(hook.transcript_path)


async def _door(
    api: Api,
    x_signet_runtime_path: Annotated[str, Header()] = "",
    x_signet_no_hooks: Annotated[str, Header()] = "",
) -> _Door:
    return _Door(api.services(), api.rules().staging, x_signet_runtime_path, x_signet_no_hooks in ("1", "true"))


Door = Annotated[_Door, Depends(_door)]


@router.post("/session-start")
def session_start(door: Door, caller: Remembers, hook: SessionStart) -> Answer:
    connector, flags = door.enter(hook, caller)
    if flags:
        return {"inject": "", "memories": [], **flags}
    services, parent = door.services, _note_lineage(connector, hook)
    with services.database.read() as connection:
        previous = services.memory_service.session_named(connection, connector.caller, hook.previous_session_key)
    if connector.session and (connector.session.has_ended or previous):
        connector.record(
            SessionStarted("resume" if connector.session.has_ended else "startup", previous.key if previous else None)
        )
    with services.database.read() as connection:
        session, handovers = connector.reader(connection), services.handovers(connection)
        above = services.memory_service.session_named(connection, connector.caller, parent) if parent else None
        if above:
            handover = handovers.for_child(session, above)
        else:
            handover = handovers.at_start(session, "compact" if session.active_at else "startup")
        handed = [item.memory for item in lookup.load(connection, handover.items) if item.memory]
    answer = {"identity": {"name": connector.caller.agent}, "memories": list(map(format.as_memory, handed))}
    return answer | {"inject": connector.handed(handover)} | ({"parentSessionKey": parent} if parent else {})


def _note_lineage(connector: ConnectorSession, hook: SessionStart) -> str | None:
    session = connector.session
    parent = hook.parent_session_key.removeprefix("session:") or lineage.parent_by_key(connector.key)
    if session and hook.harness_agent_id and parent in (None, connector.key) and session.active_at:
        # Claude Code's sub-agents share their parent's key.
        connector.record(Subagent("started"), ref=f"started:{hook.harness_agent_id}", subagent=hook.harness_agent_id)
        return connector.key
    with connector.services.database.write() as connection:
        if hook.harness_agent_id and not parent:
            parent = lineage.parent_by_activity(connection, connector.reader(connection), connector.services.clock())
        if session and parent and parent != connector.key:
            records.change(connection, session, parent_key=parent)
    return parent


@router.post("/user-prompt-submit")
def user_prompt_submit(door: Door, caller: Remembers, hook: PromptSubmit) -> Answer:
    earlier = staged.conversation(door.transcript(hook))
    connector, flags = door.enter(hook, caller)
    prompt = Prompt((hook.user_message or hook.user_prompt).strip())
    reply: list[Said] = [Reply(hook.last_assistant_message.strip())] * bool(hook.last_assistant_message.strip())
    if flags:
        connector.merge([*earlier, *reply, prompt] if connector.bypassed else [])
        return {"inject": "", "memoryCount": 0, **flags}
    known = bool(connector.session and connector.session.active_at)
    before = connector.session.prompts if connector.session else 0
    if not any(isinstance(said, Reply) for said in earlier):
        connector.record_reply(hook.last_assistant_message)
    connector.merge(earlier)
    # The transcript may hold this very prompt already.
    is_last = [said for said in earlier if isinstance(said, Prompt)][-1:] == [prompt]
    is_merged = is_last and (earlier[-1] == prompt or bool(connector.session and connector.session.prompts > before))
    if not is_merged or is_wholly_private(prompt.text):
        connector.record(prompt)
    with door.services.database.read() as connection:
        handover = door.services.handovers(connection).at_prompt(
            connector.reader(connection), Scrubber().text(prompt.text)
        )
    return {"inject": connector.handed(handover), "memoryCount": len(handover.items), "sessionKnown": known}


@router.post("/session-end")
def session_end(door: Door, caller: Remembers, hook: SessionEnd) -> Answer:
    text = door.transcript(hook)
    # Without a key, the same transcript is the same session.
    key = hook.session_key or hook.session_id or caller.session or (token(text) if text else "")
    connector, flags = door.enter(hook, caller, key)
    added, services = (
        connector.merge(staged.conversation(text) if connector.bypassed or not flags else []),
        door.services,
    )
    if (session := connector.session) is None:
        return {"memoriesSaved": 0, **flags}
    is_repeat = session.has_ended and not added
    if not flags and not is_repeat:
        connector.end(hook.reason)
        checkpoints.flush(services.database, session, services.policy, services.clock())
        SessionFiles.of(services).file(session.id)
    with services.database.write() as connection:
        liveness.release(connection, session)
        if flags or is_repeat:
            return {"memoriesSaved": 0, **(flags or {"skipped": True, "duplicateSessionEnd": True})}
        jobs.enqueue(connection, session_files.JOB, str(session.id), services.clock())
    services.wake()
    return {"memoriesSaved": 0, "queued": True, "jobId": session.uid}


@router.post("/remember")
def remember(door: Door, caller: Remembers, hook: HookRemember) -> Answer:
    connector, flags = door.enter(hook, caller)
    if flags:
        return {"success": True, "memories": [], **flags}
    said = hook.model_copy(update={"who": hook.who or hook.harness})
    return {"saved": True, **memory.remembered(door.services, said, connector.caller)}


@router.post("/recall")
def recall(door: Door, caller: Recalls, hook: HookRecall) -> Answer:
    connector, flags = door.enter(hook, caller)
    found = Found([], None)
    answer, found = (
        (memory.as_recall(hook.query, found), found)
        if flags
        else memory.recalled(door.services, hook, connector.caller)
    )
    message = "\n".join(format.lines(found, hook.query)) or "No matching memories found."
    return answer | {"memories": answer["results"], "count": len(found.hits), "message": message, **flags}


@router.post("/pre-compaction")
def pre_compaction(door: Door, caller: Remembers, hook: PreCompaction) -> Answer:
    connector, flags = door.enter(hook, caller)
    if flags:
        return {"instructions": "", "summaryPrompt": "", "guidelines": "", **flags}
    memory_service, context = door.services.memory_service, Scrubber().text(hook.session_context)
    if (
        connector.record(Compaction("before", text=hook.session_context), ref=new_uid())
        and memory_service.policy.enabled
    ):
        assert connector.session is not None
        context = memory_service.journal.words_of(connector.session).redact(context)
        checkpoints.write(
            memory_service.database,
            connector.session.id,
            "pre_compaction",
            memory_service.policy,
            memory_service.clock(),
            context,
        )
    return {"summaryPrompt": f"Summarise this session so that its work can go on.\n{sections.SUMMARISER}"} | {
        "guidelines": sections.SUMMARISER
    }


@router.post("/compaction-complete")
def compaction_complete(door: Door, caller: Remembers, hook: CompactionComplete) -> Answer:
    connector, flags = door.enter(hook, caller, hook.session_key or caller.session or f"compaction-{new_uid()}")
    if flags:
        return {"success": True, **flags}
    connector.record(Compaction("after", text=hook.summary), ref=(ref := new_uid()))
    if (session := connector.session) is None:
        raise HoldoverError("sessionKey: the session cannot be recorded")
    with door.services.database.write() as connection:
        kept = extracts.keep_compaction(DerivedWriter(connection, session, door.services.journal.workspaces), ref)
    SessionFiles.of(door.services).file(session.id)
    door.services.wake()
    return {"success": True, "memoryId": kept and kept.uid, "contextEpoch": session.epoch}


@router.post("/session-checkpoint-extract")
def checkpoint_extract(door: Door, caller: Remembers, hook: CheckpointExtract) -> Answer:
    text = door.transcript(hook)
    connector, flags = door.enter(hook, caller)
    conversation, services = staged.conversation(text), door.services
    connector.merge(conversation if connector.bypassed or not flags else [])
    if flags or connector.session is None:
        return {"skipped": True, **flags}
    with services.database.write() as connection:
        sent = 0 if staged.is_json(text) else len(text)
        job = extracts.request(connection, connector.session, sent, services.clock())
    services.wake()
    return {"queued": True, "jobId": job} if job else {"skipped": True}
