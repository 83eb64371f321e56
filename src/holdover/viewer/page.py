"""What a page is handed: who is looking, at which project, and one view of the store."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from pydantic import BaseModel
from sqlalchemy import Connection, select

from holdover.access import agents
from holdover.access.callers import Caller, Permission
from holdover.access.readers import Reader
from holdover.api.context import ApiContext
from holdover.api.exposure import is_same_origin
from holdover.app.wiring import Services
from holdover.collab.actors import Actor
from holdover.errors import ForbiddenError, HoldoverError, NotFoundError
from holdover.events import DEFAULT_AGENT
from holdover.memory.requests import Name
from holdover.memory.service import MemoryService
from holdover.sessions import delivered
from holdover.sessions.projects import described
from holdover.sessions.records import Session
from holdover.store.memories import Memory
from holdover.store.schema import events, projects, sessions
from holdover.viewer import marks, rendering
from holdover.viewer.links import Links

Number = Annotated[int, Query(ge=0, le=10**15)]


class SignInError(HoldoverError):
    """Tokens are required, and the browser has shown none."""


@dataclass(frozen=True, slots=True)
class DaemonAccess:
    """The parts of the daemon that the viewer uses."""

    api: ApiContext
    status: Callable[[], Mapping[str, Any]]
    """Returns the status that `holdover status` prints."""
    unsaved_waits: Callable[[], Counter[int]]
    examine: Callable[[Mapping[str, str]], list[dict[str, Any]]]
    """Runs the checks of `holdover doctor`, which take seconds, with these variables added to its environment."""


class ChangeResult(BaseModel):
    """The answer to a request that changes something."""

    notice: str
    location: str = ""
    """The address to go to next. Without one, the page is refreshed where it is."""
    warnings: list[str] = []


@dataclass(frozen=True)
class Visitor:
    """The caller of one request, with access to the daemon's services."""

    request: Request
    caller: Caller
    links: Links

    @property
    def daemon(self) -> DaemonAccess:
        daemon: DaemonAccess = self.request.app.state.daemon
        return daemon

    @cached_property
    def services(self) -> Services:
        return self.daemon.api.services()

    @property
    def memory_service(self) -> MemoryService:
        return self.services.memory_service

    @property
    def owns_machine(self) -> bool:
        """Whether the visitor may see what concerns the whole installation, such as paths and jobs."""
        return self.caller.person or (self.caller.agent == DEFAULT_AGENT and not self.caller.confined_to)

    def as_user(self, actor: Actor) -> Actor:
        """Return the actor as which the visitor takes the user's messages and moves tasks.

        Whoever owns the machine does that as the user, even with a token, unless its agent has been restricted. Words
        are never written this way, so that no token can pass its own off as a person's.
        """
        is_unrestricted = actor.reads_others and all(actor.may("write", vault) for vault in actor.roles)
        return replace(actor, person=True) if self.owns_machine and is_unrestricted else actor

    def may(self, permission: Permission) -> bool:
        return permission in self.caller.permissions

    def may_change(self, memory: Memory) -> bool:
        """Return whether a memory is not out of the visitor's reach for being a person's."""
        return self.caller.person or not memory.is_protected

    def session(self, connection: Connection, name: str) -> Session:
        """Return the session with this id or key, or raise NotFoundError."""
        if session := self.memory_service.session_named(connection, self.caller, name):
            return session
        raise NotFoundError(f"there is no session {name[:80]!r}")

    def home_of(self, connection: Connection, project: str) -> str:
        """Return a project's id after checking that it exists. An empty id stands for all projects."""
        if project and connection.scalar(select(projects.c.id).where(projects.c.uid == project)) is None:
            raise NotFoundError("project: there is no such project")
        return project

    def writer(self, connection: Connection, project: str) -> Actor:
        """Return the actor as which the visitor writes in a project."""
        return self.memory_service.actor(connection, self.caller, self.home_of(connection, project), None, writes=True)


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    uid: str
    name: str


