"""Describes what a request to forget would erase, and what it would bring back."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from holdover.forgetting import consequences
from holdover.forgetting.choosing import Doomed
from holdover.memory import format
from holdover.store.memories import Memory
from holdover.text.quoting import clip
from holdover.text.words import counted

_SHOWN = 10


def tally(connection: Connection, doomed: Doomed) -> str:
    """Count the selection in words, such as "2 memories and 5 events of 1 session"."""
    parts = []
    if doomed.memories:
        parts.append(counted(len(doomed.memories), "memory", "memories"))
    if doomed.events or doomed.stretches:
        events = counted(doomed.count_events(connection), "event")
        parts.append(f"{events} of {counted(len(doomed.stretches), 'session')}" if doomed.stretches else events)
    parts += [counted(number, noun) for noun, number in Counter(each.noun for each in doomed.postings).items()]
    if doomed.names:
        parts.append(counted(len(_masked(doomed)), "name"))
    return " and ".join(parts) or counted(len(doomed.checkpoints), "checkpoint")


def _masked(doomed: Doomed) -> dict[str, str]:
    """Return each part of a name that is masked, with what it is first found to be the name of."""
    found: dict[str, str] = {}
    for name in doomed.names:
        for part in name.new.hidden:
            found.setdefault(part, name.noun)
    return found


def preview(connection: Connection, doomed: Doomed) -> str:
    """Return the text that a user reads before confirming: counts, a sample, and the memories that come back."""
    sample = doomed.sample(connection, _SHOWN)
    lines = [format.line(item, doomed.choice.text or "", with_project=True, chars=100) for item in sample]
    lines += [f"[{each.alias}] {each.noun}: {clip(each.text, 100)}" for each in doomed.postings[:_SHOWN]]
    masked = list(_masked(doomed).items())
    lines += [f"[name] {noun}: {clip(part, 100)} (only the name goes)" for part, noun in masked[:_SHOWN]]
    total = len(doomed.memories) + doomed.count_events(connection) + len(doomed.postings) + len(masked)
    more = ["…"] if total > len(lines) else []
    lines = [f"This forgets {tally(connection, doomed)}, and all that was derived from them:", *lines, *more]
    if returning := consequences.brought_back(connection, doomed):
        lines.append(f"It brings back {counted(len(returning), 'superseded memory', 'superseded memories')}:")
        lines += [f"[{old.alias}] {format.agent_mark(old)}{clip(old.content, 100)}" for old in returning[:_SHOWN]]
    return "\n".join(lines)


def as_json(connection: Connection, doomed: Doomed) -> dict[str, Any]:
    """Return the preview as counts, the first few of what goes, and all that comes back."""
    sample = [(item.alias, item.text) for item in doomed.sample(connection, _SHOWN)]
    sample += [(each.alias, each.text) for each in doomed.postings[:_SHOWN]]
    counts = Counter(each.table.name for each in doomed.postings)
    counts.update(memories=len(doomed.memories), events=doomed.count_events(connection))
    counts.update(sessions=len(doomed.stretches), checkpoints=len(doomed.checkpoints), names=len(_masked(doomed)))
    return {
        "counts": dict(+counts),
        "sample": [{"short_id": alias, "text": clip(text, 100)} for alias, text in sample],
        "brings_back": [format.as_memory(old) for old in consequences.brought_back(connection, doomed)],
    }


def current_again(returned: Sequence[Memory]) -> str:
    """Return the sentence, with a space before it, that names what a forgetting has brought back, if anything."""
    if not returned:
        return ""
    more = f" and {len(returned) - _SHOWN} more" if len(returned) > _SHOWN else ""
    return f" Current again: {', '.join(old.alias for old in returned[:_SHOWN])}{more}."
