"""Supports Claude Code: where its settings and transcripts are, and what is installed there."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from holdover.harnesses import lifecycle, memory_files
from holdover.harnesses.base import Harness, Obstacle, folder, is_installed
from holdover.harnesses.claude_code import forks, hooks, transcript
from holdover.harnesses.installing import Component, Launch, jsonfile

# A longer path is cut and given a hash, so that its folder cannot be told from its neighbours'.
_LONGEST_NAME = 200


def _folder() -> Path:
    return folder("CLAUDE_CONFIG_DIR", "~/.claude")


def settings_file() -> Path:
    return _folder() / "settings.json"


def _components(launch: Launch) -> list[Component]:
    return [
        jsonfile.hooks(settings_file(), launch, hooks.TIMEOUTS, strict=True, before=hooks.BEFORE_SHELL),
        jsonfile.server(folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json", launch, strict=True, type="stdio"),
    ]


def _obstacles() -> Iterator[Obstacle]:
    if jsonfile.setting(settings_file(), "disableAllHooks"):
        yield Obstacle(f"disableAllHooks is set in {settings_file()}", "Remove it.")


def _memory_files(folders: Sequence[str]) -> Iterator[memory_files.MemoryFile]:
    """Yield the project's auto-memory. It lies beside the transcripts, in a folder that is named after the path."""
    for name in dict.fromkeys(re.sub(r"[^a-zA-Z0-9]", "-", path) for path in folders):
        if len(name) <= _LONGEST_NAME:
            yield from memory_files.in_folder(_folder() / "projects" / name / "memory", "**/*.md")


HARNESS = Harness(
    name=hooks.NAME,
    parse=hooks.parse,
    reply=hooks.reply,
    probe=lifecycle.probe,
    is_present=lambda: is_installed(_folder(), "claude"),
    components=_components,
    obstacles=_obstacles,
    history=lambda: _folder().glob("projects/**/*.jsonl"),
    recognises=transcript.recognises,
    reader=transcript.TranscriptReader,
    companions=transcript.companions,
    possible_parents=forks.transcripts_beside,
    instruction_files=lambda: [["CLAUDE.md"], [".claude/CLAUDE.md"], ["CLAUDE.local.md"], [_folder() / "CLAUDE.md"]],
    memory_files=_memory_files,
    session_variable="CLAUDE_CODE_SESSION_ID",
    project_variable="CLAUDE_PROJECT_DIR",
)
