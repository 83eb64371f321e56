"""Makes text and JSON safe to keep: valid, without private spans or secrets, and of bounded size."""

import re
from collections.abc import Callable
from typing import Any

from holdover.privacy.files import WITHHELD, Exposure, exposure, is_secret_file, without_secret_files
from holdover.privacy.own_commands import without_own
from holdover.privacy.secrets import REDACTED, is_secret_field, redact
from holdover.privacy.tags import strip_tags

TOOL_BYTES = 16 * 1024
MESSAGE_BYTES = 256 * 1024

# Longer than any secret, so that one which straddles the cut is seen whole.
_MARGIN = 16 * 1024
_CUT = "\n[… cut …]\n"
_ANSI = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_NAME_FIELDS = ("name", "Name", "key", "Key")
_PATH_FIELD = re.compile(r"(?i)(?:path|paths|file|files|filename|glob|include)$")


def valid_text(text: str) -> str:
    """Return the text without NUL characters, terminal colours and lone surrogates."""
    text = text.replace("\0", "")
    if "\x1b" in text:
        text = _ANSI.sub("", text)
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


class Scrubber:
    """Scrubs the parts of one record, and remembers whether any held a private span."""

    def __init__(self, limit: int = MESSAGE_BYTES) -> None:
        self._limit = limit
        self._unclosed = False
        self.saw_private = False

    def text(self, text: str) -> str:
        """Return the text without private spans and secrets, cut in the middle if it is over the limit."""
        stripped = strip_tags(valid_text(text))
        self.saw_private |= stripped.private
        self._unclosed |= stripped.unclosed
        text, reach = stripped.text, self._limit // 2 + _MARGIN
        if len(text) <= 2 * reach:
            return _cut(_redact(text), self._limit)
        # The middle is going anyway, so only the ends are searched. A word split by that may be half a secret.
        head, tail = _redact(text[:reach]), _redact(text[-reach:])
        head, tail = head[:-200], tail[200:]
        return _cut(head + _CUT + tail, self._limit)

    def json(self, value: Any) -> Any:
        """Scrub every string of a JSON value, including its keys."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(name): self._member(value, name) for name in value}
        if isinstance(value, list):
            return self._items(value)
        return value

    def tool(self, arguments: Any, output: Any) -> tuple[Any, Any]:
        """Scrub a tool's arguments and output, and withhold the contents of a secret file that the arguments name."""
        if isinstance(arguments, dict):
            paths = {name: item for name, item in arguments.items() if _PATH_FIELD.search(name)}
            command = arguments.get("command")
            exposed = exposure(command) if isinstance(command, str) else Exposure.NONE
            if any(map(_names_secret_file, paths.values())):
                arguments, output = paths, WITHHELD
            elif exposed is Exposure.COMMAND:
                arguments, output = {"command": WITHHELD}, WITHHELD
            elif isinstance(command, str) and (call := without_own(command)):
                arguments = {"command": call.command}
                output = _each_text(call.keep, output) if call.keep and not exposed else ""
            elif exposed is Exposure.OUTPUT:
                output = WITHHELD
        return self.json(arguments), self.json(output)

    def is_secret(self, name: str, value: str) -> bool:
        """True if a JSON member with this name and value is a secret."""
        return is_secret_field(name, value)

    def _member(self, members: dict[str, Any], name: str) -> Any:
        item = members[name]
        if name in ("value", "Value"):
            # In `{"name": "DB_PASSWORD", "value": …}`, another member says what this one is.
            name = next((members[key] for key in _NAME_FIELDS if isinstance(members.get(key), str)), name)
        return REDACTED if isinstance(item, str) and self.is_secret(name, item) else self.json(item)

    def _items(self, items: list[Any]) -> list[Any]:
        """Scrub a list. A span or a key can run over several items, which are often the lines or blocks of one text."""
        if len(items) > 1 and all(isinstance(item, str) for item in items):
            joined = "\n".join(items)
            scrubbed = self.text(joined)
            return items if scrubbed == joined else scrubbed.split("\n")
        kept = []
        self._unclosed = False
        for item in items:
            kept.append(self.json(item))
            if self._unclosed:
                break
        return kept


def _each_text(change: Callable[[str], str], value: Any) -> Any:
    """Apply `change` to each string in a tool's output."""
    if isinstance(value, dict):
        return {name: _each_text(change, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(change, item) for item in value]
    return change(valid_text(value)) if isinstance(value, str) else value


def _names_secret_file(value: Any) -> bool:
    return any(
        isinstance(path, str) and is_secret_file(path) for path in (value if isinstance(value, list) else [value])
    )


def _redact(text: str) -> str:
    return redact(without_secret_files(text))


def _cut(text: str, limit: int) -> str:
    """Drop the middle of a text that is longer than `limit` bytes."""
    if len(text) * 4 <= limit or len(data := text.encode()) <= limit:
        return text
    half = (limit - len(_CUT.encode())) // 2
    return data[:half].decode(errors="ignore") + _CUT + data[-half:].decode(errors="ignore")
