"""What a waiting hook is told, once its delivery is recorded."""

from dataclasses import replace

from holdover.app.wiring import Services
from holdover.daemon import job_handlers
from holdover.events import Event, Plan, Prompt, SessionStarted, Subagent, ToolCall
from holdover.handover import frame, previous_session, triggers
from holdover.ingest import owed_starts
from holdover.ingest.record import Delivery, Receipt, catch_up
from holdover.sessions import records
from holdover.sessions.journal import tally, unrecorded
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import Session

_LEAST_BYTES = 1000


def answer(services: Services, delivery: Delivery, receipt: Receipt) -> str:
    """The text for the agent."""
    session, event = receipt.session, receipt.event
    if session is None or event is None or not delivery.hooked.injects:
        return ""
    text = _make_up(services, delivery, session, event) if delivery.hooked.makes_up and not event.subagent else ""
    if session.owed_start and not text and not event.subagent and isinstance(event.body, Prompt | ToolCall | Plan):
        start = replace(event, body=SessionStarted(session.owed_start), position=session.position)
        text = _answer(services, delivery, session, start, is_late=True)
        with services.database.read() as connection:
            session = records.by_id(connection, session.id) or session
    room = frame.MAX_BYTES - frame.size(text)
    if triggers.is_answered(event) and room > _LEAST_BYTES:
        text = f"{text}\n{_answer(services, delivery, session, event, room)}".strip()
    return text


def _answer(
    services: Services,
    delivery: Delivery,
    session: Session,
    event: Event,
    room: int = frame.MAX_BYTES,
    *,
    is_late: bool = False,
) -> str:
    """Build and note the hand-over for one event. With `is_late`, that is a start which the session is owed."""
    match body := event.body:
        case SessionStarted() if body.source not in ("compact", "resume", "fork"):
            # A session that crashed never had its transcript read at a stop.
            with services.database.read() as connection:
                others = services.handovers(connection).others(session.workspace, session)
            catch_up(
                services, delivery, previous_session.ranked(others)[:3] + job_handlers.only_opened(services, session)
            )
        case SessionStarted() | Subagent():
            catch_up(services, delivery, [session])
    with services.database.read() as connection:
        if delivery.hooked.makes_up or not isinstance(body, Prompt | ToolCall):
            session = records.by_id(connection, session.id) or session
        if (is_late or delivery.hooked.makes_up) and isinstance(body, SessionStarted) and body.source != "compact":
            session.active_at = owed_starts.active_before(connection, session, event)
        handovers = services.handovers(connection)
        handover = triggers.hand_over(
            replace(handovers, max_bytes=min(handovers.max_bytes, room), ceiling=room), session, event
        )
    if not delivery.is_awaited():
        if isinstance(body, SessionStarted):
            with services.database.write() as connection:
                owed_starts.owe(connection, session, body)
        return ""  # Nothing may count as handed over.
    if isinstance(body, SessionStarted) and (is_late or session.owed_start):
        with services.database.write() as connection:
            if not owed_starts.settle(connection, session) and is_late:
                return ""
    return handover.note(services.database, session)


def _make_up(services: Services, delivery: Delivery, session: Session, event: Event) -> str:
    """Hands over what the session is owed for a start at which its harness could not inject."""
    catch_up(services, delivery, [session])  # Only its transcript may tell of a compaction.
    with services.database.read() as connection:
        start = owed_starts.unanswered(connection, records.by_id(connection, session.id) or session, event)
    if start is None or not isinstance(start.body, SessionStarted) or start.body.source not in delivery.hooked.makes_up:
        return ""
    if start.id is None:
        with services.database.write() as connection:
            if not services.journal.record(connection, services.journal.scrub([start])).added:
                return ""  # The hook of a parallel tool call was first.
    return _answer(services, delivery, session, start)


def answer_unrecorded(services: Services, delivery: Delivery) -> str:
    """For when the store can be read and not written."""
    event = next((each.event for each in services.journal.scrub(delivery.hooked.events)), None)
    folder = event and (event.setting.folder or event.cwd)
    if not (
        event
        and delivery.hooked.injects
        and triggers.is_answered(event)
        and services.journal.projects.records(folder or "")
    ):
        return ""
    with services.database.read() as connection:
        if SessionMarkers(connection, event.session, event.agent).is_bypassed:
            return ""
        session = records.find(connection, event.session, event.agent)
        session = session or unrecorded(connection, services.journal.workspaces.locate(folder or ""), event.agent)
        session.harness = session.harness or event.harness
        tally(session, event)
        return triggers.hand_over(services.handovers(connection), session, event).text
