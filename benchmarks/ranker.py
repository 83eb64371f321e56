"""Does a ranker that is fitted to what sessions used beat the fixed ranking, on sessions that it has not seen?

Transcripts are replayed in order of time, and those in one folder count as one project. A logistic regression on a few
named features is fitted to the scorer's signals in all sessions but one, and judged on that one. The brief's lists and
a start's memories are judged apart. The interval is a bootstrap over sessions, since one session's cuts are alike.
"""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from learning import recorded
from trial import trial

from holdover.app.home import Home
from holdover.app.wiring import Services, wire
from holdover.events import HOUR, Compaction, Event, Prompt
from holdover.handover.items import Section
from holdover.handover.packer import pack
from holdover.handover.sources import inventory, reuse
from holdover.handover.sources.inventory import Candidate
from holdover.learning import distiller
from holdover.sessions import projects, records
from holdover.state.fold import WorkingState, fold
from holdover.store import memories, schema
from holdover.store.memories import Memory
from holdover.text.words import terms
from holdover.usage import evidence

ROOM = 840
"""What the lists are sure of, in a brief of 2,000 characters."""
PROMPTS_APART = 3
LATEST_OBSERVATIONS = 40
RIDGE = 1.0

Features = dict[str, float]


@dataclass(frozen=True)
class Cut:
    project: str
    session: str
    features: list[Features]
    used: list[bool]
    fixed: int
    """How many of the used ones the fixed ranking's choice holds."""
    chosen: Callable[[np.ndarray], int]
    """The same, for a choice of the same size by these probabilities."""
    is_first: bool = False


def cuts_in(events: list[Event]) -> list[int]:
    """The start, each compaction, and every few prompts, where a compaction might have come."""
    own = [(n, event.body) for n, event in enumerate(events) if not event.subagent]
    prompts = [n for n, body in own if isinstance(body, Prompt)][PROMPTS_APART::PROMPTS_APART]
    return sorted({1, *prompts, *(n for n, body in own if isinstance(body, Compaction) and body.phase == "after")})


def of_lists(project: str, events: list[Event]) -> Iterator[Cut]:
    state, roots = WorkingState(), (events[0].setting.folder,)
    for start, end in pairwise([0, *cuts_in(events)]):
        fold(state, events[start:end])
        calls = evidence.opening(events[end:])
        wanted = {each for call in calls for each in evidence.files_of(call.event, call.tool) or (call.command,)}
        items = inventory.candidates(state, roots)
        if not (again := [item for item in items if item.key in wanted]):
            continue

        def held(chances: Iterable[float], items: list[Candidate] = items, again: list[Candidate] = again) -> int:
            for item, chance in zip(items, chances, strict=True):
                item.chance = chance
            lists = pack(Section(inventory.sections(items, spare_chars=ROOM)), ROOM, len).content
            listed = evidence.Listed.of(lists.items(), roots)
            return sum(listed.has_file(item.path) if item.path else item.key in listed.commands for item in again)

        features = [dict(zip(reuse.WEIGHTS, item.features, strict=True)) for item in items]
        fixed = held(item.score for item in items)
        yield Cut(project, events[0].session, features, [item in again for item in items], fixed, held)


def of_memories(
    services: Services, project: str, events: list[Event], history: dict[str, Counter[bool]]
) -> Iterator[Cut]:
    """`history` is how often each memory was used, and not, by the sessions before."""
    state, outcomes = WorkingState(), {}
    for start, end in pairwise([0, *cuts_in(events), len(events)]):
        with services.database.write() as connection:
            services.journal.record(connection, services.journal.scrub(events[start:end]))
            session = records.require(connection, events[0].session)
            records.change(connection, session, project_id=projects.ensure_named(connection, project))
            if end == len(events):
                distiller.close_quiet(connection, services.clock())
        services.distiller.catch_up()
        if end == len(events):
            break
        fold(state, events[start:end] if start else ())
        at, column = events[end].at, schema.memories.c
        with services.database.read() as connection:
            handovers = replace(services.handovers(connection), at=at)
            handed = handovers.at_start(session, "compact" if start else "clear").content
            shown = {alias for item in handed.items() for alias in item.sources}
            found = memories.where(connection, column.project_id == session.project_id, column.superseded_by.is_(None))
        found.sort(key=lambda memory: -memory.created_at)
        observed = list({m.content.partition("\n")[0]: m for m in found[::-1] if m.kind == "observation"}.values())
        latest = sorted(observed, key=lambda memory: -memory.created_at)[:LATEST_OBSERVATIONS]
        # A fix is for when its error comes again. It names many files, so that opening any would count as its use.
        kept = [m for m in found if m.kind == "memory" and m.source_type != memories.FIX]
        pool = [m for m in found if m in kept or m in latest or m.alias in shown]
        # Two observations with one title are one line.
        pool = list({text_of(m): m for m in sorted(pool, key=lambda memory: memory.alias in shown)}.values())
        later = opening(events[end:])
        deeds, asked = evidence.deeds(later), evidence.asked_terms(later)
        used = [evidence.is_used(memory.alias, text_of(memory), deeds, asked) for memory in pool]
        if any(used) and (count := sum(memory.alias in shown for memory in pool)):
            features = [of_memory(memory, session.key, state, at, history[memory.alias]) for memory in pool]
            fixed = sum(was for memory, was in zip(pool, used, strict=True) if memory.alias in shown)

            def chosen(chances: np.ndarray, used: list[bool] = used, count: int = count) -> int:
                return sum(used[n] for n in np.argsort(-chances)[:count])

            yield Cut(project, session.key, features, used, fixed, chosen, is_first=not start)
        for memory, was in zip(pool, used, strict=True):
            if memory.alias in shown:
                outcomes[memory.alias] = outcomes.get(memory.alias, False) or was
    for alias, was in outcomes.items():
        history[alias][was] += 1


