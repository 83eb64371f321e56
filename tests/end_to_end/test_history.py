"""Commits and memory files with the real Claude Code, of which only the language model is scripted."""

import re
from contextlib import closing

import pytest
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
