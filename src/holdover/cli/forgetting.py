"""The `forget` command, which previews and then erases records for good."""

import re
import shlex
import sys
from typing import Annotated

import typer
from sqlalchemy import Connection

from holdover.app.wiring import Services
from holdover.cli.access import AsJson, caller, opened, print_json, tell
from holdover.cli.memory import Since, Until
from holdover.cli.project_option import resolve
from holdover.cli.team import send_now
from holdover.daemon import job_handlers
from holdover.errors import HoldoverError, NotFoundError
from holdover.events import MINUTE
from holdover.forgetting import consequences, erasure, home_files, names, preview, selection
from holdover.forgetting.selection import Choice, Selection
from holdover.forgetting.text_matcher import TextMatcher
from holdover.memory import requests
from holdover.privacy.scrub import valid_text
from holdover.sessions import records
from holdover.store import jobs
from holdover.store.shredding import holding_writes

_ID = re.compile(r"(?:[mestd]|msg)\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{7,64}")


def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Such as m12, e345, s6, t7 or a commit's hash.")
    ] = None,
    more_ids: Annotated[list[str] | None, typer.Option("--id", hidden=True)] = None,
    text: Annotated[
        str | None, typer.Option("--text", "--match", help="All that holds this text, in any case.")
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="KEY", help="All of this session.")] = None,
    project: Annotated[str | None, typer.Option(metavar="DIR|NAME", help="All of this project.")] = None,
    since: Since = "",
    until: Until = "",
    before: Annotated[str, typer.Option(metavar="DATE", help="Up to it, not including it.", show_default=False)] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do it. Otherwise it shows what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase for good: by id, or all that meets every condition given."""
    given = [valid_text(name) for name in (*(ids or ()), *(more_ids or ()))]
    if odd := [name for name in given if not _ID.fullmatch(name)]:
        raise HoldoverError(f"id: {odd[0][:80]!r} is not an id. To forget all that holds a text, use --text.")
    with opened() as services:
        at, project_id = services.clock(), _project(services, project)
        first, last = requests.bounds(since, until, at)
        if before:
            last = min(requests.period("before", before, at)[0] - 1, records.END if last is None else last)
        with services.database.read() as connection:
            choice = Choice(
                ids=given,
                text=text and valid_text(text),
                session=None if session is None else records.require(connection, session),
                project_id=project_id,
                since=first,
                until=last,
            )
            selected = _choose(connection, choice, at)
            shown, returning = preview.as_json(connection, selected), consequences.brought_back(connection, selected)
            if not as_json:
                print(preview.preview(connection, selected) if selected else "Nothing matches.", flush=True)
            count, unfinished = preview.tally(connection, selected), jobs.is_waiting(connection, erasure.SHRED, "")
        can_ask = sys.stdin.isatty() and not as_json
        if selected and not (yes or (can_ask and typer.confirm("Forget them for good?", err=True))):
            tell("Nothing was forgotten. Add --yes to do it.")
            if as_json:
                print_json(shown | {"forgotten": False})
            return
        # A text is also kept out of transcripts that are yet to be read, and of the backups.
        if selected or (yes and (text or unfinished)):
            _erase(services, choice)
            send_now(services)
            if choice.text and not choice.is_narrowed:
                _tell_what_stays(services, TextMatcher(choice.text))
    if as_json:
        print_json(shown | {"forgotten": bool(selected)})
    elif selected:
        print(f"Forgot {count}.{preview.current_again(returning)}")


def _choose(connection: Connection, choice: Choice, at: int) -> Selection:
    """Work out what would go. In an agent's shell, refuse if something of a person's is among it."""
    selected = selection.choose(connection, choice, at)
    with_preview = [word for word in sys.argv[1:] if word not in ("--yes", "-y", "--json")]
    consequences.check_may_forget(connection, selected, caller(), shlex.join(["holdover", *with_preview]))
    return selected


def _project(services: Services, project: str | None) -> int | None:
    if project is None:
        return None
    if found := resolve(services, project).project_id:
        return found
    raise NotFoundError(f"project: nothing is recorded for {project!r}")


def _tell_what_stays(services: Services, wanted: TextMatcher) -> None:
    """Name the places that still hold the text, because they are not Holdover's to change."""
    with services.database.read() as connection:
        for address in names.addresses(connection, wanted.is_in):
            tell(f"The text stays in the {address}, which other programs call by that name.")
    for path in home_files.every(services.home.path, services.database.address):
        if not home_files.is_store(path) and home_files.has_text(path, wanted.is_in):
            tell(f"The text is still in {path}. Edit or delete that file.")


def _erase(services: Services, choice: Choice) -> None:
    """Erase what the choice covers, and remove its bytes from the disk before returning."""
    tell("Erasing")
    with holding_writes(services.database), services.database.write() as connection:
        # Chosen again, since more may have come while the preview was read. The daemon finishes if this process dies.
        at = services.clock()
        erasure.forget(connection, _choose(connection, choice, at), at, shred_at=at + MINUTE, by=caller())
    services.distiller.catch_up()  # What other sessions bear out stands again when the command returns.
    job_handlers.shred(services, "", tell)
    with services.database.write() as connection:
        jobs.cancel(connection, erasure.SHRED, "")
