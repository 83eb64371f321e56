"""Puts Holdover's MCP server into a harness's JSON file, and takes it out again, leaving all other bytes alone."""

import sys
from pathlib import Path
from typing import Any

from holdover.errors import HoldoverError
from holdover.harnesses import installing, jsontext
from holdover.harnesses.base import MCP_NAME, object_at
from holdover.harnesses.installing import Receipt, parse

_SERVERS = "mcpServers"
_ARGUMENTS = ["-E", "-P", "-m", "holdover", "mcp"]


def server(home: Path | None) -> dict[str, Any]:
    environment = {"HOLDOVER_HOME": str(home)} if home else {}
    return {"type": "stdio", "command": sys.executable, "args": _ARGUMENTS, "env": environment}


def read(path: Path) -> str | None:
    text = installing.read_json(path)
    settings = parse(text or "")
    if not isinstance(settings, dict) or not isinstance(settings.get(_SERVERS, {}), dict):
        raise HoldoverError(f'{path} is not an object whose "{_SERVERS}" is one too. It was left untouched.')
    return text


def registered(text: str | None) -> dict[str, Any] | None:
    servers = object_at(parse(text or ""), _SERVERS)
    return object_at(servers, MCP_NAME) if MCP_NAME in servers else None


def is_ours(entry: dict[str, Any] | None) -> bool:
    """Not one that the user has written or given other arguments."""
    return entry is not None and entry.get("args") == _ARGUMENTS


def with_server(text: str | None, entry: dict[str, Any]) -> tuple[str, Receipt]:
    """For a text that does not have it."""
    text, receipt = installing.prepared(text, _SERVERS)
    return jsontext.append(text, [_SERVERS], MCP_NAME, entry), receipt


def without_server(text: str | None, receipt: Receipt) -> str | None:
    if text is None or not is_ours(registered(text)):
        return text
    alone = len(parse(text)[_SERVERS]) == 1 and _SERVERS not in receipt.were_empty
    path = [_SERVERS] if alone else [_SERVERS, MCP_NAME]
    return receipt.restored(jsontext.remove(text, path, receipt.were_empty.get("/".join(path[:-1]), "")))
