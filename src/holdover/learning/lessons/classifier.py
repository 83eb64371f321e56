"""Scores how much a sentence sounds like a lasting rule. `evaluation/classifier.py` fits the weights."""

import json
import operator
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TypedDict

from holdover.analysis.prompts.cues import cues_in

Vector = Sequence[float]


class _Regression(TypedDict):
    bias: float
    cues: dict[str, float]
    embedding: list[float]


class _Weights(TypedDict):
    model: str
    with_model: _Regression
    without_model: _Regression


@cache
def _weights() -> _Weights:
    loaded: _Weights = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return loaded


def is_fitted_for(model: str) -> bool:
    """Return whether the weights mean anything for this model's embeddings."""
    return model == _weights()["model"]


def score(sentence: str, embedding: Vector = ()) -> float:
    """Return the log-odds that the sentence is a rule. Without an embedding, its cues alone decide."""
    weights = _weights()["with_model" if embedding else "without_model"]
    of_cues = sum(weights["cues"][name] for name in cues_in(sentence))
    return weights["bias"] + of_cues + dot(weights["embedding"], embedding)


def dot(first: Vector, second: Vector) -> float:
    """Return the dot product, which for two embeddings is their cosine."""
    return float(sum(map(operator.mul, first, second)))
