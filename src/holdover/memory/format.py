"""Hits, records and timelines as text, for an agent or a terminal, and as JSON."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from holdover.access.readers import Reader
from holdover.events import SECOND, is_teammate, to_iso
from holdover.memory.protection import AGENT_LABEL
from holdover.memory.staleness import marked
from holdover.search.lookup import Item
from holdover.search.searcher import Found, Hit
from holdover.store import memories
from holdover.store.schema import findings, sources
from holdover.text.quoting import clip, escape
from holdover.text.words import STOP_WORDS, stem

NOTHING = "Nothing relevant was found."

_HIT_CHARS = 320
_MEMORY_CHARS = 600
_WHOLE_CHARS = 20_000
_RECALLED_CHARS = 2000


def excerpt(text: str, query: str, chars: int) -> str:
    """On one line: the part where most of the query's words are."""
    text = " ".join(text.split())
    wanted = [stem(word) for word in re.findall(r"[^\W_]+", query[:500].lower()) if word not in STOP_WORDS]
    if len(text) <= chars or not wanted:
        return clip(text, chars)
    if whole := re.search(re.escape(" ".join(query[:500].strip('"` ').split())), text, re.IGNORECASE):
        best = whole.start()
    else:
        pattern = "|".join(map(re.escape, wanted))
        places = [(found.start(), found[0].lower()) for found in re.finditer(pattern, text, re.IGNORECASE)][:200]

        def held(start: int) -> int:
            return len({word for place, word in places if start <= place < start + chars * 0.7})

        best = max((place for place, _ in places), key=held, default=0)
    start = min(max(best - chars // 5, 0), len(text) - chars + 2)
    return clip(text, chars) if start <= 0 else "… " + clip(text[text.find(" ", start, best) + 1 or start :], chars - 2)


def agent_mark(memory: memories.Memory | None) -> str:
    """Return the words that go before the text of a memory that an agent saved, and nothing for any other."""
    return f"({AGENT_LABEL}) " if memory and memory.by_agent else ""


def line(item: Item, query: str = "", *, with_project: bool = False, chars: int = 0) -> str:
    text = excerpt(item.text, query, chars or (_MEMORY_CHARS if item.memory else _HIT_CHARS))
    return f"[{item.alias}] {_about(item, with_project)}: {text}{marked(item.stale)}"


def lines(found: Found, query: str) -> list[str]:
    several = len({hit.item.project_id for hit in found.hits} - {None}) > 1
    return [line(hit.item, query, with_project=several) for hit in found.hits]


def listing(found: Found, query: str, more: Sequence[str] = (), notice: str = "") -> str:
    shown = [*lines(found, query), *more]
    # It may not have noticed what came unasked, so those get a few words.
    held = [
        f"[{hit.item.alias}] {agent_mark(hit.item.memory)}{clip(hit.item.text, 100)}"
        if hit.handed == "injected"
        else f"[{hit.item.alias}]"
        for hit in found.held_back
    ]
    if held:
        shown.append(f"Already in your context (includeRecalled repeats them): {'; '.join(held)}")
    return "\n".join(filter(None, [*(shown or [NOTHING]), found.notice, notice]))


def whole(connection: Connection, item: Item, reader: Reader) -> str:
    facts = [_about(item, with_project=True), f"session {clip(item.session, 80)}" if item.session else ""]
    notes = []
    if memory := item.memory:
        facts += [f"importance {memory.importance:g}", f"confidence {memory.confidence:g}", "pinned" * memory.pinned]
        facts += [f"made by {memory.made_by}" if memory.made_by else f"source {escape(memory.source_type)}"]
        lists = (
            ("Tags", memory.tags),
            ("Entities", memory.entities),
            ("From", _sources(connection, item) * (item.agent == reader.agent)),
        )
        notes = [f"{name}: {escape(', '.join(values))}" for name, values in lists if values]
        for relation, other in memories.linked(connection, memory):
            if reader.sees_memory(other):
                notes.append(f"{relation.capitalize()}: [{other.alias}] {agent_mark(other)}{clip(other.content, 120)}")
    elif item.kind == "turn":
        flags = select(findings.c.kind).where(findings.c.event_id == item.id, findings.c.kind != "asked").distinct()
        notes = [f"Signal: {kind}" for kind in connection.scalars(flags)]
    text = item.text[:_WHOLE_CHARS] + "\n[… cut …]" * (len(item.text) > _WHOLE_CHARS)
    return "\n".join([f"[{item.alias}] {', '.join(filter(None, facts))}{marked(item.stale)}", *quoted(text), *notes])


def timeline(found: Sequence[Item], anchor: Item) -> str:
    return "\n".join(("→ " if item.alias == anchor.alias else "  ") + line(item, chars=240) for item in found)


def quoted(text: str) -> list[str]:
    """Line by line, with its indentation."""
    return [each[: len(each) - len(each.lstrip(" \t"))] + escape(each) for each in text.splitlines()]


def _sources(connection: Connection, item: Item) -> list[str]:
    query = select(sources.c.event_id).where(sources.c.memory_id == item.id).order_by(sources.c.event_id).limit(30)
    return [f"e{each}" for each in connection.scalars(query)]


def _about(item: Item, with_project: bool) -> str:
    moment = datetime.fromtimestamp(min(max(item.at // SECOND, 0), 1 << 36))
    what = item.speaker if not item.memory else item.kind if item.kind == "summary" else item.memory.type
    place = (item.project or ("all projects" if item.memory else "")) if with_project else ""
    saver = AGENT_LABEL if item.memory and item.memory.by_agent else ""
    whose = f"from {clip(item.agent, 40)}" * is_teammate(item.agent)
    return ", ".join(filter(None, (f"{moment:%Y-%m-%d %H:%M}", clip(what, 40), saver, whose, clip(place, 40))))


def as_hit(hit: Hit) -> dict[str, Any]:
    item = hit.item
    about = {"session": item.session, "project": item.project, "speaker": item.speaker, "time": to_iso(item.at)}
    derived = {"made_by": (item.memory and item.memory.made_by) or None, "stale": item.stale or None}
    derived["saved_by"] = item.memory.saved_by if item.memory else None
    names = {"kind": item.kind, "id": item.uid, "short_id": item.alias, "source_id": item.source_id}
    return {**names, **about, "text": item.text, "score": hit.score, **derived}


def as_memory(memory: memories.Memory) -> dict[str, Any]:
    same = ("content", "type", "pinned", "importance", "confidence", "who", "source_type", "source_id")
    return {name: getattr(memory, name) for name in same} | {
        "id": memory.uid,
        "short_id": memory.alias,
        "made_by": memory.made_by or None,
        "saved_by": memory.saved_by,
        "agent_id": memory.agent,
        "visibility": "global" if memory.is_shared else "private",
        "tags": ",".join(memory.tags) or None,
        "created_at": to_iso(memory.created_at),
    }


def as_recalled(hit: Hit, method: str) -> dict[str, Any]:
    assert hit.item.memory is not None
    content = hit.item.text
    return as_memory(hit.item.memory) | {
        "content": content[:_RECALLED_CHARS],
        "content_length": len(content),
        "truncated": len(content) > _RECALLED_CHARS,
        "score": hit.score,
        "source": method,
        "project": hit.item.project,
        "stale": hit.item.stale or None,
        "already_recalled": hit.handed is not None,
    }


def as_session_hit(hit: Hit, query: str) -> dict[str, Any]:
    """A lower rank is better, as in FTS5."""
    item = hit.item
    about = {"id": item.alias, "sessionKey": item.session, "project": item.folder or item.project}
    said = {"speaker": item.speaker, "excerpt": excerpt(item.text, query, _HIT_CHARS)}
    return {**about, "updatedAt": to_iso(item.at), **said, "rank": -hit.score}
