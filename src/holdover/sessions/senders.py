"""Settles whether a person or a script is behind the prompts that came through an SDK.

Nothing in such a prompt says which. A script asks once, or asks the same again; a person holds a conversation.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from sqlalchemy import Connection, select

from holdover.analysis.prompts import authorship, senders
from holdover.events import Prompt, Sender
from holdover.sessions import records
from holdover.sessions.matching import Stored
from holdover.sessions.records import Session
from holdover.store.schema import events

# Two prompts that open with as many equal characters come from one template.
_OPENING_CHARS = 40


def corrections(connection: Connection, session: Session) -> Iterator[tuple[Stored, Prompt]]:
    """Yield each stored prompt whose sender the whole session shows to be another, with its corrected body."""
    query = select(events).where(events.c.session_id == session.id, records.steers_as(Prompt.kind))
    rows = connection.execute(query.order_by(events.c.position)).all()
    prompts = [(row, body) for row in rows if isinstance(body := records.load_body(row), Prompt)]
    sender: Sender = "app" if _is_conversation([prompt for _, prompt in prompts], session) else "program"
    for row, prompt in prompts:
        if _came_through_sdk(prompt, session) and prompt.sender not in (sender, "app"):
            yield row, replace(prompt, sender=sender)


def _came_through_sdk(prompt: Prompt, session: Session) -> bool:
    """Return whether it did by its own mark, or by its session's, which is all that the first release stored."""
    is_unmarked = prompt.sender == "user" and prompt.own_words and prompt.via in ("typed", "queued")
    return prompt.sender in ("program", "app") or (is_unmarked and session.attended is False and not prompt.copied)


def _is_conversation(prompts: list[Prompt], session: Session) -> bool:
    """Return whether a person shows: by an answer, by the preamble of an app for people, or by going on."""
    if session.attended is False and any(prompt.via in ("answer", "rejection") for prompt in prompts):
        return True
    openings: list[str] = []
    for prompt in prompts:
        as_typed = replace(prompt, sender="app")
        if not _came_through_sdk(prompt, session):
            openings += [""] if authorship.is_from_user(prompt) else []
        elif senders.APP_PREAMBLE.matches(prompt.text):
            return True
        elif authorship.is_from_user(as_typed):
            openings.append(authorship.request_text(as_typed)[:_OPENING_CHARS])
    return any(one and other and one != other for one, other in pairwise(openings))
