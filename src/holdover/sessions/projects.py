"""Finds and creates projects.

A project is a repository. Its clones, their paths and its remote are aliases of one opaque id.
"""

import os
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from holdover import gitdir
from holdover.events import now
from holdover.sessions import clones, markers, masks, moves
from holdover.sessions.clones import Clone
from holdover.store import changes
from holdover.store.database import fact, new_uid, set_fact, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import project_aliases, projects, sessions
from holdover.workspace import Place, Workspaces

_SURVEYED = "projects_surveyed"
_FORMER = "name:"
"""The kind of alias for a name that a project had, and for the name and the global id of one that it absorbed."""
_OTHER_UIDS = "other_project_ids:"
_PATH = select(project_aliases.c.alias).where(
    project_aliases.c.project_id == projects.c.id, project_aliases.c.alias.startswith("path:")
)
_WITHOUT_ALIAS = select(projects.c.id).where(
    projects.c.name == bindparam("name"),
    ~select(project_aliases.c.alias)
    .where(project_aliases.c.project_id == projects.c.id, ~project_aliases.c.alias.startswith(_FORMER))
    .exists(),
)
_BY_ALIAS = Prepared(
    select(projects.c.id, projects.c.remote).join(project_aliases).where(project_aliases.c.alias == bindparam("alias"))
)
_NEW_ALIAS = upsert(project_aliases)
_POINT = Prepared(
    _NEW_ALIAS.on_conflict_do_update(index_elements=["alias"], set_={"project_id": _NEW_ALIAS.excluded.project_id})
)
_UPDATE = Prepared(update(projects).where(projects.c.id == bindparam("project")))
_BY_ID = Prepared(
    select(projects, _PATH.limit(1).scalar_subquery().label("path")).where(projects.c.id == bindparam("id"))
)


@dataclass(frozen=True, slots=True)
class Project:
    """A project as other stores and users know it."""

    uid: str
    name: str
    remote: str
    repository: str
    """One of its paths, if it has any."""


@dataclass(frozen=True, slots=True)
class _Match:
    """The project of a place, and what is new about the place."""

    project_id: int | None = None
    is_unchanged: bool = False
    """True if the clone is exactly as it was last seen."""
    earlier: Clone | None = None
    """The same clone as it was last seen."""
    moved_from: str = ""
    has_moved_away: bool = False
    """True for a folder that is gone, because the project has moved."""


def find(connection: Connection, place: Place) -> int | None:
    """Return the project of a place, without writing anything."""
    return _match(connection, place).project_id


def has_moved(connection: Connection, place: Place) -> bool:
    """True if a known repository has come to this place, and `ensure` has yet to take its sessions along."""
    return bool(_match(connection, place).moved_from)


def ensure(
    connection: Connection, place: Place, uid: str | None = None, *, at: int | None = None, name: str = ""
) -> int:
    """Return the project of a place, making it if it is new and following it if it has moved.

    `uid` and `name` are those that the project has in the store that it comes from.
    """
    project_id = connection.scalar(select(projects.c.id).where(projects.c.uid == uid)) if uid else None
    match = _Match(project_id) if project_id else _match(connection, place)
    if (project_id := match.project_id) is None:
        is_renamed = name not in ("", os.path.basename(place.repository))
        values = {"uid": uid or new_uid(), "name": name if is_renamed else _name_of(place), "remote": place.remote}
        project_id = int(connection.execute(insert(projects).values(values).returning(projects.c.id)).scalar_one())
    elif match.has_moved_away:
        return project_id
    elif place.remote:
        _change_remote(connection, project_id, place.remote)
    if not match.is_unchanged:
        _name_again(connection, project_id, place)
    if match.moved_from:
        _follow(connection, project_id, match.moved_from, place, at or now())
    for alias in _aliases(place):
        _POINT.run(connection, {"alias": alias, "project_id": project_id})
    if not match.is_unchanged and (clone := clones.seen_at(place, project_id)):
        clones.save(connection, clone, match.earlier)
    return project_id


def follow(connection: Connection, place: Place, at: int) -> bool:
    """Take along the sessions of a repository that has moved to this place. Return whether one has."""
    if moved := has_moved(connection, place):
        ensure(connection, place, at=at)
    return moved


