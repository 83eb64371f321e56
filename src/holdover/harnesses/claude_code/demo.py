"""A made-up session, as the payloads that Claude Code would send."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from holdover.harnesses.claude_code.hooks import NAME
from holdover.harnesses.fields import object_at, text_at

__all__ = ["NAME", "injected", "play"]

_FAILURE = """Exit code 1
E       AssertionError: assert 8.991 == 8.99
FAILED tests/test_cart.py::test_rounds_to_cents - AssertionError: assert 8.991 == 8.99
1 failed, 11 passed in 0.21s"""
_TOTAL = "def total(cart):\n    return sum(PRICES[item] for item in cart)"
_DISCOUNT = "def total(cart, percent=0):\n    return apply_discount(sum(PRICES[item] for item in cart), percent)"
_TEST = 'def test_rounds_to_cents():\n    assert total(["mug"], percent=10) == 8.99'
_SUMMARY = "<summary>Percent discounts were added to shop/cart.py. Next, prices are to become Decimal.</summary>"


def play(project: Path, *, is_private: bool = True) -> Iterator[tuple[str, dict[str, Any]]]:
    """Create the project, and yield a caption and a payload for each step, up to the start after a compaction.

    A session that has held something private keeps no summary of its compaction, so only the other kind has one.
    """
    for name, text in (
        (".git/HEAD", "ref: refs/heads/discounts"),
        ("shop/cart.py", ""),
        ("shop/prices.py", ""),
        ("tests/test_cart.py", ""),
    ):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)

    def hook(name: str, **fields: Any) -> dict[str, Any]:
        return {"hook_event_name": name, "session_id": "demo", "cwd": str(project), **fields}

    def prompt(text: str) -> tuple[str, dict[str, Any]]:
        return f"user   {text}", hook("UserPromptSubmit", prompt=text)

    def tool(caption: str, name: str, error: str = "", **arguments: Any) -> tuple[str, dict[str, Any]]:
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": caption}
        return f"agent  {caption}", hook("PostToolUseFailure", error=error, **call) if error else hook(
            "PostToolUse", **call
        )

    steps = (
        ("Add apply_discount", "completed"),
        ("Round totals to cents", "in_progress"),
        ("Update the README", "pending"),
    )
    reply = "Discounts work, but floats leave totals a fraction of a cent off. Shall I switch prices to Decimal?"
    yield "       a session starts", hook("SessionStart", source="startup")
    yield prompt("Add percent discounts to the cart, with tests. Don't add any dependencies.")
    yield tool("reads shop/prices.py", "Read", file_path="shop/prices.py")
    yield tool("edits shop/cart.py", "Edit", file_path="shop/cart.py", old_string=_TOTAL, new_string=_DISCOUNT)
    yield tool("writes tests/test_cart.py", "Write", file_path="tests/test_cart.py", content=_TEST)
    yield tool("plans three steps", "TodoWrite", todos=[{"content": text, "status": status} for text, status in steps])
    yield tool("runs the linter", "Bash", command="uv run ruff check shop")
    yield tool("cannot find pytest", "Bash", "Exit code 127\nsh: pytest: command not found", command="pytest")
    yield tool("runs the tests; one fails", "Bash", _FAILURE, command="uv run pytest -q")
    rounding = {"file_path": "shop/cart.py", "old_string": "return total", "new_string": "return round(total, 3)"}
    yield tool("tries rounding", "Edit", **rounding)
    yield tool("runs the tests; it fails again", "Bash", _FAILURE, command="uv run pytest -q")
    yield f"agent  {reply}", hook("Stop", last_assistant_message=reply)
    aside = " <private>the shop's admin login is ada / tulip</private>" if is_private else ""
    yield prompt(f"yes, go on{aside}")
    yield "       the context is full, and is compacted", hook("PreCompact", trigger="auto")
    if not is_private:
        yield "       the harness sums it up", hook("PostCompact", trigger="auto", compact_summary=_SUMMARY)
    yield "       the session goes on", hook("SessionStart", source="compact")


def injected(answer: bytes) -> str:
    """Return the text for the agent from a hook's output."""
    return text_at(object_at(json.loads(answer or b"{}"), "hookSpecificOutput"), "additionalContext")
