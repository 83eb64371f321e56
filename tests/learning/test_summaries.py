"""Summaries say what the verdicts say, and leave nothing out without a sign."""

import pytest

from holdover.store import memories, schema

FAILED = "Exit code 1\nFAILED tests/test_cart.py::test_tax - assert 899 == 900\n1 failed in 0.1s"


def stored(rig, source_type):
    rig.run_jobs()
    with rig.services.database.read() as connection:
        found = memories.where(connection, schema.memories.c.source_type == source_type)
    return [memory.content for memory in sorted(found, key=lambda memory: memory.created_at)]


def turn(chat, request, *edits, check=None, **outcome):
    chat.prompt(request)
    for path in edits:
        chat.edit(path)
    if check:
        chat.run(check, **outcome)
    chat.reply()


def session_summary(rig, chat):
    chat.end()
    rig.time += 10_000_000
    (summary,) = stored(rig, memories.OF_SESSION)
    return summary


@pytest.mark.parametrize(("last_edit", "is_checked"), [("CLAUDE.md", True), ("requirements.txt", False)])
def test_only_a_change_of_code_outdates_a_check(rig, last_edit, is_checked):
    chat = rig.chat()
    chat.prompt("Round the tax to cents")
    chat.edit("cart.py")
    chat.run("pytest | tail", "441 passed in 3s")
    chat.edit(last_edit)
    chat.reply()
    (summary,) = stored(rig, memories.OF_TURN)
    assert ("(not checked)" not in summary, "`pytest` passed" in summary) == (is_checked, is_checked)


def test_an_unknown_result_checks_nothing(rig):
    turn(rig.chat(), "Round the tax to cents", "cart.py", check="pytest | grep -c PASSED", output="3")
    assert "Changed cart.py (not checked)" in stored(rig, memories.OF_TURN)[0]


def test_a_check_in_a_later_turn_vouches_for_an_earlier_turns_change(rig):
    chat = rig.chat()
    turn(chat, "Round the tax to cents", "cart.py")
    turn(chat, "Now run the whole test suite", check="pytest")
    assert "Completed: Changed cart.py; `pytest` passed" in session_summary(rig, chat)


def test_a_test_that_still_fails_outlasts_later_turns(rig):
    chat = rig.chat()
    turn(chat, "Round the tax to cents", "cart.py", check="pytest", error=FAILED)
    turn(chat, "Describe the rounding in the manual", "README.md")
    summary = session_summary(rig, chat)
    assert "Still failing: `pytest` failed: FAILED tests/test_cart.py::test_tax" in summary
    assert "Changed cart.py, README.md (a check still fails)" in summary


def test_a_failure_that_a_later_turn_ends_is_not_left_open(rig):
    chat = rig.chat()
    turn(chat, "Round the tax to cents", "cart.py", check="pytest tests/test_cart.py", error=FAILED)
    turn(chat, "Repair the rounding test", "cart.py", check="make test", output="pytest\n4 passed in 0.1s")
    assert "fail" not in session_summary(rig, chat)


def test_a_long_session_keeps_its_main_work_and_says_what_it_leaves_out(rig):
    chat = rig.chat()
    turn(chat, "Look around the shop's code")
    turn(chat, "Build the discount feature", *(f"discount{n}.py" for n in range(19)))
    for n in range(16):
        commit = {"check": f"git commit -am 'Tidy part {n}'", "output": f"[main 1a2b3c4] Tidy part {n}"}
        turn(chat, f"Tidy part number {n} of the cart", "cart.py", **commit)
    summary = session_summary(rig, chat)
    assert "Build the discount feature" in summary
    assert [n for n in range(19) if f"discount{n}.py" not in summary] == []
    assert "(and 6 more requests)" in summary
    assert "“Tidy part 3”; (and 4 more); Committed “Tidy part 8”" in summary


def test_the_harnesses_notes_and_look_ups_are_not_the_projects_work(rig):
    chat, notes = rig.chat(), rig.folder / ".claude"
    chat.prompt("Round the tax to cents")
    chat.tool("ToolSearch", {"query": "select:Edit"}, {})
    chat.tool("Read", {"file_path": f"{notes}/projects/-shop/memory/MEMORY.md"}, {"file": {"content": "x"}})
    chat.edit("cart.py")
    chat.run("pytest")
    chat.tool("Write", {"file_path": f"{notes}/plans/quiet-otter.md", "content": "x"}, {})
    chat.reply()
    said = "\n".join([*stored(rig, memories.OF_TURN), *stored(rig, memories.OF_RUN), rig.brief()])
    assert [word for word in ("select:Edit", "ToolSearch", "MEMORY.md", "quiet-otter") if word in said] == []


@pytest.mark.parametrize("is_users", [True, False])
def test_another_agents_message_is_the_request_only_where_no_user_gave_the_task(rig, is_users):
    chat = rig.chat()
    first = "Review the commit that rounds the tax"
    turn(chat, first if is_users else f'<agent-message from="a1">{first}</agent-message>', "tax.py")
    turn(chat, '<agent-message from="a1">Now review the discount</agent-message>', "discount.py")
    _, second = stored(rig, memories.OF_TURN)
    assert ("rounds the tax" in second, "review the discount" in second) == (is_users, not is_users)
