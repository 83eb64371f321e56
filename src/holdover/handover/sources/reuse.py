"""How likely the agent is to go back to a file or a command soon: a logistic regression on what sessions used.

`evaluation/ranker.py` fits the weights. Whether a file was changed is left to the fixed score, since the agent should
hear of a changed file even if it will not open it again.
"""

import math

from holdover.state.fold import Use

WEIGHTS = {
    "constant": -0.39,
    "fixed score (log)": 0.19,
    "times used (log)": 0.55,
    "tool calls since (log)": -0.51,
    "is a command": -1.20,
    "is a check": 1.39,
    "length of a command (log)": -1.35,
}
_USUAL_CHARS = 40


def features(
    score: float, use: Use, calls: int, command_chars: int = 0, *, is_check: bool = False
) -> tuple[float, ...]:
    """Return the features of a file or a command, in the order of `WEIGHTS`."""
    common = 1, math.log(score + 0.01), math.log(max(use.count, 1)), math.log1p(max(calls - use.call, 0))
    return (*common, 1, is_check, math.log(command_chars / _USUAL_CHARS)) if command_chars else (*common, 0, 0, 0)


def chance(given: tuple[float, ...]) -> float:
    return 1 / (1 + math.exp(-sum(weight * value for weight, value in zip(WEIGHTS.values(), given, strict=True))))
