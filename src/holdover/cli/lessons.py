"""The `lessons` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from holdover.app.wiring import Services
from holdover.cli.access import AsJson, caller, opened, print_json, tell
from holdover.cli.project_option import ChosenProject, Project, resolve
from holdover.harnesses.installing import write_settings
from holdover.learning.lessons import listing, settling
from holdover.learning.lessons.listing import Lesson
from holdover.privacy.decode import decode_text
from holdover.text.quoting import clip
from holdover.text.words import counted

lessons = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="As `holdover lessons` lists it.")]

_HEADING = "## Lessons"
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_SHOWN_SOURCES = 5
_SHOWN_CHARS = 500


@lessons.callback(invoke_without_command=True)
def _default(context: typer.Context, project: Project = None, as_json: AsJson = False) -> None:
    """List, keep, drop and export what the project's sessions have taught."""
    context.obj = project
    if not context.invoked_subcommand:
        list_(context, project, as_json)


@lessons.command("list")
def list_(context: typer.Context, project: Project = None, as_json: AsJson = False) -> None:
    """List the project's rules, pitfalls and candidates for rules. A bare `holdover lessons` does the same."""
    with opened() as services:
        found = _listed(services, resolve(services, project or context.obj))
    if as_json:
        print_json(list(map(asdict, found)))
    elif not found:
        tell("No lessons in this project yet.")
    else:
        print("\n".join(map(_described, found)))


@lessons.command()
def keep(context: typer.Context, name: Id, project: Project = None) -> None:
    """Have a lesson handed to every session."""
    with opened() as services:
        chosen = resolve(services, project or context.obj)
        print(f"Kept as {settling.keep(services.memory_service, caller(), chosen.project_id, name)}")


@lessons.command()
def drop(context: typer.Context, name: Id, project: Project = None) -> None:
    """Remove a lesson. The prompts that it came from stay."""
    with opened() as services:
        settling.drop(services.memory_service, caller(), resolve(services, project or context.obj).project_id, name)
    print(f"Dropped {name}")


@lessons.command()
def export(
    context: typer.Context,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Add them to this file, and show the change.")] = None,
    project: Project = None,
) -> None:
    """Print the rules and pitfalls as Markdown, without those that AGENTS.md or CLAUDE.md has."""
    with opened() as services:
        chosen = resolve(services, project or context.obj)
        found = _listed(services, chosen)
    folder = chosen.place.workspace
    known = [to] if to else [Path(folder, name) for name in _INSTRUCTION_FILES if folder]
    documents = [decode_text(path.read_bytes(), str(path)) for path in known if path.exists()]
    if not (bullets := listing.as_markdown(found, documents)):
        tell("There is no lesson to add.")
    elif to is None:
        print("\n".join([_HEADING, "", *bullets]))
    else:
        # Read again, since a byte order mark has to stay.
        before = to.read_bytes().decode() if documents else ""
        write_settings(to, _with_bullets(before, bullets))
        print("\n".join(f"+{bullet}" for bullet in bullets))
        print(f"Added {counted(len(bullets), 'lesson')} to {to}, under {_HEADING!r}")


def _with_bullets(document: str, bullets: list[str]) -> str:
    """Return the document with the bullets at the head of its section of lessons, which is added if there is none."""
    newline = "\r\n" if "\r\n" in document else "\n"
    lines = document.removesuffix(newline).split(newline) if document else []
    if _HEADING not in lines:
        lines += ["", _HEADING] if lines and lines[-1] else [_HEADING]
    place = lines.index(_HEADING) + 1
    rest = lines[place + 1 :] if lines[place : place + 1] == [""] else lines[place:]
    gap = [""] if rest and not rest[0].startswith("- ") else []
    return newline.join([*lines[:place], "", *bullets, *gap, *rest, ""])


def _listed(services: Services, project: ChosenProject) -> list[Lesson]:
    with services.database.read() as connection:
        return listing.of_project(connection, project.project_id, caller().agent)


def _described(lesson: Lesson) -> str:
    facts = list(dict.fromkeys([lesson.kind, lesson.state]))
    if lesson.sources:
        facts.append(f"in {counted(lesson.count, 'session')}: {' '.join(lesson.sources[-_SHOWN_SOURCES:])}")
    return f"[{lesson.id}] {clip(lesson.text, _SHOWN_CHARS)}\n    {', '.join(facts)}"
