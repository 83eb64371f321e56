"""Says what forgetting would take."""

from collections import Counter

from sqlalchemy import Connection

from holdover.continuity.quoting import clip
from holdover.forgetting.choosing import Doomed
from holdover.memory import showing
from holdover.words import counted

_SHOWN = 10


def tally(connection: Connection, doomed: Doomed) -> str:
    events = counted(doomed.count_events(connection), "event")
    sessions = f" of {counted(len(doomed.stretches), 'session')}" * bool(doomed.stretches)
    memories = counted(len(doomed.memories), "memory", "memories")
    parts = [memories] * bool(doomed.memories) + [events + sessions] * bool(doomed.events or doomed.stretches)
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
    sample = doomed.sample(connection, _SHOWN)
    lines = [showing.line(item, doomed.choice.text or "", with_project=True, chars=100) for item in sample]
    lines += [f"[{each.alias}] {each.noun}: {clip(each.text, 100)}" for each in doomed.postings[:_SHOWN]]
    masked = list(_masked(doomed).items())
    lines += [f"[name] {noun}: {clip(part, 100)} (only the name goes)" for part, noun in masked[:_SHOWN]]
    total = len(doomed.memories) + doomed.count_events(connection) + len(doomed.postings) + len(masked)
    more = ["…"] if total > len(lines) else []
    return "\n".join([f"This forgets {tally(connection, doomed)}, and all that was derived from them:", *lines, *more])
