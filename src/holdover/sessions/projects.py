"""A project is a repository. Its paths and its remote are aliases of one opaque id."""

import os
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, insert, select, update

from holdover.store.database import new_uid, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import project_aliases, projects, sessions
from holdover.workspace import Place

_PATH = select(project_aliases.c.alias).where(
    project_aliases.c.project_id == projects.c.id, project_aliases.c.alias.startswith("path:")
)
_WITHOUT_ALIAS = select(projects.c.id).where(
    projects.c.name == bindparam("name"),
    ~select(project_aliases.c.alias).where(project_aliases.c.project_id == projects.c.id).exists(),
)
_BY_ALIAS = Prepared(
    select(projects.c.id, projects.c.remote).join(project_aliases).where(project_aliases.c.alias == bindparam("alias"))
)
_NEW_ALIAS = upsert(project_aliases)
_POINT = Prepared(
    _NEW_ALIAS.on_conflict_do_update(index_elements=["alias"], set_={"project_id": _NEW_ALIAS.excluded.project_id})
)
_UPDATE = Prepared(update(projects).where(projects.c.id == bindparam("project")))
_BY_ID = select(projects, _PATH.limit(1).scalar_subquery().label("path")).where(projects.c.id == bindparam("id"))


@dataclass(frozen=True, slots=True)
class Project:
    uid: str
    name: str
    remote: str
    repository: str
    """One of its paths, if it has any."""


def find(connection: Connection, place: Place) -> int | None:
    for alias in _aliases(place):
        row = _BY_ALIAS.first(connection, {"alias": alias})
        # A folder that now holds a clone of something else is another project.
        if row and not (row.remote and place.remote and row.remote != place.remote):
            return int(row.id)
    # One that is known only by its name, from a source without paths, goes to the first repository of that name.
    found: int | None = connection.scalar(_WITHOUT_ALIAS, {"name": os.path.basename(place.repository)})
    return found if place.repository else None


def ensure(connection: Connection, place: Place, uid: str | None = None) -> int:
    """`uid` is the id that the project has in the store that it comes from."""
    project_id = connection.scalar(select(projects.c.id).where(projects.c.uid == uid)) if uid else None
    project_id = project_id or find(connection, place)
    if project_id is None:
        name = os.path.basename(place.repository or place.remote)
        values = {"uid": uid or new_uid(), "name": name, "remote": place.remote}
        project_id = int(connection.execute(insert(projects).values(values).returning(projects.c.id)).scalar_one())
    elif place.remote:
        _UPDATE.run(connection, {"project": project_id, "remote": place.remote})
    for alias in _aliases(place):
        _POINT.run(connection, {"alias": alias, "project_id": project_id})
    return project_id


def named(connection: Connection, name: str) -> int | None:
    """By its global id, or else the most recently active of that name."""
    active = select(func.max(sessions.c.active_at)).where(sessions.c.project_id == projects.c.id).scalar_subquery()
    query = select(projects.c.id).where((projects.c.name == name) | (projects.c.uid == name))
    found: int | None = connection.scalar(
        query.order_by(func.coalesce(active, 0).desc(), projects.c.id.desc()).limit(1)
    )
    return found


def ensure_named(connection: Connection, name: str) -> int:
    """For a source that knows a project's name and no folder."""
    values = {"uid": new_uid(), "name": name, "remote": ""}
    return named(connection, name) or int(
        connection.execute(insert(projects).values(values).returning(projects.c.id)).scalar_one()
    )


def described(connection: Connection, project_id: int | None) -> Project | None:
    row = connection.execute(_BY_ID, {"id": project_id}).first() if project_id else None
    return Project(row.uid, row.name, row.remote, (row.path or "").removeprefix("path:")) if row else None


def exported(connection: Connection, project_id: int | None) -> dict[str, str]:
    """The fields by which a record of an export names it."""
    if (project := described(connection, project_id)) is None:
        return {}
    where = {"repository": project.repository, "remote": project.remote}
    return {"project": project.uid, "project_name": project.name, **where}


def adopt(connection: Connection, project: Project) -> int:
    """Takes over a project from an export."""
    if project.repository or project.remote:
        return ensure(connection, Place("", project.repository, project.remote), project.uid)
    connection.execute(upsert(projects).values(uid=project.uid, name=project.name, remote="").on_conflict_do_nothing())
    return int(connection.execute(select(projects.c.id).where(projects.c.uid == project.uid)).scalar_one())


def uids(connection: Connection) -> dict[int, str]:
    return {row.id: row.uid for row in connection.execute(select(projects.c.id, projects.c.uid))}


def _aliases(place: Place) -> list[str]:
    return [f"{kind}:{value}" for kind, value in (("remote", place.remote), ("path", place.repository)) if value]
