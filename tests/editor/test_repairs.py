import json

import pytest
from support.openclaw_state import (
    REF,
    assistant,
    call,
    chain,
    conversation,
    lines,
    message,
    other,
    result,
    said,
    snapshot,
    user,
)

from holdover.editor import diagnostics
from holdover.editor.errors import DamagedError
from holdover.editor.operations import Intent
from holdover.errors import HoldoverError

START = [user("u1", "one"), assistant("a1", "One."), user("u2", "two")]
END = [user("u3", "three"), assistant("a9", "Three.")]
PARTIAL = call("c1") | {"partialJson": '{"path": "no\nte'}

BROKEN = {
    "gap": ([*START[:2], START[2] | {"parentId": "deadbeef"}, assistant("a2", "Two.")], "deadbeef", "u1 a1 u2 a2"),
    "loop": ([START[0] | {"parentId": "a1"}, START[1]], "parent a1", "u1 a1"),
    "no result": ([*START, assistant("a2", call("c1"))], "has no result", "u1 a1 u2 a2 new"),
    "aborted": (
        [*START, assistant("a2", call("c1"), stopReason="aborted"), result("r1", "c1"), *END],
        "cut short",
        "u1 a1 u2 u3 a9",
    ),
    "no call": (
        [*START, assistant("a2", "Calling.", stopReason="toolUse"), result("r1", ""), *END],
        "calls none",
        "u1 a1 u2 a2 u3 a9",
    ),
    "partial": ([*START, assistant("a2", PARTIAL), result("r1", "c1")], "partialJson", "u1 a1 u2 a2 r1"),
    "empty": (
        [*START, assistant("a2", stopReason="error"), assistant("a3", stopReason="error")],
        "without content",
        "u1 a1 u2",
    ),
    "string": ([*START, message("a2", "assistant", "Two.")], "as a string", "u1 a1 u2 a2"),
    "no role": ([*START, message("a2", None, "Two."), *END], "without a role", "u1 a1 u2 u3 a9"),
    "kept": ([*START, other("k", "compaction", firstKeptEntryId="gone"), *END], "kept is missing", "u1 a1 u2 u3 a9"),
    "unanswered": (START, "the next turn drops", "u1 a1 u2"),
}


def faults(state):
    return "\n".join(finding.message for finding in diagnostics.check(state.path) if finding.is_fault)


def assert_mended(state, editor, fault):
    assert fault in faults(state)
    before = snapshot(state.path)
    assert editor.repair(REF, intent=Intent(dry_run=True)).repairs and snapshot(state.path) == before
    assert fault in "\n".join(editor.repair(REF).repairs)
    del before[state.folder.index]
    assert before.items() <= snapshot(state.path).items()
    assert not faults(state) and editor.repair(REF) is None


@pytest.mark.parametrize("name", BROKEN)
def test_broken_transcript_is_found_and_mended_in_a_fork(state, editor, name):
    records, fault, expected = BROKEN[name]
    state.add(records)
    assert_mended(state, editor, fault)
    messages = [row["id"] for row in chain(state.transcript()) if row["type"] == "message"]
    assert " ".join(each if len(each) < 8 else "new" for each in messages) == expected


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda path: path.write_bytes(path.read_bytes() + b'{"type":"message","id":"u4","par'), "Line 12 is cut off"),
        (lambda path: path.write_bytes(path.read_bytes().partition(b"\n")[2]), "header is missing"),
        (lambda path: path.rename(f"{path}.deleted.2026-05-03T10-00-00.000Z"), "Restore it from"),
    ],
)
def test_damaged_file_is_mended_without_losing_a_message(state, editor, damage, fault):
    path = state.add()
    whole = said(editor)
    damage(path)
    assert_mended(state, editor, fault)
    assert said(editor) == whole and len(chain(state.transcript())) == len(conversation())


def test_entry_without_any_transcript_gets_an_empty_one(state, editor):
    state.add().unlink()
    assert_mended(state, editor, "Start an empty one")
    assert chain(state.transcript()) == []


def test_repair_can_be_undone(state, editor):
    path = state.add(BROKEN["aborted"][0])
    editor.repair(REF)
    editor.undo(REF)
    assert state.transcript().read_bytes().splitlines()[1:] == path.read_bytes().splitlines()[1:]


def test_unreferenced_transcript_is_listed_and_can_be_taken_up(state, editor, tmp_path):
    orphan = state.add([user("u1", "from long ago"), assistant("a1", "Yes.")])
    orphan = orphan.rename(f"{orphan}.deleted.2026-05-03T10-00-00.000Z")
    state.add().with_suffix(".trajectory.jsonl").write_text("{}\n")
    editor.edit(REF, "a1", "An old fork is no orphan.")
    (note,) = diagnostics.check(state.path)
    assert orphan.name in note.message and not note.is_fault
    (outside := tmp_path / "outside.jsonl").write_bytes(orphan.read_bytes())
    for source in (str(outside), "sessions.json"):
        with pytest.raises(HoldoverError, match="is not a transcript in"):
            editor.repair(REF, source)
    editor.repair(REF, orphan.name)
    assert said(editor)["u1"] == "from long ago"


def test_empty_index_is_rebuilt_with_the_keys_that_can_be_known(state, editor):
    state.add()
    editor.edit(REF, "a1", "Changed.")
    traced, unknown = state.add(ref="agent:main:traced"), state.add(ref="agent:main:unknown")
    traced.with_suffix(".trajectory.jsonl").write_text(json.dumps({"sessionKey": "agent:main:traced"}))
    state.folder.index.write_bytes(b"")
    assert "Rebuild it" in faults(state)
    keys = {REF, "agent:main:traced", f"agent:main:recovered:{unknown.stem}"}
    assert set(diagnostics.rebuild_indexes(state.path, dry_run=True)[state.folder.index]) == keys
    assert state.folder.index.read_bytes() == b""
    diagnostics.rebuild_indexes(state.path)
    assert set(state.entries()) == keys and said(editor)["a1"] == "Changed." and not diagnostics.check(state.path)


def test_index_with_anything_in_it_is_never_overwritten(state, editor):
    state.add()
    state.folder.index.write_bytes(state.folder.index.read_bytes()[:-9])
    before = snapshot(state.path)
    assert "cannot be read" in faults(state) and diagnostics.rebuild_indexes(state.path) == {}
    for attempt in (lambda: editor.repair(REF), lambda: editor.delete(REF, "a1"), editor.catalogue.listing):
        with pytest.raises(DamagedError, match=r"sessions\.json cannot be read"):
            attempt()
    assert snapshot(state.path) == before


def test_header_with_another_id_than_its_file_is_still_one_conversation(state, editor):
    (path := state.add()).write_bytes(b"".join(lines(conversation(), "forked-by-hand")))
    edit = editor.edit(REF, "a1", "Changed.")
    assert edit.original_session_id == "forked-by-hand" and edit.previous_session_id == path.stem
    assert not diagnostics.check(state.path) and editor.undo(REF).undoes == edit.edit_id
