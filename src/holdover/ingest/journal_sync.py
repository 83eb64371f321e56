"""Brings the journal in line with edits of a harness's conversations, whichever process made them."""

import logging
from itertools import islice
from pathlib import Path

from sqlalchemy.exc import DatabaseError

from holdover.app.wiring import Services
from holdover.errors import HoldoverError
from holdover.events import DEFAULT_AGENT
from holdover.forgetting import erasure
from holdover.harnesses.base import ConversationEdit, Harness
from holdover.harnesses.registry import HARNESSES
from holdover.sessions import records
from holdover.sessions.markers import SessionMarkers
from holdover.store import jobs
from holdover.store.database import cause, fact, set_fact

log = logging.getLogger(__name__)

JOB = "follow"
"""The job that follows the edits in a state folder, and then renews what was derived from the old messages."""

_FOLLOWED = "edit:"
"""Starts the name of a fact, which is missing or empty unless the journal is as that edit made it."""
_BATCH = 50


def request(services: Services, state: Path) -> None:
    """Ask for a job to follow the edits in a state folder."""
    with services.database.write() as connection:
        jobs.enqueue(connection, JOB, str(state), services.clock())


def try_to_request(services: Services, state: Path) -> None:
    """Ask for that job unless the store cannot be written."""
    try:
        request(services, state)
    except DatabaseError as error:
        log.warning("the next maintenance will follow it: %s", cause(error))


def follow_beside(services: Services, harness: Harness, transcript: Path) -> None:
    """Follow edits before a transcript is read. They may have been made by a server that could not tell the daemon."""
    if (state := harness.state_folder_of(transcript)) and try_to_follow(services, state):
        try_to_request(services, state)


def try_to_follow(services: Services, state: Path) -> bool:
    """Do as `follow`, but leave a failure to a job, since the edit itself is made whatever happens here."""
    try:
        return follow(services, state)
    except (HoldoverError, OSError, DatabaseError) as error:
        why = error if isinstance(error, HoldoverError) else cause(error)
        log.warning("memory has not followed an edit yet: %s", why)
    try_to_request(services, state)
    return False


def follow(services: Services, state: Path) -> bool:
    """Apply to the journal the edits in a state folder that it does not reflect. Return whether there were any."""
    behind: dict[str, list[ConversationEdit]] = {}
    edits = [edit for harness in HARNESSES.values() for edit in harness.edits(state)]
    with services.database.read() as connection:
        for edit in edits:
            if bool(fact(connection, _FOLLOWED + edit.id)) == edit.holds:
                continue
            # An edit starts no recording. An earlier one may have taken all that was recorded.
            key = edit.session_key()
            if records.find(connection, key) or SessionMarkers(connection, key, DEFAULT_AGENT).has_gaps:
                behind.setdefault(key, []).append(edit)
    for key, of_session in behind.items():
        _follow_session(services, key, of_session)
    return bool(behind)


def _follow_session(services: Services, key: str, edits: list[ConversationEdit]) -> None:
    """Erase what was recorded of the changed messages, and read the conversation again. It is safe to repeat."""
    for edit in edits:
        former = [each.event for each in services.journal.scrub(edit.former_events(services.skipped_tools))]
        with services.database.write() as connection:
            if session := records.find(connection, key):
                erasure.retract(connection, session, edit.row_ids, former)
    present = edits[-1].present_events(services.skipped_tools)
    while batch := list(islice(present, _BATCH)):
        scrubbed = services.journal.scrub(event for event in batch if event.session == key)
        with services.database.write() as connection:
            services.journal.record(connection, scrubbed)
    with services.database.write() as connection:
        for edit in edits:
            set_fact(connection, _FOLLOWED + edit.id, "followed" if edit.holds else "")
