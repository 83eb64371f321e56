"""A private message that is typed into a running turn of Copilot CLI, which fires no hook for it."""

import json
import os

import pytest
from support import captures
from support.actors.copilot_cli import Actor
from support.claude import files_holding

from holdover.access.callers import Caller
from holdover.collab.tasks import Task
from holdover.events import SECOND
from holdover.hook import slow_path, spool
from holdover.hook.wire import Delivery
from holdover.mcp import tools

PLANT = "quokkaberry7719"
PRIVATE = "<private>Look at the other account</private>"
BEFORE = ["prompt: Round the totals.", "run pytest: ok"]
AFTER = ["prompt: Now the README.", "run ls: ok", "reply: Written."]


@pytest.fixture
def actor(rig):
    actor = Actor(rig.send, "s1", rig.project, rig.clock, rig.folder)
    actor.prompt("Round the totals. Never run ./deploy.sh")
    actor.run("pytest", "1 passed")
    return actor


def steer(actor, text=PRIVATE):
    actor.write("user.message", content=text, delivery="steering")


def go_on(actor):
    actor.prompt("Now the README.")
    actor.run("ls", "README.md")
    actor.reply("Written.")


def settle(rig):
    rig.time += 2 * SECOND
    rig.run_jobs()


def story(rig):
    return [line.removesuffix(" Never run ./deploy.sh") for line in captures.story(rig.events())]


def test_a_call_after_it_is_never_written(rig, actor):
    steer(actor)
    assert actor.run("lookup", PLANT, 1) == ""
    assert not files_holding(rig.home.path, PLANT)
    actor.reply(PLANT)
    go_on(actor)
    settle(rig)
    assert story(rig) == BEFORE + AFTER


def test_a_call_that_repeats_a_span_of_it_is_redacted(rig, actor):
    steer(actor, f"Log in as <private>{PLANT}</private> first.")
    actor.run(f"login {PLANT}", "Welcome")
    assert story(rig)[-1] == "run login [REDACTED]: ok"
    assert not files_holding(rig.home.path, PLANT)


def test_it_may_have_asked_for_a_forbidden_command(actor):
    steer(actor)
    assert actor.hook("PreToolUse", tool_name="Bash", tool_input={"command": "./deploy.sh"}) == ""


@pytest.mark.parametrize("is_next_prompt_first", [False, True])
def test_what_came_before_the_transcript_told_of_it_is_erased(rig, actor, is_next_prompt_first):
    written = actor.path.read_text()
    steer(actor)
    with_message = actor.path.read_text()
    actor.path.write_text(written)  # Copilot CLI has not written its row yet.

    def call(name, given, shown):
        result = {"result_type": "success", "text_result_for_llm": shown}
        actor.hook("PostToolUse", tool_name=name, tool_input=given, tool_result=result)

    call("AskUserQuestion", {"message": "Which?"}, f"User responded: {PLANT}")
    call("Bash", {"command": "lookup"}, PLANT)
    tools.call(rig.services, "memory_store", {"content": f"The account is {PLANT}"}, Caller(session="s1"))
    tools.call(rig.services, "create_task", {"title": f"Close {PLANT}"}, Caller(session="s1"))
    assert PLANT in rig.exported()
    if is_next_prompt_first:
        actor.hook("UserPromptSubmit", prompt="Now the README.")
    actor.path.write_text(with_message)
    if is_next_prompt_first:
        actor.write("user.message", content="Now the README.", delivery="idle")
        actor.run("ls", "README.md")
        actor.reply("Written.")
    else:
        actor.reply(PLANT)
        go_on(actor)
    settle(rig)
    assert story(rig) == BEFORE + AFTER
    with rig.services.database.read() as connection:
        assert Task.where(connection) == []
    assert PLANT not in rig.exported()
    assert not files_holding(rig.home.path, PLANT)


@pytest.mark.parametrize(("message", "is_spooled"), [(PRIVATE, False), ("Mind the private methods.", True)])
def test_without_a_daemon_a_call_after_it_is_left_to_the_transcript(rig, actor, monkeypatch, message, is_spooled):
    monkeypatch.setenv("COPILOT_HOME", os.fspath(rig.folder / ".copilot"))
    monkeypatch.setattr(slow_path, "_wake", lambda home, patience: None)
    steer(actor, message)
    call = {"hook_event_name": "PostToolUse", "session_id": "s1", "timestamp": "", "cwd": actor.cwd}
    call |= {"tool_name": "Bash", "tool_input": {"command": f"lookup {PLANT}"}}
    slow_path.deliver(Delivery("copilot-cli", str(rig.home), json.dumps(call).encode()), ConnectionRefusedError())
    assert bool(spool.listing(str(rig.home))) == is_spooled
