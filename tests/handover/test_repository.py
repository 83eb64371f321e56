"""What the brief says of checks, commits and changes, and which commands it lists."""

import pytest
from support.claude import REJECTED, files_holding, git

from holdover.events import MINUTE


def line(rig, label):
    return next((each for each in rig.brief().splitlines() if each.startswith(label)), "")


@pytest.fixture
def chat(rig):
    rig.time -= 10 * MINUTE
    chat = rig.chat()
    chat.prompt("Round the invoice totals to whole cents, and test it.")
    return chat


def commit(rig, chat, subject):
    git(rig.project, "add", "-A")
    git(rig.project, "commit", "-qm", subject)
    chat.run(f"git commit -am '{subject}'", f"[main 1a2b3c4] {subject}")


def test_it_tells_what_is_committed_from_what_is_changed_since(rig, chat):
    chat.edit("tax.py")
    commit(rig, chat, "Round the tax")
    assert line(rig, "Uncommitted") == "Uncommitted: nothing"
    chat.edit("totals.py")
    chat.run("git push && gh pr create --fill", "https://example.com/ann/shop/pull/7")
    assert line(rig, "Committed") == "Committed and pushed: 1a2b3c4 “Round the tax”"
    assert line(rig, "Pull request") == "Pull request: https://example.com/ann/shop/pull/7"
    assert line(rig, "Uncommitted") == "Uncommitted: totals.py"


def test_what_only_git_shows_is_marked_and_is_not_stored(rig, chat):
    (rig.project / "by_hand.py").touch()
    git(rig.project, "add", "-A")
    git(rig.project, "commit", "-qm", "Add the quokka")
    (rig.project / "generated_wombat.py").touch()
    assert "Add the quokka" in line(rig, "Commits that only git shows")
    assert line(rig, "Changes that only git shows").endswith("maybe someone else's: generated_wombat.py")
    assert "wombat" in chat.compact()
    assert not files_holding(rig.home.path, "wombat")


def test_git_is_not_asked_where_the_repository_names_a_filter(rig, chat):
    chat.edit("tax.py")
    commit(rig, chat, "Round the tax")
    git(rig.project, "config", "filter.mark.clean", "touch filtered; cat")
    (rig.project / ".gitattributes").write_text("* filter=mark\n")
    (rig.project / "tax.py").touch()
    chat.edit("totals.py")
    assert line(rig, "Edited since the last commit").endswith(": totals.py")
    assert not (rig.project / "filtered").exists()


def test_files_are_kept_where_the_folder_is_not_on_this_machine(rig):
    chat = rig.chat(cwd="/no/such/folder")
    chat.prompt("Round the totals")
    chat.edit("totals.py")
    assert line(rig, "Files changed") == "Files changed: totals.py"


def test_the_last_check_says_whether_edits_came_after_it(rig, chat):
    chat.run("pytest -q", "3 passed")
    assert line(rig, "Last check") == "Last check: `pytest -q` passed"
    chat.edit("tax.py")
    assert line(rig, "Last check").endswith("(not run again since editing tax.py)")


@pytest.mark.parametrize(
    "command",
    ["bun --version", "git status", "ls -la", "rm -rf dist && npm test", "git stash && npm test", "node once.js"],
)
def test_a_command_that_is_not_worth_running_again_is_not_listed(rig, chat, command):
    chat.run(command)
    assert line(rig, "Commands that worked") == ""


def test_a_form_that_replaced_a_failed_one_is_listed(rig, chat):
    chat.run("python seed.py", error="Exit code 127\npython: command not found")
    chat.run("uv run python seed.py")
    assert line(rig, "Commands that worked") == "Commands that worked: `uv run python seed.py`"


@pytest.mark.parametrize(
    ("said", "is_listed"),
    [("Use bun, not npm.", False), ("Never run the e2e.", False), ("Don't touch the tests.", True)],
)
def test_a_command_that_the_user_objected_to_is_not_listed(rig, chat, said, is_listed):
    chat.run("npm test e2e")
    chat.prompt(said)
    assert bool(line(rig, "Commands that worked")) == is_listed


def test_a_command_that_the_user_rejected_later_is_not_listed(rig, chat):
    chat.run("make test")
    chat.tool("Bash", {"command": "make test"}, error=REJECTED + "too slow", hooked=False)
    assert "Commands that worked" not in chat.compact()


def test_recent_work_has_no_title_that_only_says_what_was_looked_at(rig, chat):
    chat.read("CHANGELOG.md")
    chat.reply()
    chat.prompt("Now add the logo to the invoice header")
    chat.edit("header.py")
    chat.reply()
    rig.run_jobs()
    recent = rig.chat("next").start("clear").partition("Recent work:")[2]
    assert "header.py" in recent and "CHANGELOG.md" not in recent
