"""`project`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import tomlkit
import typer

from holdover.cli.access import tell
from holdover.daemon import settings
from holdover.daemon.home import Home
from holdover.daemon.wiring import project_rules
from holdover.harnesses.installing import write_settings
from holdover.privacy.decode import decode_text
from holdover.team import link
from holdover.workspace.local import LocalWorkspaces


class Switch(StrEnum):
    ON = "on"
    OFF = "off"
    STATUS = "status"


def project(
    switch: Annotated[Switch, typer.Argument(help="What to do.")] = Switch.STATUS,
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Any folder of the project.")] = Path(),
) -> None:
    """Switch recording off or on for a project."""
    home, workspace = Home.from_environment(), LocalWorkspaces().locate(str(folder.absolute())).workspace
    settings.load(home.config)
    if switch is not Switch.STATUS:
        home.create()
        document = tomlkit.parse(decode_text(home.config.read_bytes()) if home.config.exists() else "")
        section = document.setdefault("projects", tomlkit.table())
        for name in (Switch.ON, Switch.OFF):
            for entry in list(section.get(name.value, ())):
                if str(Path(entry).expanduser().resolve()) == workspace:
                    section[name.value].remove(entry)
        section.setdefault(switch.value, tomlkit.array()).append(workspace)
        write_settings(home.config, tomlkit.dumps(document))
    recorded = project_rules(settings.load(home.config)[0]).records(workspace)
    print(f"{workspace} is {'on' if recorded else 'off: nothing is recorded or injected there'}")
    if switch is Switch.OFF and link.exists(home.path):
        tell("What it has shared with your team stays shared. `holdover share --off` withdraws that.")
