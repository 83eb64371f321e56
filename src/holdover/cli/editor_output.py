"""How the `editor` commands show what they have found or done."""

import re
import sys
from collections.abc import Sequence

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from holdover.cli.access import tell
from holdover.editor.diagnostics import Finding
from holdover.editor.history import Edit, Status
from holdover.editor.operations import Repaired
from holdover.editor.views import Conversation, Message, Overview
from holdover.events import now
from holdover.text.quoting import age
from holdover.text.words import counted

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MESSAGE_CHARS = 600
_COLOURS = {"-": "red", "+": "green"}
_STATUS = {"undone": "(undone)", "reverted": "(undone by OpenClaw)", "past": "(from before a reset)"}


def harmless(text: str) -> str:
    """Replace control characters, so that whoever can write to the agent cannot control the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _say(text: str = "", *, bold: bool | None = None, colour: str | None = None) -> None:
    typer.secho(harmless(text), bold=bold, fg=colour)


def warn(warnings: Sequence[str]) -> None:
    sys.stdout.flush()
    for warning in warnings:
        tell(f"Warning: {harmless(warning)}")


def sessions(found: Sequence[Overview]) -> None:
    table = Table("Session", "Messages", "Active", "Name", box=None, pad_edge=False)
    table.columns[0].no_wrap, table.columns[0].min_width = True, max(len(each.session_ref) for each in found)
    for each in found:
        active = age(now() - each.updated_at * 1000) if each.updated_at else ""
        count = "damaged" if each.problem else str(each.message_count)
        table.add_row(*(Text(harmless(cell)) for cell in (each.session_ref, count, active, each.display_name or "")))
    Console(width=None if sys.stdout.isatty() else 400).print(table)
    warn([f"{each.session_ref}: {each.problem}" for each in found if each.problem])


def messages(conversation: Conversation, chosen: Sequence[Message], *, full: bool) -> None:
    _say(f"{conversation.session_ref}, session id {conversation.active_session_id}")
    for message in chosen:
        marks = ["inserted"] if message.synthetic else []
        if message.compacted:
            marks.append("no longer sent to the model")
        when = (message.timestamp or "")[:16].replace("T", " ")
        _say()
        _say(
            "  ".join(filter(None, (message.record_id, message.role, when, *(f"({each})" for each in marks)))),
            bold=True,
        )
        text = message.content
        if not full and len(text) > _MESSAGE_CHARS:
            text = f"{text[:_MESSAGE_CHARS]}… ({len(text) - _MESSAGE_CHARS:,} more characters; --full shows them)"
        for line in (*text.splitlines(), *(f"[{each}]" for each in message.attachments)):
            _say(f"  {line}")


def _changes(made: Edit) -> None:
    for repair in made.repairs:
        _say(f"  {repair}")
    for change in made.changes:
        _say(f"  {change.record_id}  {change.role}")
        for line in change.diff():
            _say(f"    {line}", colour=_COLOURS.get(line[0]))


def edit(made: Edit, *, dry_run: bool) -> None:
    if dry_run:
        _say(f"{made.session_ref} would change so; nothing was written:", bold=True)
    else:
        undoes = f" undoes {made.undoes}, and" if made.undoes else ""
        _say(f"{made.edit_id}{undoes} takes effect in the next turn of {made.session_ref}:", bold=True)
    _changes(made)


def history(made: Sequence[tuple[Edit, Status]]) -> None:
    for number, (each, status) in enumerate(made):
        what = f"undo of {each.undoes}" if each.undoes else each.operation
        about = (each.actor and f"by {each.actor}", _STATUS.get(status))
        if number:
            _say()
        _say("  ".join(filter(None, (each.edit_id, each.created_at[:19].replace("T", " "), what, *about))), bold=True)
        if each.reason:
            _say(f"  Reason: {each.reason}")
        _changes(each)


def findings(found: Sequence[Finding]) -> None:
    for finding in found:
        _say(f"{'' if finding.is_fault else 'Note: '}{finding.session_ref or finding.agent}: {finding.message}")
    if not any(finding.is_fault for finding in found):
        _say("Nothing is broken.")


def repaired(done: Repaired, *, dry_run: bool) -> None:
    for path, keys in done.indexes.items():
        _say(f"{'Would rebuild' if dry_run else 'Rebuilt'} {path} with {counted(len(keys), 'session')}:", bold=True)
        for key in keys:
            _say(f"  {key}")
    for made in done.edits:
        edit(made, dry_run=dry_run)
        warn(made.warnings)
    if not (done.indexes or done.edits or done.failures):
        _say("Nothing needs repair.")
