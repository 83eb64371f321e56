"""Reports the state of this home's sharing, for `status` and `doctor`. It asks no server."""

from pathlib import Path
from typing import TypedDict

from sqlalchemy import Connection

from holdover.sessions import projects
from holdover.store import changes
from holdover.store.database import fact
from holdover.team import link
from holdover.text.words import counted

PROBLEM = "team problem"
"""The fact that says why the last exchange with the server failed."""
LAST_URL = "team url"
"""The fact that says with which server, and as whom, the projects are shared."""


class Project(TypedDict):
    """One shared project, with how many of its records wait to be sent."""

    project: str
    repository: str
    shares: str
    waiting: int
    refused: dict[str, int]
    """How many, for each reason."""


class TeamStatus(TypedDict):
    """The home's server, its last problem with it, and the shared projects."""

    url: str
    member: str
    problem: str | None
    projects: list[Project]


def of(connection: Connection, home: Path) -> TeamStatus | None:
    """Return the home's team status, or None if it is not connected."""
    if (found := link.load(home)) is None:
        return None
    shown = []
    for share in changes.shared(connection, changes.shares.c.level != "served"):
        project, counts = projects.described(connection, share.project_id), changes.outbox(connection, share)
        name, waiting = project.name if project else "", counts.pop("", 0)
        shown.append(
            Project(project=name, repository=share.repository, shares=share.level, waiting=waiting, refused=counts)
        )
    return {"url": found.url, "member": found.member, "problem": fact(connection, PROBLEM) or None, "projects": shown}


def on_the_way(status: TeamStatus | None) -> int:
    """Count the records that wait to be sent. It is 0 while the server is away, so that nothing local waits for it."""
    return sum(project["waiting"] for project in status["projects"]) if status and not status["problem"] else 0


def problems(status: TeamStatus | None) -> list[str]:
    """List, as sentences, the last failure and each reason for which records were refused."""
    if not status:
        return []
    refusals = (
        f"{counted(count, 'record')} of {project['repository']} could not be sent ({why}). `holdover sync` retries."
        for project in status["projects"]
        for why, count in project["refused"].items()
    )
    return [*filter(None, [status["problem"]]), *refusals]
