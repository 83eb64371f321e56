"""Words a memory as an item of a hand-over."""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache

from holdover.events import is_teammate
from holdover.handover.items import Form, Item
from holdover.memory.protection import AGENT_LABEL
from holdover.memory.staleness import marked
from holdover.store.memories import Memory
from holdover.text.quoting import age, clip
from holdover.text.words import terms

_LINE_CHARS = 200
_SAID_ALREADY = 0.8
_NEGATION = re.compile(r"(?i)\b(?:not|never|no|avoid|without)\b|n['’]t\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n(?=[^\S\n]*(?:[-*#>]|\d+\.|\n|[A-Z]))")


def memory_item(memory: Memory, reader: str, staleness: str, worth: float) -> Item:
    """Make a line for the agent `reader`. A memory that is too long for one does not count as handed over."""
    is_whole = len(" ".join(memory.content.split())) <= _LINE_CHARS
    form = Form(_line(memory, reader, staleness, _LINE_CHARS), worth)
    delivers = (memory.alias,) if is_whole else ()
    return Item([form], "record", (memory.alias,), label="- ", topic=memory.content, delivers=delivers)


def pin_item(memory: Memory, reader: str, staleness: str, worth: float) -> Item:
    """Make a pin's line. All pins get room for their short forms before any is made whole."""
    whole, short = (_line(memory, reader, staleness, chars) for chars in (sys.maxsize, _LINE_CHARS))
    forms = [Form(whole, worth - 0.5), Form(short, worth)]
    return Item(forms, "pin", (memory.alias,), label="- ", topic=memory.content, delivers=(memory.alias,))


def observation_item(memory: Memory, at: int, staleness: str, worth: float) -> Item:
    """Make a line of an observation's title."""
    title = clip(memory.content.partition("\n")[0], 160)
    text = f"[{memory.alias}] {age(at - memory.created_at)}, {clip(memory.type, 20)}: {title}{marked(staleness)}"
    return Item([Form(text, worth)], "record", (memory.alias,), label="- ")


def author_of(memory: Memory) -> str:
    """Name whoever wrote a memory that is not the reader's own."""
    name = clip(memory.agent, 40)
    if not is_teammate(memory.agent):
        return f"the user, for the agent {name}" if memory.by_person else f"the agent {name}"
    return f"an agent of the teammate {name}" if memory.by_agent else f"the teammate {name}"


def _line(memory: Memory, reader: str, staleness: str, chars: int) -> str:
    label = "" if memory.type in ("fact", "constraint", "episodic") else f"{clip(memory.type, 20)}: "
    if memory.agent != reader:
        label = f"(from {author_of(memory)}) {label}"
    elif memory.by_agent:
        label = f"({AGENT_LABEL}) {label}"
    return f"[{memory.alias}] {label}{clip(memory.content, chars)}{marked(staleness)}"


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
