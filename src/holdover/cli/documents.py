"""The `doc` commands, which read and write a vault's documents."""

from pathlib import Path
from typing import Annotated

import typer

from holdover.cli.access import AsJson, print_json, tell
from holdover.cli.collab import Project, acting, group, text_of
from holdover.collab import documents
from holdover.collab.documents import Document
from holdover.errors import HoldoverError
from holdover.privacy.decode import decode_text
from holdover.privacy.scrub import valid_text
from holdover.text.quoting import age, clip

doc = group("Read and write the soul, the instructions and other documents.", otherwise="read")

Name = Annotated[str, typer.Argument(metavar="NAME", help="soul, instructions or another name.")]


@doc.command("list")
def listing(project: Project = None, as_json: AsJson = False) -> None:
    """List the documents."""
    with acting(project) as (connection, actor):
        found = [documents.read(connection, actor, name) for name in documents.names(connection, actor)]
    _print(found, actor.at, as_json)
    if not (found or as_json):
        tell("There are no documents. `holdover doc write instructions TEXT` writes one.")


@doc.command()
def read(
    name: Name,
    version: Annotated[int | None, typer.Option(min=1, max=1 << 30, help="Default: the latest.")] = None,
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Print a document."""
    with acting(project) as (connection, actor):
        found = documents.read(connection, actor, valid_text(name).lower(), version)
    if as_json:
        print_json(found.shown())
    else:
        print(found.content)


@doc.command()
def write(
    name: Name,
    text: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="Or - to read it from stdin.")] = None,
    file: Annotated[Path | None, typer.Option(help="Take the text from this file.")] = None,
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Write a new version of a document."""
    if bool(text) == bool(file):
        raise HoldoverError("give either a text, - for stdin, or --file")
    content = decode_text(file.expanduser().read_bytes(), str(file)) if file else text_of(text or [])
    with acting(project, writes=True) as (connection, actor):
        written = documents.write(connection, actor, valid_text(name).lower(), content)
    if as_json:
        print_json(written.heading())
    else:
        print(f"{written.name} is at version {written.version}" + _scope(written))


@doc.command()
def history(name: Name, project: Project = None, as_json: AsJson = False) -> None:
    """List a document's versions, the latest first."""
    with acting(project) as (connection, actor):
        found = documents.versions(connection, actor, documents.read(connection, actor, valid_text(name).lower()).name)
    _print(found, actor.at, as_json)


def _print(found: list[Document], at: int, as_json: bool) -> None:
    if as_json:
        print_json([each.heading() for each in found])
        return
    for each in found:
        about = f"version {each.version}, by {clip(each.signature, 80)}, {age(at - each.created_at)}"
        print(f"[{each.alias}] {each.name}, {about}{_scope(each)}")


def _scope(document: Document) -> str:
    return "" if document.project_id else ", for every project"
