"""Works out which session a request of the protocol belongs to, and where it acts."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, func, select

from holdover.access.callers import Caller
from holdover.app.wiring import Services
from holdover.collab.actors import Actor
from holdover.collab.tasks import Task
from holdover.compat.agent_protocol.requests import Where
from holdover.errors import ForbiddenError, HoldoverError
from holdover.ingest.connector_session import ConnectorSession
from holdover.memory.requests import ALL_PROJECTS
from holdover.memory.service import MemoryService, as_folder
from holdover.sessions import liveness, records
from holdover.sessions.records import Session
from holdover.store.database import new_uid
from holdover.store.schema import checkpoints, events, sessions

_OPENED = "opened-by-protocol"
"""The `ref` of the start of a session that no hook told of."""
_HARNESS = "mcp"
_CONSIDERED = 50


@dataclass(frozen=True, slots=True)
class RequestContext:
    """One request with its caller. What the protocol calls a run is a session here."""

    services: Services
    caller: Caller
    asked: Where

    @property
    def memory_service(self) -> MemoryService:
        return self.services.memory_service

    def find(self, connection: Connection, *, guess: bool = True) -> Session | None:
        """Return the session that the run id names, or the one whose hooks call, or as a guess the agent's latest."""
        memory_service, caller, key = self.memory_service, self.caller, self.asked.agent_run_id
        if named := records.find(connection, key, caller.agent) if key else None:
            if not memory_service.reader(connection, caller).sees_session(named):
                raise ForbiddenError("agentRunId: that run is of another project than the token's")
            return named
        calling = memory_service.session_of(connection, caller)
        return calling or (self._latest(connection) if guess and not (key or caller.session) else None)

    def connector(self, session: Session | None) -> ConnectorSession:
        """Return the session's connector, not yet opened. Without a session, opening it will start one."""
        asked, caller = self.asked, self.caller
        if session:
            return ConnectorSession(self.services, caller, session.harness, session.key, session.folder)
        key = asked.agent_run_id or caller.session or f"run-{new_uid()}"
        project = "" if asked.project == ALL_PROJECTS else asked.project or caller.confined_to or caller.folder
        return ConnectorSession(self.services, caller, asked.harness or _HARNESS, key, project)

    def enter(self, connection: Connection, *, guess: bool = True) -> tuple[ConnectorSession, Session]:
        """Find or start the request's session, in the caller's transaction."""
        connector = self.connector(self.find(connection, guess=guess))
        if connector.is_recorded:
            connector.open_in(connection, ref=_OPENED)
        if connector.session is None:
            raise HoldoverError(
                "nothing was saved: the project is switched off, or that run has been forgotten and needs a new id"
            )
        return connector, connector.session

    def session_to_write_in(self, connection: Connection) -> Session | None:
        """Return the session to write in.

        A run that has an id gets one, so that forgetting the run reaches what it wrote.
        """
        return self.enter(connection)[1] if self.asked.agent_run_id else self.find(connection)

    def actor(self, connection: Connection, session: Session | None, *, writes: bool = False) -> Actor:
        actor = self.memory_service.actor(connection, self.caller, self.asked.project, session, writes=writes)
        return actor if session else replace(actor, harness=self.asked.harness)

    def reading(self, connection: Connection) -> Actor:
        """Return the caller as an actor that only reads."""
        return self.actor(connection, self.find(connection))

    def writing(self, connection: Connection) -> Actor:
        """Return the caller as an actor that writes, or refuse where nothing may be kept."""
        return self.actor(connection, self.session_to_write_in(connection), writes=True)

    def is_at_work(self, connection: Connection, task: Task) -> bool:
        """Return whether the session that holds the task is still going.

        A checkpoint may be the last that is heard of one.
        """
        session = records.find(connection, task.holder_session, task.holder_agent)
        if session is None or session.has_ended:
            return False
        if session.pid:
            return self.memory_service.journal.workspaces.is_running(session.pid, session.pid_seen_at)
        return (
            liveness.is_live(session, self.memory_service.clock())
            and checkpointed_at(connection, session) < task.updated_at
        )

    def _latest(self, connection: Connection) -> Session | None:
        """Return the agent's latest live run. Two windows of one agent are told apart by their projects."""
        memory_service, caller, given = self.memory_service, self.caller, self.asked.project
        project = memory_service.project_of(connection, given, caller, None)
        opened = select(events.c.id).where(events.c.session_id == sessions.c.id, events.c.ref == _OPENED).exists()
        found = liveness.live(
            connection, memory_service.clock(), sessions.c.agent == caller.agent, opened, limit=_CONSIDERED
        )
        # A client's own folder is no reason to leave the project that it started the run in.
        is_elsewhere = project == -1 and not (given or caller.confined_to) and bool(as_folder(caller.folder))
        here = (session for session in found if is_elsewhere or project in (None, session.project_id))
        return max(here, key=liveness.seen_at, default=None)


def checkpointed_at(connection: Connection, session: Session) -> int:
    """Return when the session's agent last wrote a checkpoint, or 0."""
    its = checkpoints.c.session_id == session.id, checkpoints.c.trigger == "agent"
    return connection.scalar(select(func.max(checkpoints.c.created_at)).where(*its)) or 0
