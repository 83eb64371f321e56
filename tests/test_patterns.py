"""No regular expression takes more than linear time, so no pasted text can stall the daemon."""

import re

import pytest
from support import patterns

from holdover.text.quoting import escape


def test_every_pattern_takes_linear_time():
    uses = patterns.uses()
    assert len(uses) > 300
    slow = {f"{use.place} {use.pattern.pattern[:60]!r}": text for use in uses if (text := patterns.slow_text(use))}
    assert slow == {}


@pytest.mark.parametrize("pattern", [r" *\n", r"<a>.*?</a>"])
def test_a_slow_pattern_is_caught(pattern):
    assert patterns.slow_text(patterns.Use("", re.compile(pattern), "findall"))


def test_padding_is_kept_and_a_break_with_its_padding_is_one_space():
    padding = " " * 20_000
    assert escape(f"a{padding}|{padding}\n{padding}b") == f"a{padding}| b"
