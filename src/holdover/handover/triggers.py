"""Says which of a harness's events get an answer, and which occasion each is."""

from holdover.analysis.commands.result import call_of
from holdover.analysis.prompts import authorship
from holdover.events import Compaction, Event, Prompt, SessionStarted, Subagent, ToolCall
from holdover.handover.builder import Handover, Handovers
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.text.packed import PackedItem, PackedSection

SUMMARISER = (
    "Keep in the summary, word for word: the user's latest request, and their instructions that still apply.\n"
    "Keep what is failing now with its error line, what was tried and failed, and what is done and not yet done.\n"
    "Keep file paths, and commands exactly as they were run."
)
"""What a harness's summariser is told before a compaction."""


def is_answered(event: Event) -> bool:
    """True if the hook that reports this event may have something to hand over."""
    match event.body:
        case Compaction(phase="before") | SessionStarted() | Subagent(phase="started") | Prompt(via="typed"):
            return True
    return isinstance(event.body, ToolCall) and bool((call := call_of(event)) and call.failed and call.command)


def hand_over(handovers: Handovers, session: Session, event: Event) -> Handover:
    """Build the answer to an event of which `is_answered` is true."""
    match event.body:
        case Compaction():
            return Handover(PackedSection((PackedItem(SUMMARISER),))) if handovers.policy.enabled else Handover()
        case SessionStarted(source=source) if source != "compact" and (parent := _parent(handovers, session)):
            return handovers.for_child(session, parent)
        case SessionStarted(source=source):
            return handovers.at_start(session, source)
        case Prompt() as prompt:
            return handovers.at_prompt(session, authorship.request_text(prompt), event.position or records.END)
    if failure := call_of(event):
        return handovers.at_failure(session, failure)
    return handovers.for_subagent(session)


def _parent(handovers: Handovers, session: Session) -> Session | None:
    return records.find(handovers.connection, session.parent_key, session.agent) if session.parent_key else None
