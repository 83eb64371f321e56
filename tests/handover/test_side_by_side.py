"""After an edit, a session is told once of another that has changed the file, or that the branch has moved."""

import time

import pytest
from support.claude import context, git

from holdover.events import MINUTE, SECOND, now


def edit(chat, name="cart.py"):
    """Change a file, and return what the hook after the edit says."""
    path = f"{chat.cwd}/{name}"
    with open(path, "a") as file:
        file.write("x = 1\n")
    arguments = {"file_path": path, "old_string": "", "new_string": "x = 1"}
    call = f"call{len(chat.sent)}"
    return context(chat.hook("PostToolUse", tool_name="Edit", tool_input=arguments, tool_use_id=call, tool_response={}))


def commit(rig, name):
    time.sleep(0.02)  # A file's time is coarser than the clock.
    git(rig.project, "add", name)
    git(rig.project, "commit", "-m", f"Change {name}")


@pytest.fixture
def pair(rig):
    rig.time = now() - SECOND // 4  # The rig's clock must not run ahead of git's.
    first, second = rig.chat("s1"), rig.chat("s2")
    first.prompt("Round the cart's totals to cents.")
    second.prompt("Add a discount to the cart.")
    edit(first)
    edit(second, "tax.py")
    return first, second


def test_the_second_to_edit_a_file_is_told_once_who_else_did_and_what_for(pair):
    _, second = pair
    assert edit(second, "notes.md") == ""
    told = edit(second)
    assert "also changed cart.py" in told and "[s1] in claude-code" in told and "Round the cart's totals" in told
    assert edit(second) == ""


@pytest.mark.parametrize("name", ['say "hi".py', "100%_sure.py", "购物车.py", "back\\slash.py"])
def test_a_shared_file_is_found_whatever_its_name_and_however_long_the_edit(pair, name):
    first, second = pair
    arguments = {"file_path": f"{first.cwd}/{name}", "old_string": "", "new_string": "x = 1\n" * 1000}
    first.hook("PostToolUse", tool_name="Edit", tool_input=arguments, tool_use_id="long", tool_response={})
    assert "also changed" in edit(second, name)


def test_the_other_session_is_described_by_its_latest_request_that_stands_alone(pair):
    first, second = pair
    first.prompt("Now move the rounding of the cart's totals into the module for money, and test it there.")
    first.prompt("yes")
    assert 'asked: "Now move the rounding' in edit(second)


def test_a_session_that_has_ended_is_not_told_of(pair):
    first, second = pair
    first.end()
    assert edit(second) == ""


def test_an_edit_of_over_half_an_hour_ago_is_not_told_of(rig, pair):
    first, second = pair
    rig.time += 31 * MINUTE
    edit(first, "notes.md")
    assert edit(second) == ""


@pytest.mark.parametrize(("committed", "is_told"), [("cart.py", False), ("tax.py", True)])
def test_an_edit_is_told_of_until_that_file_is_committed(rig, pair, committed, is_told):
    commit(rig, committed)
    assert ("also changed cart.py" in edit(pair[1])) is is_told


def test_a_move_of_the_branch_is_told_once_and_not_to_the_session_that_made_it(rig, pair):
    first, second = pair
    commit(rig, "cart.py")
    rig.time = max(rig.time, now())
    first.run("git commit -am 'Change cart.py'")
    assert edit(first, "one.py") == ""
    told = edit(second, "two.py")
    assert "commit: Change cart.py" in told or "commit (initial): Change cart.py" in told
    assert "Another session did that: [s1]" in told
    second.compact()
    assert edit(second, "two.py") == ""


def test_a_checkout_by_hand_is_told_with_the_new_branch(rig, pair):
    _, second = pair
    commit(rig, "cart.py")
    git(rig.project, "checkout", "-b", "hotfix")
    rig.time = max(rig.time, now())
    second.run("git status")
    told = edit(second, "two.py")
    assert "HEAD is now hotfix" in told and "Another session" not in told
