"""A session as its conversation alone, and such a conversation merged into it.

A connector sends the whole of it again and again, without ids or times. So a turn is known by its words and by how
often they have been said before.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from holdover.events import Event, Prompt, Reply
from holdover.privacy.scrub import Scrubber
from holdover.privacy.tags import is_wholly_private
from holdover.sessions import markers, records
from holdover.sessions.markers import BYPASSED, SAID, Marker, SessionMarkers
from holdover.sessions.matching import text_digest
from holdover.sessions.records import Session

Said = Prompt | Reply


def turns(connection: Connection, session: Session) -> Iterator[tuple[Event, Said]]:
    rewound = records.rewound_stretches(connection, session)
    for event in records.read_events(connection, session):
        if isinstance(event.body, Said) and not event.subagent and not any(event.position in r for r in rewound):
            yield event, event.body


def role(said: Said) -> str:
    return "user" if isinstance(said, Prompt) else "assistant"


def as_text(conversation: Sequence[Said]) -> str:
    return "\n".join(f"{said.speaker or role(said).capitalize()}: {said.text}" for said in conversation)


def transcript(connection: Connection, session: Session) -> str:
    return as_text([said for _, said in turns(connection, session)])


def cleaned(conversation: Sequence[Said]) -> tuple[list[Said], bool]:
    """Scrubbed, and without the turns that are wholly private. Also says whether it held anything private."""
    scrubber, kept, hiding, hid = Scrubber(), list[Said](), False, False
    for said in conversation:
        hiding = is_wholly_private(said.text) if isinstance(said, Prompt) else hiding
        hid |= hiding
        if not hiding and (text := scrubber.text(said.text).strip()):
            kept.append(replace(said, text=text))
    return kept, hid or scrubber.saw_private


def keep_out(connection: Connection, session: Session, conversation: Sequence[Said]) -> None:
    """For what is said while the session is bypassed, which a later transcript would hold again."""
    stored = {_digest(said) for _, said in turns(connection, session)}
    for digest in {_digest(said) for said in conversation} - stored:
        markers.save(connection, Marker(session.key, session.agent, "said", digest, BYPASSED))


def is_kept_out(known: SessionMarkers, said: Said) -> bool:
    return known.has_marker("said", _digest(said))


def missing(connection: Connection, session: Session, conversation: Sequence[Said], at: int) -> list[Event]:
    """Events for the turns that the session lacks, each placed after the turn that it follows."""
    stored = list(turns(connection, session))
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for event, said in stored:
        waiting[_digest(said)].append(event.position)
    known = SessionMarkers(connection, session.key, session.agent)
    seen, found, after, hiding = Counter[str](), list[Event](), session.started_at, False
    for said in conversation:
        digest = _digest(said)
        seen[digest] += 1
        if waiting[digest]:
            after, hiding = max(after, waiting[digest].popleft()), False
            continue
        event = Event(session.key, session.harness, at, said, position=at, agent=session.agent)
        hidden = is_kept_out(known, said) or known.is_forgotten(event)
        hiding = hidden if isinstance(said, Prompt) else hiding
        if not (hidden or hiding) and (rest := _unsaid(said, stored)):
            after += 1
            found.append(replace(event, body=rest, position=after, ref=f"{SAID}{digest}:{seen[digest]}"))
    # What follows the last known turn is new, and belongs at the end.
    last_known = after - next((n for n, e in enumerate(reversed(found)) if e.position != after - n), len(found))
    return [replace(event, position=0) if event.position > last_known else event for event in found]


def _unsaid(said: Said, stored: list[tuple[Event, Said]]) -> Said | None:
    """A turn may have grown since it was last sent."""
    text = said.text
    for event, earlier in stored:
        if (event.ref or "").startswith(SAID) and len(earlier.text) >= 100 and earlier.kind == said.kind:
            text = text.removeprefix(earlier.text).lstrip()
    return replace(said, text=text) if text else None


def _digest(said: Said) -> str:
    return text_digest(said.kind + said.text)
