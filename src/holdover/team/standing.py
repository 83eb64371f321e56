"""How this home stands with its team, for `status` and `doctor`. It asks no server."""

from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from holdover.sessions import projects
from holdover.store import changes
from holdover.store.database import fact
from holdover.team import link
from holdover.words import counted

PROBLEM = "team problem"
"""The fact that says why the last exchange with the server failed."""


def of(connection: Connection, home: Path) -> dict[str, Any] | None:
    if (found := link.load(home)) is None:
        return None
    shown = []
    for share in changes.shared(connection, changes.shares.c.level != "served"):
        project, counts = projects.described(connection, share.project_id), changes.outbox(connection, share)
        about = {"project": project.name if project else "", "repository": share.repository, "shares": share.level}
        shown.append(about | {"waiting": counts.pop("", 0), "refused": counts})
    return {"url": found.url, "member": found.member, "problem": fact(connection, PROBLEM) or None, "projects": shown}


def on_the_way(standing: dict[str, Any] | None) -> int:
    """None while the server is away, so that nothing local waits for it."""
    return sum(project["waiting"] for project in standing["projects"]) if standing and not standing["problem"] else 0


def problems(standing: dict[str, Any] | None) -> list[str]:
    if not standing:
        return []
    refusals = (
        f"{counted(count, 'record')} of {project['repository']} could not be sent ({why}). `holdover sync` retries."
        for project in standing["projects"]
        for why, count in project["refused"].items()
    )
    return [*filter(None, [standing["problem"]]), *refusals]
