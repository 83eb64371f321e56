"""Cuts a turn into runs of related tool calls, and makes one titled record of each. Pure."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from holdover.analysis.commands import shell
from holdover.analysis.commands.result import Call, call_of
from holdover.events import Event, Plan
from holdover.learning.turns import Turn, plan_title
from holdover.text.quoting import clip, relative

Type = Literal["bugfix", "feature", "refactor", "change", "discovery", "decision"]
TYPES: tuple[str, ...] = get_args(Type)
_MAX_CALLS = 80
_MAX_FILES = 30
_WORDS: dict[Type, re.Pattern[str]] = {
    "refactor": re.compile(r"(?i)\b(?:refactor|rename|extract|simplif|restructur|clean ?up|de-?duplicat|inline|tidy)"),
    "bugfix": re.compile(r"(?i)\b(?:fix(?:e[sd])?|bugs?|broken|crash(?:es)?|regression|failing|fails)\b"),
    "feature": re.compile(r"(?i)\b(?:add|implement|create|support|introduce|feat|feature|build)\b"),
}


@dataclass(frozen=True, slots=True)
class Observation:
    type: str
    title: str
    facts: tuple[str, ...]
    read: tuple[str, ...]
    modified: tuple[str, ...]
    events: tuple[Event, ...]

    def content(self, roots: tuple[str, ...]) -> str:
        files = (("Modified", self.modified), ("Read", self.read))
        lists = [f"{name}: {', '.join(relative(path, roots) for path in paths)}" for name, paths in files if paths]
        return "\n".join([self.title, *(f"- {fact}" for fact in self.facts), *lists])

    def details(self, roots: tuple[str, ...]) -> dict[str, Any]:
        read, modified = ([relative(path, roots) for path in paths] for paths in (self.read, self.modified))
        return {"title": self.title, "facts": list(self.facts), "files_read": read, "files_modified": modified}


@dataclass(slots=True)
class _Run:
    calls: list[Call] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    checked: bool = False
    """Whether a check has passed since its last change."""

    def ends_before(self, call: Call) -> bool:
        moves_on = self.checked and bool(call.changed) and self.changed.isdisjoint(call.changed)
        committed = any(each.commit for each in self.calls) and bool(call.changed or call.commit)
        return len(self.calls) >= _MAX_CALLS or moves_on or committed

    def add(self, call: Call) -> None:
        self.calls.append(call)
        self.changed.update(call.changed)
        if call.changed or call.checks:
            self.checked = bool(self.changed and call.checks and call.passed)


def observations(turn: Turn) -> Iterator[Observation]:
    run = _Run()
    for event in turn.events:
        if isinstance(event.body, Plan) and event.body.document and not event.subagent:
            title = f"Approved the plan “{plan_title(event.body.document)}”"
            yield Observation("decision", title, (), (), (), (event,))
        elif call := call_of(event):
            if run.ends_before(call):
                yield from _observed(run.calls, turn)
                run = _Run()
            run.add(call)
    yield from _observed(run.calls, turn)


def unique(values: Iterable[str], most: int = _MAX_FILES) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))[:most]


def names(paths: Sequence[str], most: int = 3) -> str:
    shown = unique(map(posixpath.basename, paths))
    return clip(", ".join(shown[:most]), 90) + f" and {len(shown) - most} more" * (len(shown) > most)


def lookups(calls: Sequence[Call]) -> list[str]:
    """What was searched for or fetched. Never what came back: that is somebody else's text."""
    others = [call for call in calls if call.tool.action == "other"]
    fetched = unique((clip(call.argument("url").partition("?")[0], 120) for call in others), 4)
    sought = unique((f"`{clip(text, 50)}`" for call in others if (text := call.argument("pattern", "query"))), 5)
    return [f"{what} {', '.join(each)}" for what, each in (("Fetched", fetched), ("Searched for", sought)) if each]


def outcomes(calls: Sequence[Call]) -> tuple[list[Call], list[Call], list[tuple[Call, Call]]]:
    """The checks that pass at the end; the commands that fail at the end; and failures with what settled them."""
    passing: dict[str, Call] = {}
    failing: dict[str, Call] = {}
    settled: dict[str, tuple[Call, Call]] = {}
    for call in calls:
        if call.changed:
            passing = {}
        elif call.failed and call.command and not shell.is_probe(call.command):
            failing[call.command] = call
            passing.pop(" && ".join(call.checks), None)
        elif call.passed and call.command:
            for failure in [each for each in failing.values() if call.settles(each)]:
                settled[failure.command] = failing.pop(failure.command), call
            passing |= {" && ".join(call.checks): call} if call.checks else {}
    return list(passing.values()), list(failing.values()), list(settled.values())


def failure_line(call: Call) -> str:
    error = shell.error_line(call.tool.output) or f"exit code {call.tool.exit_code or 'not 0'}"
    return f"`{clip(call.command, 100)}` failed: {clip(error, 200)}"


def passed_line(call: Call) -> str:
    return f"`{clip(' && '.join(call.checks), 120)}` passed"


def _observed(calls: list[Call], turn: Turn) -> Iterator[Observation]:
    modified = unique(path for call in calls for path in call.changed)
    read = unique(path for call in calls for path in call.read if path not in modified)
    commit, looked = next(filter(None, (call.commit for call in calls)), ""), lookups(calls)
    passing, failing, settled = outcomes(calls)
    ran = unique(call.command for call in calls if call.passed and not call.checks and not call.read)
    facts = [
        *(f"{failure_line(failure)}; it passed later" for failure, _ in settled[-3:]),
        *map(failure_line, failing[-3:]),
        *map(passed_line, passing[-3:]),
        *[f"Committed “{clip(commit, 100)}”"] * bool(commit),
        *["Pushed"] * any(call.pushed for call in calls),
        *looked,
    ]
    if not (modified or commit):
        facts += [f"Ran `{clip(command, 100)}`" for command in ran[:3]]
        facts += [
            f"Used {name}"
            for name in unique(clip(c.tool.name, 60) for c in calls if not c.command)
            if not facts and not read
        ][:3]
    if not (modified or read or facts):
        return
    purpose = f" for “{turn.topic}”" if turn.topic else ""
    kind: Type = "discovery"
    if modified or commit:
        # A check that the run's own changes broke shows no bug.
        first = next((call.event.position for call in calls if call.changed), 0)
        was_broken = any(failure.checks and failure.event.position < first for failure, _ in settled)
        kind = _type(commit or turn.topic, was_broken)
        title = f"Changed {names(modified)}{purpose}"
        if commit:
            title = f"Committed “{clip(commit, 90)}”" + f" ({names(modified, 2)})" * bool(modified)
    elif read:
        title = f"Read {names(read)}{purpose}"
    else:
        commands = unique(call.command if len(calls) <= 2 else shell.family(call.command) for call in calls)
        title = f"Ran {clip(', '.join(commands[:3]), 70)}{purpose}" if commands else f"{clip(facts[0], 80)}{purpose}"
    yield Observation(kind, title, tuple(facts), read, modified, tuple(call.event for call in calls))


def _type(said: str, was_broken: bool) -> Type:
    """By the first word that tells."""
    found = [(match.start(), kind) for kind, pattern in _WORDS.items() if (match := pattern.search(said))]
    return min(found)[1] if found else "bugfix" if was_broken else "change"
