"""Keeps agents from undoing what a person wrote or pinned, and words the refusal."""

import shlex

from holdover.access.callers import Caller
from holdover.errors import ForbiddenError
from holdover.store.memories import Memory

AGENT_LABEL = "saved by an agent"
_QUOTED_CHARS = 300


def refusal(what: str, command: str) -> ForbiddenError:
    """Return the error that tells an agent what it may not do, and what the user can run instead."""
    return ForbiddenError(
        f"{what} Nothing was changed. If the user wants this, ask them to run in a terminal of their own: {command}"
    )


def check_may_change(caller: Caller, memory: Memory, verb: str, command: str = "holdover ui") -> None:
    """Refuse a caller other than a person who would `verb` a memory that a person wrote or pinned."""
    if memory.is_protected and not caller.person:
        whose = "is the user's own" if memory.by_person else "was pinned by the user"
        raise refusal(f"{memory.alias} {whose}, and an agent cannot {verb} it.", command)


def remember_command(memory: Memory, *options: str) -> str:
    """Return the command with which a person saves this memory, quoted for a shell. A long text is left to them."""
    is_short = len(memory.content) <= _QUOTED_CHARS and memory.content.isprintable()
    words = ["holdover", "remember", *options, "--type", memory.type]
    if memory.pinned:
        words.append("--pin")
    if memory.project_id is None:
        words.append("--user")
    if memory.content.startswith("-"):
        words.append("--")
    return shlex.join([*words, memory.content if is_short else "TEXT"])
