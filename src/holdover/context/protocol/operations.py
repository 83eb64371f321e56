"""Every operation of the protocol, with its request and the permission that it needs. Tools and routes read this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from holdover.agents.actors import USER
from holdover.agents.callers import Caller, Permission
from holdover.agents.vaults import ANY
from holdover.context.desk import Desk
from holdover.context.protocol import asking, checkpointing, remembering, sharing, starting, tracking
from holdover.context.protocol.runs import Run
from holdover.context.teamwork import PATIENCE_SECONDS
from holdover.errors import HoldoverError


@dataclass(frozen=True, slots=True)
class Operation:
    does: Callable[[Run, Any], dict[str, Any]]
    request: type[asking.Where]
    permission: Permission
    hears_team: bool = False
    """Whether it first waits a moment for the team's news."""

    def __call__(self, desk: Desk, caller: Caller, asked: asking.Where) -> dict[str, Any]:
        caller = caller.as_agent(asked.agent_id).needs(self.permission)
        if caller.agent in (USER, ANY):
            raise HoldoverError(f"agentId: {USER} and {ANY} are addressees. Give the agent another name.")
        # A harness is an address, so with an agent's name here a caller would get that agent's messages.
        if asked.harness not in ("", *desk.library.harnesses):
            raise HoldoverError(f"harness: leave it out, or give one of {', '.join(desk.library.harnesses)}")
        if self.hears_team:
            desk.team.refresh(PATIENCE_SECONDS)
        desk.library.check_project(asked.project, caller)
        return self.does(Run(desk, caller, asked), asked)


OPERATIONS = {
    each.does.__name__: each
    for each in (
        Operation(starting.session_start, asking.Start, "recall", hears_team=True),
        Operation(checkpointing.context_checkpoint, asking.Checkpoint, "remember"),
        Operation(tracking.ingest_turn, asking.Turn, "remember"),
        Operation(tracking.session_track, asking.Track, "remember"),
        Operation(remembering.search_memories, asking.Find, "recall"),
        Operation(remembering.read_memories, asking.Read, "recall"),
        Operation(remembering.write_memory, asking.Write, "remember"),
        Operation(remembering.add_link, asking.Link, "remember"),
        Operation(sharing.create_task, asking.NewTask, "remember"),
        Operation(sharing.update_task, asking.TaskUpdate, "modify", hears_team=True),
        Operation(sharing.list_tasks, asking.Tasks, "recall", hears_team=True),
        Operation(sharing.send_message, asking.NewMessage, "remember"),
        Operation(sharing.read_messages, asking.Inbox, "recall", hears_team=True),
        Operation(sharing.read_document, asking.ReadDocument, "recall"),
        Operation(sharing.write_document, asking.WriteDocument, "modify"),
    )
}