def opening(events: list[Event]) -> list[Event]:
    calls = evidence.opening(events)
    return events[: events.index(calls[-1].event) + 1] if len(calls) == evidence.OPENING else events


def text_of(memory: Memory) -> str:
    return memory.content.partition("\n")[0] if memory.kind == "observation" else memory.content


def of_memory(memory: Memory, session: str, state: WorkingState, at: int, history: Counter[bool]) -> Features:
    said, asked = terms(text_of(memory)), terms(" ".join(state.queries[-3:]))
    return {
        "constant": 1,
        "hours old (log)": math.log1p(max(at - memory.created_at, 0) / HOUR),
        "own session's": memory.session_key == session,
        "observation": memory.kind == "observation",
        "only looked": memory.type == "discovery",
        "know-how": memory.source_type == memories.KNOW_HOW,
        "used before": (history[True] - history[False]) / (history.total() + 1),
        "matches recent prompts": len(said & asked) / (len(said) or 1),
    }


def matrix(cuts: list[Cut]) -> np.ndarray:
    return np.array([list(each.values()) for cut in cuts for each in cut.features], float)


def chances(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x @ weights))


def fitted(cuts: list[Cut]) -> np.ndarray:
    """By Newton's method."""
    x, y = matrix(cuts), np.array([used for cut in cuts for used in cut.used], float)
    weights = np.zeros(x.shape[1])
    for _ in range(15):
        p = chances(x, weights)
        curvature = (x.T * (p * (1 - p))) @ x + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (p - y) + RIDGE * weights)
    return weights


def judge(title: str, cuts: list[Cut]) -> None:
    print(f"{title}: {len(cuts)} cuts, {sum(sum(cut.used) for cut in cuts)} items that were then used")
    for unit in ("session", "project"):
        groups = {getattr(cut, unit) for cut in cuts}
        if len(groups) < 2:
            print(f"  one {unit} is too few to leave one out")
            continue
        weights = {name: fitted([cut for cut in cuts if getattr(cut, unit) != name]) for name in groups}
        tally: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
        for cut in cuts:
            learned = cut.chosen(chances(matrix([cut]), weights[getattr(cut, unit)]))
            tally[cut.session] += sum(cut.used), cut.fixed, learned
        rows = np.array(list(tally.values()))
        total, fixed, learned = rows.sum(axis=0)
        drawn = rows[np.random.default_rng(0).integers(len(rows), size=(2000, len(rows)))].sum(axis=1)
        low, high = np.quantile((drawn[:, 2] - drawn[:, 1]) / drawn[:, 0], (0.025, 0.975))
        print(
            f"  leaving out one {unit} of {len(groups)}: fixed {fixed / total:.3f}, fitted {learned / total:.3f},"
            f" gain {low:+.3f} to {high:+.3f}; better in {sum(rows[:, 2] > rows[:, 1])} sessions,"
            f" worse in {sum(rows[:, 2] < rows[:, 1])}"
        )
    for name, weight in zip(cuts[0].features[0], fitted(cuts), strict=True) if cuts else ():
        print(f"  {weight:+6.2f} {name}")


def main(paths: list[Path]) -> None:
    sessions = []
    for path in paths:
        with trial(EMBEDDINGS__ENABLED="false") as home:
            sessions += [(path.parent.name, events) for events in recorded(home, path) if len(events) > 1]
    sessions.sort(key=lambda each: each[1][0].at)
    judge("The brief's lists", [cut for project, events in sessions for cut in of_lists(project, events)])
    with trial() as home:
        services, history = wire(Home(home.folder / "replay")), defaultdict[str, Counter[bool]](Counter)
        cuts = [cut for project, events in sessions for cut in of_memories(services, project, events, history)]
    judge("Memories at a session's start", [cut for cut in cuts if cut.is_first])
    judge("Memories at any start, compactions included", cuts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="transcripts")
    main(parser.parse_args().paths)
