"""A wish to go on brings the session that has the work, and nothing else does."""

import json
import os

import pytest
from support.claude import context, git

from holdover.events import MINUTE
from holdover.hook import spool, wire

ROUNDING = "Move invoice rounding over to Decimal, half-even, everywhere."
EXPORT = "Add a CSV export to the orders page."
RUNNING = {"CLAUDE_PID": str(os.getpid())}


def worked(rig, key, request, **options):
    chat = rig.chat(key, **options)
    chat.start("clear")
    chat.prompt(request)
    chat.edit(f"{key}.py")
    rig.time += MINUTE
    return chat


def fresh(rig, **options):
    """Return a session that got no brief at its start."""
    chat = rig.chat("fresh", **options)
    chat.start("clear")
    return chat


def followed(rig):
    return rig.session("fresh").previous_key


@pytest.fixture
def two_pieces_of_work(rig):
    worked(rig, "rounding", ROUNDING).reply("Credit notes are next.")
    worked(rig, "export", EXPORT).reply("The header row is still missing.")


@pytest.mark.parametrize(
    ("prompts", "meant"),
    [
        (["continue"], "export"),
        (["hi", "are you there?", "продолжай"], "export"),
        (["ok lets keep going with the rounding"], "rounding"),
        (["finish the invoice rounding"], "rounding"),
        (["finish the credit notes"], "rounding"),
        (["continue session s1"], "rounding"),
        (["keep going with the spreadsheet download"], "export"),
        (["finish the login page redesign"], None),
        (["the invoice rounding is wrong"], None),
        (["resume export fails"], None),
        (["Explain how the cart works", "continue"], None),
    ],
)
def test_the_prompt_says_which_session_is_meant(rig, two_pieces_of_work, prompts, meant):
    chat = fresh(rig)
    handed = [chat.prompt(prompt) for prompt in prompts][-1]
    assert followed(rig) == meant
    assert (ROUNDING in handed, EXPORT in handed) == (meant == "rounding", meant == "export")


def test_the_named_work_comes_though_the_start_told_of_other_work(rig, two_pieces_of_work):
    chat = rig.chat("fresh")
    assert f"Latest request: {EXPORT}" in chat.start()
    assert f"Latest request: {ROUNDING}" in chat.prompt("finish the invoice rounding")


def test_after_a_brief_at_the_start_going_on_adds_only_the_excerpt(rig, two_pieces_of_work):
    chat = rig.chat("fresh")
    assert "## Session Recovery Context" in chat.start()
    handed = chat.prompt("continue")
    assert "## Conversation Excerpt" in handed
    assert "## Session Recovery Context" not in handed


def test_a_second_continue_means_this_conversation(rig, two_pieces_of_work):
    chat = fresh(rig)
    chat.prompt("continue")
    assert chat.prompt("continue") == ""


def test_a_quick_question_in_between_is_passed_over(rig):
    worked(rig, "rounding", ROUNDING)
    aside = rig.chat("aside")
    aside.prompt("what does cart.py do?")
    aside.read("cart.py")
    aside.reply("It adds up prices.")
    assert ROUNDING in fresh(rig).prompt("continue")


def test_a_question_that_took_work_is_not_passed_over(rig):
    worked(rig, "rounding", ROUNDING)
    inquiry = rig.chat("inquiry")
    inquiry.prompt("why is checkout slow?")
    for number in range(8):
        inquiry.read(f"checkout{number}.py")
    fresh(rig).prompt("continue")
    assert followed(rig) == "inquiry"


def test_work_that_was_taken_over_after_a_greeting_outlasts_a_compaction(rig):
    worked(rig, "rounding", ROUNDING)
    chat = fresh(rig)
    chat.prompt("hi")
    chat.reply("Hello.")
    rig.run_jobs()
    chat.prompt("keep going with the rounding")
    assert "rounding.py" in chat.compact()


def test_a_session_with_work_of_its_own_gets_anothers_once_if_it_asks_for_that(rig):
    own = worked(rig, "fresh", EXPORT)
    for name, fields in (("UserPromptSubmit", {"prompt": ROUNDING}), ("Stop", {"last_assistant_message": "Half."})):
        rig.send({"hook_event_name": name, "session_id": "c1", "cwd": str(rig.project), **fields}, harness="codex")
    assert own.prompt("continue where gemini left off") == ""
    assert ROUNDING in own.prompt("continue where codex left off")
    assert own.prompt("continue where codex left off") == ""
    assert followed(rig) is None


def hit_the_limit(chat):
    chat.hook("StopFailure", error="rate_limit", last_assistant_message="You've hit your limit")


def hit_the_limit_without_the_hook(chat):
    chat.row("assistant", [{"type": "text", "text": "You've hit your limit"}], isApiErrorMessage=True)


