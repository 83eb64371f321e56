"""Describes the sessions that hits come from: when each began, and what it was asked to do."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from holdover.analysis import plans
from holdover.analysis.prompts import authorship, continuation
from holdover.events import Prompt
from holdover.sessions import records
from holdover.store.prepared import Prepared
from holdover.store.schema import events

_OPENING_PROMPTS = 4
_FIRST_PROMPTS = Prepared(
    select(events.c.kind, events.c.body)
    .where(events.c.session_id == bindparam("session"), events.c.kind == Prompt.kind, events.c.subagent.is_(None))
    .order_by(events.c.position)
    .limit(_OPENING_PROMPTS)
)


@dataclass(frozen=True, slots=True)
class Origin:
    """The session that a hit comes from."""

    alias: str
    started_at: int
    request: str = ""
    requester: str = ""
    """Whose words the request is."""


def of_sessions(connection: Connection, ids: Iterable[int]) -> dict[int, Origin]:
    """Return the origin of each of these sessions that still exists."""
    found = filter(None, (records.by_id(connection, each) for each in ids))
    return {each.id: Origin(each.alias, each.started_at, *_request_of(connection, each.id)) for each in found}


def _request_of(connection: Connection, session_id: int) -> tuple[str, str]:
    """Return the first request that says something, with its author. Of a plan, it is the title."""
    for row in _FIRST_PROMPTS.run(connection, {"session": session_id}):
        prompt = records.load_body(row)
        assert isinstance(prompt, Prompt)
        text = authorship.request_text(prompt)
        is_request = authorship.author_of(prompt) not in ("wrapper", "harness") and not authorship.is_noise(prompt)
        if not is_request or continuation.is_bare(text) or continuation.is_small_talk(text):
            continue
        if authorship.is_approved_plan(prompt):
            return plans.title_of(text), authorship.speaker_of(prompt)
        first = next((part for part in authorship.parts_of(prompt) if part.author == "user"), None)
        return first.text if first else text, authorship.speaker_of(prompt)
    return "", ""