def needs_survey(connection: Connection) -> bool:
    """True until `survey` has run on this store."""
    return fact(connection, _SURVEYED) is None


def survey(connection: Connection, workspaces: Workspaces) -> None:
    """Look once at the repositories that an earlier release knew only by path and remote.

    Their clones are noted, so that they can be followed from now on, and bare ones get their proper names.
    """
    known = select(project_aliases.c.alias, projects.c.id, projects.c.name).join(projects)
    for row in connection.execute(known.where(project_aliases.c.alias.startswith("path:"))).all():
        place = workspaces.locate(path := row.alias.removeprefix("path:"))
        if place.repository != path:
            continue
        if row.name == os.path.basename(path):
            _UPDATE.run(connection, {"project": row.id, "name": _name_of(place)})
        if find(connection, place) == row.id and (clone := clones.seen_at(place, row.id)):
            clones.save(connection, clone, None)
    set_fact(connection, _SURVEYED, "1")


def _match(connection: Connection, place: Place) -> _Match:
    """Find a place's project by its clone, its remote, its path or its name, in that order."""
    by_remote = _BY_ALIAS.first(connection, {"alias": f"remote:{place.remote}"}) if place.remote else None
    unchanged = clones.unchanged(connection, place)
    if unchanged and (not place.remote or (by_remote and by_remote.id == unchanged)):
        return _Match(unchanged, is_unchanged=True)
    known = clones.listing(connection) if place.fingerprint or place.is_plain_folder else []
    earlier = clones.recognise(known, place)
    if earlier and (by_remote.id == earlier.project_id if by_remote else _may_keep(connection, earlier, place)):
        return _Match(earlier.project_id, earlier=earlier, moved_from=_left_behind(earlier, place, known))
    if by_remote:
        return _Match(by_remote.id, earlier=earlier, moved_from=_former_path(connection, by_remote.id, place, known))
    if row := _BY_ALIAS.first(connection, {"alias": f"path:{place.repository}"}):
        # A folder that now holds a clone of something else is another project.
        is_other = bool(row.remote and place.remote and row.remote != place.remote)
        if not (is_other or earlier or _is_newcomer(connection, row.id, place, known)):
            return _Match(row.id)
    elif not (place.fingerprint or place.is_plain_folder) and (move := moves.last_from(connection, place.repository)):
        return _Match(move.project_id, has_moved_away=True)
    elif project_id := _by_masked_path(connection, place.repository):
        return _Match(project_id)
    # One that is known only by its name, from a source without paths, goes to the first repository of that name.
    by_name = connection.scalar(_WITHOUT_ALIAS, {"name": _name_of(place)}) if place.repository else None
    return _Match(by_name, earlier=earlier)


def _by_masked_path(connection: Connection, path: str) -> int | None:
    """Return the project that was at a path of which a part has been forgotten."""
    masked = masks.by_fingerprints(path, markers.forgotten_names(connection, 0))
    row = _BY_ALIAS.first(connection, {"alias": f"path:{masked}"}) if masked != path else None
    return int(row.id) if row else None


def _name_again(connection: Connection, project_id: int, place: Place) -> None:
    """Give a project whose name was forgotten its folder's name, once new work has recorded that folder again."""
    name, project = _name_of(place), described(connection, project_id)
    if name and project and masks.is_masked(project.name) and not masks.is_masked(place.repository + name):
        _UPDATE.run(connection, {"project": project_id, "name": name})


def _may_keep(connection: Connection, clone: Clone, place: Place) -> bool:
    """True if a clone stays with its project. With another remote it does not take along other clones or a team."""
    project = described(connection, clone.project_id)
    if project is None or not (project.remote and place.remote) or project.remote == place.remote:
        return True
    has_others = any(path != clone.repository and os.path.isdir(path) for path in paths(connection, clone.project_id))
    return not has_others and changes.share_of(connection, clone.project_id) is None


def _left_behind(earlier: Clone, place: Place, known: list[Clone]) -> str:
    """Return the path that a clone has moved from. Empty if its project still has a clone there."""
    there = (each for each in known if (each.project_id, each.repository) == (earlier.project_id, earlier.repository))
    if earlier.repository == place.repository or any(each.is_in_place for each in there):
        return ""
    return earlier.repository


