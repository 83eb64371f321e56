"""Gives a tool call the one result that everything else uses: passed, failed or unknown, with the rule that decided."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from holdover.analysis.commands import errors, git, purpose
from holdover.analysis.commands.checks import checks_in, covers, is_check, reruns
from holdover.analysis.commands.parse import absolute_folder, main_command, normalize_command, parse
from holdover.analysis.rules import Rule
from holdover.events import Event, ToolCall
from holdover.privacy.files import WITHHELD

Verdict = Literal["passed", "failed", "unknown"]

SHOWS_FAILURE = Rule(
    "output-shows-failure",
    r"(?m)^(?:FAILED\b|FAIL\b|--- FAIL|error(?:\[\w+\])?:|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*"
    r"|Found [1-9]\d* errors?|\S+\.go:\d+:\d+: )"
    r"|\b[1-9]\d* (?:failed|failing|errors? in)\b|\berror TS\d+|ERROR task failed",
    ("1 failed, 2 passed", "--- FAIL: TestTax"),
    ("12 passed, 0 failed",),
)
# A test that passes may print these too.
SHOWS_TROUBLE = Rule(
    "output-shows-trouble",
    r"(?m)^(?:Traceback \(|(?:E +)?[\w.]{0,80}Error: )|: (?:command )?not found|\([1-9]\d* errors?,",
    ("KeyError: 'id'", "sh: pytest: command not found"),
    ("(0 errors, 2 warnings)",),
)
SHOWS_PASS = Rule("output-shows-pass", r"(?m)\b\d+ pass(?:ed|ing)\b|^(?:ok|OK|PASS)\b", ("4 passed",), ("passed on",))
HARNESS_NOTE = Rule(
    "harness-note",
    r"^(?:/root|/(?:home|Users)/[^/]+)/\.\w+/(?:plans|projects)/",
    ("/home/ann/.claude/plans/tax.md",),
    ("/home/ann/shop/plans/tax.md",),
)

_FILTERS = ("grep", "egrep", "fgrep", "rg", "wc", "awk", "sed")
_HUNK = re.compile(r"(?m)^(?:[-+].*\n?)+")


@dataclass(frozen=True, slots=True)
class Result:
    """What a tool call came to. An unknown result is never shown as one that worked, and ends no failure."""

    verdict: Verdict
    rule: str = ""
    """The name of the rule that decided."""
    command: str = ""
    """The normalized command line, or empty for another tool."""
    folder: str = ""
    checks: tuple[str, ...] = ()
    """The parts of the command line that build, test or lint."""
    line: str = ""
    """For a failed command, the line of its output that tells most."""
    never_ran: bool = False
    """Whether the command itself was wrong, which says nothing of the code that it was to check."""
    is_probe: bool = False
    """Whether it failed only as a way of saying no, as `grep` does when it finds nothing."""

    def settles(self, failure: "Result") -> bool:
        """Return whether this result shows that what failed earlier now passes."""
        if not self._bears_on(failure):
            return False
        if self.command == failure.command or any(reruns(check, failure.line) for check in self.checks):
            return True
        return bool(failure.checks) and not self._uncovered(failure)

    def left_of(self, failure: "Result") -> "Result | None":
        """Return what is left of an earlier failure after this result, or None if it is over.

        A chain of checks stops at the part that failed, which is not known, so each part must have passed since.
        """
        if not self._bears_on(failure):
            return failure
        if self.settles(failure) or git.concludes(self.command, failure.command):
            return None
        return replace(failure, checks=self._uncovered(failure))

    def _bears_on(self, failure: "Result") -> bool:
        here, there = f"{self.folder}/", f"{failure.folder}/"
        return self.verdict == "passed" and bool(self.command) and (there.startswith(here) or here.startswith(there))

    def _uncovered(self, failure: "Result") -> tuple[str, ...]:
        return tuple(check for check in failure.checks if not any(covers(wide, check) for wide in self.checks))


def result_of(tool: ToolCall, cwd: str = "") -> Result:
    """Judge a tool call that was made in the folder `cwd`."""
    line = "" if tool.command == WITHHELD else tool.command
    checks = tuple(checks_in(line))
    verdict, rule = _verdict(tool, line, bool(checks))
    subject = next(filter(is_check, parse(line))) if checks else main_command(line)
    folder = absolute_folder(subject, cwd) if subject else cwd
    result = Result(verdict, rule, normalize_command(line), folder, checks)
    if verdict != "failed" or not line:
        return result
    error = errors.error_line(tool.output) or f"exit code {tool.exit_code or 'not 0'}"
    never_ran = errors.never_ran(tool.exit_code, error)
    return replace(result, line=error, never_ran=never_ran, is_probe=purpose.is_probe(line))


def _verdict(tool: ToolCall, line: str, has_checks: bool) -> tuple[Verdict, str]:
    if tool.outcome in ("rejected", "unknown"):
        return "unknown", "rejected" if tool.outcome == "rejected" else "no-result"
    if tool.outcome == "failed":
        return "failed", "exit-status"
    if not has_checks:
        return "passed", "exit-status"
    commands = parse(line)
    # A check that is piped into `tail` exits with 0 whatever happened, so its output has to tell.
    if any(command.followed_by in ("|", "||", ";") for command in commands):
        if SHOWS_FAILURE.matches(tool.output):
            return "failed", SHOWS_FAILURE.name
        if SHOWS_TROUBLE.matches(tool.output) and not SHOWS_PASS.matches(tool.output):
            return "failed", SHOWS_TROUBLE.name
    for command in commands:
        if command.preceded_by == "|" and command.program in _FILTERS:
            return "unknown", "behind-a-filter"
        if command.preceded_by == "||" and command.program in ("true", ":", "echo"):
            return "unknown", "failure-ignored"
    return "passed", "exit-status"


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call's event with its result, and what the call did to the project."""

    event: Event
    tool: ToolCall
    result: Result

    @property
    def command(self) -> str:
        """Return the normalized command line, or an empty string for another tool."""
        return self.result.command

    @property
    def checks(self) -> tuple[str, ...]:
        """Return the parts of the command line that build, test or lint."""
        return self.result.checks

    @property
    def passed(self) -> bool:
        """Return whether the call is known to have succeeded."""
        return self.result.verdict == "passed"

    @property
    def failed(self) -> bool:
        """Return whether the call is known to have failed."""
        return self.result.verdict == "failed"

    @property
    def changed(self) -> tuple[str, ...]:
        """Return the files that it edited, without the plans and notes that a harness keeps for itself."""
        if self.tool.action != "edit" or not self.passed:
            return ()
        inside = f"{self.event.cwd}/"
        return tuple(path for path in self.tool.paths if path.startswith(inside) or not HARNESS_NOTE.matches(path))

    @property
    def replaced(self) -> tuple[str, str]:
        """Return the text that an edit took out and the text that it put in. Of several edits, it is the first."""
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
        """Return the files that it showed to the agent."""
        if not self.passed or self.tool.action == "edit":
            return ()
        return self.tool.paths or tuple(purpose.files_shown(self.tool.command, self.event.cwd))

    @property
    def commit(self) -> str:
        """Return the subject of the commit that it made, or an empty string."""
        if not git.commits(self.tool.command):
            return ""
        if reported := git.COMMITTED.search(self.tool.output):
            return reported[1].strip()
        return git.commit_message(self.tool.command).partition("\n")[0].strip() if self._went_through else ""

    @property
    def pushed(self) -> bool:
        """Return whether it pushed commits."""
        return git.pushes(self.tool.command) and self._went_through

    @property
    def _went_through(self) -> bool:
        return self.passed and not git.REFUSED.matches(self.tool.output)

    def argument(self, *names: str) -> str:
        """Return the first of these arguments that the tool was given as text."""
        return next((value for name in names if isinstance(value := self.tool.arguments.get(name), str) and value), "")

    def settles(self, failure: "Call") -> bool:
        """Return whether this call shows that what failed in an earlier one now passes."""
        return self.result.settles(failure.result)


def call_of(event: Event) -> Call | None:
    """Judge an event if it is a tool call."""
    return Call(event, event.body, result_of(event.body, event.cwd)) if isinstance(event.body, ToolCall) else None


def calls_in(events: Iterable[Event]) -> list[Call]:
    """Judge the tool calls among these events."""
    return [call for event in events if (call := call_of(event))]
