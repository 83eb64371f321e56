"""Fits the classifier that finds lasting rules among a user's sentences, and prints its weights.

    python -m evaluation.classifier SENTENCES.jsonl > src/holdover/learning/lessons/weights.json

Each line of the file has a `text`, whether it is `lasting`, and the `project` that it is from.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from holdover.analysis.prompts.cues import CUES, cues_in
from holdover.search.embeddings import model
from holdover.search.embeddings.embedder import DEFAULT_MODEL

_PENALTY = 4.0
_STEPS = 12


def regress(features: NDArray[np.float64], labels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Fit a logistic regression by Newton's method, with both classes weighing the same. The bias comes last."""
    rows = np.column_stack([features, np.ones(len(features))])
    shares = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
    penalty = np.diag([_PENALTY] * features.shape[1] + [0.0])
    weights = np.zeros(rows.shape[1])
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-rows @ weights))
        slope = rows.T @ (shares * (chances - labels)) + penalty @ weights
        curvature = (rows.T * (shares * chances * (1 - chances))) @ rows + penalty
        weights -= np.linalg.solve(curvature, slope)
    return weights


def fit(texts: Sequence[str], lasting: Sequence[bool], vectors: Mapping[str, NDArray[np.float32]]) -> dict[str, object]:
    """Return the weights for use with the model, and those for the cues alone."""
    names, labels = [cue.name for cue in CUES], np.array(lasting)
    cues = np.array([[name in found for name in names] for found in map(cues_in, texts)], dtype=float)

    def described(weights: NDArray[np.float64]) -> dict[str, object]:
        return {
            "bias": round(weights[-1], 3),
            "cues": dict(zip(names, weights[: len(names)].round(3).tolist(), strict=True)),
            "embedding": weights[len(names) : -1].round(3).tolist(),
        }

    both = np.column_stack([cues, np.array([vectors[text] for text in texts])])
    return {
        "model": DEFAULT_MODEL,
        "with_model": described(regress(both, labels)),
        "without_model": described(regress(cues, labels)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--without", metavar="PROJECT", help="leave out a project, in order to score it")
    given = parser.parse_args()
    rows = [json.loads(line) for line in given.sentences.read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if row["project"] != given.without]
    loaded = model.load(DEFAULT_MODEL, Path(__file__).with_name(".models"))
    vectors = {row["text"]: loaded.embed(row["text"]) for row in rows}
    print(json.dumps(fit([row["text"] for row in rows], [row["lasting"] for row in rows], vectors)))


if __name__ == "__main__":
    main()
