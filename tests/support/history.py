"""Makes commits with real git, and looks at what a rig has read of them."""

import os
import subprocess
import uuid

from support.claude import git

from holdover.events import DAY, SECOND
from holdover.store import memories, schema


def commit(rig, message, path="cart.py", *options, at=None, folder=None, author="Ada Lovelace"):
    """Change a file and commit it, by default two seconds on by the rig's clock. Return the hash."""
    folder = folder or rig.project
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(uuid.uuid4().hex)
    git(folder, "add", "-A")
    return dated_git(rig, "commit", "-q", "-F", "-", *options, at=at, folder=folder, author=author, message=message)


def dated_git(rig, *arguments, at=None, folder=None, author="Ada Lovelace", message=""):
    """Run a git command that commits, and return the new head's hash."""
    rig.time += 2 * SECOND
    date, folder = f"@{(at or rig.time) // SECOND} +0000", folder or rig.project
    rig.time += 2 * SECOND
    environment = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    identity = ["-c", f"user.name={author}", "-c", "user.email=ada@example.invalid"]
    command = ["git", *identity, *arguments]
    subprocess.run(command, cwd=folder, env=environment, input=message.encode(), check=True, capture_output=True)
    return git(folder, "rev-parse", "HEAD").strip()


def days_ago(rig, days):
    return rig.time - days * DAY


def visit(rig, cwd=None):
    """Start a new session, which has the project's history read."""
    chat = rig.chat(uuid.uuid4().hex, cwd)
    chat.start()
    rig.run_jobs()
    return chat


def stored(rig, kind="commit"):
    """Return the stored records of a kind, without the empty commit with which a rig's repository starts."""
    with rig.services.database.read() as connection:
        return [each for each in memories.where(connection, schema.memories.c.kind == kind) if each.content != "start"]


def texts(rig, kind="commit"):
    return [each.content for each in stored(rig, kind)]
