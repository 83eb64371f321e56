"""Edits a session in SQLite through the gateway, which can only go back in a conversation and return."""

from collections.abc import Sequence
from dataclasses import dataclass

from holdover.editor import sessions, surgery
from holdover.editor.errors import UnsupportedError
from holdover.editor.gateway import Gateway
from holdover.editor.records import Record
from holdover.editor.sessions import Session
from holdover.editor.surgery import Cascade
from holdover.editor.transcripts import Transcript, grow
from holdover.errors import ConflictError


@dataclass(frozen=True, slots=True)
class Move:
    """A call to the gateway, and the transcript that it should leave."""

    method: str
    parameters: dict[str, str]
    expected: Transcript
    target: str | None = None


def refusal(what: str) -> UnsupportedError:
    """Return the error for an edit that the gateway cannot make."""
    return UnsupportedError(
        f"this OpenClaw keeps sessions in SQLite, which only its gateway may write to, and the gateway cannot {what}."
        " It can only rewind: delete the last user message, as often as needed."
    )


def delete(old: Transcript, record_id: str, cascade: Cascade) -> Move:
    """Plan the rewind that deletes the last user message and what follows it. Refuse any other deletion."""
    place = surgery.place_of(old.branch, record_id)
    deleted = surgery.dependents(old.branch, place) if cascade == "dependent" else {place}
    if old.branch[place].role != "user" or deleted != {n for n in range(place, len(old.branch)) if old.branch[n].role}:
        raise refusal("delete a message and keep those around it")
    return Move("sessions.rewind", {"entryId": record_id}, _only(old, old.branch[:place]), record_id)


def undo(current: Transcript, before: Transcript, deleted: Sequence[str]) -> Move:
    """Plan the return to the branch that a deletion left. Refuse if the conversation has gone on since."""
    if not deleted or _ids(current) + list(deleted) != _ids(before):
        raise refusal("undo anything but a delete that nothing has followed")
    return _switch(before)


def make(gateway: Gateway, session: Session, old: Transcript, move: Move) -> Session:
    """Have the gateway make the move, and return the session as it is afterwards."""
    gateway.call(move.method, {"sessionKey": session.ref, **move.parameters})
    # The gateway takes no expected id, so a turn may have ended between our reading and its rewinding.
    left = sessions.transcript(session)
    if _ids(left) != _ids(old):
        back = _switch(left)
        gateway.call(back.method, {"sessionKey": session.ref, **back.parameters})
        raise ConflictError("the conversation went on during the edit, so the edit was taken back. Try again.")
    return sessions.reread(session)


def _switch(to: Transcript) -> Move:
    return Move("sessions.branches.switch", {"leafEntryId": to.branch[-1].id}, to)


def _only(transcript: Transcript, branch: Sequence[Record]) -> Transcript:
    return grow(transcript.header, branch)


def _ids(transcript: Transcript) -> list[str]:
    return [record.id for record in transcript.messages]
