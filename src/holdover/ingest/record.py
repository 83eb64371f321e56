"""What happens to a hook's delivery: it is unpacked and recorded. `answers` has the reply."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from holdover.app.wiring import Services
from holdover.compat.signet.artifacts import session_files
from holdover.daemon import job_handlers
from holdover.errors import HoldoverError
from holdover.events import SECOND, Compaction, Event, Prompt, SessionEnded, SessionStarted
from holdover.harnesses.base import Harness, Hooked, PayloadError, Stamp
from holdover.harnesses.registry import harness_named, sender
from holdover.hook.wire import UNANSWERED
from holdover.ingest import owed_starts
from holdover.learning import distiller, extracts
from holdover.privacy.decode import UnreadableError, decode_object, mended
from holdover.sessions import fingerprints, liveness, records
from holdover.sessions.journal import erase_session
from holdover.sessions.records import Session
from holdover.state import checkpoints
from holdover.store import jobs
from holdover.store.database import set_fact

log = logging.getLogger(__name__)

PROBE = "holdover-doctor-"
"""A session whose key starts so is recorded like any other, noted in the store's facts and erased."""

# An older delivery waited somewhere, and belongs where its stamp says rather than at the end.
_FRESH = 2 * SECOND
# Of the time that a hook will wait, the part that may go to reading transcripts.
_READING_SHARE = 0.5
_PROMPTS_PER_EXTRACT = 10


@dataclass(frozen=True, slots=True)
class Delivery:
    harness: Harness
    hooked: Hooked
    deadline: float
    """When the hook stops waiting, as a `time.monotonic()`."""
    went_unanswered: bool = False
    """Whether it comes from the spool, and its hook gave the agent nothing."""
    is_connected: Callable[[], bool] = lambda: True
    """A daemon that was stopped for a while reads the request late, and so cannot tell by the deadline alone."""

    def is_awaited(self) -> bool:
        """Whether an answer would still reach the agent."""
        return time.monotonic() <= self.deadline and self.is_connected()


@dataclass(frozen=True, slots=True)
class Receipt:
    session: Session | None = None
    event: Event | None = None
    has_jobs: bool = False


def unpack(services: Services, head: list[bytes], body: bytes) -> Delivery | None:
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
        payload = decode_object(mended(body, f"a {name} payload", log.warning), services.settings.limits.json_depth)
        harness = sender(harness, payload, environment)
        return Delivery(
            harness, harness.parse(payload, stamp, services.skipped_tools), deadline, UNANSWERED in environment
        )
    except (UnreadableError, PayloadError) as error:
        log.warning("ignored a %s payload: %s", name, error)
        return None


def record(services: Services, delivery: Delivery, *, spooled: bool) -> Receipt:
    at = services.clock()
    events = [replace(e, position=e.at) if spooled or at - e.at > _FRESH else e for e in delivery.hooked.events]
    scrubbed = services.journal.scrub(events)
    if not (scrubbed or delivery.hooked.catch_up or delivery.hooked.ends_turn):
        return Receipt()
    with services.database.write() as connection:
        if _is_outranked(connection, delivery.hooked):
            return Receipt()
        recorded = services.journal.record(connection, scrubbed)
        session = next(iter(recorded.sessions.values()), None)
        if events and events[0].session.startswith(PROBE):
            set_fact(connection, "probe", events[0].session)
            if session:
                erase_session(connection, session)
            return Receipt()
        if recorded.switched_off or recorded.bypassed:
            return Receipt()
        has_jobs = session is not None and checkpoints.request_if_due(connection, session, services.policy, at)
        has_jobs |= recorded.has_new_job
        if session:
            liveness.take_over(connection, session, delivery.hooked.runtime_path, at)
            if delivery.went_unanswered and delivery.hooked.injects and isinstance(events[0].body, SessionStarted):
                owed_starts.owe(connection, session, events[0].body)
            if delivery.hooked.is_endless and _is_extract_due(session, delivery.hooked):
                has_jobs |= extracts.request(connection, session, 0, at) is not None
        for path in delivery.hooked.catch_up:
            if not fingerprints.is_in(path, recorded.forgotten_names):  # The job would store the path.
                has_jobs |= job_handlers.request_catch_up(connection, delivery.harness.name, path, at)
        if delivery.hooked.ends_turn and (
            stopped := session or records.find(connection, events[0].session, events[0].agent)
        ):
            distiller.end_turn(connection, stopped, events[0].at, at + 1)  # After the transcript is read.
            has_jobs = True
        ends = any(isinstance(event.body, SessionEnded | Compaction) for event in events)
        if session and services.settings.artifacts.native_sessions and (ends or delivery.hooked.ends_turn):
            has_jobs |= jobs.enqueue(connection, session_files.JOB, str(session.id), at + 2)
    receipt = Receipt(session, scrubbed[0].event if scrubbed and not recorded.doubled else None, has_jobs)
    if session and receipt.event and services.policy.enabled and recorded.added:
        _checkpoint(services, delivery, session, receipt.event, spooled=spooled)
    return receipt


def _is_outranked(connection: Connection, hooked: Hooked) -> bool:
    if not (hooked.runtime_path and hooked.events):
        return False
    event = hooked.events[0]
    return liveness.is_outranked(records.find(connection, event.session, event.agent), hooked.runtime_path, event.at)


def _is_extract_due(session: Session, hooked: Hooked) -> bool:
    """Before each compaction, and every so many turns."""
    if any(isinstance(event.body, Compaction) and event.body.phase == "before" for event in hooked.events):
        return True
    # The legacy hook learns that a turn is over only from the next prompt.
    is_prompt = any(isinstance(event.body, Prompt) for event in hooked.events)
    is_between_turns = is_prompt if hooked.runtime_path == "legacy" else hooked.ends_turn
    return is_between_turns and session.prompts % _PROMPTS_PER_EXTRACT == 0


def _checkpoint(services: Services, delivery: Delivery, session: Session, event: Event, *, spooled: bool) -> None:
    if isinstance(event.body, SessionEnded):
        checkpoints.flush(services.database, session, services.policy, services.clock())
    elif isinstance(event.body, Compaction) and event.body.phase == "before":
        if not spooled:
            catch_up(services, delivery, [session])
        checkpoints.write(
            services.database, session.id, "pre_compaction", services.policy, services.clock(), event.body.text
        )


def catch_up(services: Services, delivery: Delivery, sessions: list[Session]) -> None:
    """Reads what the hook has time for. A job reads the rest."""
    deadline = time.monotonic() + (delivery.deadline - time.monotonic()) * _READING_SHARE
    for session in sessions:
        if session.transcript:
            job_handlers.catch_up_now(services, session, deadline)
