import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.harnesses.claude_code.hooks import TIMEOUTS
from holdover.harnesses.installing import Launch, Receipt, jsonfile
from holdover.harnesses.installing.jsontext import parse

LAUNCH = Launch("claude-code")
HOOKS = jsonfile.hooks(None, LAUNCH, TIMEOUTS, strict=False)
FOREIGN = {"matcher": "Bash", "hooks": [{"type": "command", "command": "notify é"}]}

SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "model": st.text(max_size=5),
        "hooks": st.dictionaries(
            st.sampled_from(["Stop", "PreToolUse", "SessionEnd"]), st.lists(st.just(FOREIGN), max_size=2)
        ),
        "env": st.just({"A": "}]"}),
    },
)


def added(text, fitting=HOOKS):
    return fitting.added(text, receipt := Receipt()), receipt


@given(SETTINGS, st.sampled_from([None, 2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_uninstalling_gives_back_the_same_bytes(settings, indent, newline, bom):
    before = bom + (json.dumps(settings, indent=indent) + "\n").replace("\n", newline)
    after, receipt = added(before)
    assert HOOKS.missing(after) == [] and HOOKS.hook_commands(after) == {LAUNCH.hook_command}
    for event, groups in settings.get("hooks", {}).items():
        assert parse(after)["hooks"][event][: len(groups)] == groups
    assert HOOKS.removed(after, receipt) == before


@pytest.mark.parametrize("before", [None, "", " \n", "{}", "{\n}\n", '{ "hooks": { "Stop": [ ] } }'])
def test_a_missing_or_empty_file_comes_back_as_it_was(before):
    assert HOOKS.removed(*added(before)) == before


def test_what_the_user_added_since_is_kept():
    text, receipt = added(None)
    settings = parse(text) | {"model": "opus"}
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "mine"})
    left = parse(HOOKS.removed(json.dumps(settings), receipt))
    assert left == {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}, "model": "opus"}
