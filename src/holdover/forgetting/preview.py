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
    return " and ".join(parts) or counted(len(doomed.checkpoints), "checkpoint")


def preview(connection: Connection, doomed: Doomed) -> str:
    sample = doomed.sample(connection, _SHOWN)
    lines = [showing.line(item, doomed.choice.text or "", with_project=True, chars=100) for item in sample]
    lines += [f"[{each.alias}] {each.noun}: {clip(each.text, 100)}" for each in doomed.postings[:_SHOWN]]
    more = ["…"] * (len(doomed.memories) + doomed.count_events(connection) + len(doomed.postings) > len(lines))
    return "\n".join([f"This forgets {tally(connection, doomed)}, and all that was derived from them:", *lines, *more])
