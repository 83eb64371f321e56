"""Serves the container session API: OpenClaw's sessions, and edits of their messages."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field

from holdover.access.callers import Caller
from holdover.api.access import Modifies, Recalls
from holdover.editor import views
from holdover.editor.changes import Change
from holdover.editor.history import Edit
from holdover.editor.operations import Editor, Intent
from holdover.editor.surgery import Cascade, Position, Role
from holdover.errors import ForbiddenError, HoldoverError
from holdover.events import DEFAULT_AGENT


@dataclass(frozen=True, slots=True)
class EditorContext:
    """What the editor's routes are handed, as `app.state.editing`."""

    editor: Callable[[], Editor]
    edited: Callable[[], None]
    """Is called after each edit, so that memory can follow it."""


def _for(caller: Caller, request: Request) -> EditorContext:
    """Return the editor if the caller may use it.

    OpenClaw's conversations are the default agent's, and are not divided by project.
    """
    if caller.token and (caller.confined_to or caller.agent != DEFAULT_AGENT):
        raise ForbiddenError("the editor needs a token of the default agent that is not for one project")
    editing: EditorContext = request.app.state.editing
    return editing


async def _reading(caller: Recalls, request: Request) -> EditorContext:
    return _for(caller, request)


async def _writing(caller: Modifies, request: Request) -> EditorContext:
    return _for(caller, request)


Reads = Annotated[EditorContext, Depends(_reading)]
Writes = Annotated[EditorContext, Depends(_writing)]

router = APIRouter(prefix="/v1")


class Liveness(BaseModel):
    """The answer of the health route."""

    ok: Literal[True] = True
    service: str = "container-session-api"


def _is_empty(value: object) -> bool:
    return not value


def _beyond_the_specification() -> Any:
    """Return a field that is left out unless there is something to say."""
    return Field(default=None, exclude_if=_is_empty)


class Session(BaseModel):
    """One conversation in a list."""

    session_ref: str
    active_session_id: str
    display_name: str | None
    group_channel: str | None
    updated_at: int | None
    message_count: int
    problem: str | None = _beyond_the_specification()


class _Warned(BaseModel):
    """An answer that may carry warnings."""

    warnings: list[str] | None = _beyond_the_specification()


class Sessions(_Warned):
    """A list of conversations."""

    sessions: list[Session]


class SessionDetail(_Warned, Session):
    """One conversation, with the file that holds it."""

    session_file: str | None


class Message(BaseModel):
    """One message of a conversation."""

    record_id: str
    parent_id: str | None
    role: str
    content: str
    timestamp: str | None
    synthetic: bool


class Messages(_Warned):
    """A conversation's messages, in order."""

    session_ref: str
    active_session_id: str
    messages: list[Message]


class _Write(BaseModel):
    """The fields that all edits have."""

    expected_session_id: str | None = None
    actor: str | None = None
    reason: str | None = None
    dry_run: bool = False

    def intent(self, dry_run: bool) -> Intent:
        return Intent(self.expected_session_id, self.actor, self.reason, self.dry_run or dry_run)


class Place(BaseModel):
    """Where a message is to be inserted."""

    position: Position
    anchor_record_id: str | None = None


class NewMessage(BaseModel):
    """A message to insert."""

    role: Role
    content: str


class Insertion(_Write):
    """A request to insert a message."""

    insert: Place
    message: NewMessage


class Rewording(_Write):
    """A request to change a message's text."""

    content: str
    role: str | None = None
    """It cannot be changed, but a client may send back the message that it read."""


class Deletion(_Write):
    """A request to delete a message."""

    cascade: Cascade = "dependent"


class _Written(_Warned):
    """The fields that the answers to all edits have."""

    ok: Literal[True] = True
    session_ref: str
    previous_session_id: str
    active_session_id: str
    edit_id: str | None
    dry_run: bool | None = _beyond_the_specification()
    changes: list[Change] | None = _beyond_the_specification()


class Inserted(_Written):
    """The answer to an insertion."""

    created_record_id: str


class Reworded(_Written):
    """The answer to a change of text."""

    updated_record_id: str


class Deleted(_Written):
    """The answer to a deletion."""

    deleted_record_ids: list[str]


@router.get("/health")
async def health() -> Liveness:
    return Liveness()


@router.get("/sessions")
def list_sessions(editing: Reads, channel: str = "", limit: Annotated[int, Query(ge=0)] = 100) -> Sessions:
    return Sessions.model_validate(asdict(editing.editor().catalogue.listing(channel, limit)))


# A key may hold slashes, so this stands before the route that would take it for one.
@router.get("/sessions/{session_ref:path}/messages")
def list_messages(editing: Reads, session_ref: str) -> Messages:
    return Messages.model_validate(views.conversation(editing.editor().session(session_ref)), from_attributes=True)


@router.get("/sessions/{session_ref:path}")
def get_session(editing: Reads, session_ref: str) -> SessionDetail:
    editor = editing.editor()
    session = editor.session(session_ref)
    return SessionDetail(**asdict(editor.catalogue.overview(session)), warnings=views.reverted(session))


@router.post("/sessions/{session_ref:path}/messages")
def insert_message(editing: Writes, session_ref: str, asked: Insertion, dry_run: bool = False) -> Inserted:
    intent, message, place = asked.intent(dry_run), asked.message, asked.insert
    edit = editing.editor().insert(
        session_ref, message.role, message.content, place.position, place.anchor_record_id, intent
    )
    return Inserted(**_written(editing, edit, intent), created_record_id=edit.target_record_id or "")


@router.patch("/sessions/{session_ref:path}/messages/{record_id}")
def edit_message(
    editing: Writes, session_ref: str, record_id: str, asked: Rewording, dry_run: bool = False
) -> Reworded:
    editor, intent = editing.editor(), asked.intent(dry_run)
    if asked.role:
        messages = views.conversation(editor.session(session_ref)).messages
        if any(message.record_id == record_id and message.role != asked.role for message in messages):
            raise HoldoverError("role: it cannot be changed. Delete the message and insert another.")
    edit = editor.edit(session_ref, record_id, asked.content, intent)
    return Reworded(**_written(editing, edit, intent), updated_record_id=record_id)


@router.delete("/sessions/{session_ref:path}/messages/{record_id}")
def delete_message(
    editing: Writes,
    session_ref: str,
    record_id: str,
    asked: Deletion | None = None,
    cascade: Cascade | None = None,
    expected_session_id: str | None = None,
    dry_run: bool = False,
) -> Deleted:
    """Some clients and proxies send no body with a DELETE, so its fields are also taken from the query."""
    given = {"cascade": cascade, "expected_session_id": expected_session_id}
    asked = (asked or Deletion()).model_copy(update={name: value for name, value in given.items() if value is not None})
    intent = asked.intent(dry_run)
    edit = editing.editor().delete(session_ref, record_id, asked.cascade, intent)
    return Deleted(**_written(editing, edit, intent), deleted_record_ids=edit.deleted_record_ids)


def _written(editing: EditorContext, edit: Edit, intent: Intent) -> dict[str, Any]:
    """Return the common fields of an edit's answer, and have memory follow an edit that was really made."""
    common = {
        "session_ref": edit.session_ref,
        "previous_session_id": edit.previous_session_id,
        "active_session_id": edit.new_session_id,
        "warnings": edit.warnings,
    }
    if intent.dry_run:
        return common | {"edit_id": None, "dry_run": True, "changes": edit.changes}
    editing.edited()
    return common | {"edit_id": edit.edit_id}
