"""`install` and `uninstall`."""

import difflib
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from holdover.cli import importing
from holdover.cli.access import counted, tell
from holdover.daemon import control
from holdover.daemon.home import Home
from holdover.harnesses import installing
from holdover.harnesses.base import Harness
from holdover.harnesses.installing import Receipt
from holdover.harnesses.registry import HARNESSES, harness_named
from holdover.privacy.secrets import redact

Names = Annotated[list[str] | None, typer.Argument(metavar="[HARNESS]...", help=f"Any of: {', '.join(HARNESSES)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the change, and make none.")]


def install(
    names: Names = None,
    dry_run: DryRun = False,
    import_past: Annotated[
        bool | None, typer.Option("--import/--no-import", help="Import past sessions. Default: ask, on a terminal.")
    ] = None,
) -> None:
    """Add Holdover's hooks to a harness's settings. All else in them is kept."""
    home = Home.from_environment()
    # With no harness in sight, the hooks are put where Claude Code will find them once it is installed.
    present = [harness for harness in HARNESSES.values() if harness.is_present()] or [harness_named("claude-code")]
    harnesses = [harness_named(name) for name in names] if names else present
    for harness in harnesses:
        _install(home, harness, dry_run)
    if dry_run:
        return
    # The code may have changed under a running daemon without its version doing so.
    if control.stop(home):
        control.start(home)
    past = [h.history() for h in harnesses if h.history().is_dir() and importing.transcripts_in(h.history())]
    if past and import_past is None:
        found = counted(sum(len(importing.transcripts_in(folder)) for folder in past), "transcript")
        if sys.stdin.isatty():
            import_past = typer.confirm(f"Found {found} of past sessions. Import them now?", default=True, err=True)
        else:
            print(f"Found {found} of past sessions. `holdover import` reads them.")
    if past and import_past:
        importing.import_(past)
    print("Holdover records from your next session on. `holdover doctor` checks it.")


def expected_command(home: Home, harness: Harness) -> str:
    # A harness started from a desktop does not have the shell's HOLDOVER_HOME.
    return installing.hook_command(harness.name, home.path if os.environ.get("HOLDOVER_HOME") else None)


def _install(home: Home, harness: Harness, dry_run: bool) -> None:
    path, command = harness.settings_file(), expected_command(home, harness)
    before = installing.read_settings(path)
    if installing.installed_commands(before) == {event: [command] for event in harness.hook_timeouts}:
        print(f"{harness.name}: the hooks are already in {path}")
        return
    bare = installing.without_hooks(before, _receipt(home, harness))
    after, receipt = installing.with_hooks(bare, command, harness.hook_timeouts)
    if dry_run:
        _show(path, before, after)
        return
    home.create()
    installing.write_settings(_receipt_path(home, harness), json.dumps(asdict(receipt)))
    installing.write_settings(path, after)
    print(f"{harness.name}: added {counted(len(harness.hook_timeouts), 'hook')} to {path}")


def uninstall(names: Names = None, dry_run: DryRun = False) -> None:
    """Take Holdover's hooks out of a harness's settings. The data is kept."""
    home = Home.from_environment()
    for harness in [harness_named(name) for name in names] if names else HARNESSES.values():
        path = harness.settings_file()
        before = installing.read_settings(path)
        after = installing.without_hooks(before, _receipt(home, harness))
        if after == before:
            print(f"{harness.name}: no hooks of Holdover's in {path}")
        elif dry_run:
            _show(path, before, after)
        else:
            installing.write_settings(path, after)
            _receipt_path(home, harness).unlink(missing_ok=True)
            print(f"{harness.name}: removed the hooks from {path}")
    if not dry_run:
        control.stop(home)
        print(f"Your data is kept in {home}")


def _receipt_path(home: Home, harness: Harness) -> Path:
    return home.receipts / f"{harness.name}.json"


def _receipt(home: Home, harness: Harness) -> Receipt:
    path = _receipt_path(home, harness)
    try:
        return Receipt(**json.loads(path.read_text())) if path.exists() else Receipt()
    except (ValueError, TypeError) as error:
        tell(f"Ignoring {path}, which cannot be read: {error}")
        return Receipt()


def _show(path: Path, before: str | None, after: str | None) -> None:
    # No lines of context: the file may hold keys.
    print(f"Would change {path}:")
    changes = difflib.unified_diff((before or "").splitlines(), (after or "").splitlines(), lineterm="", n=0)
    print(redact("\n".join(list(changes)[2:])))
