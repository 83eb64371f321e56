"""What a waiting hook is told, once its delivery is recorded."""

import time
from dataclasses import replace

from holdover.context import frame
from holdover.context.handover import Handover, Handovers
from holdover.context.sections import SUMMARISER
from holdover.continuity import recovery
from holdover.daemon import tasks
from holdover.daemon.intake import Delivery, Receipt, catch_up
from holdover.daemon.wiring import Core
from holdover.distill.calls import call_of
from holdover.events import Compaction, Event, Prompt, SessionStarted, Subagent, ToolCall
from holdover.sessions import records, starts
from holdover.sessions.journal import tally, unrecorded
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import Session

_LEAST_BYTES = 1000


def answer(core: Core, delivery: Delivery, receipt: Receipt) -> str:
    """The text for the agent."""
    session, event = receipt.session, receipt.event
    if session is None or event is None or not delivery.hooked.injects:
        return ""
    text = _make_up(core, delivery, session, event) if delivery.hooked.makes_up and not event.subagent else ""
    room = frame.MAX_BYTES - frame.size(text)
    if _is_answered(event) and room > _LEAST_BYTES:
        text = f"{text}\n{_answer(core, delivery, session, event, room)}".strip()
    return text


def _answer(core: Core, delivery: Delivery, session: Session, event: Event, room: int = frame.MAX_BYTES) -> str:
    match body := event.body:
        case SessionStarted() if body.source not in ("compact", "resume", "fork"):
            # A session that crashed never had its transcript read at a stop.
            with core.database.read() as connection:
                others = core.handovers(connection).others(session.workspace, session)
            catch_up(core, delivery, recovery.ranked(others)[:3] + tasks.only_opened(core, session))
        case SessionStarted() | Subagent():
            catch_up(core, delivery, [session])
    with core.database.read() as connection:
        if delivery.hooked.makes_up or not isinstance(body, Prompt | ToolCall):
            session = records.by_id(connection, session.id) or session
        if delivery.hooked.makes_up and isinstance(body, SessionStarted) and body.source != "compact":
            session.active_at = starts.active_before(connection, session, event)
        handovers = core.handovers(connection)
        handover = _hand_over(
            replace(handovers, max_bytes=min(handovers.max_bytes, room), ceiling=room), session, event
        )
    if time.monotonic() > delivery.deadline:
        return ""  # The hook has stopped waiting, so nothing may count as handed over.
    return handover.note(core.database, session)


def _make_up(core: Core, delivery: Delivery, session: Session, event: Event) -> str:
    """Hands over what the session is owed for a start at which its harness could not inject."""
    catch_up(core, delivery, [session])  # Only its transcript may tell of a compaction.
    with core.database.read() as connection:
        start = starts.unanswered(connection, records.by_id(connection, session.id) or session, event)
    if start is None or not isinstance(start.body, SessionStarted) or start.body.source not in delivery.hooked.makes_up:
        return ""
    if start.id is None:
        with core.database.write() as connection:
            if not core.journal.record(connection, core.journal.scrub([start])).added:
                return ""  # The hook of a parallel tool call was first.
    return _answer(core, delivery, session, start)


def answer_unrecorded(core: Core, delivery: Delivery) -> str:
    """For when the store can be read and not written."""
    event = next((each.event for each in core.journal.scrub(delivery.hooked.events)), None)
    folder = event and (event.setting.folder or event.cwd)
    if not (event and delivery.hooked.injects and _is_answered(event) and core.journal.projects.records(folder or "")):
        return ""
    with core.database.read() as connection:
        if SessionMarkers(connection, event.session, event.agent).is_bypassed:
            return ""
        session = records.find(connection, event.session, event.agent)
        session = session or unrecorded(connection, core.journal.workspaces.locate(folder or ""), event.agent)
        session.harness = session.harness or event.harness
        tally(session, event)
        return _hand_over(core.handovers(connection), session, event).text


def _is_answered(event: Event) -> bool:
    match event.body:
        case Compaction(phase="before") | SessionStarted() | Subagent(phase="started") | Prompt(via="typed"):
            return True
    return isinstance(event.body, ToolCall) and bool((call := call_of(event)) and call.failed and call.command)


def _hand_over(handovers: Handovers, session: Session, event: Event) -> Handover:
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
    latest = recovery.to_recover(
        handovers.others(session.workspace, session), lambda _: False, handovers.policy.window, handovers.at
    )
    return latest is not None and latest.harness != session.harness
