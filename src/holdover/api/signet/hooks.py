"""`/api/hooks/`: a session's life, as a connector reports it."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header
from pydantic import Field

from holdover.agents.callers import Caller
from holdover.api import memory
from holdover.api.access import From, Recalls, Remembers
from holdover.api.backend import Given
from holdover.artifacts import filing
from holdover.artifacts.folder import token
from holdover.context import sections
from holdover.context.desk import Desk
from holdover.context.visit import Visit
from holdover.continuity import checkpoints
from holdover.distill import extracting
from holdover.distill.keeping import Keeper
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import Compaction, Prompt, Reply, SessionStarted, Subagent
from holdover.harnesses import staged
from holdover.memory import items, showing
from holdover.memory.asking import Filled, Name, Statement, Text
from holdover.memory.recall import Found
from holdover.privacy.scrub import Scrubber
from holdover.privacy.tags import is_wholly_private
from holdover.sessions import claims, lineage, records
from holdover.sessions.dialogue import Said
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

    desk: Desk
    staging: staged.Staging | None
    runtime_path: str
    is_internal: bool

    def enter(self, hook: Hook, caller: Caller, key: str = "") -> tuple[Visit, Answer]:
        """The flags say why the call is to do nothing, if it is."""
        caller = hook.caller(caller)
        visit = Visit(self.desk, caller, hook.harness, key or caller.session, hook.cwd or hook.project)
        if self.is_internal:
            return visit, {"internal": True}
        visit.open(self.runtime_path or hook.runtime_path)
        return visit, {"bypassed": True} if visit.is_muted else {}

    def transcript(self, hook: WithTranscript) -> str:
        if hook.transcript or not hook.transcript_path:
            return hook.transcript
        if self.staging is None:
            raise ForbiddenError("transcriptPath: a team server reads no files. Send the text as `transcript`")
        return self.staging.read(hook.transcript_path)


async def _door(
    backend: Given,
    x_signet_runtime_path: Annotated[str, Header()] = "",
    x_signet_no_hooks: Annotated[str, Header()] = "",
) -> _Door:
    return _Door(backend.desk(), backend.rules().staging, x_signet_runtime_path, x_signet_no_hooks in ("1", "true"))


Door = Annotated[_Door, Depends(_door)]


@router.post("/session-start")
def session_start(door: Door, caller: Remembers, hook: SessionStart) -> Answer:
    visit, flags = door.enter(hook, caller)
    if flags:
        return {"inject": "", "memories": [], **flags}
    desk, parent = door.desk, _note_lineage(visit, hook)
    with desk.database.read() as connection:
        previous = desk.library.session_named(connection, visit.caller, hook.previous_session_key)
    if visit.session and (visit.session.has_ended or previous):
        visit.record(
            SessionStarted("resume" if visit.session.has_ended else "startup", previous.key if previous else None)
        )
    with desk.database.read() as connection:
        session, handovers = visit.reader(connection), desk.handovers(connection)
        above = desk.library.session_named(connection, visit.caller, parent) if parent else None
        if above:
            handover = handovers.for_child(session, above)
        else:
            handover = handovers.at_start(session, "compact" if session.active_at else "startup")
        handed = [item.memory for item in items.load(connection, handover.items) if item.memory]
    answer = {"identity": {"name": visit.caller.agent}, "memories": list(map(showing.as_memory, handed))}
    return answer | {"inject": visit.handed(handover)} | ({"parentSessionKey": parent} if parent else {})


def _note_lineage(visit: Visit, hook: SessionStart) -> str | None:
    session = visit.session
    parent = hook.parent_session_key.removeprefix("session:") or lineage.parent_by_key(visit.key)
    if session and hook.harness_agent_id and parent in (None, visit.key) and session.active_at:
        # Claude Code's sub-agents share their parent's key.
        visit.record(Subagent("started"), ref=f"started:{hook.harness_agent_id}", subagent=hook.harness_agent_id)
        return visit.key
    with visit.desk.database.write() as connection:
        if hook.harness_agent_id and not parent:
            parent = lineage.parent_by_activity(connection, visit.reader(connection), visit.desk.library.clock())
        if session and parent and parent != visit.key:
            records.change(connection, session, parent_key=parent)
    return parent


@router.post("/user-prompt-submit")
def user_prompt_submit(door: Door, caller: Remembers, hook: PromptSubmit) -> Answer:
    earlier = staged.conversation(door.transcript(hook))
    visit, flags = door.enter(hook, caller)
    prompt = Prompt((hook.user_message or hook.user_prompt).strip())
    reply: list[Said] = [Reply(hook.last_assistant_message.strip())] * bool(hook.last_assistant_message.strip())
    if flags:
        visit.merge([*earlier, *reply, prompt] if visit.bypassed else [])
        return {"inject": "", "memoryCount": 0, **flags}
    known = bool(visit.session and visit.session.active_at)
    before = visit.session.prompts if visit.session else 0
    if not any(isinstance(said, Reply) for said in earlier):
        visit.record_reply(hook.last_assistant_message)
    visit.merge(earlier)
    # The transcript may hold this very prompt already.
    is_last = [said for said in earlier if isinstance(said, Prompt)][-1:] == [prompt]
    is_merged = is_last and (earlier[-1] == prompt or bool(visit.session and visit.session.prompts > before))
    if not is_merged or is_wholly_private(prompt.text):
        visit.record(prompt)
    with door.desk.database.read() as connection:
        handover = door.desk.handovers(connection).at_prompt(visit.reader(connection), Scrubber().text(prompt.text))
    return {"inject": visit.handed(handover), "memoryCount": len(handover.items), "sessionKnown": known}


@router.post("/session-end")
def session_end(door: Door, caller: Remembers, hook: SessionEnd) -> Answer:
    text = door.transcript(hook)
    # Without a key, the same transcript is the same session.
    key = hook.session_key or hook.session_id or caller.session or (token(text) if text else "")
    visit, flags = door.enter(hook, caller, key)
    added, desk = visit.merge(staged.conversation(text) if visit.bypassed or not flags else []), door.desk
    if (session := visit.session) is None:
        return {"memoriesSaved": 0, **flags}
    is_repeat = session.has_ended and not added
    if not flags and not is_repeat:
        visit.end(hook.reason)
        checkpoints.flush(desk.database, session, desk.library.policy, desk.library.clock())
        desk.filer.file(session.id)
    with desk.database.write() as connection:
        claims.release(connection, session)
        if flags or is_repeat:
            return {"memoriesSaved": 0, **(flags or {"skipped": True, "duplicateSessionEnd": True})}
        jobs.enqueue(connection, filing.JOB, str(session.id), desk.library.clock())
    desk.wake()
    return {"memoriesSaved": 0, "queued": True, "jobId": session.uid}


@router.post("/remember")
def remember(door: Door, caller: Remembers, hook: HookRemember) -> Answer:
    visit, flags = door.enter(hook, caller)
    if flags:
        return {"success": True, "memories": [], **flags}
    said = hook.model_copy(update={"who": hook.who or hook.harness})
    return {"saved": True, **memory.remembered(door.desk, said, visit.caller)}


@router.post("/recall")
def recall(door: Door, caller: Recalls, hook: HookRecall) -> Answer:
    visit, flags = door.enter(hook, caller)
    found = Found([], None)
    answer, found = (
        (memory.as_recall(hook.query, found), found) if flags else memory.recalled(door.desk, hook, visit.caller)
    )
    message = "\n".join(showing.lines(found, hook.query)) or "No matching memories found."
    return answer | {"memories": answer["results"], "count": len(found.hits), "message": message, **flags}


@router.post("/pre-compaction")
def pre_compaction(door: Door, caller: Remembers, hook: PreCompaction) -> Answer:
    visit, flags = door.enter(hook, caller)
    if flags:
        return {"instructions": "", "summaryPrompt": "", "guidelines": "", **flags}
    library, context = door.desk.library, Scrubber().text(hook.session_context)
    if visit.record(Compaction("before", text=hook.session_context), ref=new_uid()) and library.policy.enabled:
        assert visit.session is not None
        context = library.journal.words_of(visit.session).redact(context)
        checkpoints.write(
            library.database, visit.session.id, "pre_compaction", library.policy, library.clock(), context
        )
    return {"summaryPrompt": f"Summarise this session so that its work can go on.\n{sections.SUMMARISER}"} | {
        "guidelines": sections.SUMMARISER
    }


@router.post("/compaction-complete")
def compaction_complete(door: Door, caller: Remembers, hook: CompactionComplete) -> Answer:
    visit, flags = door.enter(hook, caller, hook.session_key or caller.session or f"compaction-{new_uid()}")
    if flags:
        return {"success": True, **flags}
    visit.record(Compaction("after", text=hook.summary), ref=(ref := new_uid()))
    if (session := visit.session) is None:
        raise HoldoverError("sessionKey: the session cannot be recorded")
    with door.desk.database.write() as connection:
        kept = extracting.keep_compaction(Keeper(connection, session, door.desk.library.journal.workspaces), ref)
    door.desk.filer.file(session.id)
    door.desk.wake()
    return {"success": True, "memoryId": kept and kept.uid, "contextEpoch": session.epoch}


@router.post("/session-checkpoint-extract")
def checkpoint_extract(door: Door, caller: Remembers, hook: CheckpointExtract) -> Answer:
    text = door.transcript(hook)
    visit, flags = door.enter(hook, caller)
    conversation, desk = staged.conversation(text), door.desk
    visit.merge(conversation if visit.bypassed or not flags else [])
    if flags or visit.session is None:
        return {"skipped": True, **flags}
    with desk.database.write() as connection:
        sent = 0 if staged.is_json(text) else len(text)
        job = extracting.request(connection, visit.session, sent, desk.library.clock())
    desk.wake()
    return {"queued": True, "jobId": job} if job else {"skipped": True}
