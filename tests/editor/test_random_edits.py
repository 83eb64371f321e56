import itertools
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.openclaw_state import REF, State, assistant, call, chain, other, result, said, snapshot, user

from holdover.editor import diagnostics, operations
from holdover.editor.operations import Editor
from holdover.errors import HoldoverError, NotFoundError

NUMBER = st.integers(0, 40)
WORDS = st.text(min_size=1, max_size=12).filter(str.strip)
TURNS = st.lists(st.tuples(st.sampled_from(["plain", "tools", "abandoned", "compaction", "label"]), NUMBER), max_size=5)
STEPS = st.lists(
    st.tuples(st.sampled_from(["start", "end", "before", "after", "edit", "dependent", "none", "undo"]), NUMBER, WORDS),
    min_size=1,
    max_size=5,
)


def grown(turns):
    ids = (f"n{n}" for n in itertools.count())
    records, branch = [], []

    def add(record):
        records.append(record | {"parentId": branch[-1] if branch else None})
        branch.append(record["id"])

    for kind, number in [("plain", 0), *turns]:
        earlier = branch[number % len(branch)] if branch else None
        if kind == "abandoned":
            records.append(user(next(ids), "abandoned") | {"parentId": earlier})
        elif kind == "compaction":
            add(other(next(ids), "compaction", summary="so far", firstKeptEntryId=earlier))
        elif kind == "label":
            add(other(next(ids), "label", targetId=earlier, label="here"))
        add(user(next(ids), "asked"))
        if kind == "tools":
            add(assistant(next(ids), "calling", call("c1"), call("c2")))
            add(result(next(ids), "c1"))
            add(result(next(ids), "c2"))
        add(assistant(next(ids), "answered"))
    return records


def step(editor, kind, number, words):
    messages = list(said(editor)) or ["none"]
    chosen = messages[number % len(messages)]
    if kind == "undo":
        return editor.undo(REF)
    if kind == "edit":
        return editor.edit(REF, chosen, words)
    if kind in ("dependent", "none"):
        return editor.delete(REF, chosen, kind)
    return editor.insert(REF, ("user", "assistant")[number % 2], words, kind, chosen)


def assert_whole(state, editor):
    branch = chain(state.transcript())
    ids = [row["id"] for row in branch]
    assert [row["id"] for row in branch if row["type"] == "message"] == list(said(editor))
    assert not branch or branch[-1].get("message", {}).get("role") != "user"
    for place, row in enumerate(branch):
        assert row.get("firstKeptEntryId", row["id"]) in ids[: place + 1]
        assert row.get("targetId", row["id"]) in ids


@settings(max_examples=40)
@given(TURNS, STEPS)
def test_random_edits_keep_the_tree_connected_and_never_change_an_old_file(turns, steps):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "_VERIFY_SECONDS", 0)
        state, editor = State(Path(folder)), Editor(Path(folder))
        first = state.add(grown(turns))
        kept = {record_id for record_id, row in state.records().items() if row["type"] != "message"}
        original, is_warned = said(editor), False
        for kind, number, words in steps:
            before, expected = snapshot(state.path), said(editor)
            try:
                edit = step(editor, kind, number, words)
            except HoldoverError as error:
                assert any(cause in str(error) for cause in ("no assistant message", "no message", "no edit to undo"))
                assert snapshot(state.path) == before
                continue
            del before[state.folder.index]
            assert before.items() <= snapshot(state.path).items()
            assert_whole(state, editor)
            assert kept <= set(state.records())
            changed = {change.record_id for change in edit.changes}
            assert [each for each in said(editor).items() if each[0] not in changed] == [
                each for each in expected.items() if each[0] not in changed
            ]
            is_warned = is_warned or any("provider may refuse" in warning for warning in edit.warnings)
            assert is_warned or not diagnostics.check(state.path, REF)
        with suppress(NotFoundError):
            while editor.undo(REF):
                assert_whole(state, editor)
        assert list(said(editor).items()) == list(original.items()) and first.exists()
