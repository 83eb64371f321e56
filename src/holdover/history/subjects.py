"""Screens the commits' subjects that git has just given, so that a brief quotes none that was hidden or forgotten."""

from collections.abc import Sequence

from sqlalchemy import Connection

from holdover.analysis import commit_messages
from holdover.events import SECOND
from holdover.history.admission import Admission
from holdover.privacy.scrub import Scrubber
from holdover.sessions import history_markers
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import Session
from holdover.store import commits
from holdover.store.memories import Memory


def quotable(
    connection: Connection, session: Session, given: Sequence[tuple[str, str]], at: int
) -> list[tuple[str, str]]:
    """Return those hashes and subjects, of commits since a session began, that may be quoted.

    A stored commit is quoted as it was stored. One that has not been read yet is quoted only if nothing has been hidden
    since the session began, since its own time is not known here.
    """
    if not (given and session.project_id):
        return []
    admission = Admission(connection, session.project_id)
    had_private = SessionMarkers(connection, session.key, session.agent).has_marker("summaries", "")
    is_in_doubt = had_private or admission.was_hidden(session.started_at - SECOND, at)
    kept_out = history_markers.kept_out(connection, [history_markers.hash_name(name) for name, _ in given])
    found = []
    for name, subject in given:
        if stored := [each for each in commits.by_hash(connection, name) if each.project_id == session.project_id]:
            found.append((name, commit_messages.subject(stored[0].content)))
        elif not is_in_doubt and history_markers.hash_name(name) not in kept_out:
            unread = Memory("", Scrubber().text(subject), session.started_at)
            if unread.content and not admission.is_forgotten(unread):
                found.append((name, unread.content))
    return found