def _former_path(connection: Connection, project_id: int, place: Place, known: list[Clone]) -> str:
    """Return the path that a clone had before clones were noted: one that is gone, and was used while it existed."""
    noted = {each.repository for each in known}
    if place.fingerprint is None or place.repository in noted:
        return ""
    made_at = place.fingerprint.made_at
    # A path that was masked only looks gone. Following it would write the forgotten name back.
    unnoted = (path for path in paths(connection, project_id) if path not in noted and not masks.is_masked(path))
    gone = (path for path in unnoted if not gitdir.common_dir_of(path))
    return next((path for path in gone if made_at < _last_used(connection, project_id, path)), "")


def _is_newcomer(connection: Connection, project_id: int, place: Place, known: list[Clone]) -> bool:
    """True if something else has taken the place of the project's repository at this path."""
    if before := [each for each in known if (each.project_id, each.repository) == (project_id, place.repository)]:
        return not any(clones.is_cloned_again(each, place) for each in before)
    if place.fingerprint is None or place.local_origin:
        return False
    # No clone was noted there. It was a plain folder, unless its sessions were on a branch.
    return 0 < _last_used(connection, project_id, place.repository) < place.fingerprint.made_at


def _last_used(connection: Connection, project_id: int, workspace: str) -> int:
    """Return when this store last recorded work on a branch in the workspace, or 0."""
    query = select(func.max(sessions.c.active_at)).where(
        sessions.c.project_id == project_id,
        sessions.c.workspace == workspace,
        sessions.c.origin == fact(connection, "origin"),
        sessions.c.branch.not_in(("", "HEAD")),
    )
    return connection.scalar(query) or 0


def _follow(connection: Connection, project_id: int, old: str, place: Place, at: int) -> None:
    """Move a project's path, its sessions and, if it was named after the folder, its name."""
    own = project_aliases.c.project_id == project_id
    connection.execute(delete(project_aliases).where(own, project_aliases.c.alias == f"path:{old}"))
    clones.relocate(connection, project_id, old, place.repository, at)
    is_tucked_in = gitdir.top_folder(place.repository) != place.repository
    old_name = gitdir.project_name(os.path.dirname(old) if is_tucked_in else old)
    renamed = update(projects).where(projects.c.id == project_id, projects.c.name == old_name)
    connection.execute(renamed.values(name=_name_of(place)))


def _change_remote(connection: Connection, project_id: int, remote: str) -> None:
    """Set a project's remote. A later clone of the one that it had, such as a template, is another project."""
    if _BY_ALIAS.first(connection, {"alias": f"remote:{remote}"}) is None:
        own = project_aliases.c.project_id == project_id
        connection.execute(delete(project_aliases).where(own, project_aliases.c.alias.startswith("remote:")))
    _UPDATE.run(connection, {"project": project_id, "remote": remote})


def paths(connection: Connection, project_id: int) -> list[str]:
    """List the folders of a project's clones, whether or not they are still there."""
    aliases = select(project_aliases.c.alias).where(project_aliases.c.project_id == project_id)
    found = (alias.removeprefix("path:") for alias in connection.scalars(aliases) if alias.startswith("path:"))
    return [path for path in found if not masks.is_masked(path)]


def _name_of(place: Place) -> str:
    """Return the name for a new project. That of a folder which cannot be looked at follows from its path."""
    path = (place.repository or place.remote).removesuffix("/.bare")
    return place.name or os.path.basename(path).removesuffix(".git") or os.path.basename(path)


def named(connection: Connection, name: str) -> int | None:
    """Return the id of the project with this global id, or else of the most recently active one of that name.

    Failing both, it is that of the project which had the name before it was renamed or merged.
    """
    active = select(func.max(sessions.c.active_at)).where(sessions.c.project_id == projects.c.id).scalar_subquery()
    query = select(projects.c.id).where((projects.c.name == name) | (projects.c.uid == name))
    found: int | None = connection.scalar(
        query.order_by(func.coalesce(active, 0).desc(), projects.c.id.desc()).limit(1)
    )
    if found is None and (former := _BY_ALIAS.first(connection, {"alias": _FORMER + name})):
        return int(former.id)
    return found


