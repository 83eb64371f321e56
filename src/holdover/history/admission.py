"""Decides what of a project's history may be kept, by what was hidden or forgotten while it was written."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from holdover.events import DEFAULT_AGENT, HOUR, LOCAL_OWNER
from holdover.forgetting.selection import written_in
from holdover.privacy.private_words import PrivateWordFiles, PrivateWords
from holdover.sessions import fingerprints, history_markers, records
from holdover.sessions.markers import FORGOTTEN, ForgottenMemories, Marker
from holdover.sessions.records import END, Session
from holdover.store.memories import Memory
from holdover.store.schema import markers, sessions

# A private turn lasts until the next prompt, which may never come. The agent's work in it does not last that long.
_LONGEST_TURN = 6 * HOUR
# After a session has ended, the user may still commit the message that its agent drafted.
_AFTERMATH = HOUR


class Admission:
    """The markers that bear on one project's history. It lasts one transaction."""

    def __init__(self, connection: Connection, project_id: int) -> None:
        own = history_markers.under(connection, history_markers.keys_of(connection, project_id))
        stretches = [marker for marker in own if marker.scope == "stretch"]
        self._forgotten = ForgottenMemories(connection, DEFAULT_AGENT)
        self._texts = [marker.value for marker in own if marker.scope == "text"]
        self._periods = [_span(marker) for marker in stretches if marker.reason == FORGOTTEN]
        self._hidden = [_span(marker) for marker in stretches if marker.reason != FORGOTTEN]
        self._hidden += _hidden_in_sessions(connection, project_id)

    def is_forgotten(self, evidence: Memory) -> bool:
        """True if it is from a forgotten period, or holds a forgotten text. Its own date cannot get it past a text."""
        if any(evidence.created_at in period for period in self._periods):
            return True
        text = written_in(evidence)
        return self._forgotten.covers("", text, -END) or fingerprints.is_in(text, self._texts)

    def was_hidden(self, since: int, until: int) -> bool:
        """True if a private turn, a bypass or a time without recording overlaps this period."""
        return any(stretch.start < until and since < stretch.stop for stretch in self._hidden)

    def began_hiding(self, since: int, until: int) -> bool:
        """True if such a stretch began within this period."""
        return any(since < stretch.start <= until for stretch in self._hidden)


@dataclass(frozen=True, slots=True)
class Redactor:
    """Takes out of a text the private words of the project's sessions that were open when it was written."""

    files: PrivateWordFiles
    sessions: list[Session]

    @classmethod
    def of(cls, connection: Connection, files: PrivateWordFiles, project_id: int) -> "Redactor":
        having_words = sessions.c.key.in_(files.last_used()), sessions.c.project_id == project_id
        return cls(files, [Session(*row) for row in connection.execute(records.SESSIONS.where(*having_words))])

    def words_at(self, at: int) -> list[PrivateWords]:
        """Return the words of each session that were private at that time."""
        were_open = (each for each in self.sessions if each.ended_at is None or at < each.ended_at + _AFTERMATH)
        return [words for each in were_open if (words := self.files.words(each.key, at, each.folder))]


def redacted(text: str, private: list[PrivateWords]) -> str:
    """Return the text without any of these sessions' words."""
    for words in private:
        text = words.redact(text)
    return text


def _span(marker: Marker) -> range:
    return range(marker.since, END if marker.until is None else marker.until)


def _hidden_in_sessions(connection: Connection, project_id: int) -> Iterator[range]:
    """Yield the times of the hidden stretches of a project's sessions."""
    query = (
        select(markers.c.reason, markers.c.since, markers.c.until, sessions.c.ended_at, sessions.c.end_reason)
        .join(sessions, (sessions.c.key == markers.c.session_key) & (sessions.c.agent == markers.c.agent))
        .where(sessions.c.project_id == project_id, sessions.c.owner == LOCAL_OWNER)
        # A stretch from a session's very beginning does not say when that was. Its hooks have left another.
        .where(markers.c.scope == "stretch", markers.c.reason != FORGOTTEN, markers.c.since > 0)
    )
    for row in connection.execute(query):
        ends = [] if row.until is None else [row.until]
        if row.until is None or row.reason == "private":
            ends.append(row.since + _LONGEST_TURN)
        if row.ended_at is not None and row.ended_at > row.since and row.end_reason != records.QUIET:
            ends.append(row.ended_at)
        yield range(row.since, min(ends))
