"""Writes events to the journal, and asks for the checkpoints and jobs that follow from them."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from holdover.app.wiring import Services
from holdover.events import SECOND, Compaction, Event, Hidden, SessionEnded
from holdover.harnesses.base import Hooked
from holdover.history import unrecorded
from holdover.ingest import catch_up, owed, steering
from holdover.ingest.delivery import Delivery
from holdover.ingest.stopping import drop_outdated_watchlist
from holdover.learning import distiller, extracts
from holdover.sessions import fingerprints, liveness, records
from holdover.sessions.journal import Recorded, Scrubbed, erase_session
from holdover.sessions.records import Session
from holdover.state import checkpoints
from holdover.store import jobs
from holdover.store.database import set_fact

PROBE = "holdover-doctor-"
"""A session whose key starts so is recorded like any other, noted in the store's facts and erased."""
FILE_JOB = "file"
"""The job that writes a session's files into the home."""

# An older delivery waited somewhere, and belongs where its stamp says rather than at the end.
_FRESH = 2 * SECOND
_PROMPTS_PER_EXTRACT = 10


@dataclass(frozen=True, slots=True)
class Recording:
    """What recording a delivery came to."""

    session: Session | None = None
    """None if nothing was recorded, as in a project that is switched off."""
    event: Event | None = None
    """The scrubbed event to answer. None if another hook had reported it already."""
    has_jobs: bool = False


def record(services: Services, delivery: Delivery, *, spooled: bool) -> Recording:
    """Scrub and store a delivery's events, in one transaction with the jobs that they call for."""
    hooked, at = delivery.hooked, services.clock()
    events = [
        replace(event, position=event.at) if spooled or at - event.at > _FRESH else event for event in hooked.events
    ]
    # The hook has looked for a spooled one, and a marker further on in the spool has to come before the transcript.
    if events and hooked.may_follow_steering and not spooled:
        events = steering.hidden_if_private(services, delivery, events)
    scrubbed = services.journal.scrub(events)
    if not (scrubbed or hooked.catch_up or hooked.ends_turn):
        return Recording()
    with services.database.write() as connection:
        if _is_outranked(connection, hooked):
            return Recording()
        recorded = store(services, connection, scrubbed)
        session = next(iter(recorded.sessions.values()), None)
        if events and events[0].session.startswith(PROBE):
            set_fact(connection, "probe", events[0].session)
            if session:
                erase_session(connection, session)
            return Recording()
        if recorded.switched_off:
            unrecorded.note(connection, services.journal.workspaces, events[0])
        if recorded.switched_off or recorded.bypassed:
            return Recording()
        if session:
            liveness.take_over(connection, session, hooked.runtime_path, at)
            if delivery.went_unanswered and hooked.injects:
                owed.owe(connection, session, scrubbed[0].event)
        has_jobs = _request_jobs(services, connection, delivery, recorded, at)
    event = scrubbed[0].event if scrubbed and not recorded.doubled else None
    if session and event and recorded.added:
        drop_outdated_watchlist(services, session, event)
        if _is_before_compaction(event) and services.policy.enabled and not spooled:
            catch_up.read_in_time(services, [session], delivery.deadline)
        write_checkpoint(services, session, event)
    return Recording(session, event, has_jobs or recorded.has_new_job)


def store(services: Services, connection: Connection, scrubbed: list[Scrubbed]) -> Recorded:
    """Add scrubbed events to the journal, and ask for a periodic checkpoint of each session that is due one."""
    recorded = services.journal.record(connection, scrubbed)
    if not (recorded.switched_off or recorded.bypassed):
        for session in recorded.sessions.values():
            recorded.has_new_job |= checkpoints.request_if_due(connection, session, services.policy, services.clock())
    return recorded


def record_once(services: Services, event: Event) -> bool:
    """Store an event that no hook reported. Return False if it is there already."""
    scrubbed = services.journal.scrub([event])
    with services.database.write() as connection:
        return bool(services.journal.record(connection, scrubbed).added)


def write_checkpoint(services: Services, session: Session, event: Event) -> None:
    """Write a checkpoint at once if the scrubbed event ends the session or comes just before a compaction."""
    if not services.policy.enabled:
        return
    match event.body:
        case SessionEnded():
            checkpoints.flush(services.database, session, services.policy, services.clock())
        case Compaction(phase="before", text=text):
            checkpoints.write(services.database, session.id, "pre_compaction", services.policy, services.clock(), text)


def _request_jobs(services: Services, connection: Connection, delivery: Delivery, recorded: Recorded, at: int) -> bool:
    """Ask for transcripts to be read, a turn to be distilled and files to be written. Return whether any was."""
    hooked, has_jobs = delivery.hooked, False
    at += hooked.transcript_lag
    session = next(iter(recorded.sessions.values()), None)
    if session and hooked.is_endless and _is_extract_due(session, hooked):
        has_jobs |= extracts.request(connection, session, 0, at) is not None
    for path in hooked.catch_up:
        if not fingerprints.is_in(path, recorded.forgotten_names):  # The job would store the path.
            has_jobs |= catch_up.request(
                connection, delivery.harness.name, path, at, may_appear=hooked.transcript_lag > 0
            )
    if hooked.ends_turn:
        first = hooked.events[0]
        if stopped := session or records.find(connection, first.session, first.agent):
            distiller.end_turn(connection, stopped, first.at, at + 1)  # After the transcript is read.
            has_jobs = True
    # A private turn does not tell its end. What it wrote is noted at once, so that later writing is not taken for it.
    is_hidden = any(isinstance(event.body, Hidden) for event in hooked.events)
    if session and (hooked.starts_session or hooked.ends_turn or is_hidden):
        has_jobs |= services.history.request(connection, session.project_id, at + 2)
    ends_context = any(isinstance(event.body, SessionEnded | Compaction) for event in hooked.events)
    if session and services.settings.artifacts.native_sessions and (ends_context or hooked.ends_turn):
        has_jobs |= jobs.enqueue(connection, FILE_JOB, str(session.id), at + 2)
    return has_jobs


def _is_outranked(connection: Connection, hooked: Hooked) -> bool:
    """Return whether another of the harness's runtime paths records this session."""
    if not (hooked.runtime_path and hooked.events):
        return False
    event = hooked.events[0]
    return liveness.is_outranked(records.find(connection, event.session, event.agent), hooked.runtime_path, event.at)


def _is_extract_due(session: Session, hooked: Hooked) -> bool:
    """Return whether to summarise an endless session now: before each compaction, and every so many turns."""
    if any(map(_is_before_compaction, hooked.events)):
        return True
    return hooked.is_between_turns and session.prompts % _PROMPTS_PER_EXTRACT == 0


def _is_before_compaction(event: Event) -> bool:
    return isinstance(event.body, Compaction) and event.body.phase == "before"
