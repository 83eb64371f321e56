"""Remembers the commands that really build, test and lint a project: those that have passed most often of late."""

import hashlib
from collections import Counter

from holdover.analysis.commands.project_commands import project_commands
from holdover.analysis.commands.result import Call
from holdover.forgetting import relearn
from holdover.learning.writer import DerivedWriter
from holdover.store import memories
from holdover.store.memories import KNOW_HOW
from holdover.store.schema import findings
from holdover.text.quoting import escape
from holdover.workspace import other_worktree

_RECENT_RUNS = 30


def learn(writer: DerivedWriter, call: Call) -> None:
    """Count a passing call's commands, and store each that now leads for its purpose."""
    if not writer.session.project_id:
        return
    # The session may have left the worktree in which it ran the command, and the command must not depend on that.
    worktree = other_worktree(writer.workspaces, writer.session.workspace, call.event.cwd) if call.passed else ""
    roots = (worktree, *writer.session.roots) if worktree else writer.session.roots
    for purpose, command in project_commands(call, roots).items():
        kind, key = purpose.lower(), hashlib.blake2b(command.encode(), digest_size=10).hexdigest()
        writer.record_finding(call.event, kind, key)
        recent = writer.connection.execute(writer.findings(findings.c.kind == kind).limit(_RECENT_RUNS)).all()
        counts = Counter[str]()
        for age, row in enumerate(recent):
            counts[row.key] += round(1000 * 0.9**age)
        uid = writer.uid_in_project(KNOW_HOW, purpose)
        uid = relearn.current_uid(writer.connection, uid)
        content, old = f"{purpose} with `{escape(command)}`", memories.named(writer.connection, uid)
        if counts.most_common(1)[0][0] == key and (old is None or old.content != content):
            fields = {"type": "procedure", "source_type": KNOW_HOW, "importance": 0.85}
            writer.keep(writer.draft(uid, content, call.event.at, **fields), [call.event])