@dataclass(frozen=True)
class Page(Visitor):
    """A visitor with an open view of the store, from which one page is rendered."""

    connection: Connection
    last_event: int
    """The id of the last event in the view, from which the page's stream goes on."""

    @cached_property
    def at(self) -> int:
        return self.memory_service.clock()

    @cached_property
    def reader(self) -> Reader:
        """The reader for all that the visitor can see."""
        return self.memory_service.reader(self.connection, self.caller)

    @cached_property
    def within(self) -> Reader:
        """The reader for what the visitor can see of the chosen project."""
        return replace(self.reader, project_id=self.project.id) if self.project else self.reader

    @cached_property
    def actor(self) -> Actor:
        return self.memory_service.actor(self.connection, self.caller, self.project.uid if self.project else "", None)

    @cached_property
    def projects(self) -> dict[int | None, Project]:
        """The projects to offer, by id. An agent learns the names only of those in which it has worked."""
        query = select(projects.c.id, projects.c.uid, projects.c.name).order_by(projects.c.name, projects.c.id)
        if self.reader.project_id is not None:
            query = query.where(projects.c.id == self.reader.project_id)
        elif not self.owns_machine:
            query = query.where(projects.c.id.in_(select(sessions.c.project_id).where(*self.reader.own(sessions))))
        found = [Project(*row) for row in self.connection.execute(query)]
        names = Counter(project.name for project in found)

        def is_unclear(name: str) -> bool:
            return names[name] > 1 or name.isdigit()

        return {each.id: self._disambiguated(each) if is_unclear(each.name) else each for each in found}

    def _disambiguated(self, project: Project) -> Project:
        """Add the parent folders to a project's name, where it is shared with another project or is a mere number."""
        known = described(self.connection, project.id)
        above = PurePath(known.repository).parts[1:-1][-2:] if known else ()
        return replace(project, name=f"{project.name} ({'/'.join(above)})") if above else project

    @cached_property
    def project(self) -> Project | None:
        """The chosen project, or None for all projects."""
        if not self.links.project:
            return None
        for project in self.projects.values():
            if project.uid == self.links.project:
                return project
        raise NotFoundError("there is no such project; all that was recorded of it may have been forgotten")

    @cached_property
    def agents(self) -> list[str]:
        return agents.known(self.connection) if self.caller.person else []

    def address(self, path: str, **changes: str) -> str:
        """Return the address of a list's first page, with the filters that this page has and these changes to them."""
        kept = {name: value for name, value in self.request.query_params.items() if name != "skip"}
        return self.links.to(path, **kept | changes)

    def project_name(self, project_id: int | None) -> str:
        project = self.projects.get(project_id)
        return project.name if project else "another project" if project_id else "all projects"

    def render(self, template: str, **values: Any) -> Response:
        """Render a template, with the values that every page needs."""
        position = {
            "after": self.last_event,
            "mark": marks.mark(self.connection, self.reader, self.at),
            "erasure": delivered.last_erasure(self.connection),
        }
        return rendering.respond(
            self.request, template, {"page": self, "at": self.at, **position, **values}, links=self.links
        )


class Needs:
    """A dependency that gives a route its visitor, after checking a permission.

    Without a token the visitor is the machine's user in person, who may look as any agent.
    """

    def __init__(self, permission: Permission) -> None:
        self.permission = permission

    async def __call__(
        self, request: Request, agent: Annotated[Name, Query()] = "", project: Annotated[Name, Query()] = ""
    ) -> Visitor:
        caller: Caller | None = request.scope["caller"]
        if request.method != "GET":
            require_same_origin(request)
        if caller is None:
            raise SignInError("you are signed out. Sign in again in another tab, and then send this once more.")
        caller = replace(caller.as_agent(agent).needs(self.permission), person=not caller.token)
        return Visitor(request, caller, Links(agent if agent != DEFAULT_AGENT else "", project))


def require_same_origin(request: Request) -> None:
    """Refuse a request that does not name the viewer as its origin.

    A browser names the origin of every change, but the guard lets a request through that names none.
    """
    if not is_same_origin(request.scope):
        raise ForbiddenError("a change must come from one of the viewer's own pages")


Recalls = Annotated[Visitor, Depends(Needs("recall"))]
Remembers = Annotated[Visitor, Depends(Needs("remember"))]
Modifies = Annotated[Visitor, Depends(Needs("modify"))]
Forgets = Annotated[Visitor, Depends(Needs("forget"))]


def _opened(visitor: Recalls) -> Iterator[Page]:
    last_event = visitor.services.database.settled(events.c.id)
    with visitor.services.database.read() as connection:
        yield Page(visitor.request, visitor.caller, visitor.links, connection, last_event)


# The view is closed before the answer is sent, so that a slow tab holds nothing.
Opened = Annotated[Page, Depends(_opened, scope="function")]
