"""Supports Gemini CLI: where its settings and chats are, and what is installed there."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from holdover import gitdir
from holdover.harnesses import lifecycle, memory_files
from holdover.harnesses.base import Harness, Obstacle, folder, is_installed
from holdover.harnesses.gemini_cli import hooks, transcript
from holdover.harnesses.installing import HOOK_SIGNATURE, Component, Launch, jsonfile


def _folder() -> Path:
    return folder("GEMINI_CLI_HOME", "~") / ".gemini"


def _components(launch: Launch) -> list[Component]:
    path = _folder() / "settings.json"
    return [
        jsonfile.hooks(path, launch, hooks.TIMEOUTS_MS, strict=False, before=hooks.BEFORE_SHELL),
        jsonfile.server(path, launch),
    ]


def _obstacles() -> Iterator[Obstacle]:
    path = _folder() / "settings.json"
    if jsonfile.setting(path, "hooksConfig", "enabled") is False:
        yield Obstacle(f"hooksConfig.enabled is false in {path}", "Remove it.")
    if HOOK_SIGNATURE in str(jsonfile.setting(path, "hooksConfig", "disabled")):
        yield Obstacle(f"Holdover's hook is listed in hooksConfig.disabled in {path}", "Remove it from that list.")


def _memory_files(folders: Sequence[str]) -> Iterator[memory_files.MemoryFile]:
    """Yield the project's private memory. It lies beside the chats, in a folder that names the project's root."""
    for memory in _folder().glob("tmp/*/memory"):
        root = gitdir.read(str(memory.parent), ".project_root").strip()
        if root in folders:
            yield from memory_files.in_folder(memory)


HARNESS = Harness(
    name=hooks.NAME,
    parse=hooks.parse,
    reply=hooks.reply,
    probe=lifecycle.probe,
    is_present=lambda: is_installed(_folder(), "gemini"),
    components=_components,
    obstacles=_obstacles,
    history=lambda: (path for path in _folder().glob("tmp/*/chats/**/*") if path.suffix in (".json", ".jsonl")),
    recognises=transcript.recognises,
    reader=transcript.TranscriptReader,
    read_store=transcript.read_document,
    memory_files=_memory_files,
    shell_variable="GEMINI_CLI",
    instruction_files=lambda: [["GEMINI.md"], [_folder() / "GEMINI.md"]],
)