def all_named(connection: Connection, name: str) -> list[Project]:
    """List the projects that have this name now."""
    ids = connection.scalars(select(projects.c.id).where(projects.c.name == name).order_by(projects.c.id)).all()
    return [project for project_id in ids if (project := described(connection, project_id))]


def rename(connection: Connection, project_id: int, name: str) -> None:
    """Set a project's name, and keep the old one as an alias for the clients that go on sending it."""
    old = connection.execute(select(projects.c.name).where(projects.c.id == project_id)).scalar_one()
    _POINT.run(connection, {"alias": _FORMER + old, "project_id": project_id})
    release_name(connection, name)
    _UPDATE.run(connection, {"project": project_id, "name": name})


def release_name(connection: Connection, name: str) -> None:
    """Stop a former name from finding its project, so that another can have it."""
    connection.execute(delete(project_aliases).where(project_aliases.c.alias == _FORMER + name))


def absorb(connection: Connection, source_id: int, target_id: int) -> None:
    """Delete a project that has no records left, and let all by which it was found lead to another."""
    source, target = described(connection, source_id), described(connection, target_id)
    assert source is not None and target is not None
    moves.transfer(connection, source_id, target_id)
    own = project_aliases.c.project_id == source_id
    connection.execute(update(project_aliases).where(own).values(project_id=target_id))
    for name in {source.name, source.uid} - {target.name}:
        _POINT.run(connection, {"alias": _FORMER + name, "project_id": target_id})
    for uid in (source.uid, *other_uids(connection, source.uid)):
        note_other_uid(connection, target_id, uid)
    if not target.remote:
        _UPDATE.run(connection, {"project": target_id, "remote": source.remote})
    connection.execute(delete(projects).where(projects.c.id == source_id))


def ensure_named(connection: Connection, name: str) -> int:
    """Return the id of the project of this name, creating it if it is new. It serves sources that know no folder."""
    values = {"uid": new_uid(), "name": name, "remote": ""}
    return named(connection, name) or int(
        connection.execute(insert(projects).values(values).returning(projects.c.id)).scalar_one()
    )


def described(connection: Connection, project_id: int | None) -> Project | None:
    """Return the project with this local id, if there is one."""
    row = _BY_ID.first(connection, {"id": project_id}) if project_id else None
    return Project(row.uid, row.name, row.remote, (row.path or "").removeprefix("path:")) if row else None


def note_other_uid(connection: Connection, project_id: int | None, uid: str) -> None:
    """Note a global id that the project has in an export, or had before a merge. Its rules' ids follow from that."""
    project = described(connection, project_id)
    if project and uid != project.uid and uid not in (known := other_uids(connection, project.uid)):
        set_fact(connection, _OTHER_UIDS + project.uid, "\n".join([*known, uid]))


def other_uids(connection: Connection, uid: str) -> list[str]:
    """Return the global ids that `note_other_uid` has noted for the project with this one."""
    return (fact(connection, _OTHER_UIDS + uid) or "").splitlines()


def exported(connection: Connection, project_id: int | None) -> dict[str, str]:
    """Return the fields by which a record of an export names its project."""
    if (project := described(connection, project_id)) is None:
        return {}
    where = {"repository": project.repository, "remote": project.remote}
    return {"project": project.uid, "project_name": project.name, **where}


def adopt(connection: Connection, project: Project) -> int:
    """Return the local id of a project from an export, creating the project if it is new."""
    if project.repository or project.remote:
        return ensure(connection, Place("", project.repository, project.remote), project.uid, name=project.name)
    if merged := _BY_ALIAS.first(connection, {"alias": _FORMER + project.uid}):
        return int(merged.id)
    connection.execute(upsert(projects).values(uid=project.uid, name=project.name, remote="").on_conflict_do_nothing())
    return int(connection.execute(select(projects.c.id).where(projects.c.uid == project.uid)).scalar_one())


def uids(connection: Connection) -> dict[int, str]:
    """Map each project's local id to its global id."""
    return {row.id: row.uid for row in connection.execute(select(projects.c.id, projects.c.uid))}


def _aliases(place: Place) -> list[str]:
    return [f"{kind}:{value}" for kind, value in (("remote", place.remote), ("path", place.repository)) if value]
