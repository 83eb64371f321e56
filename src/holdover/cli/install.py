"""The `install` and `uninstall` commands, which change the harnesses' settings."""

import difflib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from holdover.app.home import Home
from holdover.cli import importing
from holdover.cli.access import tell
from holdover.daemon import control
from holdover.errors import HoldoverError
from holdover.harnesses.base import Harness
from holdover.harnesses.installing import Component, Launch, Receipt, write_settings
from holdover.harnesses.registry import HARNESSES, harness_named
from holdover.plugin.environment import Environment
from holdover.privacy.secrets import redact
from holdover.text.words import counted

Names = Annotated[list[str] | None, typer.Argument(metavar="[HARNESS]...", help=f"Any of: {', '.join(HARNESSES)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the change, and make none.")]

_RECEIPT_SUFFIXES = {"hooks": "", "MCP server": "-mcp"}


def install(
    names: Names = None,
    dry_run: DryRun = False,
    import_past: Annotated[
        bool | None, typer.Option("--import/--no-import", help="Import past sessions. Default: ask, on a terminal.")
    ] = None,
) -> None:
    """Add Holdover's hooks, MCP server and skill to each harness that is found, or to those named. All else is kept."""
    home = Home.from_environment()
    wanted = [harness_named(name) for name in names] if names else present()
    if not names and not wanted[0].is_present():
        print(f"No harness was found, so this is for {wanted[0].name}. `holdover install --help` names the others.")
    harnesses = _each(wanted, lambda harness: _install(home, harness, dry_run))
    if harnesses and not dry_run:
        # The code may have changed under a running daemon without its version doing so.
        if control.stop(home):
            control.start(home)
        _offer_import(harnesses, import_past)
        print("Holdover records from your next session on. `holdover doctor` checks it.")
        if left := [f"  {harness.name}: {harness.to_do}" for harness in harnesses if harness.to_do]:
            print("\nLeft for you:", *left, sep="\n")
    if harnesses != wanted:
        raise typer.Exit(1)


def uninstall(names: Names = None, dry_run: DryRun = False) -> None:
    """Take Holdover's hooks, MCP server and skill out of the harnesses' settings. The data is kept."""
    home = Home.from_environment()
    wanted = [harness_named(name) for name in names] if names else list(HARNESSES.values())
    harnesses = _each(wanted, lambda harness: _uninstall(home, harness, dry_run, quiet=not names))
    if not dry_run:
        control.stop(home)
        if not names and harnesses == wanted:
            _remove_plugin_environment()
        print(f"Your data is kept in {home}")
    if harnesses != wanted:
        raise typer.Exit(1)


def present() -> list[Harness]:
    """Return the harnesses that are found, or else Claude Code, which will find the hooks once it is installed."""
    return [harness for harness in HARNESSES.values() if harness.is_present()] or [harness_named("claude-code")]


def launch(home: Home, harness: Harness) -> Launch:
    return Launch(harness.name, home.path if os.environ.get("HOLDOVER_HOME") else None)


def _each(harnesses: Iterable[Harness], change: Callable[[Harness], None]) -> list[Harness]:
    """Apply a change to each harness, and return those for which it worked.

    One broken file does not keep the other harnesses from being done.
    """
    done = []
    for harness in harnesses:
        try:
            change(harness)
            done.append(harness)
        except HoldoverError as error:
            tell(f"holdover: {harness.name}: {error}")
    return done


def _install(home: Home, harness: Harness, dry_run: bool) -> None:
    plugin = harness.plugin()
    is_guided = plugin is not None and plugin.is_everywhere
    components = [*harness.components(launch(home, harness)), *([] if is_guided else harness.guides())]
    for component in components:
        component.added(component.read(), Receipt())  # Refuses before anything is written.
    for component in components:
        before, receipt_path = component.read(), _receipt_path(home, harness, component)
        receipt = _receipt(receipt_path)
        after = component.added(before, receipt)
        if after == before:
            print(f"{harness.name}: {component.path} already has the {component.name}")
        elif dry_run:
            _show(component.path, before, after)
        else:
            home.create()
            receipt.made_folders += [str(folder) for folder in component.path.parents if not folder.exists()]
            receipt.path = str(component.path.absolute())
            write_settings(receipt_path, json.dumps(asdict(receipt)))
            write_settings(component.path, after)
            print(f"{harness.name}: added the {component.name} to {component.path}")
    if is_guided:
        remove(home, harness, harness.guides(), dry_run=dry_run)
    if plugin:
        print(f"{harness.name}: Holdover's {plugin.kind} is installed too. Each event is still recorded once.")


def _uninstall(home: Home, harness: Harness, dry_run: bool, *, quiet: bool) -> None:
    remove(home, harness, harness.guides(), dry_run=dry_run)
    remove(home, harness, harness.components(launch(home, harness)), dry_run=dry_run, quiet=quiet)
    if plugin := harness.plugin():
        print(f"{harness.name}: Holdover's {plugin.kind} goes on recording until you run `{plugin.removal}`")


def remove(
    home: Home, harness: Harness, components: Sequence[Component], *, dry_run: bool = False, quiet: bool = True
) -> None:
    """Take components out of a harness's files, with the folders that were made for them."""
    # Backwards, since the first of several in one file may have made that file.
    for component in reversed(components):
        before, receipt_path = component.read(), _receipt_path(home, harness, component)
        receipt = _receipt(receipt_path)
        after = component.removed(before, receipt)
        if after == before:
            if not quiet:
                print(f"{harness.name}: no {component.name} of Holdover's in {component.path}")
        elif dry_run:
            _show(component.path, before, after)
        else:
            write_settings(component.path, after)
            print(f"{harness.name}: removed the {component.name} from {component.path}")
        if not dry_run:
            receipt_path.unlink(missing_ok=True)
            # Left behind, they would look like the harness's own.
            for folder in map(Path, receipt.made_folders):
                if folder.is_dir() and not any(folder.iterdir()):
                    folder.rmdir()


def _remove_plugin_environment() -> None:
    """Remove the environment that the plugins made, once none of them is left. Their harnesses do not know of it."""
    folder = Environment.of_user().folder
    if folder.is_dir() and not any(harness.plugin() for harness in HARNESSES.values()):
        shutil.rmtree(folder)
        print(f"Removed the plugins' environment, {folder}")


def _offer_import(harnesses: Sequence[Harness], wanted: bool | None) -> None:
    """Import past sessions if the user wants that. Say which harnesses will delete theirs."""
    files = [(harness, list(harness.history())) for harness in harnesses]
    past = [file for _, its_files in files for file in its_files]
    if past and wanted is None:
        found = f"Found past sessions in {counted(len(past), 'file')}."
        for harness, its_files in files:
            if its_files and harness.history_days:
                found += f" By default {harness.name} deletes its transcripts after {harness.history_days} days."
        if sys.stdin.isatty():
            wanted = typer.confirm(f"{found} Import them now?", default=True, err=True)
        else:
            print(f"{found} `holdover import` reads them.")
    if past and wanted:
        importing.read_files(past)


def _receipt_path(home: Home, harness: Harness, component: Component) -> Path:
    suffix = _RECEIPT_SUFFIXES.get(component.name, "-" + component.name.replace(" ", "-"))
    return home.receipts / f"{harness.name}{suffix}.json"


def _receipt(path: Path) -> Receipt:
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
