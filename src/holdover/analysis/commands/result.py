"""Gives a tool call the one result that everything else uses: passed, failed or unknown, with the rule that decided."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from holdover.analysis.commands import errors, git, purpose, runners
from holdover.analysis.commands.checks import RUNS_TASK, check_kind, check_text, check_words, checks_in, is_check
from holdover.analysis.commands.output import lines_of
from holdover.analysis.commands.parse import SimpleCommand, absolute_folder, main_command, normalize_command, parse
from holdover.analysis.commands.verdict import COMPILER_ERROR, Verdict, decide
from holdover.analysis.rules import Rule
from holdover.events import OUTPUT_NOT_SEEN, Event, Outcome, ToolCall
from holdover.privacy.files import WITHHELD

ECHOED_COMMAND = Rule(
    "echoed-command",
    r"^(?:[$>+] |(?=(?:uv run |\S*python[\d.]* -m |\S*bin/|npx |bundle exec )?"
    r"(?:pytest|unittest|ruff|mypy|jest|vitest|tsc|eslint|rspec|phpunit|(?:go|cargo|mix|dotnet) [a-z]+)(?: |$)))(.+)",
    ("$ go test ./...", "> jest", "uv run pytest -q"),
    ("pytest-9.2.0", "ok shop 0.1s"),
)
FAILED_PLACE = Rule(
    "failed-package-or-file",
    r"^FAIL (\S+)(?: |$)|^FAILED (\S+\.py)::",
    ("FAIL shop/cart 0.003s", "FAIL src/cart.test.js", "FAILED tests/test_cart.py::test_tax"),
    ("FAIL",),
)
PASSED_PLACE = Rule(
    "passed-package-or-file",
    r"^ok (\S+) (?:[\d.]+m?s|\(cached\))(?!.*no tests)|^(?:PASS|✓) (\S+\.\w+)(?: |$)|^(\S+\.py) [.s]+ \[",
    ("ok shop/cart 0.003s", "PASS src/cart.test.js", "tests/test_cart.py .. [100%]"),
    ("ok 1 - total", "tests/test_cart.py .F [100%]"),
)
WORKSPACE_PACKAGE = Rule(
    "workspace-package",
    r"(?m)^(?:> )?([@\w./-]+?)(?::[a-z][a-z:-]*:| [a-z][a-z:-]*:|@\d\S{0,100} [a-z][a-z:-]*)(?: |$)",
    ("@shop/api:test: 2 pass", "packages/api test: 2 pass", "> api@1.0.0 test"),
    ("2 pass",),
)
HARNESS_NOTE = Rule(
    "harness-note",
    r"/\.(?:claude|codex|cursor|gemini|windsurf|openclaw)[\w-]*/(?:plans|projects|todos|memories|tmp)/"
    r"|/projects/-[^/]+/(?:memory/|[^/]+/tool-results/)|^(?:/private)?/tmp/claude[^/]*/-[^/]+/|/opencode/plans?/",
    ("/home/ann/.claude/plans/tax.md", "/root/.claude/projects/-shop/memory/MEMORY.md"),
    ("/home/ann/shop/plans/tax.md", "/home/ann/shop/.claude/settings.json"),
)
HARNESS_LOOKUP = Rule(
    "harness-lookup",
    r"(?i)^(?:tool_?search\w*|search_tool\w*|list_?mcp_?resource\w*|EnterPlanMode|get_internal_docs|cli_help)$",
    ("ToolSearch", "list_mcp_resources"),
    ("WebSearch", "Grep"),
)
PROSE_FILE = Rule(
    "prose-file",
    r"(?i)\.(?:md|mdx|mdc|rst|adoc)$|(?:^|/)(?:README|CHANGELOG|LICENSE|NOTICE|AUTHORS|TODO|NOTES)(?:\.txt)?$",
    ("/shop/CLAUDE.md", "docs/index.rst", "LICENSE"),
    ("requirements.txt", "src/readme.py"),
)

_MAX_PLACES = 200
_MAX_ECHOED = 8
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
    failing_checks: tuple[str, ...] = ()
    """Those of its checks that ran and may be what failed."""
    deciding_line: str = ""
    """The line of output that gave the verdict, where the exit status did not."""
    ran: tuple[str, ...] = ()
    """The checks that a task runner, or the hook of a commit, said it was running."""
    runner: str = ""
    """The test runner whose summary the output has."""
    places: tuple[str, ...] = ()
    """The packages and test files that the output reports as failed, or for a pass as passed."""


def result_of(tool: ToolCall, cwd: str = "") -> Result:
    """Judge a tool call that was made in the folder `cwd`."""
    if not tool.command or tool.command == WITHHELD:
        verdict, rule, _ = decide(tool, ())
        return Result(verdict, rule, folder=cwd)
    result = _result_of_command(tool.command, tool.outcome, tool.exit_code, tool.output)
    return replace(result, folder=absolute_folder(result.folder, cwd))


# The fold, learning and search each go through a session's calls, one after the other.
@lru_cache(1024)
def _result_of_command(line: str, outcome: Outcome, exit_code: int | None, output: str) -> Result:
    """Judge a command line. The result's folder is relative to the one in which the line started."""
    tool, commands = ToolCall("", "run", outcome, (), {"command": line}, output, exit_code), parse(line)
    checks = [command for command in commands if is_check(command)]
    verdict, rule, deciding_line = decide(tool, commands)
    subject = checks[0] if checks else main_command(line)
    folder = subject.folder if subject else ""
    texts = tuple(map(check_text, checks))
    result = Result(verdict, rule, normalize_command(line), folder, texts, deciding_line=deciding_line)
    if checks and verdict != "unknown":
        result = _with_what_ran(result, checks, tool.output)
    elif verdict == "passed" and git.commits(line):
        result = replace(result, ran=tuple(_echoed_checks(lines_of(tool.output))))  # By the repository's hooks.
    if verdict != "failed":
        return result
    error = _error_line(tool.output, checks) if tool.output != OUTPUT_NOT_SEEN else ""
    has_run = bool(errors.name_of_test(error)) or bool(result.runner)
    never_ran = not has_run and errors.never_ran(tool.exit_code, error)
    return replace(
        result,
        line=error or f"exit code {tool.exit_code or 'not 0'}",
        never_ran=never_ran,
        is_probe=purpose.is_probe(line),
        failing_checks=() if never_ran else _failing_checks(result, commands, checks, tool.output),
    )


