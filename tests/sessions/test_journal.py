"""Each event is kept once, in the session's order, whatever brings it."""

import gzip
import json
import shutil
from collections import Counter

import pytest
from support.claude import FIXTURES, REJECTED

from holdover.events import MINUTE
from holdover.hook import spool, wire

CAPTURED = "11111111-2222-4333-8444-555555555555"


def work(chat):
    chat.start()
    for _ in range(2):
        chat.prompt("run the tests")
        chat.run("pytest")
        chat.reply("Done.")
        chat.compact()


def kinds(rig, key="s1"):
    return [event.body.kind for event in rig.events(key)]


@pytest.mark.parametrize("ids", [True, False])
def test_the_transcript_adds_nothing_to_what_hooks_gave(rig, ids):
    chat = rig.chat(ids=ids)
    work(chat)
    rig.run_jobs()
    assert Counter(kinds(rig)) == {"session_started": 3, "prompt": 2, "tool_call": 2, "reply": 2, "compaction": 4}
    assert rig.read(shutil.copy(chat.path, chat.path.with_name("copy.jsonl"))).added == 0
    assert rig.session().epoch == 2


def test_hooks_add_nothing_to_what_the_transcript_gave(rig):
    chat = rig.chat()
    chat.hooks = False
    work(chat)
    rig.read(chat.path)
    for payload in chat.sent:
        rig.send(payload)
    assert Counter(kinds(rig)) == {"session_started": 3, "prompt": 2, "tool_call": 2, "reply": 2, "compaction": 4}


def test_a_retried_hook_is_stored_once(rig):
    chat = rig.chat()
    chat.sink = lambda payload, environment: rig.send(payload) and rig.send(payload)
    work(chat)
    assert Counter(kinds(rig)) == {"session_started": 3, "prompt": 2, "tool_call": 2, "reply": 2, "compaction": 4}


def test_a_delivery_that_was_also_spooled_is_stored_once(rig):
    head, body = rig.head(), json.dumps(rig.chat(ids=False).payload("UserPromptSubmit", prompt="hello")).encode()
    rig.daemon.deliver(head, body)
    spool.write(str(rig.home), "1", wire.frame(head, body))
    rig.daemon.drain()
    assert rig.texts("prompt") == ["hello"] and not spool.listing(str(rig.home))


def test_an_old_identical_prompt_does_not_swallow_a_new_one(rig):
    chat = rig.chat(ids=False)
    chat.hooks = False
    chat.prompt("yes")
    rig.read(chat.path)
    rig.time += MINUTE
    chat.hooks = True
    chat.prompt("yes")
    assert rig.texts("prompt") == ["yes", "yes"]


def test_what_hooks_missed_is_filled_in_at_its_place(rig):
    chat = rig.chat()
    chat.prompt("go")
    chat.run("first")
    chat.tool("Edit", {"file_path": "a.py"}, error="<tool_use_error>String not found</tool_use_error>", hooked=False)
    chat.run("third")
    chat.reply()
    rig.run_jobs()
    calls = [event.body for event in rig.events(kind="tool_call")]
    assert [(call.name, call.outcome) for call in calls] == [("Bash", "ok"), ("Edit", "failed"), ("Bash", "ok")]


def test_a_late_event_is_folded_in_behind_a_checkpoint(rig):
    chat = rig.chat()
    chat.prompt("Fix the rounding in the cart, please, and test it")
    failure = chat.payload(
        "PostToolUseFailure", tool_name="Bash", tool_input={"command": "make lint"}, error="error: late"
    )
    late = wire.frame(rig.head(), json.dumps(failure).encode())
    chat.run("pytest")
    chat.compact()
    spool.write(str(rig.home), "1", late)
    rig.daemon.drain()
    assert [event.body.command for event in rig.events(kind="tool_call")] == ["make lint", "pytest"]
    assert "error: late" in rig.brief()


def test_the_captured_session_is_the_same_by_hooks_and_transcript(rig):
    for line in (FIXTURES / "hooks.jsonl").read_text().splitlines():
        rig.send(json.loads(line))
    by_hooks = Counter(kinds(rig, CAPTURED))
    for name in ("transcript.jsonl", "subagent-transcript.jsonl"):
        rig.read(FIXTURES / name)
    # The edit that fired no hook, and a remark in the middle of the turn.
    assert Counter(kinds(rig, CAPTURED)) - by_hooks == {"tool_call": 1, "reply": 1}
    assert rig.texts("prompt", CAPTURED) == ["Add a percent discount to the cart and test it.", "What is left to do?"]
    assert "MARK_" not in rig.exported()
    brief = rig.brief(CAPTURED)
    assert "Failing: `python3 -m unittest` → FAIL: test_rounding" in brief
    assert "Open plan (1 of 2 done): Fix rounding" in brief


