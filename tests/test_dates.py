from datetime import datetime

import pytest

from holdover.text.dates import read_period

NOW = datetime(2026, 3, 10, 15, 30)


def micros(moment):
    return int(moment.timestamp()) * 1_000_000


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026-03-01", (2026, 3, 1), (2026, 3, 2)),
        ("2026-02", (2026, 2, 1), (2026, 3, 1)),
        ("1 March 2026", (2026, 3, 1), (2026, 3, 2)),
        (" Yesterday ", (2026, 3, 9), (2026, 3, 10)),
        ("2026-03-01T14:00", (2026, 3, 1, 14), (2026, 3, 1, 14)),
        ("1d", (2026, 3, 9, 15, 30), (2026, 3, 9, 15, 30)),
        ("2 hours ago", (2026, 3, 10, 13, 30), (2026, 3, 10, 13, 30)),
    ],
)
def test_dates_as_people_type_them(text, start, end):
    assert read_period(text, micros(NOW)) == (micros(datetime(*start)), micros(datetime(*end)))


@pytest.mark.parametrize("text", ["", "soon", "2026-13-45", "03/04/2026", "7", "9" * 40])
def test_what_is_no_date_or_could_be_two_is_refused(text):
    with pytest.raises(ValueError, match="2026-03-01"):
        read_period(text, micros(NOW))
