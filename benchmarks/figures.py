"""Shows measured figures in a table, with their baselines and goals."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_ROW = "{:58}{:>11}{:>11}  {:24}{:>6}  {:9}{}"


@dataclass(frozen=True)
class Figure:
    """A figure is one row of the table."""

    name: str
    value: float
    unit: str = ""
    baseline: float | None = None
    """It is from the same run and in the same unit. Where there is one, the goal is for the ratio."""
    against: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def judged(self) -> float:
        return self.value if self.baseline is None else self.value / self.baseline

    def row(self) -> str:
        baseline, ratio = ("", "") if self.baseline is None else (self._amount(self.baseline), f"{self.judged:.2f}")
        goal, verdict, unit = "", "", f" {self.unit}".rstrip() if self.baseline is None else "x"
        if self.at_most is not None:
            goal, verdict = f"≤ {self.at_most:g}{unit}", "met" if self.judged <= self.at_most else "MISSED"
        elif self.at_least is not None:
            goal, verdict = f"≥ {self.at_least:g}{unit}", "met" if self.judged >= self.at_least else "MISSED"
        return _ROW.format(self.name, self._amount(self.value), baseline, self.against, ratio, goal, verdict).rstrip()

    def _amount(self, value: float) -> str:
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if self.unit else 3}f} {self.unit}".rstrip()


def show(figures: Iterable[Figure]) -> None:
    """Print each row as soon as it is measured."""
    print(_ROW.format("Figure", "Measured", "Baseline", "", "Ratio", "Goal", "").rstrip(), flush=True)
    for figure in figures:
        print(figure.row(), flush=True)


def median_ms(seconds: Sequence[float]) -> float:
    return statistics.median(seconds) * 1000


def p95_ms(seconds: Sequence[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1] * 1000
