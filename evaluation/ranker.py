"""Fits the weights that rank the brief's files and commands, and judges them on sessions that they were not fitted on.

Sessions are cut at each compaction and every few prompts. A logistic regression learns, from the features in
`handover/sources/reuse.py`, which of the candidates at a cut the agent went back to.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evaluation.data import Data
from evaluation.product import EvaluationError, open_sandbox
from holdover.events import Compaction, Event, Prompt
from holdover.handover.sources import inventory, reuse
from holdover.sessions import records
from holdover.state.fold import WorkingState, fold
from holdover.usage import evidence

ROOM = 840
"""The characters that the lists are sure to get, in a brief of 2,000."""
OVERHEAD = 20
"""The characters that the brief adds to each candidate's length, so that it does not favour the shortest too much."""
PROMPTS_APART = 3
RIDGE = 1.0

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Cut:
    """The candidates at one cut. Each array has a row for each candidate."""

    project: str
    session: str
    features: Array
    lengths: Array
    fixed_scores: Array
    used: Array

    def hits(self, scores: Array) -> float:
        """Return how many of the used candidates get room, if those with the best score for their length go first."""
        order = np.argsort(-scores / (self.lengths + OVERHEAD))
        has_room = np.cumsum(self.lengths[order] + len(", ")) <= ROOM
        return float(self.used[order][has_room].sum())


def read_cuts(data: Data) -> Iterator[Cut]:
    """Import the transcripts, and yield the cuts after which the agent went back to something."""
    for project, paths in data.transcripts("transcripts").items():
        with open_sandbox() as sandbox:
            sandbox.command("import", *paths)
            with sandbox.daemon.services.database.read() as connection:
                for session in records.latest_first(connection):
                    yield from _cuts_of(project, session.folder, list(records.read_events(connection, session)))


def _cuts_of(project: str, root: str, events: list[Event]) -> Iterator[Cut]:
    own = [(index, event.body) for index, event in enumerate(events) if not event.subagent]
    prompts = [index for index, body in own if isinstance(body, Prompt)][PROMPTS_APART::PROMPTS_APART]
    compactions = [index for index, body in own if isinstance(body, Compaction) and body.phase == "after"]
    state = WorkingState()
    for start, end in pairwise(sorted({0, *prompts, *compactions})):
        fold(state, events[start:end])
        calls = evidence.opening(events[end:])
        wanted = {key for call in calls for key in evidence.files_of(call.event, call.tool) or (call.command,)}
        candidates = inventory.candidates(state, (root,))
        if any(each.key in wanted for each in candidates):
            yield Cut(
                project,
                events[0].session,
                features=np.array([each.features for each in candidates], float),
                lengths=np.array([each.cost for each in candidates], float),
                fixed_scores=np.array([each.score for each in candidates], float),
                used=np.array([each.key in wanted for each in candidates], float),
            )


def chances(features: Array, weights: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-features @ weights)))


def fit(cuts: list[Cut]) -> Array:
    """Return the weights of a logistic regression with a ridge penalty, found by Newton's method."""
    features, used = np.vstack([cut.features for cut in cuts]), np.concatenate([cut.used for cut in cuts])
    weights = np.zeros(features.shape[1])
    for _ in range(15):
        predicted = chances(features, weights)
        curvature = (features.T * (predicted * (1 - predicted))) @ features + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (predicted - used) + RIDGE * weights)
    return weights


def cross_validate(cuts: list[Cut], group_of: Callable[[Cut], str]) -> str:
    """Judge each group by weights fitted on the others. The interval is a bootstrap over sessions."""
    groups = set(map(group_of, cuts))
    if len(groups) < 2:
        return "there are too few"
    weights = {group: fit([cut for cut in cuts if group_of(cut) != group]) for group in groups}
    by_session: dict[str, Array] = defaultdict(lambda: np.zeros(3))
    for cut in cuts:
        fitted_hits = cut.hits(chances(cut.features, weights[group_of(cut)]))
        by_session[cut.session] += (cut.used.sum(), cut.hits(cut.fixed_scores), fitted_hits)
    counts = np.array(list(by_session.values()))
    used, fixed, fitted = counts.sum(axis=0)
    drawn = counts[np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))].sum(axis=1)
    low, high = np.quantile((drawn[:, 2] - drawn[:, 1]) / drawn[:, 0], (0.025, 0.975))
    return f"fixed {fixed / used:.3f}, fitted {fitted / used:.3f}, gain {low:+.3f} to {high:+.3f}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.ranker", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder laid out as docs/evaluation.md says, or one of transcripts")
    try:
        cuts = list(read_cuts(Data(parser.parse_args(arguments).data.resolve())))
    except EvaluationError as error:
        parser.error(str(error))
    if not cuts:
        parser.error("no session is long enough to be cut")
    print(f"{len(cuts)} cuts")
    print(f"Leaving out one session: {cross_validate(cuts, lambda cut: cut.session)}")
    print(f"Leaving out one project: {cross_validate(cuts, lambda cut: cut.project)}")
    for name, weight in zip(reuse.WEIGHTS, fit(cuts), strict=True):
        print(f"{weight:+6.2f} {name}")


if __name__ == "__main__":
    main()
