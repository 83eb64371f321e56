"""Tells from a session's events what it used and what it had to fetch. Pure."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from holdover.analysis import mentions
from holdover.analysis.commands import purpose
from holdover.analysis.commands.parse import normalize_command
from holdover.analysis.commands.result import Call, call_of
from holdover.events import Event, Note, Prompt, Reply, ToolCall
from holdover.sessions.fingerprints import strings
from holdover.text.packed import PackedItem
from holdover.text.quoting import relative
from holdover.text.words import terms

OPENING = 30
"""In tool calls. Starts are compared over the same stretch, however long their sessions go on."""

Fetch = Literal["listed", "read", "searched", "reread"]

_ALIAS = re.compile(r"\b[me][0-9]{1,15}\b")
_DEED_CHARS = 4000
# A line repeats an item if it has half of its telling words, and at least this many.
_LEAST_TERMS = 3


@dataclass(frozen=True, slots=True)
class Listed:
    """The files and commands that a brief listed."""

    files: frozenset[str]
    commands: frozenset[str]
    roots: tuple[str, ...]

    @classmethod
    def of(cls, brief: Sequence[PackedItem], roots: tuple[str, ...]) -> "Listed":
        """Gather them from a brief's items. `roots` are those of the session that was handed it."""
        files, commands = (frozenset(item.key for item in brief if item.kind == kind) for kind in ("file", "command"))
        return cls(files, commands, roots)

    def __len__(self) -> int:
        return len(self.files) + len(self.commands)

    def has_file(self, path: str) -> bool:
        return relative(path, self.roots) in self.files


@dataclass(frozen=True)
class Deed:
    """Something that the agent did or said. What a tool answered is not its doing."""

    position: int
    text: str
    command: str = ""
    paths: tuple[str, ...] = ()

    @cached_property
    def aliases(self) -> set[str]:
        return set(_ALIAS.findall(self.text))

    @cached_property
    def names(self) -> set[str]:
        return set(map(posixpath.basename, self.paths))

    @cached_property
    def lines(self) -> list[set[str]]:
        return [found for line in self.text.splitlines() if len(found := terms(line)) >= _LEAST_TERMS]


def deeds(events: Iterable[Event]) -> list[Deed]:
    found = []
    for event in events:
        # The transcript may move a call past the position that it had when something was handed over.
        position = min(event.at, event.position)
        match body := event.body:
            case _ if event.subagent:
                pass  # It was handed none of this.
            case Reply() | Note():
                found.append(Deed(position, body.text[:_DEED_CHARS]))
            case ToolCall():
                text = "\n".join(strings(body.arguments))[:_DEED_CHARS]
                found.append(Deed(position, text, normalize_command(body.command), files_of(event, body)))
    return found


def asked_terms(events: Iterable[Event]) -> set[str]:
    return {term for event in events if isinstance(event.body, Prompt) for term in terms(event.body.text[:_DEED_CHARS])}


def files_of(event: Event, call: ToolCall) -> tuple[str, ...]:
    return call.paths if call.action in ("read", "edit") else tuple(purpose.files_shown(call.command, event.cwd))


def is_used(alias: str, text: str, later: Iterable[Deed], asked: Collection[str] = ()) -> bool:
    """Whether the agent cited it, ran a command or opened a file that it names, or repeated its words.

    `asked` are the user's own words, which the agent would have had anyway.
    """
    commands = [f" {normalize_command(quoted)} " for quoted in mentions.code_spans(text)]
    names = mentions.base_names(text)
    telling = terms(text).difference(asked)
    needed = max(_LEAST_TERMS, len(telling) / 2)
    return any(
        alias in deed.aliases
        or (deed.command and any(command in f" {deed.command} " for command in commands))
        or not names.isdisjoint(deed.names)
        or any(len(telling & line) >= needed for line in deed.lines)
        for deed in later
    )


def opening(events: Iterable[Event]) -> list[Call]:
    calls: list[Call] = []
    for event in events:
        if not event.subagent and (call := call_of(event)):
            calls.append(call)
            if len(calls) == OPENING:
                break
    return calls


def fetches(calls: Sequence[Call], listed: Listed, known: Collection[str]) -> Iterator[tuple[Fetch, Event]]:
    """Each file, command and search counts once. `known` are the files of the context that came before.

    A file is `listed` if the brief names it, and otherwise `read`. Either may also be `reread`.
    """
    seen: set[str] = set()
    for call in calls:
        paths = files_of(call.event, call.tool)
        for path in (path for path in dict.fromkeys(paths) if path not in seen):
            is_read = call.tool.action != "edit"
            if listed.has_file(path):
                yield "listed", call.event
            elif is_read:
                yield "read", call.event
            if is_read and path in known:
                yield "reread", call.event
        key = call.command or call.argument("pattern", "query")
        if key and not paths and key not in seen:
            if key in listed.commands:
                yield "listed", call.event
            elif not call.command or purpose.is_search(call.tool.command):
                yield "searched", call.event
        seen.update(paths or (key,))
