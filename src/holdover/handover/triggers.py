"""Which of a harness's events get an answer, and which handover each gets."""

from dataclasses import replace

from holdover.analysis.commands.result import call_of
from holdover.events import Compaction, Event, Prompt, SessionStarted, Subagent, ToolCall
from holdover.handover import previous_session
from holdover.handover.builder import Handover, Handovers
from holdover.handover.sources.sections import SUMMARISER
from holdover.sessions import records
from holdover.sessions.records import Session


def is_answered(event: Event) -> bool:
    match event.body:
        case Compaction(phase="before") | SessionStarted() | Subagent(phase="started") | Prompt(via="typed"):
            return True
    return isinstance(event.body, ToolCall) and bool((call := call_of(event)) and call.failed and call.command)


def hand_over(handovers: Handovers, session: Session, event: Event) -> Handover:
    match event.body:
        case Compaction():
            return Handover(SUMMARISER * handovers.policy.enabled)
        case SessionStarted(source=source) if source != "compact" and (parent := _parent(handovers, session)):
            return handovers.for_child(session, parent)
        case SessionStarted(source="new") if _was_taken_over(handovers, session):
            return handovers.at_start(replace(session, previous_key=None), "new")
        case SessionStarted(source=source):
            return handovers.at_start(session, source)
        case Prompt(text=text):
            return handovers.at_prompt(session, text)
    if failure := call_of(event):
        return handovers.at_failure(session, failure)
    return handovers.for_subagent(session)


def _parent(handovers: Handovers, session: Session) -> Session | None:
    return records.find(handovers.connection, session.parent_key, session.agent) if session.parent_key else None


def _was_taken_over(handovers: Handovers, session: Session) -> bool:
    """Whether another harness has worked there since the session that this one replaces."""
    latest = previous_session.to_recover(
        handovers.others(session.workspace, session), lambda _: False, handovers.policy.window, handovers.at
    )
    return latest is not None and latest.harness != session.harness
