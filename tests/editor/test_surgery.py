import json

import pytest
from support.openclaw_state import (
    MODEL,
    REF,
    assistant,
    call,
    chain,
    conversation,
    message,
    other,
    result,
    said,
    snapshot,
    text,
    user,
)

from holdover.editor import views
from holdover.editor.errors import DamagedError
from holdover.editor.operations import Intent
from holdover.errors import HoldoverError, NotFoundError

IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


def compacted(summary="They said hello one."):
    return [
        *conversation(),
        other("k1", "compaction", summary=summary, firstKeptEntryId="u3"),
        user("u4", "go on"),
        assistant("a5", "Going on."),
    ]


def order(state):
    return " ".join(row["id"] if len(row["id"]) < 8 else "new" for row in chain(state.transcript()))


@pytest.mark.parametrize(
    ("position", "anchor", "expected", "is_moved"),
    [
        ("start", None, "m0 new u1 a1 u2 a2 r1 x1 a3 u3 a4", False),
        ("end", None, "m0 u1 a1 u2 a2 r1 x1 a3 u3 a4 new new", False),
        ("before", "u2", "m0 u1 a1 new u2 a2 r1 x1 a3 u3 a4", False),
        ("after", "u2", "m0 u1 a1 u2 new a2 r1 x1 a3 u3 a4", False),
        ("after", "a2", "m0 u1 a1 u2 a2 r1 new x1 a3 u3 a4", True),
        ("before", "r1", "m0 u1 a1 u2 new a2 r1 x1 a3 u3 a4", True),
    ],
)
def test_insert_goes_where_asked_but_never_between_a_call_and_its_result(
    state, editor, position, anchor, expected, is_moved
):
    state.add()
    edit = editor.insert(REF, "user", "a note", position, anchor)
    assert order(state) == expected
    assert bool(edit.warnings) == is_moved
    record = state.records()[edit.target_record_id]
    assert record["synthetic"] is True and record["message"]["content"] == [text("a note")]


def test_inserted_assistant_message_is_of_the_sessions_own_model(state, editor):
    state.add([*conversation(), assistant("g1", "Compacted", provider="openclaw", model="gateway-injected")])
    record_id = editor.insert(REF, "assistant", "I was wrong.", "end").target_record_id
    sent = state.records()[record_id]["message"]
    assert {name: sent[name] for name in MODEL} == MODEL
    assert (sent["stopReason"], sent["usage"]["totalTokens"], sent["usage"]["cost"]["total"]) == ("stop", 0, 0)


def test_user_message_is_never_the_last_record(state, editor):
    state.add()
    editor.delete(REF, "a4")
    *_, last_message, mark = chain(state.transcript())
    assert (last_message["id"], mark["type"]) == ("u3", "custom")
    editor.insert(REF, "assistant", "Noted again.", "end")
    assert order(state).endswith("a3 u3 new")


def test_edit_that_would_leave_no_assistant_message_is_refused(state, editor):
    state.add([user("u1", "hello"), assistant("a1", "Hi.")])
    before = snapshot(state.path)
    with pytest.raises(HoldoverError, match="no assistant message"):
        editor.delete(REF, "a1")
    assert snapshot(state.path) == before
    assert editor.delete(REF, "u1").deleted_record_ids == ["u1", "a1"]


def test_edit_keeps_calls_images_thinking_and_unknown_fields(state, editor):
    thinking = {"type": "thinking", "thinking": "hm", "thinkingSignature": "sig"}
    state.add(
        [
            user("u1", [text("look"), IMAGE, text("closely")]),
            assistant("a1", thinking, "Reading.", call("c1"), novel={"kept": 1}) | {"extra": True},
            result("r1", "c1"),
            message("u2", "user", "plain"),
            message("a2", "assistant", "a string"),
        ]
    )
    for record_id in ("u1", "a1", "r1", "u2", "a2"):
        editor.edit(REF, record_id, "néw\u2028")
    records, new = state.records(), text("néw\u2028")
    assert [record["message"]["content"] for record in records.values()] == [
        [new, IMAGE],
        [thinking, new, call("c1")],
        [new],
        "néw\u2028",
        [new],
    ]
    assert records["a1"]["extra"] is True and records["a1"]["message"]["novel"] == {"kept": 1}


def test_untouched_lines_stay_byte_for_byte(state, editor):
    path = state.add()
    odd = path.read_bytes().replace(b'"hello one"', b' "h\\u0065llo \\ud83d \xff" ').replace(b"{}}\n", b"{} }\r\n")
    path.write_bytes(odd + b'{"type":"novel","n":1.50}\n{"type":"mess')
    edit = editor.edit(REF, "a1", "Changed.")
    old, new = (each.read_bytes().split(b"\n") for each in (path, state.transcript()))
    assert [n for n, line in enumerate(old) if line != new[n]] == [0, 3]
    assert json.loads(new[0]) == json.loads(old[0]) | {"id": edit.new_session_id, "originalSessionId": path.stem}
    assert said(editor)["u1"] == "hello ? \ufffd"
    assert "damaged" in edit.warnings[0]


