"""Formats hits, records and timelines as text, for an agent or a terminal, and as JSON."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from holdover.access.readers import Reader
from holdover.analysis.prompts import authorship
from holdover.events import SECOND, is_teammate, to_iso
from holdover.memory import evidence
from holdover.memory.protection import AGENT_LABEL
from holdover.memory.staleness import marked
from holdover.search.lookup import Record
from holdover.search.searcher import Found, Hit
from holdover.store import memories
from holdover.store.schema import findings, sources
from holdover.text.quoting import clip, escape
from holdover.text.words import STOP_WORDS, stem_prefix

NOTHING = "Nothing relevant was found."

_HIT_CHARS = 320
_MEMORY_CHARS = 600
_RECALLED_CHARS = 2000
_BOOKKEEPING = ("asked", "unjudged", "candidate")
"""The findings that say nothing of a turn to its reader."""


def excerpt(text: str, query: str, chars: int) -> str:
    """Return, on one line, the part of a text that has most of the query's words."""
    text = " ".join(text.split())
    wanted = [stem_prefix(word) for word in re.findall(r"[^\W_]+", query[:500].lower()) if word not in STOP_WORDS]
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
    """Return the words that go before the text of evidence or of what an agent saved, and nothing for any other."""
    if memory and memory.is_evidence:
        return f"({evidence.attribution(memory)}) "
    return f"({AGENT_LABEL}) " if memory and memory.by_agent else ""


def line(record: Record, query: str = "", *, with_project: bool = False, chars: int = 0) -> str:
    """Format a record on one line, with its id and an excerpt."""
    text = excerpt(record.text, query, chars or excerpt_chars(record))
    return f"{label(record, with_project=with_project)}: {text}{marked(record.stale)}"


def hit_line(hit: Hit, query: str, *, with_project: bool = False, chars: int = 0) -> str:
    """Format a hit on one line, with an excerpt of its best passage."""
    return line(replace(hit.record, text=hit.quoted()), query, with_project=with_project, chars=chars)


def lines(found: Found, query: str) -> list[str]:
    """Format each hit on one line, naming projects only if the hits come from several."""
    several = len({hit.record.project_id for hit in found.hits} - {None}) > 1
    return [hit_line(hit, query, with_project=several) for hit in found.hits]


def label(record: Record, *, with_project: bool) -> str:
    """Return what stands before a record's text: its id, its time and its author."""
    return f"[{record.alias}] {_about(record, with_project)}"


def excerpt_chars(record: Record) -> int:
    """Return how long an excerpt of this record is by default."""
    return _MEMORY_CHARS if record.memory else _HIT_CHARS


def local_time(at: int) -> datetime:
    """Return a time in the local zone. One that is out of range becomes the nearest that can be shown."""
    return datetime.fromtimestamp(min(max(at // SECOND, 0), 1 << 36))


def whole(connection: Connection, record: Record, reader: Reader) -> str:
    """Format a record in full, with its sources and links."""
    facts = [_about(record, with_project=True), f"session {clip(record.session, 80)}" if record.session else ""]
    notes = []
    if (memory := record.memory) and memory.is_evidence:
        notes = [*evidence.particulars(memory), *_links(connection, memory, reader)]
    elif memory:
        facts += [
            f"importance {memory.importance:g}",
            f"confidence {memory.confidence:g}",
            "pinned" if memory.pinned else "",
        ]
        facts += [f"made by {memory.made_by}" if memory.made_by else f"source {escape(memory.source_type)}"]
        lists = (
            ("Tags", memory.tags),
            ("Entities", memory.entities),
            ("From", _sources(connection, record) if record.agent == reader.agent else []),
        )
        notes = [f"{name}: {escape(', '.join(values))}" for name, values in lists if values]
        notes += _links(connection, memory, reader)
    elif record.kind == "turn":
        flags = (
            select(findings.c.kind)
            .where(findings.c.event_id == record.id, findings.c.kind.not_in(_BOOKKEEPING))
            .distinct()
        )
        notes = [f"Signal: {kind}" for kind in connection.scalars(flags)]
    text = "\n".join(f"({authorship.NAMES[part.author]}) {part.text}" for part in record.parts) or record.text
    return "\n".join(
        [f"[{record.alias}] {', '.join(filter(None, facts))}{marked(record.stale)}", *quoted(text), *notes]
    )


def timeline(found: Sequence[Record], anchor: Record) -> str:
    """Format records one to a line, with an arrow at the anchor."""
    return "\n".join(("→ " if record.alias == anchor.alias else "  ") + line(record, chars=240) for record in found)


def quoted(text: str) -> list[str]:
    """Escape a text line by line, keeping its indentation."""
    return [each[: len(each) - len(each.lstrip(" \t"))] + escape(each) for each in text.splitlines()]


def _links(connection: Connection, memory: memories.Memory, reader: Reader) -> list[str]:
    return [
        f"{relation.capitalize()}: [{other.alias}] {agent_mark(other)}{clip(other.content, 120)}"
        for relation, other in memories.linked(connection, memory)
        if reader.sees_memory(other)
    ]


def _sources(connection: Connection, record: Record) -> list[str]:
    query = select(sources.c.event_id).where(sources.c.memory_id == record.id).order_by(sources.c.event_id).limit(30)
    return [f"e{each}" for each in connection.scalars(query)]


def _about(record: Record, with_project: bool) -> str:
    moment = local_time(record.at)
    what = record.speaker if not record.memory else record.kind if record.kind == "summary" else record.memory.type
    place = (record.project or ("all projects" if record.memory else "")) if with_project else ""
    saver = AGENT_LABEL if record.memory and record.memory.by_agent else ""
    whose = f"from {clip(record.agent, 40)}" if is_teammate(record.agent) else ""
    what = evidence.attribution(record.memory) if record.memory and record.memory.is_evidence else clip(what, 40)
    return ", ".join(filter(None, (f"{moment:%Y-%m-%d %H:%M}", what, saver, whose, clip(place, 40))))


def as_hit(hit: Hit) -> dict[str, Any]:
    record = hit.record
    about = {"session": record.session, "project": record.project, "speaker": record.speaker, "time": to_iso(record.at)}
    derived = {"made_by": (record.memory and record.memory.made_by) or None, "stale": record.stale or None}
    derived["saved_by"] = record.memory.saved_by if record.memory else None
    names = {"kind": record.kind, "id": record.uid, "short_id": record.alias, "source_id": record.source_id}
    return {**names, **about, "text": record.text, "passage": hit.quoted(), "score": hit.score, **derived}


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
    """Return a hit on a memory as JSON, in the shape of the recall route."""
    assert hit.record.memory is not None
    content = hit.record.text
    return as_memory(hit.record.memory) | {
        "content": content[:_RECALLED_CHARS],
        "content_length": len(content),
        "truncated": len(content) > _RECALLED_CHARS,
        "score": hit.score,
        "source": method,
        "project": hit.record.project,
        "stale": hit.record.stale or None,
        "already_recalled": hit.handed is not None,
    }


def as_session_hit(hit: Hit, query: str) -> dict[str, Any]:
    """Return a hit on a turn as JSON, in the shape of session search. A lower rank is better, as in FTS5."""
    record = hit.record
    about = {"id": record.alias, "sessionKey": record.session, "project": record.folder or record.project}
    said = {"speaker": record.speaker, "excerpt": excerpt(hit.quoted(), query, _HIT_CHARS)}
    return {**about, "updatedAt": to_iso(record.at), **said, "rank": -hit.score}