def _error_line(output: str, checks: list[SimpleCommand]) -> str:
    """Return the line that tells most. Where passing tests were followed by another check, their logs do not count."""
    if len(checks) > 1 and check_kind(checks[-1]) != "test" and not errors.failed_tests(output):
        lines = lines_of(output)
        passes = [index for index, rule in runners.PASSES.find(lines) if rule in runners.TESTS_PASSED]
        if passes and (error := errors.error_line("\n".join(lines[passes[-1] + 1 :]))):
            return error
    return errors.error_line(output)


def _echoed_checks(lines: Sequence[str]) -> list[str]:
    """Return the checks that a task runner or a hook said it was running."""
    echoed = dict.fromkeys(found[1] for found in map(ECHOED_COMMAND.regex.match, lines) if found)
    return [check for command in list(echoed)[:_MAX_ECHOED] for check in checks_in(command)]


def _with_what_ran(result: Result, checks: list[SimpleCommand], output: str) -> Result:
    """Add what the output tells of which tests ran, by which other commands for the same tests are recognised."""
    lines, has_failed = lines_of(output), result.verdict == "failed"
    summaries, of_tests = (
        (runners.FAILURES, runners.TESTS_FAILED) if has_failed else (runners.PASSES, runners.TESTS_PASSED)
    )
    runner = next((rule.name for _, rule in summaries.find(lines) if rule in of_tests), "")
    reported = filter(None, map((FAILED_PLACE if has_failed else PASSED_PLACE).regex.match, lines))
    places = ["".join(found.groups("")).removeprefix("./") for found in reported]
    ran: list[str] = []
    if any(RUNS_TASK.matches(" ".join(check_words(check))) for check in checks):
        ran = _echoed_checks(lines)
        places += [] if has_failed else WORKSPACE_PACKAGE.regex.findall(output)
    return replace(result, runner=runner, places=tuple(dict.fromkeys(places))[:_MAX_PLACES], ran=tuple(ran))


