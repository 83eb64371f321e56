"""Reads Codex's memory, which is one file for all projects, with a block for each group of tasks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from holdover import gitdir
from holdover.harnesses.memory_files import MemoryFile, in_folder

_BLOCK = re.compile(r"(?m)^(?=# Task Group:)")
_FOLDER = re.compile(r"\bcwd=`?(/[^;,()`\n]{0,1000})")
_THREAD = re.compile(r"\bthread_id=([\w-]{1,100})")
# These lead Codex to its other files, and say nothing.
_POINTERS = re.compile(r"(?m)^(?:applies_to:.*|#+ rollout_summary_files|- .*\brollout_path=.*)\n?")


def blocks_about(home: Path, folders: Sequence[str]) -> Iterator[MemoryFile]:
    """Yield the blocks that apply to one of the folders, or to a folder within one."""
    for file in in_folder(home / "memories", "MEMORY.md"):
        for block in _BLOCK.split(file.text):
            about = tuple(path.strip() for path in _FOLDER.findall(block))
            if any(gitdir.is_within(path, folder) for path in about for folder in folders):
                threads = tuple(_THREAD.findall(block))
                yield replace(file, text=_POINTERS.sub("", block), retells=threads, about=about)
