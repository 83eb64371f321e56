"""Sums up what the measures observe, and lays it out as a table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

_LINE = "{:12}{:52}{:>9}{:>7}"
HEADING = _LINE.format("Measure", "Figure", "Value", "Of")


@dataclass(frozen=True)
class Observation:
    """One value towards a figure. A figure is the mean of its values, unless `summary` says otherwise."""

    project: str
    figure: str
    value: float
    summary: Callable[[list[float]], float] = fmean
    part: str = ""
    """A kind of case that also gets a row of its own, under the figure."""


@dataclass(frozen=True)
class Figure:
    """A row of the table. `part` is empty for the row that covers all of a figure's observations."""

    name: str
    part: str
    value: float
    count: int
    is_mean: bool

    def line(self, measure: str) -> str:
        value = f"{self.value:.3f}" if self.is_mean else f"{self.value:,.0f}"
        return _LINE.format(measure, f"  {self.part}" if self.part else self.name, value, self.count)


def summarize(observations: Iterable[Observation], *, by_project: bool = False) -> Iterator[Figure]:
    """Yield each figure in the order of its first observation, followed by its parts and perhaps its projects."""
    figures = defaultdict(list)
    for observation in observations:
        figures[observation.figure].append(observation)
    for name, observed in figures.items():
        groups = [("", observed)]
        for part in sorted({each.part for each in observed if each.part}):
            groups.append((part, [each for each in observed if each.part == part]))
        if by_project:
            for project in sorted({each.project for each in observed}):
                groups.append((project, [each for each in observed if each.project == project]))
        summary = observed[0].summary
        for part, group in groups:
            yield Figure(name, part, summary([each.value for each in group]), len(group), summary is fmean)