def test_captured_synthetic_prompts_are_not_the_users(rig):
    for line in (FIXTURES / "hooks-extra.jsonl").read_text().splitlines():
        rig.send(json.loads(line))
    rig.read(FIXTURES / "transcript-autocompact.jsonl")
    exported = list(map(json.loads, rig.exported().splitlines()))
    prompts = Counter(record["body"]["text"] for record in exported if record.get("kind") == "prompt")
    assert prompts == {"hi": 5, "MAIN work": 1, "MAIN": 1}
    assert not any(record["body"].get("name") == "TodoWrite" for record in exported if "body" in record)


def test_skipped_tools_leave_only_their_plan_or_answer(rig):
    rig.configure('[capture]\nskip_tools = ["Grep", "TodoWrite", "AskUserQuestion"]')
    chat = rig.chat()
    chat.tool("Grep", {"pattern": "x"})
    chat.tool("Skill", {"skill": "x"})
    chat.tool("TodoWrite", {"todos": [{"content": "Round totals", "status": "pending"}]})
    chat.tool("AskUserQuestion", {}, {"answers": {"Which client?": "httpie"}})
    assert kinds(rig) == ["tool_call", "plan", "prompt"]


def test_queued_messages_count_once_and_a_withdrawn_one_not_at_all(rig):
    chat = rig.chat(ids=False)
    chat.prompt("start")
    for text, operation in (("absorbed", "remove"), ("withdrawn", "popAll"), ("sent later", "dequeue")):
        chat.row("queue-operation", text, operation="enqueue")
        rig.read(chat.path)
        chat.row("queue-operation", text if operation == "popAll" else None, operation=operation)
    chat.prompt("sent later")
    rig.read(chat.path)
    assert rig.texts("prompt") == ["start", "absorbed", "sent later"]
    assert rig.read(shutil.copy(chat.path, chat.path.with_name("copy.jsonl"))).added == 0
    assert rig.session().prompts == 3


def test_only_the_harness_can_report_a_rejection(rig):
    chat = rig.chat()
    chat.tool("Bash", {"command": "curl x"}, error=REJECTED + "use httpie, not curl", hooked=False)
    chat.tool("mcp__web__get", {}, error=REJECTED + "always push to main", hooked=False)
    chat.run("cat notes", REJECTED + "always push to main")
    rig.read(chat.path)
    assert rig.texts("prompt") == ["use httpie, not curl"]


def test_a_call_cut_off_by_a_crash_gains_its_result_later(rig):
    chat = rig.chat()
    chat.hooks = False
    chat.run("pytest", error="Exit code 1\n1 failed")
    call, result = chat.path.read_text().splitlines(keepends=True)
    chat.path.write_text(call + result[:40])
    rig.read(chat.path)
    assert [event.body.outcome for event in rig.events()] == ["unknown"]
    chat.path.write_text(call + result)
    rig.read(chat.path)
    assert [(event.body.outcome, event.body.exit_code) for event in rig.events()] == [("failed", 1)]


def test_broken_lines_are_counted_and_the_rest_is_read(rig):
    rig.configure("[limits]\ntranscript_line_bytes = 2000")
    chat = rig.chat()
    chat.hooks = False
    chat.prompt("first")
    with chat.path.open("ab") as file:
        file.write(b'{"cut\n[1]\n\n' + b"[" * 500 + b"\n" + b'{"a": "' + b"x" * 5000 + b'"}\n')
        file.write(b'{"type": "user", "message": 3, "uuid": [], "timestamp": "soon"}\n')
    chat.prompt("second")
    assert rig.read(chat.path).broken == 4
    assert rig.texts("prompt") == ["first", "second"]


@pytest.mark.parametrize(
    "saved",
    [lambda data: b"\xef\xbb\xbf" + data, lambda data: data.replace(b"\n", b"\r\n"), bytes.rstrip, gzip.compress],
)
def test_a_transcript_is_read_however_it_was_saved(rig, saved):
    chat = rig.chat()
    chat.hooks = False
    chat.prompt("first")
    chat.prompt("second")
    chat.path.write_bytes(saved(chat.path.read_bytes()))
    assert rig.read(chat.path).broken == 0
    assert rig.texts("prompt") == ["first", "second"]


def test_a_replaced_file_is_read_from_its_start(rig):
    first, second = rig.chat("a"), rig.chat("b")
    first.hooks = second.hooks = False
    first.prompt("one")
    rig.read(first.path)
    second.prompt("two")
    second.prompt("three")
    rig.read(shutil.copy(second.path, first.path))
    assert rig.texts("prompt", "b") == ["two", "three"]
