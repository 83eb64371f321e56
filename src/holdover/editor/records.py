"""Parses and builds the lines of a transcript. Each keeps its bytes, so that a fork changes nothing by accident."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Fields = dict[str, Any]

SUMMARIES = ("compaction", "branch_summary")

_DECODER = json.JSONDecoder()


@dataclass(slots=True, eq=False)
class Record:
    """One line of a transcript, with the few fields that the tree needs.

    The rest is parsed on demand, since a large transcript's parsed lines would take several times its size.
    """

    line: bytes
    type: str = ""
    """Empty for a line that is no record."""
    id: str = ""
    parent: str | None = None
    """As written. Empty where an older writer left the field out."""
    is_aside: bool = False
    role: str = ""
    calls: tuple[str, ...] = ()
    answers: str = ""
    """The id of the call that a tool result belongs to."""

    @property
    def fields(self) -> Fields:
        return _decoded(self.line)

    @property
    def message(self) -> Fields:
        return self.fields["message"] if self.role else {}

    @property
    def is_junk(self) -> bool:
        """True for a line that is neither blank nor a record."""
        return not self.type and bool(self.line.strip())

    def changed(self, **fields: Any) -> "Record":
        """Return a copy with these top-level fields replaced."""
        return make(self.fields | fields)

    def with_message(self, **fields: Any) -> "Record":
        """Return a copy with these fields of its message replaced."""
        return self.changed(message=self.message | fields)


def parse(line: bytes) -> Record:
    """Parse one line. One that is no record gives a `Record` without a type."""
    fields = _decoded(line)
    parent, message = fields.get("parentId", ""), fields.get("message")
    record = Record(
        line if line.endswith(b"\n") else line + b"\n",
        string(fields.get("type")),
        string(fields.get("id")),
        parent if parent is None else string(parent),
        fields.get("appendMode") == "side",
    )
    if record.type == "message" and isinstance(message, dict):
        record.role = string(message.get("role"))
        if record.role == "assistant":
            record.calls = tuple([string(block.get("id")) for block in blocks(message) if is_call(block)])
        elif record.role == "toolResult":
            record.answers = string(message.get("toolCallId") or message.get("toolUseId"))
    return record


def _decoded(line: bytes) -> Fields:
    """Return a line's fields, or none if it is no JSON object. `check` reports those."""
    text = line.decode("utf-8", "replace").strip("\ufeff \t\r\n")
    try:
        fields, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) and end == len(text) else {}


def make(fields: Fields) -> Record:
    """Build a record from its fields."""
    return parse(encoded(json.dumps(fields, ensure_ascii=False, separators=(",", ":"))))


def encoded(json_text: str) -> bytes:
    """Encode JSON as UTF-8. Half a surrogate pair, left where JavaScript cut a string, becomes an escape again."""
    return json_text.encode(errors="backslashreplace")


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def printable(value: object) -> str:
    """Return a string that is safe to encode, or an empty one for any other value."""
    return string(value).encode(errors="replace").decode()


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def text_block(text: str) -> Fields:
    return {"type": "text", "text": text}


def blocks(message: Fields) -> list[Fields]:
    """Return a message's content as a list of blocks, even if it is written as a string."""
    content = message.get("content")
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [text_block(content)] if isinstance(content, str) else []


def is_call(block: Fields) -> bool:
    return block.get("type") in ("toolCall", "toolUse", "functionCall")


def is_text(block: Fields) -> bool:
    return block.get("type") == "text"


def text_of(record: Record) -> str:
    """Return the text of a message or a summary."""
    if record.type in SUMMARIES:
        return printable(record.fields.get("summary"))
    return "\n".join(printable(block.get("text")) for block in blocks(record.message) if is_text(block))


def attachments(record: Record) -> list[str]:
    """Describe the tool calls and images that a message holds besides its text."""
    return [
        f"tool call: {printable(block.get('name'))}" if is_call(block) else "image"
        for block in blocks(record.message)
        if is_call(block) or block.get("type") == "image"
    ]


def has_failed(message: Fields) -> bool:
    return message.get("stopReason") in ("aborted", "error")


def is_only_shown(message: Fields) -> bool:
    """True for what the gateway itself said, such as the answer to a command. No model gets it."""
    return message.get("provider") == "openclaw" and message.get("model") in ("delivery-mirror", "gateway-injected")
