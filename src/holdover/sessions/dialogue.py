"""Reads a session as a plain conversation, and merges a connector's conversation into a session.

A connector sends the whole of it again and again, without ids or times. So a turn is known by its words and by how
often they have been said before.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection, func, select

from holdover.analysis.prompts import authorship
from holdover.events import Compaction, Event, Prompt, Reply
from holdover.privacy.private_words import PrivateWords, spans_in
from holdover.privacy.scrub import Scrubber
from holdover.privacy.tags import is_wholly_private
from holdover.sessions import markers, records
from holdover.sessions.journal import Journal
from holdover.sessions.markers import BYPASSED, SAID, Marker, SessionMarkers
from holdover.sessions.matching import text_digest
from holdover.sessions.records import Session
from holdover.store.schema import events

Said = Prompt | Reply
UNLABELLED = "Transcript"
"""The speaker of text that nothing attributes to the user or the agent."""


def turns(connection: Connection, session: Session) -> Iterator[tuple[Event, Said]]:
    """Yield the prompts and replies that still count, each with its event. Sub-agents' are left out."""
    for event in records.counted_events(connection, session):
        if isinstance(event.body, Said) and not event.subagent:
            yield event, event.body


def role(said: Said) -> str:
    return "user" if isinstance(said, Prompt) else "assistant"


def transcript(connection: Connection, session: Session) -> str:
    """Render the conversation as text, with the speaker before each turn."""
    return "\n".join(f"{_label(said)}: {said.text}" for _, said in turns(connection, session))


def sifted(journal: Journal, session: Session, conversation: Sequence[Said]) -> tuple[list[Said], list[Said], bool]:
    """Scrub a conversation and sort out its private turns.

    Return what may be kept, what was said in wholly private turns, and whether anything was private.
    """
    scrubber = Scrubber()
    kept: list[Said] = []
    hidden: list[Said] = []
    hiding = has_hidden = False
    words = PrivateWords()
    for said in conversation:
        hiding = is_wholly_private(said.text) if isinstance(said, Prompt) else hiding
        has_hidden |= hiding
        # The turns before the first span stay as they were stored, or they would not be known again.
        if spans := spans_in(said.text, typed=isinstance(said, Prompt)):
            journal.private_words.add(session.key, spans, journal.clock())
            words = journal.words_of(session)
        if text := words.redact(scrubber.text(said.text).strip()):
            (hidden if hiding else kept).append(replace(said, text=text))
    return kept, hidden, has_hidden or scrubber.saw_private


def keep_out(connection: Connection, session: Session, conversation: Sequence[Said]) -> None:
    """Leave markers for what was said in a bypassed or private turn, since a later transcript holds it again."""
    if not conversation:
        return
    stored = {_digest(said) for _, said in turns(connection, session)}
    for digest in {_digest(said) for said in conversation} - stored:
        markers.save(connection, Marker(session.key, session.agent, "said", digest, BYPASSED))


def is_kept_out(known: SessionMarkers, said: Said) -> bool:
    """True if `keep_out` has left a marker for these words."""
    return known.has_marker("said", _digest(said))


def missing(connection: Connection, session: Session, conversation: Sequence[Said], at: int) -> list[Event]:
    """Return events for the turns that the session lacks, each placed after the turn that it follows."""
    stored, known = list(turns(connection, session)), SessionMarkers(connection, session.key, session.agent)
    counts = Counter(_digest(said) for _, said in stored)
    earlier = _StoredTurns(stored, _start_of(connection, session, stored, conversation))
    # A reply whose prompt the transcript does not show may answer a hidden one.
    found, anchored, hiding = list[Event](), 0, known.hides_after(-records.END)
    for said in conversation:
        if earlier.take(said):
            anchored, hiding = len(found), False
            continue
        event = Event(session.key, session.harness, at, said, position=at, agent=session.agent)
        hidden = is_kept_out(known, said) or known.is_forgotten(event)
        hiding = hidden if isinstance(said, Prompt) else hiding and not said.speaker
        if not (hidden or hiding) and (rest := _new_part(said, stored)):
            earlier.after += 1
            digest = _digest(said)
            counts[digest] += 1
            found.append(replace(event, body=rest, position=earlier.after, ref=f"{SAID}{digest}:{counts[digest]}"))
    # What follows the last known turn belongs at the end, unless it is a reply from before a private turn.
    while known.hides(at) and anchored < len(found) and isinstance(found[anchored].body, Reply):
        anchored += 1
    return found[:anchored] + [replace(event, position=0) for event in found[anchored:]]


class _StoredTurns:
    """Walks through the stored turns in order, matching a resent conversation against them."""

    def __init__(self, stored: list[tuple[Event, Said]], after: int) -> None:
        self.after, self._matched, self._last = after, after, ""
        self._positions: dict[str, deque[int]] = defaultdict(deque)
        for event, said in stored:
            self._positions[_digest(said)].append(event.position)
        self._by_hook = deque((e.position, said.text) for e, said in stored if isinstance(said, Prompt) and not e.ref)

    def take(self, said: Said) -> bool:
        """Advance past the stored turn that matches `said`, and return whether there is one."""
        positions = self._positions[_digest(said)]
        while positions and positions[0] < self._matched:
            positions.popleft()
        if positions:
            self._matched, self._last = positions.popleft(), ""
            self.after = max(self.after, self._matched)
            return True
        while self._by_hook and self._by_hook[0][0] <= self.after:
            self._by_hook.popleft()
        # A hook may have had the prompt without its envelope, and a label within it may have cut it in two.
        if self._by_hook and isinstance(said, Prompt) and _is_same_prompt(said.text, self._by_hook[0][1]):
            self.after, self._last = self._by_hook.popleft()
            return True
        return f": {said.text}" in self._last


def _is_same_prompt(in_transcript: str, by_hook: str) -> bool:
    return (len(by_hook) >= 12 and by_hook in in_transcript) or by_hook.startswith(f"{in_transcript}\n")


def _start_of(
    connection: Connection, session: Session, stored: list[tuple[Event, Said]], conversation: Sequence[Said]
) -> int:
    """Return the position from which stored turns are matched against the conversation.

    After a compaction a harness may start its transcript afresh, and old words in it are then new turns.
    """
    compactions = select(func.max(events.c.position)).where(
        events.c.session_id == session.id, events.c.kind == Compaction.kind
    )
    last = (connection.scalar(compactions) if session.epoch else None) or session.started_at
    before = [(event, said) for event, said in stored if event.position < last]
    was_sent = any((event.ref or "").startswith(SAID) for event, _ in before)
    is_afresh = was_sent and _digest(conversation[0]) not in {_digest(said) for _, said in before}
    return last if is_afresh else min([session.started_at, *(event.position for event, _ in stored[:1])])


def _new_part(said: Said, stored: list[tuple[Event, Said]]) -> Said | None:
    """Return the part of a turn that is not stored yet, if any. A turn may have grown since it was last sent."""
    text = said.text
    for event, earlier in stored:
        if (event.ref or "").startswith(SAID) and len(earlier.text) >= 100 and earlier.kind == said.kind:
            text = text.removeprefix(earlier.text).lstrip()
    return replace(said, text=text) if text else None


def _digest(said: Said) -> str:
    return text_digest(said.kind + said.text)


def _label(said: Said) -> str:
    """Return the name that stands before a turn. A prompt that the user did not send says who did."""
    if said.speaker:
        return said.speaker
    if isinstance(said, Prompt) and not authorship.is_from_user(said):
        return authorship.speaker_of(said).capitalize()
    return role(said).capitalize()
