"""What memory adds to a session start, and to a prompt that names an entity."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from holdover.events import is_teammate
from holdover.handover.frame import size
from holdover.memory.entities import Attribute
from holdover.memory.protection import AGENT_LABEL
from holdover.memory.staleness import marked
from holdover.store.memories import Memory
from holdover.text.quoting import ENTITIES, MEMORY, age, clip
from holdover.text.words import counted, terms

PROMPT_CHARS = 500

_TOP = f"{MEMORY}\nFrom earlier sessions, as background. The read_memories tool or `holdover show ID` expands an id."
NOTICE_BYTES = size(_TOP) + 180
"""The room for a section that only names the pins that did not fit."""

_NAMED_PINS = 10
_CORRECTION_CHARS = 1200
_LINE_CHARS = 200
_SAID_ALREADY = 0.8
_NEGATION = re.compile(r"(?i)\b(?:not|never|no|avoid|without)\b|n['’]t\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n(?=[^\S\n]*(?:[-*#>]|\d+\.|\n|[A-Z]))")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    item: str = ""
    """What the ledger is to note if the line is handed over. Empty for one that only points at something."""


@dataclass(frozen=True, slots=True)
class Section:
    text: str = ""
    items: tuple[str, ...] = ()
    unfit_pins: tuple[str, ...] = ()
    """The pinned memories that were left out or shortened."""


@dataclass(frozen=True, slots=True)
class Group:
    """Lines under a caption. Groups with the same caption are shown as one."""

    caption: str
    lines: Sequence[Line]
    shortened: Sequence[Line] = ()
    """For pins only: the short form of each line."""
    leaves_room: bool = True
    """Whether it leaves some room for the first line of each later group. Pins never do."""


def memory_line(memory: Memory, reader: str, remark: str = "", chars: int = _LINE_CHARS) -> Line:
    """One that had to be shortened does not count as handed over. `reader` is the agent that it is for."""
    shown = clip(memory.content, chars)
    label = "" if memory.type in ("fact", "constraint", "episodic") else f"{clip(memory.type, 20)}: "
    if memory.agent != reader:
        label = f"(from {_author(memory)}) {label}"
    elif memory.by_agent:
        label = f"({AGENT_LABEL}) {label}"
    is_whole = len(" ".join(memory.content.split())) <= chars
    return Line(f"- [{memory.alias}] {label}{shown}{marked(remark)}", memory.alias if is_whole else "")


def pin_group(caption: str, pins: Sequence[tuple[Memory, str]], reader: str) -> Group:
    """Make a group of pinned memories, each of which comes with its remark on staleness."""
    whole = [memory_line(memory, reader, remark, sys.maxsize) for memory, remark in pins]
    return Group(caption, whole, [memory_line(memory, reader, remark) for memory, remark in pins])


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


def corrected_hint(fix: Memory, correction: Memory, at: int, remark: str) -> Section:
    """Word the hint for an error whose fix was superseded. It quotes the correction, and nothing of the fix."""
    who = "the user" if correction.by_person else "an agent"
    if is_teammate(correction.agent):
        who = _author(correction)
    lines = [
        f"This error came up before in this project, and {who} corrected the fix:"
        f" [{correction.alias}], {age(at - correction.created_at)}.",
        f"The correction: {clip(correction.content, _CORRECTION_CHARS)}{marked(remark)}",
    ]
    return Section("\n".join(lines), (fix.alias, correction.alias))


def _author(memory: Memory) -> str:
    name = clip(memory.agent, 40)
    if not is_teammate(memory.agent):
        return f"the user, for the agent {name}" if memory.by_person else f"the agent {name}"
    return f"an agent of the teammate {name}" if memory.by_agent else f"the teammate {name}"


def section(groups: Sequence[Group], max_bytes: int) -> Section:
    """Fit the groups into `max_bytes`, in their order. If a pin does not fit whole, the text says so."""
    fitted = _fit(groups, max_bytes - size(_TOP))
    if unfit := _unfit_pins(groups, fitted):
        fitted = _fit(groups, max_bytes - NOTICE_BYTES)
        unfit = _unfit_pins(groups, fitted)
    lines = [text for caption, shown in fitted.items() for text in (caption, *(line.text for line in shown))]
    if unfit and max_bytes >= NOTICE_BYTES:
        lines.append(_notice(unfit))
    items = tuple(line.item for shown in fitted.values() for line in shown if line.item)
    return Section("\n".join([_TOP, *lines]) if lines else "", items, unfit)


def bytes_for(pins: Group) -> int:
    """Return the room that a section needs to hold all of these pins whole."""
    return size("\n".join([_TOP, pins.caption, *(line.text for line in pins.lines)])) if pins.lines else 0


def _fit(groups: Sequence[Group], left: int) -> dict[str, list[Line]]:
    """Choose the lines to show, by caption."""
    filled = [group for group in groups if group.lines]
    fitted: dict[str, list[Line]] = {}
    for n, group in enumerate(filled):
        heading = 0 if group.caption in fitted else size(group.caption) + 1
        if group.shortened:
            shown = _fit_pins(group, left - heading)
        else:
            later = sum(size(other.caption) + size(other.lines[0].text) + 2 for other in filled[n + 1 :])
            reserved = min(later, left // 3) if group.leaves_room else 0
            shown = _those_that_fit(group.lines, left - heading - reserved)
        if shown:
            fitted.setdefault(group.caption, []).extend(shown)
            left -= heading + _cost(shown)
    return fitted


def _fit_pins(pins: Group, left: int) -> list[Line]:
    """Take as many as fit in their short forms, and then make them whole while there is room."""
    shown = _those_that_fit(pins.shortened, left)
    left -= _cost(shown)
    wholes = dict(zip(pins.shortened, pins.lines, strict=True))
    for n, short in enumerate(shown):
        if (more := size(wholes[short].text) - size(short.text)) <= left:
            shown[n] = wholes[short]
            left -= more
    return shown


def _those_that_fit(lines: Iterable[Line], left: int) -> list[Line]:
    shown = []
    for line in lines:
        if (cost := _cost([line])) <= left:
            shown.append(line)
            left -= cost
    return shown


def _cost(lines: Iterable[Line]) -> int:
    return sum(size(line.text) + 1 for line in lines)


def _unfit_pins(groups: Iterable[Group], fitted: dict[str, list[Line]]) -> tuple[str, ...]:
    whole = {line.item for shown in fitted.values() for line in shown}
    return tuple(line.item for group in groups if group.shortened for line in group.lines if line.item not in whole)


def _notice(unfit: Sequence[str]) -> str:
    more = f" and {len(unfit) - _NAMED_PINS} more" if len(unfit) > _NAMED_PINS else ""
    count = counted(len(unfit), "pinned memory", "pinned memories")
    return f"({count} did not fit, or not in full: {', '.join(unfit[:_NAMED_PINS])}{more}.)"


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
        label = f"({AGENT_LABEL}) " if each.by_agent else ""
        line = f"- [{alias}] {label}{clip(each.value, 400)}{marked(each.remark)}"
        fits = len("\n".join([ENTITIES, *lines.values(), line])) <= chars
        if alias not in had and fits:
            lines.setdefault(alias, line)
    return Section("\n".join([ENTITIES, *lines.values()]), tuple(lines)) if lines else Section()
