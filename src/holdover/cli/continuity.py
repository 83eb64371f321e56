"""`brief`, `checkpoint` and `instructions`."""

from typing import Annotated

import typer

from holdover.cli.access import AsJson, Project, SessionKey, chosen_session, opened, place_of, print_json, tell
from holdover.continuity import checkpoints
from holdover.continuity.quoting import inert
from holdover.daemon.wiring import Core
from holdover.errors import HoldoverError
from holdover.events import Body, Event, InstructionDropped, Note, to_iso
from holdover.privacy.scrub import Scrubber
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store.database import new_uid


def brief(project: Project = None, session: SessionKey = None) -> None:
    """Print all that a new session in a project would be handed, or one session's brief."""
    with opened() as core, core.database.read() as connection:
        handovers = core.handovers(connection)
        if session is not None:
            print(handovers.brief(records.require(connection, session)))
            return
        workspace = place_of(core, project).workspace
        if not (core.policy.enabled and core.journal.projects.records(workspace)):
            tell(f"A new session would get nothing: Holdover's settings switch it off for {workspace}.")
        elif text := handovers.for_new_session(workspace).text:
            print(text)
        else:
            tell(f"A new session would get nothing: no work is recorded in {workspace}.")


def checkpoint(
    text: Annotated[str, typer.Argument(help="A note that leads the next brief.", show_default=False)] = "",
    project: Project = None,
    session: SessionKey = None,
) -> None:
    """Write a checkpoint of the current session now."""
    note = Scrubber().text(text).strip()
    if text.strip() and not note:
        raise HoldoverError("the note is wholly private, so nothing was saved.")
    with opened() as core:
        with core.database.read() as connection:
            found = chosen_session(core, connection, session, project)
        folder = found.folder if found else place_of(core, project).workspace
        if note:
            found = _record(core, found, Note(note), folder)
        if found is None:
            raise HoldoverError(f"no session is recorded in {folder}. Give a note, or name one with --session.")
        checkpoints.write(core.database, found.id, "explicit", core.policy, core.clock(), note)
        print(f"Checkpoint written for session {found.key}")


def instructions(
    project: Project = None,
    session: SessionKey = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="ID", help="Drop this one. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the current session's standing instructions, or drop one."""
    with opened() as core:
        with core.database.read() as connection:
            found = chosen_session(core, connection, session, project)
            standing = checkpoints.working_state(connection, found).instructions if found else []
        if unknown := set(drop or ()) - {instruction.id for instruction in standing}:
            raise HoldoverError(f"no standing instruction has the id {min(unknown)!r}. Nothing was dropped.")
        for instruction in standing:
            if found and instruction.id in (drop or ()):
                _record(core, found, InstructionDropped(instruction.id), found.folder)
                tell(f"Dropped: {inert(instruction.text)}")
    standing = [instruction for instruction in standing if instruction.id not in (drop or ())]
    if as_json:
        key = found and found.key
        print_json(
            [{"id": i.id, "text": i.text, "about": i.about, "session": key, "at": to_iso(i.at)} for i in standing]
        )
    elif not drop:
        if not standing:
            tell(f"No standing instructions in session {found.key}." if found else "No session is recorded here.")
        for instruction in standing:
            print(
                f"{instruction.id}  {inert(instruction.text)}"
                + f"  ({inert(instruction.about)})" * bool(instruction.about)
            )


def _record(core: Core, session: Session | None, body: Body, folder: str) -> Session:
    """Adds to the session, or to a new one if there is none."""
    key, harness = (session.key, session.harness) if session else (f"cli-{new_uid()}", "cli")
    event = Event(key, harness, core.clock(), body, cwd=folder)
    with core.database.write() as connection:
        recorded = core.journal.record(connection, core.journal.scrub([event]))
    if not recorded.added:
        raise HoldoverError(f"nothing was saved: {folder} is switched off, or the session is in a private turn.")
    return next(iter(recorded.sessions.values()))
