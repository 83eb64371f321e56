"""The `brief`, `checkpoint` and `instructions` commands."""

import shlex
from dataclasses import replace
from typing import Annotated

import typer

from holdover.cli.access import AsJson, SessionKey, caller, opened, print_json, tell
from holdover.cli.project_option import Project, chosen_session, resolve
from holdover.errors import HoldoverError
from holdover.events import InstructionDropped, to_iso
from holdover.handover.builder import Handover
from holdover.memory import protection
from holdover.sessions import journal, records
from holdover.state import checkpoints, notes
from holdover.text.packed import PackedSection
from holdover.text.quoting import escape

Full = Annotated[
    bool,
    typer.Option(
        "--full", help="Print a session's whole hand-over, to paste into any chat. Default: the latest work's."
    ),
]


def brief(project: Project = None, session: SessionKey = None, full: Full = False, as_json: AsJson = False) -> None:
    """Print all that a new session in a project would be handed, or one session's brief."""
    with opened() as services:
        chosen = resolve(services, project)
        with services.database.read() as connection:
            handovers, handover = services.handovers(connection), Handover()
            newcomer = replace(journal.unrecorded(connection, chosen.place), project_id=chosen.project_id)
            if session is not None:
                named = records.require(connection, session)
                handover = handovers.in_full(named) if full else handovers.of_session(named)
            elif full:
                if latest := handovers.previous_sessions(newcomer).meant_by("continue"):
                    handover = handovers.in_full(latest)
                else:
                    tell(f"There is nothing to hand over: no work is recorded in {chosen.label}.")
            elif not services.journal.projects.records(chosen.place.workspace):
                tell(f"A new session would get nothing: Holdover's settings switch it off for {chosen.label}.")
            elif not (handover := handovers.at_start(newcomer, "startup")).text:
                tell(f"A new session would get nothing: no work is recorded in {chosen.label}.")
    if as_json:
        print_json({"text": handover.text, "items": _items_as_json(handover.content)})
    elif handover.text:
        print(handover.text)


def _items_as_json(content: PackedSection) -> list[dict[str, object]]:
    """List each line that quotes something, with the sources of its quotations in their order."""
    return [
        {"section": section, "text": "".join(text for text, _ in pieces), "sources": list(dict.fromkeys(sources))}
        for section, pieces in content.lines()
        if (sources := [source for _, item in pieces if item for source in item.sources])
    ]


def checkpoint(
    text: Annotated[str, typer.Argument(help="A note that leads the next brief.", show_default=False)] = "",
    project: Project = None,
    session: SessionKey = None,
) -> None:
    """Write a checkpoint of the current session now."""
    with opened() as services:
        chosen = resolve(services, project)
        with services.database.read() as connection:
            found = chosen_session(connection, session, chosen, is_given=project is not None)
        if not (found or chosen.place.workspace):
            raise HoldoverError(f"project: {chosen.label} has no session, and no folder to begin one in")
        target = found or notes.NewSession("cli", chosen.place.workspace)
        print(f"Checkpoint written for session {services.notes.checkpoint(target, 'explicit', text).key}")


def instructions(
    project: Project = None,
    session: SessionKey = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="ID", help="Drop this one. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the current session's standing instructions, or drop one."""
    with opened() as services:
        chosen = resolve(services, project)
        with services.database.read() as connection:
            found = chosen_session(connection, session, chosen, is_given=project is not None)
            in_force = checkpoints.working_state(connection, found).instructions if found else []
        if unknown := set(drop or ()) - {instruction.id for instruction in in_force}:
            raise HoldoverError(f"no standing instruction has the id {min(unknown)!r}. Nothing was dropped.")
        if found and drop and not caller().person:
            command = ["holdover", "instructions", "--session", found.key, *(f"--drop={each}" for each in drop)]
            what = "Standing instructions are the user's own, and an agent cannot drop one."
            raise protection.refusal(what, shlex.join(command))
        for instruction in in_force:
            if found and instruction.id in (drop or ()):
                services.notes.record(found, InstructionDropped(instruction.id))
                tell(f"Dropped: {escape(instruction.text)}")
    in_force = [instruction for instruction in in_force if instruction.id not in (drop or ())]
    if as_json:
        key = found and found.key
        print_json(
            [
                {"id": i.id, "text": i.text, "about": i.about, "author": i.author, "session": key, "at": to_iso(i.at)}
                for i in in_force
            ]
        )
    elif not drop:
        if not in_force:
            tell(f"No standing instructions in session {found.key}." if found else "No session is recorded here.")
        for instruction in in_force:
            print(
                f"{instruction.id}  {escape(instruction.text)}"
                + (f"  ({escape(instruction.about)})" if instruction.about else "")
                + ("  (from a script)" if instruction.author == "script" else "")
            )
