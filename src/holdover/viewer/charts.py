"""Small bar charts, as shares of their height. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from holdover.events import SECOND

DAYS = 14


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    height: float
    """Of 100."""
    inner: float
    text: str


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    figure: str
    caption: str
    top: str
    bars: list[Bar]


def days(at: int) -> list[date]:
    today = date.fromtimestamp(at / SECOND)
    return [today - timedelta(days=n) for n in reversed(range(DAYS))]


def start_of(day: date) -> int:
    return int(datetime.combine(day, time()).timestamp() * SECOND)


def bars(
    shown: Sequence[date], values: Sequence[float], said: Callable[[float], str], inner: Sequence[float] = ()
) -> list[Bar]:
    """`inner` is a lesser figure for each day, such as a median, which is drawn within its bar."""
    top = max(values) or 1
    return [
        Bar(
            day,
            round(max(100 * value / top, 3) if value else 0, 1),
            round(100 * (inner[n] if inner else value) / top, 1),
            (f"{said(inner[n])}, and {said(value)}" if inner else said(value)) if value else "none",
        )
        for n, (day, value) in enumerate(zip(shown, values, strict=True))
    ]
