"""The public names, as the code has them. At a release, run it to write `fixtures/released-names.jsonl` anew."""

import json
import re

from pydantic import BaseModel
from typer.main import get_command

from holdover.api.app import ROUTERS
from holdover.app.settings import Settings
from holdover.cli.app import app
from holdover.mcp import schemas


def commands(group=None, path=()):
    """Each command's options."""
    found = {}
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, (*path, name))
        else:
            found[" ".join((*path, name))] = [each for each in command.params if each.param_type_name == "option"]
    return found


def flags(option):
    """All of its spellings."""
    return [*option.opts, *option.secondary_opts]


def tools(which="all"):
    return {name: list(tool["inputSchema"]["properties"]) for name, tool in schemas.SETS[which].items()}


def routes():
    """As `GET /api/sessions/*`. Those that only Holdover itself calls are left out."""
    return {
        f"{method} {re.sub(r'{[^}]*}', '*', route.path)}"
        for module in ROUTERS
        for route in module.router.routes
        for method in route.methods
        if not module.__name__.endswith(".team")
    }


def settings(model=Settings, prefix=""):
    """Each with its default."""
    found = {}
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            found |= settings(type(field.default), f"{prefix}{name}.")
        else:
            found[prefix + name] = field.default
    return found


def everything():
    return {
        "commands": {name: [flag for each in found for flag in flags(each)] for name, found in commands().items()},
        "core tools": tools("core"),
        "all tools": tools(),
        "routes": dict.fromkeys(sorted(routes()), ()),
        "settings": dict.fromkeys(settings(), ()),
    }


if __name__ == "__main__":
    for kind, names in everything().items():
        for name, parts in names.items():
            print(json.dumps([kind, name, *parts]))
