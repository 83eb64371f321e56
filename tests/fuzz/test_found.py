"""The fuzz targets hold on what they start from, and on what once broke them."""

import json

import pytest
from support.fuzzing import TARGETS

FOUND = [
    ("gemini-cli-transcript", [{"sessionId": "s"}, {"id": "a", "type": "user", "content": "x", "timestamp": time}])
    for time in ("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00")
]
FOUND += [("conversation", [{"session": "a", "text": "x", "time": "0001-05-01T00:00:00+23:00"}])]
FOUND += [("settings", text) for text in (b" \x1e", b"{, // x\n}", b'{"hooks": {"Stop": [,]}}')]
CALL = {"type": "tool_use", "id": "t", "name": "Bash"}
FOUND += [("claude-code-transcript", [{"type": "assistant", "uuid": "a", "message": {"content": [CALL]}}])]


def said(name, parent, role, kind="message"):
    return {"type": kind, "id": name, "parentId": parent, "message": {"role": role, "content": "x"}}


REPEATED = [said("u1", "m0", "user"), said("u2", "", "user"), said("u1", "m0", "user", "other")]
FOUND += [("editor", [*REPEATED, said("a1", "u1", "assistant"), said("u2", "", "user"), said("a2", "u2", None)])]


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_on_its_seeds(name):
    seeds = TARGETS[name].seeds()
    assert seeds
    for seed in seeds[:10]:
        TARGETS[name].check(seed)


@pytest.mark.parametrize(("name", "found"), FOUND)
def test_what_once_broke_a_target_no_longer_does(name, found):
    TARGETS[name].check(found if isinstance(found, bytes) else "\n".join(map(json.dumps, found)).encode())
