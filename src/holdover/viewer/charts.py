"""Computes small bar charts, with a bar for each day."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from holdover.events import SECOND

DAYS = 14


@dataclass(frozen=True, slots=True)
class Bar:
    """One day's bar."""

    day: date
    height: float
    """The height, as a percentage of the chart's."""
    inner: float
    text: str


@dataclass(frozen=True, slots=True)
class Chart:
    """A chart, with today's figure and the label for the top of its scale."""

    title: str
    figure: str
    caption: str
    top: str
    bars: list[Bar]


def days(at: int) -> list[date]:
    """Return the days that a chart shows, ending with the day of `at`."""
    today = date.fromtimestamp(at / SECOND)
    return [today - timedelta(days=n) for n in reversed(range(DAYS))]


def start_of(day: date) -> int:
    return int(datetime.combine(day, time()).timestamp() * SECOND)


def bars(
    shown: Sequence[date], values: Sequence[float], label: Callable[[float], str], inner: Sequence[float] = ()
) -> list[Bar]:
    """Return a bar for each day, labelled by `label`.

    `inner` is a lesser figure for each day, such as a median, which is drawn within its bar.
    """
    top = max(values) or 1
    return [
        Bar(
            day,
            round(max(100 * value / top, 3) if value else 0, 1),
            round(100 * (inner[n] if inner else value) / top, 1),
            (f"{label(inner[n])}, and {label(value)}" if inner else label(value)) if value else "none",
        )
        for n, (day, value) in enumerate(zip(shown, values, strict=True))
    ]
