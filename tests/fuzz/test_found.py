"""The fuzz targets hold on what they start from, and on what once broke them."""

import json

import pytest
from support.fuzzing import TARGETS

FOUND = [
    ("gemini-cli-transcript", [{"sessionId": "s"}, {"id": "a", "type": "user", "content": "x", "timestamp": time}])
    for time in ("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00")
]
FOUND += [("conversation", [{"session": "a", "text": "x", "time": "0001-05-01T00:00:00+23:00"}])]


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_on_its_seeds(name):
    seeds = TARGETS[name].seeds()
    assert seeds
    for seed in seeds[:10]:
        TARGETS[name].check(seed)


@pytest.mark.parametrize(("name", "found"), FOUND)
def test_what_once_broke_a_target_no_longer_does(name, found):
    TARGETS[name].check(found if isinstance(found, bytes) else "\n".join(map(json.dumps, found)).encode())
