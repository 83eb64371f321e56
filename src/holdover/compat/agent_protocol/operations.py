"""Lists the protocol's operations, with the request and the permission of each. Tools and routes read this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from holdover.access.callers import Caller, Permission
from holdover.access.grants import ANY
from holdover.app.wiring import Services
from holdover.collab.actors import USER
from holdover.compat.agent_protocol import (
    collab_tools,
    context_checkpoint,
    memory_tools,
    requests,
    session_start,
    turns,
)
from holdover.compat.agent_protocol.runs import RequestContext
from holdover.errors import HoldoverError
from holdover.memory.team_search import PATIENCE_SECONDS


@dataclass(frozen=True, slots=True)
class Operation:
    """One operation, which checks its caller and then runs."""

    does: Callable[[RequestContext, Any], dict[str, Any]]
    request: type[requests.Where]
    permission: Permission
    hears_team: bool = False
    """Whether it first waits a moment for the team's news."""

    def __call__(self, services: Services, caller: Caller, asked: requests.Where) -> dict[str, Any]:
        caller = caller.as_agent(asked.agent_id).needs(self.permission)
        if caller.agent in (USER, ANY):
            raise HoldoverError(f"agentId: {USER} and {ANY} are addressees. Give the agent another name.")
        # A harness is an address, so with an agent's name here a caller would get that agent's messages.
        if asked.harness not in ("", *services.memory_service.harnesses):
            raise HoldoverError(f"harness: leave it out, or give one of {', '.join(services.memory_service.harnesses)}")
        if self.hears_team:
            services.team.refresh(PATIENCE_SECONDS)
        services.memory_service.check_project(asked.project, caller)
        return self.does(RequestContext(services, caller, asked), asked)


OPERATIONS = {
    each.does.__name__: each
    for each in (
        Operation(session_start.session_start, requests.Start, "recall", hears_team=True),
        Operation(context_checkpoint.context_checkpoint, requests.Checkpoint, "remember"),
        Operation(turns.ingest_turn, requests.Turn, "remember"),
        Operation(turns.session_track, requests.Track, "remember"),
        Operation(memory_tools.search_memories, requests.Find, "recall"),
        Operation(memory_tools.read_memories, requests.Read, "recall"),
        Operation(memory_tools.write_memory, requests.Write, "remember"),
        Operation(memory_tools.add_link, requests.Link, "remember"),
        Operation(collab_tools.create_task, requests.NewTask, "remember"),
        Operation(collab_tools.update_task, requests.TaskUpdate, "modify", hears_team=True),
        Operation(collab_tools.list_tasks, requests.Tasks, "recall", hears_team=True),
        Operation(collab_tools.send_message, requests.NewMessage, "remember"),
        Operation(collab_tools.read_messages, requests.Inbox, "recall", hears_team=True),
        Operation(collab_tools.read_document, requests.ReadDocument, "recall"),
        Operation(collab_tools.write_document, requests.WriteDocument, "modify"),
    )
}