@pytest.mark.parametrize(
    ("target", "cascade", "deleted", "warning"),
    [
        ("u2", "dependent", "u2 a2 r1 a3", None),
        ("a2", "dependent", "a2 r1 a3", None),
        ("a1", "dependent", "a1", None),
        ("r1", "dependent", "r1 a3", "tool call in a2 was taken out"),
        ("u2", "none", "u2", None),
        ("a2", "none", "a2", "r1 is left as a tool result that has no call"),
        ("r1", "none", "r1", "a2 is left with a tool call that has no result"),
        ("u1", "none", "u1", "opens with an assistant message"),
    ],
)
def test_delete_takes_what_depends_on_a_message_and_says_what_it_leaves(
    state, editor, target, cascade, deleted, warning
):
    state.add()
    edit = editor.delete(REF, target, cascade)
    assert edit.deleted_record_ids == deleted.split()
    assert order(state).split() == [each["id"] for each in conversation() if each["id"] not in deleted.split()]
    assert [warning in each for each in edit.warnings] == ([True] if warning else [])


def test_deleting_one_of_two_results_keeps_the_other_call(state, editor):
    calls = assistant("a1", call("c1"), call("c2"))
    state.add([user("u1", "go"), calls, result("r1", "c1"), result("r2", "c2"), assistant("a2", "Both read.")])
    assert editor.delete(REF, "r2").deleted_record_ids == ["r2", "a2"]
    assert state.records()["a1"]["message"]["content"] == [call("c1")]


def test_references_to_a_deleted_message_are_repaired(state, editor):
    records = compacted("Nothing much.")
    records[10]["firstKeptEntryId"] = "u2"
    state.add([*records, other("l1", "label", targetId="a3"), other("b1", "branch_summary", fromId="r1", summary="s")])
    editor.delete(REF, "u2")
    records = state.records()
    assert (records["k1"]["firstKeptEntryId"], records["l1"]["targetId"], records["b1"]["fromId"]) == ("x1", "x1", "a1")


def test_message_inserted_at_the_edge_of_a_compaction_is_kept_by_it(state, editor):
    state.add(compacted())
    edit = editor.insert(REF, "user", "a note", "before", "u3")
    assert state.records()["k1"]["firstKeptEntryId"] == edit.target_record_id and not edit.warnings
    assert "is not sent" in editor.insert(REF, "user", "too early", "start").warnings[0]


def test_old_text_in_a_summary_is_warned_of_and_can_be_edited_out(state, editor):
    state.add(compacted())
    preview = Intent(dry_run=True)
    assert "summary k1 still quotes the old text of u1" in editor.delete(REF, "u1", intent=preview).warnings[0]
    assert "summary k1 may retell the old text of a3" in editor.edit(REF, "a3", "Blue.", preview).warnings[0]
    assert not editor.edit(REF, "a5", "Later.", preview).warnings
    editor.edit(REF, "k1", "They greeted each other.")
    shown = views.conversation(editor.session(REF), summaries=True).messages
    assert [(each.role, each.content) for each in shown if not each.compacted][2] == (
        "summary",
        "They greeted each other.",
    )


def test_abandoned_branch_is_kept_and_stays_abandoned(state, editor):
    state.add(
        [
            user("u1", "hello"),
            assistant("a1", "Hi."),
            user("lost", "never answered"),
            user("u2", "again") | {"parentId": "a1"},
            assistant("a2", "Yes."),
        ]
    )
    assert list(said(editor)) == ["u1", "a1", "u2", "a2"]
    with pytest.raises(NotFoundError):
        editor.edit(REF, "lost", "changed")
    editor.delete(REF, "u2")
    assert order(state) == "u1 a1 new" and state.records()["lost"]["parentId"] == "a1"


def test_leaf_records_and_side_records_choose_the_branch_as_in_openclaw(state, editor):
    state.add(
        [
            *conversation(),
            other("f1", "leaf", targetId="a1"),
            user("u9", "instead"),
            assistant("a9", "Fine."),
            assistant("s1", "Aside.") | {"appendMode": "side"},
            other("f2", "leaf", targetId="nowhere"),
        ]
    )
    assert list(said(editor)) == ["u1", "a1", "u9", "a9"]
    editor.delete(REF, "a1")
    assert list(said(editor)) == ["u1", "u9", "a9"] and state.records()["f1"]["targetId"] == "u1"


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda editor: editor.edit(REF, "a1", " \n"), HoldoverError, "empty"),
        (lambda editor: editor.edit(REF, "a9", "words"), HoldoverError, "no text to edit"),
        (lambda editor: editor.edit(REF, "m0", "words"), NotFoundError, "no message 'm0'"),
        (lambda editor: editor.insert(REF, "user", "words", "after"), HoldoverError, "needs one"),
        (lambda editor: editor.insert(REF, "user", "words", "after", "zz"), HoldoverError, "anchor_record_id"),
        (lambda editor: editor.delete("../../x", "a1"), NotFoundError, "no session"),
    ],
)
def test_bad_edit_names_its_cause_and_writes_nothing(state, editor, attempt, error, cause):
    state.add([*conversation(), assistant("a9", call("c9"))])
    before = snapshot(state.path)
    with pytest.raises(HoldoverError, match=cause) as raised:
        attempt(editor)
    assert raised.type is error and snapshot(state.path) == before


def test_transcript_without_a_header_is_not_forked(state, editor):
    path = state.add()
    path.write_bytes(path.read_bytes().partition(b"\n")[2])
    with pytest.raises(DamagedError, match="no header"):
        editor.edit(REF, "a1", "words")
