"""What a start did not get is owed, and comes with the next hook."""

import json

import pytest
from support.claude import context

from holdover.hook import spool, wire


def spool_start(rig, chat, source, *, answered=False):
    head = rig.head({} if answered else {wire.UNANSWERED: "1"})
    payload = json.dumps(chat.payload("SessionStart", source=source)).encode()
    spool.write(str(rig.home), "1", wire.frame(head, payload))
    return head, payload


def run_ls(chat, **fields):
    return context(chat.hook("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, **fields))


@pytest.fixture
def chat(rig):
    chat = rig.chat()
    chat.prompt("Add the invoice export. Don't touch billing.py.")
    chat.hook("PreCompact", trigger="auto")
    return chat


def test_a_late_compaction_is_made_up_once_and_not_to_a_subagent(rig, chat):
    spool_start(rig, chat, "compact")
    chat.hook("PostCompact", trigger="auto", compact_summary="Work went on.")
    assert run_ls(chat, tool_use_id="t0", agent_id="a1") == ""
    assert '- "Don\'t touch billing.py."' in run_ls(chat, tool_use_id="t1")
    assert run_ls(chat, tool_use_id="t2") == ""


def test_a_late_new_session_gets_its_brief_with_its_first_prompt_and_only_once(rig, chat):
    new = rig.chat("new")
    spool_start(rig, new, "startup")
    assert new.prompt("continue").count("Latest request: Add the invoice export") == 1


def test_an_answer_that_nobody_waits_for_uses_up_no_memory(rig, chat):
    rig.remember("Prices are kept in cents", pinned=True)
    payload = json.dumps(chat.payload("SessionStart", source="compact")).encode()
    rig.daemon.deliver(rig.head(), payload, lambda: False)
    assert "Prices are kept in cents" in chat.prompt("go on")


def test_nothing_is_owed_for_a_start_that_was_answered_from_reads(rig, chat):
    spool_start(rig, chat, "compact", answered=True)
    assert run_ls(chat, tool_use_id="t1") == ""


def test_nothing_is_owed_once_the_hook_has_tried_again_with_success(rig, chat):
    head, payload = spool_start(rig, chat, "compact")
    assert "billing.py" in rig.daemon.deliver(head[:-1], payload)[1]
    assert run_ls(chat, tool_use_id="t1") == ""
