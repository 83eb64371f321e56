"""Tracks each project's clones on this machine, so that a repository is recognised after a rename or a move."""

import hashlib
import os
import re
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, select, update

from holdover import gitdir
from holdover.events import LOCAL_OWNER
from holdover.gitdir import Fingerprint
from holdover.sessions import moves
from holdover.sessions.moves import Move
from holdover.store.database import upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import checkpoints, project_aliases, sessions, tokens
from holdover.workspace import Place

_ALIAS = re.compile(r"(?s)clone:(\d+(?:-\d+){2,}):(\w*):(/.*)")
_EXACT = Prepared(select(project_aliases.c.project_id).where(project_aliases.c.alias == bindparam("alias")))
_ALL = Prepared(select(project_aliases).where(project_aliases.c.alias > "clone:", project_aliases.c.alias < "clone;"))


@dataclass(frozen=True, slots=True)
class Clone:
    """A repository as it was last seen. It is stored as an alias of its project."""

    project_id: int
    repository: str
    fingerprint: Fingerprint
    origin: str
    """A digest of the path that it was cloned from, if that is on this machine."""

    @property
    def alias(self) -> str:
        return f"clone:{self.fingerprint}:{self.origin}:{self.repository}"

    @property
    def is_in_place(self) -> bool:
        """True if it is still where it was last seen."""
        return self.fingerprint.is_same(gitdir.fingerprint(self.repository))


def seen_at(place: Place, project_id: int) -> Clone | None:
    """Describe the clone that is at a place now, if there is one."""
    if place.fingerprint is None:
        return None
    origin = hashlib.sha256(place.local_origin.encode()).hexdigest()[:16] if place.local_origin else ""
    return Clone(project_id, place.repository, place.fingerprint, origin)


def unchanged(connection: Connection, place: Place) -> int | None:
    """Return the project of a clone that is exactly as it was last seen, which is the usual case."""
    clone = seen_at(place, 0)
    project_id: int | None = _EXACT.scalar(connection, {"alias": clone.alias}) if clone else None
    return project_id


def listing(connection: Connection) -> list[Clone]:
    """List the clones of all projects."""
    rows = ((row.project_id, _ALIAS.fullmatch(row.alias)) for row in _ALL.run(connection))
    return [Clone(project, parts[3], Fingerprint.parse(parts[1]), parts[2]) for project, parts in rows if parts]


def recognise(known: list[Clone], place: Place) -> Clone | None:
    """Return the known clone that is now at this place, wherever it was before."""
    if (found := place.fingerprint) is None:
        return None
    same = [each for each in known if gitdir.is_same_clone(each.fingerprint, each.repository, found, place.repository)]
    return max(
        same, key=lambda each: (found.is_same(each.fingerprint), each.repository == place.repository), default=None
    )


def is_cloned_again(earlier: Clone, place: Place) -> bool:
    """True if a clone of a local repository was deleted, and the same one was cloned into its place."""
    clone = seen_at(place, earlier.project_id)
    if clone is None or not clone.origin or clone.origin != earlier.origin:
        return False
    return not gitdir.was_renamed(earlier.fingerprint, earlier.repository)


def save(connection: Connection, clone: Clone, earlier: Clone | None) -> None:
    """Store a clone in place of what was known of it. The original of a copy is kept, since it may turn up again."""
    if earlier and (clone.fingerprint.is_same(earlier.fingerprint) or clone.repository != earlier.repository):
        connection.execute(delete(project_aliases).where(project_aliases.c.alias == earlier.alias))
    statement = upsert(project_aliases).values(alias=clone.alias, project_id=clone.project_id)
    connection.execute(statement.on_conflict_do_update(index_elements=["alias"], set_={"project_id": clone.project_id}))


def relocate(connection: Connection, project_id: int, old: str, new: str, at: int) -> None:
    """Take a project's sessions and tokens along from the repository's old path to its new one."""
    top = gitdir.top_folder(new)
    if top != new and os.path.basename(old) == os.path.basename(new):
        old, new = os.path.dirname(old), top
    own = sessions.c.project_id == project_id, sessions.c.owner == LOCAL_OWNER
    places = connection.execute(select(sessions.c.workspace, sessions.c.folder).where(*own).distinct()).all()
    whole = Move(at, old, new, project_id)
    made = {whole}
    for workspace, folder in places:
        move = whole if gitdir.is_within(workspace, old) else _of_worktree(whole, workspace)
        if move is None:
            continue
        made.add(move)
        new_folder = _folder_after(move, workspace, folder)
        if new_folder != move.applied_to(folder):
            made.add(move._replace(old=os.path.normpath(folder), new=new_folder))
        there = *own, sessions.c.workspace == workspace, sessions.c.folder == folder
        folded = checkpoints.c.session_id.in_(select(sessions.c.id).where(*there))
        connection.execute(update(checkpoints).where(folded).values(state=None, fold=None))
        moved = {"workspace": move.applied_to(workspace), "folder": new_folder}
        connection.execute(update(sessions).where(*there).values(amendments=sessions.c.amendments + 1, **moved))
    for move in made:
        moves.record(connection, move)
    for token in connection.execute(select(tokens.c.id, tokens.c.project)).all():
        if gitdir.is_within(token.project, old):
            connection.execute(
                update(tokens).where(tokens.c.id == token.id), {"project": whole.applied_to(token.project)}
            )


def _of_worktree(whole: Move, workspace: str) -> Move | None:
    """Return the move of a worktree outside the repository, if a folder that holds both was moved."""
    if not workspace.startswith("/") or os.path.exists(workspace):
        return None
    there = os.path.normpath(os.path.join(whole.new, os.path.relpath(workspace, whole.old)))
    return whole._replace(old=workspace, new=there) if os.path.isfile(os.path.join(there, ".git")) else None


def _folder_after(move: Move, workspace: str, folder: str) -> str:
    """Return where a session's folder is now. The harness may have reached it by a link, which now leads nowhere."""
    if not folder or gitdir.is_within(folder, move.old):
        return move.applied_to(folder)
    real = os.path.realpath(folder)
    if gitdir.is_within(real, move.new):
        return folder
    return move.applied_to(real if gitdir.is_within(real, move.old) else workspace)
