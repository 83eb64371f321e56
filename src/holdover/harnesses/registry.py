"""The harnesses that Holdover knows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from holdover.errors import HoldoverError
from holdover.harnesses import claude_code, codex, cursor, gemini_cli, openclaw, opencode, vscode, windsurf
from holdover.harnesses.base import Harness

HARNESSES = {
    harness.name: harness
    for harness in (
        claude_code.HARNESS,
        codex.HARNESS,
        gemini_cli.HARNESS,
        cursor.HARNESS,
        windsurf.HARNESS,
        opencode.HARNESS,
        openclaw.HARNESS,
        vscode.HARNESS,
    )
}


def harness_named(name: str) -> Harness:
    if name not in HARNESSES:
        raise HoldoverError(f"there is no harness {name[:40]!r}. Known: {', '.join(HARNESSES)}.")
    return HARNESSES[name]


def sender(installed_for: Harness, payload: dict[str, Any], environment: Mapping[str, str]) -> Harness:
    """Return the harness that really sent a payload.

    Some harnesses run the hooks in Claude Code's settings as well as their own.
    """
    if installed_for is not claude_code.HARNESS:
        return installed_for
    return next((harness for harness in HARNESSES.values() if harness.sent(payload, environment)), installed_for)


def withdraw_context(state: Path) -> None:
    """Empty every copy of a hand-over that a harness keeps in the state folder. One may quote what is now erased."""
    for harness in HARNESSES.values():
        harness.withdraw_context(state)
