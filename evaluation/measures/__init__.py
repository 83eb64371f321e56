"""The measures. Each module here is one, and has a function `measure(run)` that yields its observations."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator

from evaluation.figures import Observation
from evaluation.run import Run

Measure = Callable[[Run], Iterator[Observation]]


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def load(name: str) -> Measure:
    measure: Measure = importlib.import_module(f"{__name__}.{name}").measure
    return measure
