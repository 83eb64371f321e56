import json

import pytest
from support.openclaw_state import REF, assistant, chain, conversation, lines, other, said, user

from holdover.editor import views
from holdover.editor.operations import Intent
from holdover.errors import ConflictError, NotFoundError


def statuses(editor):
    return [(edit.operation, status) for edit, status in views.edits(editor.session(REF))]


def go_on(state):
    turn = [user("u9", "later") | {"parentId": chain(state.transcript())[-1]["id"]}, assistant("a9", "Later.")]
    with state.transcript().open("ab") as file:
        file.writelines(lines(turn)[1:])


def test_sidecar_record_has_the_specified_fields_and_a_diff(state, editor):
    path = state.add()
    edit = editor.edit(REF, "a2", "Opening it.", Intent(actor="operator", reason="wording"))
    (written,) = state.folder.edits.glob("agent_main_main*/*.json")
    assert written.stem == edit.edit_id
    assert {
        "edit_id": edit.edit_id,
        "created_at": edit.created_at,
        "operation": "edit",
        "session_ref": REF,
        "previous_session_id": path.stem,
        "new_session_id": state.transcript().stem,
        "target_record_id": "a2",
        "actor": "operator",
        "reason": "wording",
    }.items() <= json.loads(written.read_bytes()).items()
    ((read, _),) = views.edits(editor.session(REF))
    assert read.changes[0].diff() == ["-Reading it.", "+Opening it.", " [tool call: read]"]


def test_keys_that_look_alike_or_like_paths_have_their_own_history(state, editor):
    refs = ["agent:main:a:b", "agent:main:a_b", "../../" + "x" * 400]
    for ref in refs:
        state.add(ref=ref)
        editor.edit(ref, "a1", "Changed.")
    assert [len(views.edits(editor.session(ref))) for ref in refs] == [1, 1, 1]
    assert len(list(state.folder.edits.iterdir())) == 3


def test_undo_is_one_more_fork_and_needs_no_old_transcript(state, editor):
    path = state.add()
    original = path.read_bytes()
    edit = editor.delete(REF, "u2")
    path.unlink()
    undo = editor.undo(REF)
    assert undo.new_session_id not in (edit.previous_session_id, edit.new_session_id)
    assert state.transcript().read_bytes().partition(b"\n")[2] == original.partition(b"\n")[2]
    assert statuses(editor) == [("delete", "undone"), ("undo", "active")]
    with pytest.raises(NotFoundError, match="no edit to undo"):
        editor.undo(REF)
    editor.undo(REF, undo.edit_id)
    assert "u2" not in said(editor) and statuses(editor)[0] == ("delete", "active")


def test_undo_keeps_later_turns_and_later_edits(state, editor):
    state.add([*conversation(), other("k1", "compaction", summary="so far", firstKeptEntryId="u2")])
    original = said(editor)
    deleted = editor.delete(REF, "u2")
    inserted = editor.insert(REF, "user", "a note", "end")
    editor.edit(REF, "a4", "Changed.")
    go_on(state)
    editor.undo(REF, deleted.edit_id)
    editor.undo(REF, inserted.edit_id)
    assert list(said(editor).items()) == list((original | {"a4": "Changed.", "u9": "later", "a9": "Later."}).items())
    assert state.records()["k1"]["firstKeptEntryId"] == "u2"


def test_undo_refuses_to_write_over_a_later_edit_of_the_same_message(state, editor):
    state.add()
    first = editor.edit(REF, "a1", "First.")
    editor.edit(REF, "a1", "Second.")
    with pytest.raises(ConflictError, match="Undo the later one first"):
        editor.undo(REF, first.edit_id)
    assert said(editor)["a1"] == "Second."


def test_edits_from_before_a_reset_cannot_be_undone(state, editor):
    state.add()
    edit = editor.edit(REF, "a1", "Changed.")
    state.add()
    assert statuses(editor) == [("edit", "past")]
    with pytest.raises(ConflictError, match="reset since"):
        editor.undo(REF, edit.edit_id)


def test_damaged_sidecar_record_is_skipped(state, editor, caplog):
    state.add()
    first = editor.edit(REF, "a1", "First.")
    second = editor.edit(REF, "a4", "Second.")
    next(state.folder.edits.rglob(f"{second.edit_id}.json")).write_text("{")
    assert editor.undo(REF).undoes == first.edit_id and "no record of an edit" in caplog.text
    assert (said(editor)["a1"], said(editor)["a4"]) == ("Reply 1.", "Second.")
