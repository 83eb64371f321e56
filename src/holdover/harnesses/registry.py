"""The harnesses that Holdover knows."""

from holdover.errors import HoldoverError
from holdover.harnesses import claude_code
from holdover.harnesses.base import Harness

HARNESSES = {harness.name: harness for harness in (claude_code.HARNESS,)}


def harness_named(name: str) -> Harness:
    if name not in HARNESSES:
        raise HoldoverError(f"there is no harness {name[:40]!r}. Known: {', '.join(HARNESSES)}.")
    return HARNESSES[name]
