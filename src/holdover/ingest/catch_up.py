"""Reads transcripts from their cursors, to fill in what hooks did not report."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from holdover.analysis.prompts import continuation
from holdover.app.wiring import Services
from holdover.errors import HoldoverError
from holdover.events import Event, Hidden, Prompt, SessionStarted, Subagent
from holdover.forgetting import erasure
from holdover.handover.previous_session import PreviousSessions
from holdover.harnesses import conversation
from holdover.harnesses.base import Harness
from holdover.harnesses.registry import harness_named
from holdover.ingest import journal_sync
from holdover.sessions import markers, records, transcripts
from holdover.sessions.journal import Scrubbed
from holdover.sessions.lines import Lines
from holdover.sessions.records import Session
from holdover.sessions.transcripts import Reading
from holdover.state import checkpoints
from holdover.store import jobs

log = logging.getLogger(__name__)

JOB = "catch_up"

# Of the time that a hook will wait, the part that may go to reading transcripts.
_READING_SHARE = 0.5
_SESSIONS_READ_AT_START = 3

Progress = Callable[[int], None]
"""Is told how many bytes of a file have been read."""


def before_answering(services: Services, session: Session, event: Event, hook_deadline: float) -> None:
    """Read the transcripts that the answer to this event depends on."""
    match event.body:
        case SessionStarted(source="compact" | "resume" | "fork") | Subagent():
            read_in_time(services, [session], hook_deadline)
        case SessionStarted():
            # A session that crashed never had its transcript read at a stop, and of some only the start is known.
            with services.database.read() as connection:
                previous = PreviousSessions(connection, services.journal.workspaces, session, services.clock())
                latest = previous.ranked[:_SESSIONS_READ_AT_START]
                only_opened = [s for s in records.without_work(connection, session.workspace) if s.id != session.id]
            read_in_time(services, latest + only_opened, hook_deadline)
        case Prompt(text=text):
            # What the agent said in a turn that was cut off, and that it was cut off, may be only in the transcript.
            if continuation.wish_to_go_on(text):
                with services.database.read() as connection:
                    previous = PreviousSessions(connection, services.journal.workspaces, session, services.clock())
                    meant = previous.meant_by(text, event.position or records.END)
                    sessions = [meant, *previous.ranked[:_SESSIONS_READ_AT_START]] if meant else []
                read_in_time(services, {each.id: each for each in sessions}.values(), hook_deadline)


def read_in_time(
    services: Services, sessions: Iterable[Session], hook_deadline: float, *, before_call: bool = False
) -> None:
    """Read as much of the sessions' transcripts as a waiting hook has time for, and leave the rest to a job.

    With `before_call`, a call that has no result is left out, since it may never run.
    """
    deadline = time.monotonic() + (hook_deadline - time.monotonic()) * _READING_SHARE
    for session in sessions:
        if not os.path.isfile(session.transcript):
            continue
        reading = Reading(complete=False)
        try:
            harness, path = harness_named(session.harness), Path(session.transcript)
            journal_sync.follow_beside(services, harness, path)
            reading = read_transcript(services, _finished_only(harness) if before_call else harness, path, deadline)
        except (OSError, HoldoverError) as error:
            log.warning("could not read the transcript of session %s: %s", session.key, error)
        if reading.sessions or not reading.complete:
            with services.database.write() as connection:
                if not reading.complete:
                    request(connection, session.harness, session.transcript, services.clock())
                checkpoints.request_roll(connection, session.id, services.clock())


def _finished_only(harness: Harness) -> Harness:
    return replace(harness, reader=lambda *given: transcripts.FinishedOnly(harness.reader(*given)))


def request(connection: Connection, harness: str, path: str, at: int, *, may_appear: bool = False) -> bool:
    """Ask for a job to read a transcript. Return False if there is no such file, as before a first prompt.

    With `may_appear`, the file only has to be there when the job runs.
    """
    if is_wanted := may_appear or os.path.isfile(path):
        jobs.enqueue(connection, JOB, f"{harness} {path}", at)
    return is_wanted


def run_job(services: Services, subject: str) -> None:
    """Read a transcript and the other files of its session to their ends."""
    name, _, path = subject.partition(" ")
    if not os.path.isfile(path):
        return
    harness = harness_named(name)
    journal_sync.follow_beside(services, harness, Path(path))
    for file in harness.companions(Path(path)):
        for session_id in read_transcript(services, harness, file).sessions:
            with services.database.write() as connection:
                checkpoints.request_roll(connection, session_id, services.clock())


def read_transcript(
    services: Services,
    harness: Harness,
    path: Path,
    deadline: float = float("inf"),
    progress: Progress = lambda done: None,
) -> Reading:
    """Read a transcript from its cursor. A new one may be a fork, so what its parent hid is looked up first."""
    with services.database.read() as connection:
        marked = [] if transcripts.has_cursor(connection, path) else markers.marked_sessions(connection)
    for parent in harness.possible_parents(path, marked):
        if not _read_file(services, harness, parent, deadline).complete:
            return Reading(complete=False)
    return _read_file(services, harness, path, deadline, progress)


def read_conversation(services: Services, path: Path, progress: Progress = lambda done: None) -> Reading:
    """Read a file in Holdover's own format for conversations, which belongs to no harness."""
    with open_lines(services, path) as lines:
        reader = partial(conversation.ConversationReader, path, conversation.keys(services.database))
        return transcripts.read_transcript(services.database, services.journal, lines, reader, progress=progress)


def open_lines(services: Services, path: Path) -> closing[Lines]:
    """Open a JSON Lines file under the limits of the settings."""
    limits = services.settings.limits
    return closing(Lines(path, limits.transcript_line_bytes, limits.json_depth))


def _read_file(
    services: Services, harness: Harness, path: Path, deadline: float, progress: Progress = lambda done: None
) -> Reading:
    def erase_after_private_prompts(connection: Connection, batch: list[Scrubbed]) -> None:
        if not harness.is_steered_unseen:
            return
        for event in (each.event for each in batch if each.event.body == Hidden("private")):
            if session := records.find(connection, event.session, event.agent):
                erasure.erase_private_stretch(connection, session, event.position, services.clock())

    with open_lines(services, path) as lines:
        reader = partial(harness.reader, path, services.skipped_tools)
        return transcripts.read_transcript(
            services.database, services.journal, lines, reader, deadline, progress, erase_after_private_prompts
        )
