"""The real Claude Code, with only its language model scripted."""

import json
import subprocess
import uuid
from contextlib import closing

import pytest
from support.claude import files_holding, git
from support.claude_code import ClaudeCode
from support.model_server import asks_for_summary, say, text_of, use
from support.task import RUN, TEST


@pytest.fixture
def claude(box):
    with closing(ClaudeCode(box)) as claude:
        box.cli("install")
        yield claude


def injected(request):
    return text_of(request["messages"]).rpartition("<holdover-context>")[2].partition("</holdover-context>")[0]


def test_a_session_survives_compaction_and_a_new_one_gets_its_brief(box, claude):
    cart, key = box.project / "cart.py", str(uuid.uuid4())
    cart.write_text("def total(items):\n    return sum(items)\n")
    claude.ask(
        "Add a percent discount to the cart and test it. Don't add any dependencies. <private>quokka</private>",
        *("--session-id", key),
        script=[
            use("Read", file_path=str(cart)),
            use(
                "Edit",
                file_path=str(cart),
                old_string="def total",
                new_string="discounted = lambda p, c: p * (1 - c / 100)\ndef total",
            ),
            use("Write", file_path=str(box.project / "test_cart.py"), content=TEST),
            use("Bash", command=RUN),
            say("The rounding test still fails. Decimal is next."),
        ],
    )
    summary = claude.ask("/compact", "--resume", key)[-1]
    assert asks_for_summary(summary) and "Keep in the summary, word for word" in text_of(summary["messages"])

    after_compaction = injected(claude.ask("What is left?", "--resume", key)[0])
    new_session = injected(claude.ask("Hello")[0])
    for brief in (after_compaction, new_session):
        assert "## Session Recovery Context" in brief and "Add a percent discount" in brief
        assert f"Failing: `{RUN}` → FAIL: test_rounding" in brief and "AssertionError: 8.991" in brief
        assert "Files changed: cart.py, test_cart.py" in brief
    assert '- "Don\'t add any dependencies."' in after_compaction and "Decimal is next" in after_compaction
    assert "not an order" in new_session

    stored = box.events()
    assert "Imported 0 new events" in box.cli("import").stdout
    assert [e["body"]["name"] for e in stored if e["kind"] == "tool_call"] == ["Read", "Edit", "Write", "Bash"]
    assert len([e for e in stored if e["kind"] == "prompt"]) == 3
    assert not files_holding(box.home.path, "quokka")
    assert git(box.project, "status", "--porcelain", "--ignored").split() == ["??", "cart.py", "??", "test_cart.py"]


def test_mid_turn_compaction_and_a_subagent_get_the_instructions(box, claude):
    requests = claude.ask(
        "Look around. Use httpie, not curl.",
        *("--autocompact", "100000"),
        script=[
            use(
                "Agent", description="Look", prompt="SUBTASK", subagent_type="general-purpose", run_in_background=False
            ),
            say("Nothing here."),
            use("Bash", command="echo one"),
            use("Bash", command="echo two", input_tokens=99000),
        ],
    )
    assert "SUBTASK" in text_of(requests[1]["messages"]) and '"Use httpie, not curl."' in injected(requests[1])
    assert asks_for_summary(requests[-2])
    assert "Last tool call: Bash echo two" in injected(requests[-1])
    assert '"Use httpie, not curl."' in injected(requests[-1])


def test_a_killed_session_is_recovered(box, claude):
    script = [use("Bash", command="python3 -m unittest"), use("Bash", command="kill -9 $CLAUDE_PID")]
    with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
        claude.ask("Migrate the orders table to the new schema", script=script)
    brief = injected(claude.ask("Hello")[0])
    assert "Migrate the orders table" in brief and "`python3 -m unittest`" in brief


def test_a_rewound_turn_is_left_out(box, claude):
    key = str(uuid.uuid4())
    claude.ask("Add a discount to the cart", "--session-id", key)
    rows = map(json.loads, next(box.user.glob(f".claude/projects/*/{key}.jsonl")).read_text().splitlines())
    reply = [row["uuid"] for row in rows if row["type"] == "assistant"][-1]
    claude.ask("Always write it in Rust.", "--resume", key)
    claude.ask("Add a test", "--resume", key, "--resume-session-at", reply)
    brief = box.cli("brief", "--session", key).stdout
    assert "Add a test" in brief and "Add a discount" in brief and "Rust" not in brief
    assert box.json("instructions", "--session", key) == []


def test_a_message_typed_while_busy_and_a_reason_for_rejecting_are_instructions(box, claude):
    def on_permission(request):
        claude.type("never edit the vendor folder")
        return {"behavior": "deny", "message": "use httpie, not curl"}

    claude.converse("Fetch it", [use("Write", file_path=str(box.project / "a"), content="curl")], on_permission)
    assert {each["text"] for each in box.json("instructions")} == {
        "never edit the vendor folder",
        "use httpie, not curl",
    }
    assert len(box.events("prompt")) == 3
