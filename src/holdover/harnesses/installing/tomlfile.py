"""Holdover's MCP server in a harness's TOML settings."""

import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdover.harnesses.fields import object_at, text_at
from holdover.harnesses.installing import MCP_ARGUMENTS, MCP_NAME, Launch, Receipt, read_settings, untouched

_SERVERS = "mcp_servers"
_SECTIONS = re.compile(rf"(?m)^\[{_SERVERS}\.{MCP_NAME}[].].*\n?(?:(?![ \t]*\[).*\n|(?![ \t]*\[).+\Z)*")
_COMMENT = re.compile(r"(?m)^[ \t]*#.*\n?")
_BOM = "\ufeff"


@dataclass(frozen=True, slots=True)
class TomlServer:
    """The component for the MCP server in a TOML settings file."""

    path: Path
    launch: Launch
    name: str = "MCP server"

    def read(self) -> str | None:
        try:
            text = read_settings(self.path)
            servers = parse(text).get(_SERVERS, {})
        except (ValueError, RecursionError) as error:
            raise untouched(self.path, f"cannot be read as TOML: {error}") from error
        if not isinstance(servers, dict):
            raise untouched(self.path, f'has no table at "{_SERVERS}"')
        return text

    def added(self, text: str | None, receipt: Receipt) -> str:
        wanted: dict[str, Any] = {"command": sys.executable, "args": MCP_ARGUMENTS}
        wanted |= {"env": self.launch.environment} if self.launch.environment else {}
        found = _entry(text)
        if text is not None and found:
            is_stale = found.get("args") == MCP_ARGUMENTS and found != found | wanted
            return _edited(text, wanted) if is_stale else text
        receipt.created_file = text is None
        appended = (text or "") + _block(text or "", wanted)
        try:
            parse(appended)
        except tomllib.TOMLDecodeError:
            return _edited(text or "", wanted)  # The servers are an inline table, which no section can add to.
        return appended

    def removed(self, text: str | None, receipt: Receipt) -> str | None:
        found = _entry(text)
        if text is None or found.get("args") != MCP_ARGUMENTS:
            return text
        left = text.replace(_block(text, found), "")
        # To tomlkit, the comments above the next section belong to this one, so it is the last resort.
        left = _SECTIONS.sub(lambda ours: "".join(_COMMENT.findall(ours[0])), left)
        left = _edited(left, None) if _entry(left) else left
        return None if receipt.created_file and not left else left

    def missing(self, text: str | None) -> list[str]:
        return [] if _entry(text) else [f"{_SERVERS}.{MCP_NAME}"]

    def hook_commands(self, text: str | None) -> set[str]:
        return set()

    def is_outdated(self, text: str | None) -> bool:
        return False

    def programs(self, text: str | None) -> set[str]:
        return {text_at(_entry(text), "command")} - {""}


def parse(text: str | None) -> dict[str, Any]:
    return tomllib.loads((text or "").removeprefix(_BOM))


def _entry(text: str | None) -> dict[str, Any]:
    return object_at(parse(text).get(_SERVERS), MCP_NAME)


def _block(text: str, entry: dict[str, Any]) -> str:
    import tomlkit

    block = "\n" + tomlkit.dumps({_SERVERS: {MCP_NAME: entry}})
    return block.replace("\n", "\r\n") if "\r\n" in text else block


def _edited(text: str, entry: dict[str, Any] | None) -> str:
    """Return the text with the entry's keys set, or without the entry if it is None."""
    import tomlkit

    document: Any = tomlkit.parse(text.removeprefix(_BOM))
    servers = document[_SERVERS]
    if entry is None:
        del servers[MCP_NAME]
    elif MCP_NAME in servers:
        servers[MCP_NAME].update(entry)
    else:
        servers[MCP_NAME] = entry
    return (_BOM if text.startswith(_BOM) else "") + tomlkit.dumps(document)
