"""Ties each revert to the commit that it reverts."""

from dataclasses import replace

from sqlalchemy import Connection

from holdover.analysis import commit_messages
from holdover.memory import saving
from holdover.store import commits, memories
from holdover.store.memories import REVERTS, Memory


def tie(connection: Connection, project_id: int) -> None:
    """Bring `reverts` and `reverted_by` in the details of a project's commits up to date, and link the two."""
    stored = sorted(commits.of_project(connection, project_id), key=lambda commit: commit.created_at)
    ties: dict[int, dict[str, str]] = {commit.id: {} for commit in stored}
    # The latest first, since a revert that was reverted leaves its target in force.
    for place, commit in reversed(list(enumerate(stored))):
        if target := _target(commit, stored, place):
            memories.link(connection, commit.uid, target.uid, REVERTS)
            ties[commit.id]["reverts"] = target.source_id or ""
            if "reverted_by" not in ties[commit.id]:
                ties[target.id].setdefault("reverted_by", commit.source_id or "")
    for commit in stored:
        details = {name: value for name, value in commit.details.items() if name not in ("reverts", "reverted_by")}
        if (details := details | ties[commit.id]) != commit.details:
            saving.change(connection, commit, replace(commit, details=details))


def _target(commit: Memory, stored: list[Memory], place: int) -> Memory | None:
    """Return what a commit reverts. After a rebase or a squash its hash leads nowhere, and its subject has to do."""
    if prefix := commit_messages.reverted_hash(commit.content):
        named = (each for each in stored if each is not commit and (each.source_id or "").startswith(prefix))
        if target := next(named, None):
            return target
    if subject := commit_messages.reverted_subject(commit.content):
        return next(
            (each for each in reversed(stored[:place]) if commit_messages.subject(each.content) == subject), None
        )
    return None