def _failing_checks(
    result: Result, commands: Sequence[SimpleCommand], checks: list[SimpleCommand], output: str
) -> tuple[str, ...]:
    """Narrow a failed line's checks to those that its output leaves in question."""
    if not checks:
        return ()
    lines = lines_of(output)
    tests = [check for check in checks if check_kind(check) in ("test", "all")]
    if result.runner or errors.failed_tests(output):
        return tuple(map(check_text, tests or checks))
    after = commands[commands.index(checks[-1]) + 1 :]
    is_followed = any(command.preceded_by != "|" and command.program not in ("echo", "true") for command in after)
    blames_a_check = any(runners.FAILURES.find(lines)) or any(map(COMPILER_ERROR.matches, lines))
    # In `pytest && git push`, a passing summary puts the blame on the push, as does a compiler's silence.
    tests_passed = any(rule in runners.TESTS_PASSED for _, rule in runners.PASSES.find(lines))
    if is_followed and lines and not blames_a_check and (tests_passed or not tests):
        return ()
    # In `lint && test`, the linter's complaint means that the tests never started.
    never_started = checks[0] not in tests and checks[0].followed_by == "&&"
    has_passed = tests_passed and [check_kind(check) for check in tests] == ["test"]
    if blames_a_check and len(checks) > len(tests) and (never_started or has_passed):
        return tuple(check_text(check) for check in checks if check not in tests)
    return result.checks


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
        return project_files(self.tool.paths, self.event.cwd)

    @property
    def changes_code(self) -> bool:
        """Return whether it edited anything but prose, so that earlier checks no longer vouch for the project."""
        return not all(map(PROSE_FILE.matches, self.changed))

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
        """Return the project's files that it showed to the agent."""
        if not self.passed or self.tool.action == "edit":
            return ()
        return project_files(self.tool.paths or purpose.files_shown(self.tool.command, self.event.cwd), self.event.cwd)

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

    @property
    def is_about_harness(self) -> bool:
        """Return whether it only looked up the harness's tools or used its notes, which is not the project's work."""
        if HARNESS_LOOKUP.matches(self.tool.name):
            return True
        paths = self.tool.paths or purpose.files_shown(self.tool.command, self.event.cwd)
        return bool(paths) and not self.checks and not project_files(paths, self.event.cwd)

    def argument(self, *names: str) -> str:
        """Return the first of these arguments that the tool was given as text."""
        return next((value for name in names if isinstance(value := self.tool.arguments.get(name), str) and value), "")


def project_files(paths: Iterable[str], cwd: str) -> tuple[str, ...]:
    """Leave out the plans, notes and scratch files that a harness keeps for itself, unless the work is among them."""
    if _is_harness_note(f"{cwd}/"):
        return tuple(paths)
    return tuple(path for path in paths if not _is_harness_note(path))


@lru_cache(1024)
def _is_harness_note(path: str) -> bool:
    return HARNESS_NOTE.matches(path)


def call_of(event: Event) -> Call | None:
    """Judge an event if it is a tool call."""
    return Call(event, event.body, result_of(event.body, event.cwd)) if isinstance(event.body, ToolCall) else None


def calls_in(events: Iterable[Event]) -> list[Call]:
    """Judge the tool calls among these events."""
    return [call for event in events if (call := call_of(event))]
