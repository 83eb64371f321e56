"""What happens to a hook's delivery: it is recorded, and then, if the hook is waiting, answered."""

import logging
import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from holdover.artifacts import filing
from holdover.context import frame
from holdover.context.handover import Handover, Handovers
from holdover.context.sections import SUMMARISER
from holdover.continuity import checkpoints, recovery
from holdover.daemon import tasks
from holdover.daemon.wiring import Core
from holdover.distill import distiller, extracting
from holdover.distill.calls import call_of
from holdover.errors import HoldoverError
from holdover.events import SECOND, Compaction, Event, Prompt, SessionEnded, SessionStarted, Subagent, ToolCall
from holdover.harnesses.base import Harness, Hooked, PayloadError, Stamp
from holdover.harnesses.registry import harness_named, sender
from holdover.privacy.decode import UnreadableError, decode_object
from holdover.sessions import claims, records, starts
from holdover.sessions.journal import erase_session, tally, unrecorded
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import Session
from holdover.store import jobs
from holdover.store.database import set_fact

log = logging.getLogger(__name__)

PROBE = "holdover-doctor-"
"""A session whose key starts so is recorded like any other, noted in the store's facts and erased."""

# An older delivery waited somewhere, and belongs where its stamp says rather than at the end.
_FRESH = 2 * SECOND
# Of the time that a hook will wait, the part that may go to reading transcripts.
_READING_SHARE = 0.5
_LEAST_BYTES = 1000
_PROMPTS_PER_EXTRACT = 10


@dataclass(frozen=True, slots=True)
class Delivery:
    harness: Harness
    hooked: Hooked
    deadline: float
    """When the hook stops waiting, as a `time.monotonic()`."""


@dataclass(frozen=True, slots=True)
class Receipt:
    session: Session | None = None
    event: Event | None = None
    has_jobs: bool = False


def unpack(core: Core, head: list[bytes], body: bytes) -> Delivery | None:
    """None, with a line in the log, for a payload that no retry would make recordable."""
    try:
        name, delivery, at, wait, *variables = (field.decode(errors="replace") for field in head[2:])
        environment = dict(variable.partition("=")[::2] for variable in variables)
        harness, stamp, deadline = (
            harness_named(name),
            Stamp(delivery, int(at), environment),
            time.monotonic() + float(wait),
        )
    except (ValueError, HoldoverError) as error:
        log.warning("ignored a delivery: %s", error)
        return None
    try:
        payload = decode_object(body, core.settings.limits.json_depth)
        harness = sender(harness, payload, environment)
        return Delivery(harness, harness.parse(payload, stamp, core.skipped_tools), deadline)
    except (UnreadableError, PayloadError) as error:
        log.warning("ignored a %s payload: %s", name, error)
        return None


