"""Reads dates as people type them."""

import re
from datetime import UTC, datetime, timedelta

from holdover.events import DAY, HOUR, MINUTE, SECOND

_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "mo": 30 * DAY, "y": 365 * DAY}
_AGO = re.compile(
    r"(\d{1,5}|an?|last|past) ?(mo(?=n|s?$|s? )|[smhdwy])(?:ec|econd|in|inute|r|our|ay|k|eek|nth|ear)?s?(?: ago)?"
)
_HELP = "Write it like 2026-03-01, 2026-03-01T14:00, yesterday or 3d"


def read_period(text: str, at: int) -> tuple[int, int]:
    """Return the start and the end of the period that the text names, taking `at` for now.

    A day or a month is a period, and a time is a moment. Without a zone it is local time. Raises `ValueError`, with
    advice, for what cannot be read.
    """
    said = " ".join(text[:100].lower().split())
    if said == "now":
        return at, at
    if ago := _AGO.fullmatch(said):
        moment = at - (int(ago[1]) if ago[1].isdecimal() else 1) * _UNITS[ago[2]]
        return moment, moment
    today = datetime.fromtimestamp(at / SECOND).replace(hour=0, minute=0, second=0, microsecond=0)
    if said in ("today", "yesterday"):
        day = today - timedelta(days=1) if said == "yesterday" else today
        return _micros(day), _micros(day + timedelta(days=1))
    if (both := re.match(r"(\d\d?)[/.-](\d\d?)(?:[/.-]\d|$)", said)) and max(map(int, both.groups())) <= 12:
        raise ValueError(f"{said!r} could be day-first or month-first. {_HELP}")
    try:
        return _period(text[:100], today)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"{said!r} cannot be read as a date. {_HELP}") from None


def _period(text: str, today: datetime) -> tuple[int, int]:
    from dateutil.parser import parse
    from dateutil.relativedelta import relativedelta

    # What the text leaves out is taken from the default, so two defaults show how exact it is.
    early = parse(text, default=today.replace(month=1, day=1))
    late = parse(text, default=today.replace(month=12, day=31, hour=23))
    if early.month != late.month and not re.fullmatch(r"\s*\d{4}\s*", text):
        raise ValueError("it names no month")
    if early.hour == late.hour:
        return _micros(early), _micros(early)
    unit = relativedelta(years=1) if early.month != late.month else relativedelta(months=1)
    return _micros(early), _micros(early + (relativedelta(days=1) if early.day == late.day else unit))


def _micros(moment: datetime) -> int:
    return (moment.astimezone(UTC) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
