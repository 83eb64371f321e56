"""Lays out a search's result for reading: the best passages whole and by session, and then the other hits in brief."""

from collections.abc import Sequence

from holdover.analysis.filler import is_narration
from holdover.memory import format
from holdover.memory.staleness import marked
from holdover.search.origins import Origin
from holdover.search.searcher import Found, Hit, Quote
from holdover.search.text import ASSISTANT
from holdover.text.quoting import clip, one_line

OTHERS = "Other hits (an id gives the whole text):"

_CHARS_PER_HIT = 360
_LEAST_CHARS = 3600
_LABEL_CHARS, _HEADING_CHARS = 40, 130
_REQUEST_CHARS = 90
_BRIEF_CHARS = 160


def for_agent(found: Found, query: str, more: Sequence[str] = (), notice: str = "") -> str:
    """Format a search's result for an agent, including the ids of the hits that it has had already."""
    shown = [*lines(found, query), *more]
    # It may not have noticed what came unasked, so those get a few words.
    held = [
        f"[{hit.record.alias}] {format.agent_mark(hit.record.memory)}{clip(hit.quoted(), 100)}"
        if hit.handed == "injected"
        else f"[{hit.record.alias}]"
        for hit in found.held_back
    ]
    if held:
        shown.append(f"Already in your context (includeRecalled repeats them): {'; '.join(held)}")
    return "\n".join(filter(None, [*(shown or [format.NOTHING]), found.notice, notice]))


def lines(found: Found, query: str) -> list[str]:
    """Return a line for each hit, which starts with its id. The hits of one session stand under a line about it."""
    several = len({hit.record.project_id for hit in found.hits} - {None}) > 1
    chosen = _choose(found.hits, query)
    groups: dict[Origin | str, list[Hit]] = {}
    for hit in found.hits:
        if hit.record.alias in chosen:
            groups.setdefault(hit.origin or hit.record.alias, []).append(hit)
    shown = []
    for origin, hits in groups.items():
        if isinstance(origin, Origin):
            shown.append(_heading(origin, hits, chosen))
        for hit in hits:
            text = _text(hit, chosen[hit.record.alias], query)
            shown.append(f"{format.label(hit.record, with_project=several)}: {text}{marked(hit.record.stale)}")
    others = [hit for hit in found.hits if hit.record.alias not in chosen]
    brief = [format.hit_line(hit, query, with_project=several, chars=_BRIEF_CHARS) for hit in others]
    return [*shown, OTHERS, *brief] if brief else shown


def _choose(hits: Sequence[Hit], query: str) -> dict[str, list[Quote]]:
    """Return the passages to show whole, by the ids of their records: the best that fit, and none twice.

    The agent's narration is among them only if nothing else was found.
    """
    bids = [(quote, hit) for hit in hits for quote in hit.quotes or [Quote(0, None, hit.score)]]
    bids = [(quote, hit) for quote, hit in bids if not _only_narrates(hit, quote)] or bids
    room = max(_LEAST_CHARS, _CHARS_PER_HIT * len(hits))
    chosen: dict[str, list[Quote]] = {}
    texts, origins = set[str](), set[Origin | None]([None])
    for quote, hit in sorted(bids, key=lambda bid: -bid[0].score):
        text, alias = _text(hit, [quote], query), hit.record.alias
        size = len(text) + (0 if alias in chosen else _LABEL_CHARS) + (0 if hit.origin in origins else _HEADING_CHARS)
        # Memories are few and were chosen by somebody, so each is shown.
        if hit.record.kind == "memory" or (size <= room and text.strip("… ") not in texts):
            chosen.setdefault(alias, []).append(quote)
            texts.add(text.strip("… "))
            origins.add(hit.origin)
            room -= size
    return chosen


def _only_narrates(hit: Hit, quote: Quote) -> bool:
    if not hit.is_in_passages or hit.record.speaker != ASSISTANT:
        return False
    return is_narration(hit.record.text[quote.start : quote.stop])


def _text(hit: Hit, quotes: Sequence[Quote], query: str) -> str:
    """Return these passages of a hit on one line. What is not cut into passages is cut to an excerpt."""
    if hit.is_in_passages:
        return one_line(hit.quoted(quotes))
    return format.excerpt(hit.record.text, query, format.excerpt_chars(hit.record))


def _heading(origin: Origin, hits: Sequence[Hit], chosen: dict[str, list[Quote]]) -> str:
    """Name a session with its date and its request, unless that is one of the hits."""
    opening = origin.request[:_REQUEST_CHARS]
    heading = f"Session {origin.alias}, {format.local_time(origin.started_at):%Y-%m-%d}"
    if not opening or any(opening in hit.quoted(chosen[hit.record.alias]) for hit in hits):
        return heading
    return f'{heading}, opened with ({clip(origin.requester, 40)}): "{clip(origin.request, _REQUEST_CHARS)}"'
