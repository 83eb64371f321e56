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
from holdover.cli.access import tell
from holdover.daemon import control
from holdover.daemon.home import Home
from holdover.harnesses import installing, registering
from holdover.harnesses.base import Harness
from holdover.harnesses.installing import Receipt
from holdover.harnesses.registry import HARNESSES, harness_named
from holdover.privacy.secrets import redact
from holdover.words import counted

Names = Annotated[list[str] | None, typer.Argument(metavar="[HARNESS]...", help=f"Any of: {', '.join(HARNESSES)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the change, and make none.")]


def install(
    names: Names = None,
    dry_run: DryRun = False,
    import_past: Annotated[
        bool | None, typer.Option("--import/--no-import", help="Import past sessions. Default: ask, on a terminal.")
    ] = None,
) -> None:
    """Add Holdover's hooks and MCP server to a harness's settings. All else in them is kept."""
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


def _named_home(home: Home) -> Path | None:
    # A harness started from a desktop does not have the shell's HOLDOVER_HOME.
    return home.path if os.environ.get("HOLDOVER_HOME") else None


def expected_command(home: Home, harness: Harness) -> str:
    return installing.hook_command(harness.name, _named_home(home))


def _install(home: Home, harness: Harness, dry_run: bool) -> None:
    path, command = harness.settings_file(), expected_command(home, harness)
    before, servers = installing.read_settings(path), registering.read(harness.mcp_file())
    if installing.installed_commands(before) == {event: [command] for event in harness.hook_timeouts}:
        print(f"{harness.name}: the hooks are already in {path}")
    else:
        bare = installing.without_hooks(before, _receipt(home, harness.name))
        after, receipt = installing.with_hooks(bare, command, harness.hook_timeouts)
        if _change(home, harness.name, path, before, after, receipt, dry_run):
            print(f"{harness.name}: added {counted(len(harness.hook_timeouts), 'hook')} to {path}")
    path, name, entry = harness.mcp_file(), f"{harness.name}-mcp", registering.server(_named_home(home))
    found = registering.registered(servers)
    if found == entry or (found is not None and not registering.is_ours(found)):
        print(f"{harness.name}: an MCP server named holdover is already in {path}")
    else:
        after, receipt = registering.with_server(registering.without_server(servers, _receipt(home, name)), entry)
        if _change(home, name, path, servers, after, receipt, dry_run):
            print(f"{harness.name}: added the MCP server to {path}")


def uninstall(names: Names = None, dry_run: DryRun = False) -> None:
    """Take Holdover's hooks and MCP server out of a harness's settings. The data is kept."""
    home = Home.from_environment()
    for harness in [harness_named(name) for name in names] if names else HARNESSES.values():
        for what, name, path, read, without in (
            ("hooks", harness.name, harness.settings_file(), installing.read_settings, installing.without_hooks),
            ("MCP server", f"{harness.name}-mcp", harness.mcp_file(), registering.read, registering.without_server),
        ):
            before = read(path)
            after = without(before, _receipt(home, name))
            if after == before:
                print(f"{harness.name}: no {what} of Holdover's in {path}")
            elif _change(home, name, path, before, after, None, dry_run):
                print(f"{harness.name}: removed the {what} from {path}")
    if not dry_run:
        control.stop(home)
        print(f"Your data is kept in {home}")


def _change(
    home: Home, name: str, path: Path, before: str | None, after: str | None, receipt: Receipt | None, dry_run: bool
) -> bool:
    """Returns whether it was made. Without a `receipt` it is an undoing."""
    if dry_run:
        _show(path, before, after)
        return False
    if receipt:
        home.create()
        installing.write_settings(_receipt_path(home, name), json.dumps(asdict(receipt)))
    installing.write_settings(path, after)
    if not receipt:
        _receipt_path(home, name).unlink(missing_ok=True)
    return True


def _receipt_path(home: Home, name: str) -> Path:
    return home.receipts / f"{name}.json"


def _receipt(home: Home, name: str) -> Receipt:
    path = _receipt_path(home, name)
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
