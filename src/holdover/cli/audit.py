"""The `audit` command, which lists who forgot or changed what."""

from typing import Annotated

import typer

from holdover.access.audit import Entry, latest
from holdover.cli.access import AsJson, opened, print_json, tell
from holdover.events import to_iso
from holdover.memory import requests
from holdover.text.quoting import clip

_IDS_SHOWN = 3


def audit(
    since: Annotated[str, typer.Option(metavar="DATE", help="From this date on.", show_default=False)] = "",
    limit: Annotated[int, typer.Option(min=0, max=10**9, help="At most this many. 0 is all.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List who forgot or changed what, the latest first."""
    with opened() as services, services.database.read() as connection:
        entries = latest(connection, limit or None, requests.bounds(since, "", services.clock())[0] or 0)
    if as_json:
        print_json([entry.shown() for entry in entries])
    elif entries:
        print("\n".join(map(_line, entries)))
    else:
        tell("Nothing has been forgotten or changed.")


def _line(entry: Entry) -> str:
    details = " ".join(f"{name}={value}" for name, value in entry.details.items())
    ids = " ".join(entry.ids[:_IDS_SHOWN]) + (" …" if len(entry.ids) > _IDS_SHOWN else "")
    parts = (f"{to_iso(entry.at)[:19]}Z", entry.who, entry.action, details, ids)
    return "  ".join(clip(part, 200) for part in parts if part)
