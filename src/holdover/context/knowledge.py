"""What memory adds to a session start, and to a prompt that names an entity."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from holdover.context.frame import size
from holdover.continuity.quoting import ENTITIES, MEMORY, age, clip
from holdover.events import is_teammate
from holdover.memory.entities import Attribute
from holdover.memory.memories import Memory
from holdover.memory.staleness import marked
from holdover.words import terms

PROMPT_CHARS = 500

_LINE_CHARS = 200
_SAID_ALREADY = 0.8
_NEGATION = re.compile(r"(?i)\b(?:not|never|no|avoid|without)\b|n['’]t\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n(?=\s*(?:[-*#>]|\d+\.|\n|[A-Z]))")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    item: str = ""
    """What the ledger is to note if the line is handed over. Empty for one that only points at something."""


@dataclass(frozen=True, slots=True)
class Section:
    text: str = ""
    items: tuple[str, ...] = ()


def memory_line(memory: Memory, reader: str, remark: str = "") -> Line:
    """One that had to be shortened does not count as handed over. `reader` is the agent that it is for."""
    shown = clip(memory.content, _LINE_CHARS)
    label = f"{memory.type}: " * (memory.type not in ("fact", "constraint", "episodic"))
    label = f"(from {_author(memory)}) " * (memory.agent != reader) + label
    whole = len(" ".join(memory.content.split())) <= _LINE_CHARS
    return Line(f"- [{memory.alias}] {label}{shown}{marked(remark)}", memory.alias * whole)


def observation_line(memory: Memory, at: int, remark: str) -> Line:
    title = clip(memory.content.partition("\n")[0], 160)
    return Line(f"- [{memory.alias}] {age(at - memory.created_at)}, {clip(memory.type, 20)}: {title}{marked(remark)}")


def hint(fix: Memory, at: int, remark: str) -> Section:
    change, passed = (clip(str(fix.details.get(name, "")), 600) for name in ("change", "passed"))
    by = f" by {_author(fix)}" * is_teammate(fix.agent)
    lines = [
        f"This error was fixed before in this project{by}: [{fix.alias}], {age(at - fix.created_at)}.",
        f"What changed then: {change}",
        f"After that `{passed}` passed.{marked(remark)}",
    ]
    return Section("\n".join(lines), (fix.alias,))


def _author(memory: Memory) -> str:
    return f"the {'teammate' if is_teammate(memory.agent) else 'agent'} {clip(memory.agent, 40)}"


def section(groups: Iterable[tuple[str, Sequence[Line]]], max_bytes: int) -> Section:
    """Each group is a caption and its lines. The earlier have the first call on the room, but not on all of it."""
    kept = [MEMORY, "From earlier sessions, as background. The read_memories tool or `holdover show ID` expands an id."]
    filled = [(caption, lines) for caption, lines in groups if lines]
    left, items = max_bytes - size("\n".join(kept)), []
    for n, (caption, lines) in enumerate(filled):
        later = sum(size(other) + size(rest[0].text) + 2 for other, rest in filled[n + 1 :])
        reserved, shown = min(later, left // 3), list[str]()
        for line in lines:
            if (cost := size(line.text) + 1 + (0 if shown else size(caption) + 1)) <= left - reserved:
                shown.append(line.text)
                items.append(line.item)
                left -= cost
        kept += [caption, *shown] if shown else []
    return Section("\n".join(kept), tuple(filter(None, items))) if items else Section()


def is_said_in(documents: Sequence[str], content: str) -> bool:
    """Whether one sentence of the agent's instruction files says the same, in much the same words."""
    if not documents:
        return False
    wanted, negated = _terms(content), bool(_NEGATION.search(content))
    numbers = {term for term in wanted if term[0].isdecimal()}
    return bool(wanted) and any(
        _plain(content) in _plain(document)
        or any(
            len(wanted & said) >= _SAID_ALREADY * len(wanted) and numbers <= said and negated == denies
            for said, denies in _sentences(document)
        )
        for document in documents
    )


@lru_cache(256)
def _plain(text: str) -> str:
    return " ".join(re.sub(r"[`*_]", "", text).casefold().split()).rstrip(".")


@lru_cache(1024)
def _terms(content: str) -> set[str]:
    return terms(content)


@lru_cache(16)
def _sentences(document: str) -> list[tuple[set[str], bool]]:
    return [(terms(sentence), bool(_NEGATION.search(sentence))) for sentence in _SENTENCE_END.split(document)]


def about_entities(attributes: Iterable[Attribute], had: Collection[str], chars: int) -> Section:
    lines: dict[str, str] = {}
    for each in attributes:
        alias = f"m{each.memory_id}"
        line = f"- [{alias}] {clip(each.value, 400)}{marked(each.remark)}"
        fits = len("\n".join([ENTITIES, *lines.values(), line])) <= chars
        if alias not in had and fits:
            lines.setdefault(alias, line)
    return Section("\n".join([ENTITIES, *lines.values()]), tuple(lines)) if lines else Section()
