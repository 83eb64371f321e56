"""Says which passages an event or a memory is indexed as, and whose words each of them is.

The index keeps no text. An entry holds only where its passage starts and stops in the text of its record.
"""

from collections.abc import Iterator
from typing import NamedTuple

from holdover.analysis import tone
from holdover.analysis.delegation import report_of
from holdover.analysis.prompts import authorship
from holdover.events import Body, Plan, Prompt, ToolCall
from holdover.search.text import ASSISTANT, PLAN, SUBAGENT, USER, described
from holdover.store.memories import Memory
from holdover.text.passages import split_passages


class Passage(NamedTuple):
    """A stretch of a record's text that has one author."""

    kind: str
    speaker: str
    start: int
    stop: int
    tone: str = ""


def of_event(body: Body) -> tuple[str, list[Passage]]:
    """Return an event's text and its passages. What was said is cut up, and a tool's input and output stay whole."""
    if (isinstance(body, Prompt) and authorship.is_noise(body)) or (found := described(body)) is None:
        return "", []
    kind, speaker, text = found
    passages = []
    for stretch in _stretches(body, text, Passage(kind, speaker, 0, len(text))):
        passages += _cut(text, stretch) if stretch.kind == "turn" else [stretch]
    return text, [passage._replace(tone=_tone_of(text, passage)) for passage in passages]


def of_memory(memory: Memory) -> list[Passage]:
    """Return the passages of a memory's content. One that somebody saved is one statement, and stays whole."""
    whole = Passage(memory.kind, memory.who, 0, len(memory.content))
    return (_cut(memory.content, whole) if memory.is_evidence else []) or [whole]


def _stretches(body: Body, text: str, whole: Passage) -> Iterator[Passage]:
    """Divide an event's text wherever its author or its kind changes."""
    match body:
        case Prompt(speaker=""):
            yield from _parts_of_prompt(body, text, whole)
        case Plan(document=document) if document:
            yield Passage("turn", PLAN, 0, len(document))
            if len(document) < whole.stop:
                yield whole._replace(start=len(document))
        case ToolCall() if report := report_of(body):
            report_start = whole.stop - len(report)
            if report_start > 0:
                yield whole._replace(stop=report_start)
            yield Passage("turn", SUBAGENT, report_start, whole.stop)
        case _:
            yield whole


def _parts_of_prompt(prompt: Prompt, text: str, whole: Passage) -> Iterator[Passage]:
    """Yield each part under its author."""
    position = len(text) - len(prompt.text.strip())
    if position > 0 and prompt.via == "answer":
        yield whole._replace(speaker=ASSISTANT, stop=position)
    elif position > 0:
        yield whole._replace(speaker=authorship.NAMES["harness"], stop=position)
    parts = authorship.parts_of(prompt)
    for part in parts:
        start = text.index(part.text, position)
        position = start + len(part.text)
        speaker = whole.speaker if len(parts) == 1 else authorship.NAMES[part.author]
        yield Passage("turn", speaker, start, position)


def _cut(text: str, stretch: Passage) -> list[Passage]:
    spans = split_passages(text, stretch.start, stretch.stop)
    return [stretch._replace(start=start, stop=stop) for start, stop in spans]


def _tone_of(text: str, passage: Passage) -> tone.Tone:
    if passage.kind != "turn":
        return ""
    if passage.speaker == USER:
        return tone.of_user(text[passage.start : passage.stop])
    return tone.of_reply(text) if passage.speaker == ASSISTANT else ""
