"""A project is a repository. Its paths and its remote are aliases of one opaque id."""

import os

from sqlalchemy import Connection, insert, select, update

from holdover.store.database import new_uid, upsert
from holdover.store.schema import project_aliases, projects
from holdover.workspace import Place


def find(connection: Connection, place: Place) -> int | None:
    for alias in _aliases(place):
        query = select(projects.c.id, projects.c.remote).join(project_aliases).where(project_aliases.c.alias == alias)
        row = connection.execute(query).first()
        # A folder that now holds a clone of something else is another project.
        if row and not (row.remote and place.remote and row.remote != place.remote):
            return int(row.id)
    return None


def ensure(connection: Connection, place: Place, uid: str | None = None) -> int:
    """`uid` is the id that the project has in the store that it comes from."""
    project_id = connection.scalar(select(projects.c.id).where(projects.c.uid == uid)) if uid else None
    project_id = project_id or find(connection, place)
    if project_id is None:
        values = {"uid": uid or new_uid(), "name": os.path.basename(place.repository), "remote": place.remote}
        project_id = int(connection.execute(insert(projects).values(values).returning(projects.c.id)).scalar_one())
    elif place.remote:
        connection.execute(update(projects).where(projects.c.id == project_id).values(remote=place.remote))
    for alias in _aliases(place):
        statement = upsert(project_aliases).values(alias=alias, project_id=project_id)
        connection.execute(statement.on_conflict_do_update(index_elements=["alias"], set_={"project_id": project_id}))
    return project_id


def uids(connection: Connection) -> dict[int, str]:
    return {row.id: row.uid for row in connection.execute(select(projects.c.id, projects.c.uid))}


def _aliases(place: Place) -> list[str]:
    return [f"{kind}:{value}" for kind, value in (("remote", place.remote), ("path", place.repository)) if value]