def record(core: Core, delivery: Delivery, *, spooled: bool) -> Receipt:
    at = core.clock()
    events = [replace(e, position=e.at) if spooled or at - e.at > _FRESH else e for e in delivery.hooked.events]
    scrubbed = core.journal.scrub(events)
    if not (scrubbed or delivery.hooked.catch_up or delivery.hooked.ends_turn):
        return Receipt()
    with core.database.write() as connection:
        if _is_outranked(connection, delivery.hooked):
            return Receipt()
        recorded = core.journal.record(connection, scrubbed)
        session = next(iter(recorded.sessions.values()), None)
        if events and events[0].session.startswith(PROBE):
            set_fact(connection, "probe", events[0].session)
            if session:
                erase_session(connection, session)
            return Receipt()
        if recorded.switched_off or recorded.bypassed:
            return Receipt()
        has_jobs = session is not None and checkpoints.request_if_due(connection, session, core.policy, at)
        has_jobs |= recorded.has_new_job
        if session:
            claims.take_over(connection, session, delivery.hooked.runtime_path, at)
            if delivery.hooked.is_endless and _is_extract_due(session, delivery.hooked):
                has_jobs |= extracting.request(connection, session, 0, at) is not None
        for path in delivery.hooked.catch_up:
            has_jobs |= tasks.request_catch_up(connection, delivery.harness.name, path, at)
        if delivery.hooked.ends_turn and (
            stopped := session or records.find(connection, events[0].session, events[0].agent)
        ):
            distiller.note_stop(connection, stopped, events[0].at)
            checkpoints.request_roll(connection, stopped.id, at + 1)  # After the transcript is read.
            has_jobs = True
        ends = any(isinstance(event.body, SessionEnded | Compaction) for event in events)
        if session and core.settings.artifacts.native_sessions and (ends or delivery.hooked.ends_turn):
            has_jobs |= jobs.enqueue(connection, filing.JOB, str(session.id), at + 2)
    is_second = recorded.doubled and delivery.hooked.may_be_doubled
    receipt = Receipt(session, scrubbed[0].event if scrubbed and not is_second else None, has_jobs)
    if session and receipt.event and core.policy.enabled and recorded.added:
        _checkpoint(core, delivery, session, receipt.event, spooled=spooled)
    return receipt


def _is_outranked(connection: Connection, hooked: Hooked) -> bool:
    if not (hooked.runtime_path and hooked.events):
        return False
    event = hooked.events[0]
    return claims.is_outranked(records.find(connection, event.session, event.agent), hooked.runtime_path, event.at)


def _is_extract_due(session: Session, hooked: Hooked) -> bool:
    """Before each compaction, and every so many turns."""
    if any(isinstance(event.body, Compaction) and event.body.phase == "before" for event in hooked.events):
        return True
    # The legacy hook learns that a turn is over only from the next prompt.
    is_prompt = any(isinstance(event.body, Prompt) for event in hooked.events)
    is_between_turns = is_prompt if hooked.runtime_path == "legacy" else hooked.ends_turn
    return is_between_turns and session.prompts % _PROMPTS_PER_EXTRACT == 0


def _checkpoint(core: Core, delivery: Delivery, session: Session, event: Event, *, spooled: bool) -> None:
    if isinstance(event.body, SessionEnded):
        checkpoints.flush(core.database, session, core.policy, core.clock())
    elif isinstance(event.body, Compaction) and event.body.phase == "before":
        if not spooled:
            _catch_up(core, delivery, [session])
        checkpoints.write(core.database, session.id, "pre_compaction", core.policy, core.clock(), event.body.text)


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
            _catch_up(core, delivery, recovery.ranked(others)[:3] + tasks.only_opened(core, session))
        case SessionStarted() | Subagent():
            _catch_up(core, delivery, [session])
    with core.database.read() as connection:
        if delivery.hooked.makes_up or not isinstance(body, Prompt | ToolCall):
            session = records.by_id(connection, session.id) or session
        if delivery.hooked.makes_up and isinstance(body, SessionStarted) and body.source != "compact":
            session.active_at = starts.active_before(connection, session, event)
        handovers = core.handovers(connection)
        handover = _hand_over(replace(handovers, max_bytes=min(handovers.max_bytes, room)), session, event)
    if time.monotonic() > delivery.deadline:
        return ""  # The hook has stopped waiting, so nothing may count as handed over.
    handover.note(core.database, session)
    return handover.text


def _make_up(core: Core, delivery: Delivery, session: Session, event: Event) -> str:
    """Hands over what the session is owed for a start at which its harness could not inject."""
    _catch_up(core, delivery, [session])  # Only its transcript may tell of a compaction.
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


def _catch_up(core: Core, delivery: Delivery, sessions: list[Session]) -> None:
    """Reads what the hook has time for. A job reads the rest."""
    deadline = time.monotonic() + (delivery.deadline - time.monotonic()) * _READING_SHARE
    for session in sessions:
        if session.transcript:
            tasks.catch_up_now(core, session, deadline)