def press_escape(chat):
    chat.row("user", [{"type": "text", "text": "[Request interrupted by user]"}])


def interrupt_a_command(chat):
    call = {"tool_name": "Bash", "tool_input": {"command": "sleep 99"}, "tool_use_id": "t9"}
    chat.hook("PostToolUseFailure", **call, error="Interrupted", is_interrupt=True)


@pytest.mark.parametrize("stop", [hit_the_limit, hit_the_limit_without_the_hook, press_escape, interrupt_a_command])
def test_a_session_that_was_cut_off_is_not_running_until_it_works_again(rig, stop):
    chat = worked(rig, "rounding", ROUNDING, environment=RUNNING)
    assert "still running" in rig.chat("before").start()
    stop(chat)
    assert f"Latest request: {ROUNDING}" in rig.chat("after").start()
    chat.prompt("try again")
    assert "still running" in rig.chat("later").start()


def test_what_was_said_just_before_an_interrupt_is_read_for_a_session_that_was_already_open(rig):
    waiting = fresh(rig)
    chat = worked(rig, "rounding", ROUNDING, environment=RUNNING)
    chat.row("assistant", [{"type": "text", "text": "The cause is that total() rounds each line."}])
    press_escape(chat)
    assert "total() rounds each line" in waiting.prompt("continue")


@pytest.fixture
def in_worktree(rig):
    chat = rig.chat("export", environment={"CLAUDE_PROJECT_DIR": str(rig.project)})
    chat.prompt(EXPORT)
    tree = rig.project / ".claude/worktrees/csv"
    git(rig.project, "worktree", "add", "-q", "-b", "csv", str(tree))
    (tree / "export.js").write_text("new")
    chat.cwd = str(tree)
    chat.edit("export.js")
    chat.run("npm test", "4 passed")
    return chat


@pytest.mark.parametrize("where", [".", ".claude/worktrees/csv"])
def test_a_session_that_entered_a_worktree_is_continued_from_either_folder(rig, in_worktree, where):
    handed = fresh(rig, cwd=(rig.project / where).resolve()).prompt("continue")
    assert EXPORT in handed
    assert "branch csv" in handed


@pytest.mark.parametrize("leaves", [False, True])
def test_what_is_learned_in_a_worktree_does_not_name_it(rig, in_worktree, leaves):
    tree = in_worktree.cwd
    if leaves:
        in_worktree.cwd = str(rig.project)
    in_worktree.reply("Half of it is done.")
    rig.run_jobs()
    memory = rig.chat("fresh", cwd=tree).start("clear").partition("## Project Memory")[2]
    assert "`npm test`" in memory
    assert "gone" not in memory


def test_a_subagent_in_a_worktree_does_not_move_its_session(rig):
    chat = worked(rig, "rounding", ROUNDING)
    git(rig.project, "worktree", "add", "-q", "-b", "aside", str(tree := rig.folder / "aside"))
    chat.hook("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, agent_id="a1", cwd=str(tree))
    assert rig.session("rounding").branch == "main"


def test_work_in_another_worktree_is_found_by_its_name(rig):
    git(rig.project, "worktree", "add", "-q", "-b", "rounding", str(tree := rig.folder / "rounding"))
    worked(rig, "export", EXPORT)
    worked(rig, "rounding", ROUNDING, cwd=tree)
    assert EXPORT in rig.chat("unnamed").prompt("continue")
    assert ROUNDING in fresh(rig).prompt("finish the invoice rounding")


def run_ls(chat, call):
    return context(chat.hook("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id=call))


@pytest.mark.parametrize("daemon", ["late", "down"])
def test_a_hand_over_that_missed_its_prompt_comes_with_the_next_hook_once(rig, daemon):
    worked(rig, "rounding", ROUNDING)
    chat = fresh(rig)
    payload = json.dumps(chat.payload("UserPromptSubmit", prompt="continue")).encode()
    if daemon == "late":
        rig.daemon.deliver(rig.head(), payload, lambda: False)
    else:
        spool.write(str(rig.home), "1", wire.frame(rig.head({wire.UNANSWERED: "1"}), payload))
    assert ROUNDING in run_ls(chat, "t1")
    assert run_ls(chat, "t2") == ""


def test_a_hand_over_that_missed_its_prompt_comes_with_the_next_prompt(rig):
    worked(rig, "rounding", ROUNDING)
    chat = fresh(rig)
    rig.daemon.deliver(
        rig.head(), json.dumps(chat.payload("UserPromptSubmit", prompt="continue")).encode(), lambda: False
    )
    assert ROUNDING in chat.prompt("You know, the thing from this morning")
