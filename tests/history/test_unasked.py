"""What a prompt is handed of commits and memory files."""

import re
from pathlib import Path

import pytest
from support.claude import context
from support.history import commit, dated_git, visit

pytestmark = pytest.mark.usefixtures("with_history")

REASON = "Stop retrying shipping label requests after 3 timeouts. The carrier's gateway bans us after four attempts."
REPORT = "Bug: shipping label requests fail after a few timeouts. The retrying stops too early."


@pytest.fixture
def other_commits(rig):
    for message in ("Add a discount to the cart", "Round the tax for each line", "Describe how to run the tests"):
        commit(rig, message)


def test_a_reverted_commit_is_handed_over_as_reverted(rig, other_commits):
    name = commit(rig, REASON)
    revert = dated_git(rig, "revert", "--no-edit", "HEAD")
    told = visit(rig).prompt(REPORT)
    assert f"commit {revert[:7]} by Ada Lovelace, which reverts {name[:7]}" in told
    assert f"commit {name[:7]}" not in told.partition(f"commit {revert[:7]}")[0]


def test_a_memory_file_is_handed_to_another_harness_and_not_to_its_owner(rig, other_commits):
    folder = Path.home() / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", str(rig.project)) / "memory"
    folder.mkdir(parents=True)
    (folder / "shipping.md").write_text(REASON)
    assert "gateway" not in visit(rig).prompt(REPORT)
    payload = {"session_id": "c1", "cwd": str(rig.project), "hook_event_name": "UserPromptSubmit", "prompt": REPORT}
    told = context(rig.send(payload, harness="codex"))
    assert "claude-code's memory file shipping.md" in told
    assert "gateway bans us" in told
