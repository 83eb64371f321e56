"""What a tool call came to. Pure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from holdover.analysis.commands import shell
from holdover.events import Event, ToolCall
from holdover.privacy.files import WITHHELD

_COMMITS = re.compile(r"(?:^|&&|;|\n)[^\S\n]*git (?:-[Cc] \S+ ){0,20}commit\b")
_COMMITTED = re.compile(r"(?m)^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] (.+)")
_MESSAGE = re.compile(r"""(?s) -\w*m ["'](?:\$\(cat <<-?['"]?\w+['"]?\n)?\s*([^\n"']+)""")
_PUSHES = re.compile(r"(?:^|&&|;|\n)[^\S\n]*git push\b(?![^\n&;]*--dry-run)")
_HUNK = re.compile(r"(?m)^(?:[-+].*\n?)+")
# Outside the project, where an agent keeps its plans and notes.
_SCRATCH = re.compile(r"(?:/root|/(?:home|Users)/[^/]+)/\.\w+/(?:plans|projects)/")
_FILTERED = re.compile(r"\| ?(?:[ef]?grep|rg|wc|awk|sed)\b|\|\| ?(?:true|:|echo)")
_REFUSED = re.compile(r"(?m)^(?:error|fatal): |nothing to commit|\[rejected\]")


@dataclass(frozen=True, slots=True)
class Call:
    event: Event
    tool: ToolCall
    command: str
    """The same for runs that differ only in where they start and in how the output is cut."""
    checks: tuple[str, ...]
    failed: bool

    @property
    def passed(self) -> bool:
        """Behind a filter, how a check went does not show."""
        return self.tool.outcome == "ok" and not self.failed and not (self.checks and _FILTERED.search(self.command))

    @property
    def changed(self) -> tuple[str, ...]:
        if self.tool.action != "edit" or not self.passed:
            return ()
        cwd = self.event.cwd
        return tuple(path for path in self.tool.paths if path.startswith(f"{cwd}/") or not _SCRATCH.match(path))

    @property
    def replaced(self) -> tuple[str, str]:
        """The text that an edit took out, and the text that it put in. Of several, the first."""
        if isinstance(patch := self.tool.arguments.get("patch"), str) and (hunk := _HUNK.search(patch)):
            lines = hunk[0].split("\n")
            taken, put = ("\n".join(line[1:] for line in lines if line[:1] == sign) for sign in "-+")
            return taken, put
        several = self.tool.arguments.get("edits")
        edit = several[0] if isinstance(several, list) and several else self.tool.arguments
        old, new = (edit.get(name) if isinstance(edit, dict) else "" for name in ("old_string", "new_string"))
        return old if isinstance(old, str) else "", new if isinstance(new, str) else ""

    @property
    def read(self) -> tuple[str, ...]:
        if not self.passed or self.tool.action == "edit":
            return ()
        return self.tool.paths or tuple(shell.files_shown(self.tool.command, self.event.cwd))

    @property
    def commit(self) -> str:
        """The subject of the commit that it made."""
        if not _COMMITS.search(self.tool.command):
            return ""
        found = _COMMITTED.search(self.tool.output) or (self._went_through and _MESSAGE.search(self.tool.command))
        return found[1].strip() if found else ""

    @property
    def pushed(self) -> bool:
        return bool(_PUSHES.search(self.tool.command)) and self._went_through

    @property
    def _went_through(self) -> bool:
        return self.passed and not _REFUSED.search(self.tool.output)

    def argument(self, *names: str) -> str:
        return next((value for name in names if isinstance(value := self.tool.arguments.get(name), str) and value), "")

    def settles(self, failure: "Call") -> bool:
        """Whether this, by passing, shows that an earlier failure is over."""
        here, there = (f"{shell.folder_of(each.tool.command, each.event.cwd)}/" for each in (self, failure))
        if not (self.passed and self.command and (there.startswith(here) or here.startswith(there))):
            return False
        if self.command == failure.command:
            return True
        covered = (any(shell.covers(wide, check) for wide in self.checks) for check in failure.checks)
        if failure.checks and all(covered):
            return True
        return bool(self.checks) and any(shell.reruns(c, shell.error_line(failure.tool.output)) for c in self.checks)


def call_of(event: Event) -> Call | None:
    tool = event.body
    if not isinstance(tool, ToolCall):
        return None
    typed = "" if tool.command == WITHHELD else tool.command
    checks = tuple(shell.checks_in(typed))
    hidden = bool(checks) and tool.outcome == "ok" and shell.hides_failure(typed, tool.output)
    return Call(event, tool, shell.normalize_command(typed), checks, tool.outcome == "failed" or hidden)


def calls_in(events: Iterable[Event]) -> list[Call]:
    return list(filter(None, map(call_of, events)))
