"""Offers what memory knows of an entity that a prompt names and asks about."""

from holdover.handover.items import Form, Item, Rank, Section, titled
from holdover.handover.request import Request
from holdover.memory import entities
from holdover.memory.protection import AGENT_LABEL
from holdover.memory.staleness import judged, marked
from holdover.search import lookup
from holdover.sessions import delivered
from holdover.text.quoting import ENTITIES, clip

_CONSIDERED = 20
# With the frame, it stays under the 500 characters that Signet's specification allows.
_MAX_CHARS = 455


def offer(request: Request) -> Section:
    """Offer one line from each memory that answers the prompt, and that the session has not had."""
    connection, session = request.connection, request.session
    found = entities.called_for(connection, session.agent, session.project_id, request.prompt)
    if not (found := [each for each in found if each.score >= request.options.min_score][:_CONSIDERED]):
        return Section()
    sources = lookup.load(connection, [f"m{each.memory_id}" for each in found])
    staleness = {source.alias: source.stale for source in judged(sources, request.judge)}
    had = delivered.already(connection, session)
    items = []
    for attribute in found:
        if (alias := f"m{attribute.memory_id}") not in had:
            author = f"({AGENT_LABEL}) " if attribute.by_agent else ""
            text = f"[{alias}] {author}{clip(attribute.value, 400)}{marked(staleness.get(alias, ''))}"
            items.append(Item([Form(text)], "record", (alias,), label="- ", topic=alias, delivers=(alias,)))
    # It is short, and is of no use later, as a message is.
    section = titled(ENTITIES, items, Rank.BRIEF)
    section.max_chars = _MAX_CHARS
    return section
