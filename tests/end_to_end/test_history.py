"""Commits and memory files with the real Claude Code, of which only the language model is scripted."""

import re
from contextlib import closing

import pytest
from support.claude import git
from support.claude_code import ClaudeCode
from support.model_server import say, text_of, use
from support.sandbox import wait_for

pytestmark = pytest.mark.usefixtures("with_history")


@pytest.fixture
def claude(box):
    with closing(ClaudeCode(box)) as claude:
        box.cli("install")
        yield claude


def hits(box, query, kind):
    return [line for line in box.cli("search", query, "--kind", kind).stdout.splitlines() if line.startswith("[m")]


def test_what_claude_code_writes_into_its_own_memory_is_found(box, claude):
    request = claude.ask("Hello")[0]
    folder = re.search(r"/[^\s`]+/memory\b", text_of(request["system"]) + text_of(request["messages"]))[0]
    note = "---\nname: kiosk\ndescription: What the browser tests need\n---\nStart the kiosk daemon first.\n"
    claude.ask("Remember that", script=[use("Write", file_path=f"{folder}/kiosk.md", content=note), say("Noted.")])
    [line] = wait_for(lambda: hits(box, "kiosk daemon", "memory_file"), pause=0.5)
    assert "claude-code's memory file kiosk.md" in line
    assert "Start the kiosk daemon first." in line


def test_a_commit_that_claude_code_makes_is_tied_to_its_session(box, claude):
    command = "git -c user.name=Ada -c user.email=ada@example.invalid commit --allow-empty -m 'Open the kiosk'"
    claude.ask("Commit it", script=[use("Bash", command=command), say("Committed.")])
    [line] = wait_for(lambda: hits(box, "kiosk", "commit"), pause=0.5)
    assert re.search(r"commit \w{7} by Ada, shop, session \w", box.cli("show", line.split()[0]).stdout)


def test_a_commits_reason_reaches_the_model_with_a_bug_report_that_does_not_name_it(box, claude):
    reason = "The carrier's gateway bans an account for a day after four attempts, so never raise the limit above 3."
    history = {
        "cart.py": "Add a percent discount to the cart\n\nMarketing wants codes for the spring sale.",
        "shipping.py": f"Stop retrying shipping label requests after 3 timeouts\n\n{reason}",
        "invoice.py": "Round the tax for each line\n\nThe auditors reconcile invoices line by line.",
        "README.md": "Describe how to run the tests",
    }
    for name, message in history.items():
        (box.project / name).write_text("pass\n")
        git(box.project, "add", name)
        git(box.project, "commit", "-qm", message)
    claude.ask("Hello")
    wait_for(lambda: hits(box, "tests", "commit"), pause=0.5)

    report = "Bug: shipping label requests fail after a few timeouts. The retrying stops too early. Please fix it."
    told = text_of(claude.ask(report)[0]["messages"])
    assert reason in told
    assert f"commit {git(box.project, 'rev-parse', 'HEAD~2')[:7]} by test" in told
    assert "auditors" not in told
    assert reason not in text_of(
        claude.ask("Make the page's footer dark blue, with a link to our blog.")[0]["messages"]
    )
