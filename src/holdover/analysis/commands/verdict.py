"""Decides whether a command passed. Its exit status counts, unless the line hides it; then its output has to tell."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from holdover.analysis.commands import errors, purpose, runners
from holdover.analysis.commands.checks import check_kind, is_check
from holdover.analysis.commands.output import LineRules, lines_of
from holdover.analysis.commands.parse import SimpleCommand, parse
from holdover.analysis.rules import Rule
from holdover.events import OUTPUT_NOT_SEEN, ToolCall

Verdict = Literal["passed", "failed", "unknown"]

NOT_STARTED = Rule(
    "not-started",
    r"^(?:Sibling tool call errored|Cancelled: parallel tool call|Permission to use \w+ |The user doesn't want to )",
    ("Sibling tool call errored",),
    ("Permission denied",),
)
INTERRUPTED = Rule(
    "interrupted",
    r"^\[Request interrupted by user",
    ("[Request interrupted by user for tool use]",),
    ("Interrupted system call",),
)
COMPILER_ERROR = Rule(
    "compiler-error",
    r"^(?:\S+\.\w+(?::\d+(?::\d+)?|\(\d+,\d+\))(?::| -) (?:fatal )?error\b|(?:vet: )?\S+\.go:\d+:\d+: "
    r"|error(?:\[[\w-]+\]| TS\d+):|TS\d+ \[ERROR\]|e: \S+\.kts?:|\S+\.py:\d+:\d+: [A-Z]+\d+\b"
    r"|\d+:\d+ error |\[ERROR\] \S+\.\w+:\[\d|\S+\.rb:\d+:\d+: [CWEF]: )",
    ("t.ts(1,14): error TS2322: x", "./a.go:2:23: undefined: y", "a.c:1:20: error: ‘y’ undeclared"),
    ("a.c:1:17: warning: unused variable", "a_test.go:4: got 4"),
)
SHELL_ERROR = Rule(
    "shell-error",
    r"^(?>(?:\S*/)?(?:ba|z|da)?sh:|\(eval\):).*(?:not found|[Nn]o such file|[Pp]ermission denied|no matches found)",
    ("sh: 1: pytest: not found", "(eval):1: command not found: bun"),
    ("user not found",),
)
# A passing test may print these too, so they count only if no passing summary follows.
ERRORS = (
    COMPILER_ERROR,
    SHELL_ERROR,
    Rule(
        "uncaught-error",
        r"^(?:Traceback \(most|(?:E )?[\w.]{0,80}Error(?: \[\w+\])?: |panic: |(?:error|fatal|ERROR): |\*\* \(\w+Error\)"
        r"|(?:PHP )?(?:Parse|Fatal) error: |Segmentation fault|\S+: No module named|FAIL \S+\.\w+"
        r"|go: .*(?:cannot|not ))",
        ("KeyError: 'id'", "fatal: not a git repository", "FAIL ./cart.test.js"),
        ("ERROR:root:connection failed",),
    ),
)
SOUNDS_WRONG = Rule(
    "sounds-wrong",
    r"(?i)(?<![\w-])(?<!\b0 )(?<!\bno )(?:errors?|err|fail\w*|fatal|panic|cannot|can't|could not|unable|denied|killed"
    r"|not found|no such|problems?|issues?|offenses?|invalid|unknown|missing|timed? ?out|abort\w*|usage)(?![\w-])"
    r"|[✖✕✗×✘^]|:\d+:\d+|\[output ",
    ("2 problems", "cart.py:1:1 unused import"),
    ("$ tsc --noEmit", "0 errors", "Compiling 2 files (.ex)"),
)
HARMLESS = Rule(
    "harmless",
    r"^[$>] |^\d* ?\||^(?:\S+ )?(?:warning|note)\b",
    ("$ eslint --report-errors .", "a.c:1:17: warning: unused variable", "1 | int main() {}"),
    ("a.c:1:20: error: undeclared",),
)
OWN_ERROR = Rule(
    "own-error",
    r"^(?:fatal|error|[\w-]{2,12}): .*(?i:no such file|cannot |not a |not found|denied|unknown |ambiguous |invalid "
    r"|does not exist|bad revision|illegal option|unrecognized )",
    ("ls: cannot access 'a': No such file or directory", "fatal: not a git repository"),
    ("cart.py: return total",),
)
CAPTURED = Rule(
    "captured-output",
    r"""\w="?\$\(([^()\n]{1,300})\)""",
    ("out=$(bun test 2>&1)",),
    ('git commit -m "$(cat message)"',),
)
GIVES_UP = Rule(
    "gives-up",
    r"(?i)^(?:[\w-]{2,20}: )?(?:can't|cannot|could not|couldn't|unable to|failed to) ",
    ("can't find pane: 1", "ssh: Could not resolve hostname"),
    ("2 files cannot be merged",),
)

_MAX_CAPTURED = 8
_ERRORS = LineRules(ERRORS)
_PASSES_ALL_ON = ("tail", "head", "cat", "tee")
_SIGINT = 130
_DEFAULT_LINES = 10
# A harness trims blank lines from the ends of an output, so one that was cut can look a little shorter.
_TRIMMED_LINES = 4
_BLANK_LINES_AFTER_ERRORS = 2


class Decision(NamedTuple):
    """A verdict, the name of the rule that gave it, and the line of output that the rule read, if any."""

    verdict: Verdict
    rule: str
    line: str = ""


def decide(tool: ToolCall, commands: Sequence[SimpleCommand]) -> Decision:
    """Judge a tool call whose command line has these simple commands."""
    if tool.outcome == "rejected":
        return Decision("unknown", "rejected")
    if tool.outcome == "unknown":
        return _without_exit_status(tool.output, commands)
    if tool.exit_code == _SIGINT or (tool.outcome == "failed" and INTERRUPTED.matches(tool.output)):
        return Decision("unknown", INTERRUPTED.name)
    if tool.outcome == "failed" and tool.exit_code is None and NOT_STARTED.matches(tool.output):
        return Decision("unknown", NOT_STARTED.name)
    checks = [index for index, command in enumerate(commands) if is_check(command)]
    if tool.outcome == "failed":
        if _found_nothing(tool, commands):
            return _by_output(tool.output, commands, checks) if checks else Decision("unknown", "found-nothing")
        return Decision("failed", "exit-status")
    if _captures_a_check(tool.command):
        return _of_captured_check(lines_of(tool.output))
    if not checks:
        return _of_other_command(tool.output, commands)
    if hidden := [index for index in checks if _status_is_hidden(commands, index)]:
        return _by_echo(tool.output, commands, hidden) or _by_output(tool.output, commands, hidden)
    if checks[-1] < len(commands) - 1 and commands[checks[-1]].followed_by != "|":
        return _of_other_command(tool.output, commands)
    return _despite_exit_status(lines_of(tool.output)) or Decision("passed", "exit-status")


def _without_exit_status(output: str, commands: Sequence[SimpleCommand]) -> Decision:
    """Judge a call whose end is not known. A runner's summary may show a failure, but nothing shows a pass."""
    lines = lines_of(output) if output and any(map(is_check, commands)) else ()
    for index, rule in runners.FAILURES.find(lines):
        return Decision("failed", f"{rule.name}-summary", lines[index])
    return Decision("unknown", "no-result")


def _captures_a_check(line: str) -> bool:
    """Return whether the line puts a check's output into a variable, as a loop that counts flaky runs does."""
    return any(is_check(command) for inner in CAPTURED.regex.findall(line)[:_MAX_CAPTURED] for command in parse(inner))


def _of_captured_check(lines: Sequence[str]) -> Decision:
    """Judge such a line. It prints what it likes, so a failure may show but a pass cannot be known."""
    for index, _ in (*runners.FAILURES.find(lines), *errors.FAILED_TEST_LINES.find(lines)):
        return Decision("failed", CAPTURED.name, lines[index])
    return Decision("unknown", CAPTURED.name)


def _status_is_hidden(commands: Sequence[SimpleCommand], index: int) -> bool:
    """Return whether the line could exit with 0 although this command failed."""
    settings = " ".join(command.bare for command in commands[:index] if command.program == "set")
    harmless = {"&&", ""}
    if "pipefail" in settings:
        harmless.add("|")
    if re.search(r" -[a-z]*e", settings):
        harmless.add(";")
    if commands[index].is_in_block:
        return True
    # In `a && b | c`, only the status of `b` is lost.
    later_joins = {command.followed_by for command in commands[index + 1 :]} - {"|"}
    return not {commands[index].followed_by, *later_joins} <= harmless


def _pipeline_after(commands: Sequence[SimpleCommand], index: int) -> list[SimpleCommand]:
    """Return the commands that this one's output is piped through."""
    end = index
    while commands[end].followed_by == "|" and end + 1 < len(commands):
        end += 1
    return list(commands[index + 1 : end + 1])


def _found_nothing(tool: ToolCall, commands: Sequence[SimpleCommand]) -> bool:
    """Return whether the line's status is that of a search without hits, which is no failure."""
    if not (commands and purpose.FILTERS.matches(commands[-1].bare) and tool.exit_code in (1, None)):
        return False
    if tool.output.strip() in ("", "0"):
        return True
    # After `;` the search ran in any case, and what was printed is from the commands before it.
    joins = [command.preceded_by for command in commands if command.preceded_by != "|"]
    return joins[-1] == ";" and not any(map(OWN_ERROR.matches, lines_of(tool.output)[-2:]))


def _despite_exit_status(lines: Sequence[str]) -> Decision | None:
    """Look for what a check's exit status of 0 does not tell: that a script swallowed a failure, or no test ran."""
    passes = [index for index, _ in runners.PASSES.find(lines)]
    closing = max(len(lines) - 6, passes[-1] + 1 if passes else 0)
    for index, rule in runners.FAILURES.find(lines[closing:]):
        return Decision("failed", f"{rule.name}-summary", lines[closing + index])
    return None if passes else _no_tests_ran(lines)


def _no_tests_ran(lines: Sequence[str]) -> Decision | None:
    line = next(filter(runners.NO_TESTS_RAN.matches, lines), None)
    return Decision("unknown", runners.NO_TESTS_RAN.name, line) if line else None


def _by_echo(output: str, commands: Sequence[SimpleCommand], hidden: list[int]) -> Decision | None:
    """Read the status that the line prints itself, with `; echo "exit $?"` or with `&& echo yes || echo no`."""
    check = commands[hidden[-1]]
    after = commands[hidden[-1] + 1 + len(_pipeline_after(commands, hidden[-1])) :]
    if not after or after[0].program != "echo" or after[0].writes or check.is_in_block:
        return None
    lines, said = lines_of(output), " ".join(" ".join(after[0].words[1:]).split())
    is_only_check = all(command.followed_by == "&&" for command in commands[hidden[0] : hidden[-1]])
    status = "${PIPESTATUS[0]}" if check.followed_by == "|" else "$?"
    if status in said and after[0].preceded_by in (";", "||"):
        pattern = re.compile(re.escape(said).replace(re.escape(status), r"(\d+)", 1))
        for found in filter(None, map(pattern.fullmatch, reversed(lines))):
            if found[1] != "0":
                return Decision("failed", "echoed-status", found[0])
            return Decision("passed", "echoed-status", found[0]) if is_only_check else None
    elif check.followed_by == "&&" and is_only_check and said in lines:
        return Decision("passed", "echoed-status", said)
    elif check.followed_by in ("&&", "||"):
        fallback = next((each for each in after[:2] if each.preceded_by == "||" and each.program == "echo"), None)
        if fallback and (line := " ".join(fallback.words[1:])) in lines:
            return Decision("failed", "echoed-status", line)
    return None


def _by_output(output: str, commands: Sequence[SimpleCommand], hidden: list[int]) -> Decision:
    """Judge by their output the checks whose exit status is hidden."""
    lines = lines_of(output)
    for index, rule in runners.FAILURES.find(lines):
        return Decision("failed", f"{rule.name}-summary", lines[index])
    kinds = {check_kind(commands[index]) for index in hidden}
    pipes = [command for index in hidden for command in _pipeline_after(commands, index)]
    filters = [command for command in pipes if command.program not in _PASSES_ALL_ON]
    is_end_cut_off = any(command.program == "head" and _may_have_cut(command, output) for command in pipes)
    may_be_a_log = "test" in kinds and (is_end_cut_off or bool(filters))
    passes = list(runners.PASSES.find(lines))
    after_passes = max((index + 1 for index, rule in passes if _tells_of_tests(rule)), default=0)
    for index, rule in (*errors.FAILED_TEST_LINES.find(lines), *_ERRORS.find(lines)):
        # One check's pass says nothing of the errors that another has printed before it.
        is_another_checks = rule is COMPILER_ERROR and (len(hidden) > 1 or "all" in kinds)
        if rule.name == "numbered" or (rule.name == "uncaught-error" and may_be_a_log):
            continue
        if index >= after_passes or is_another_checks:
            return Decision("failed", rule.name if rule in ERRORS else "failed-test", lines[index])
    if any(commands[index].followed_by == "&" for index in hidden) or output == OUTPUT_NOT_SEEN:
        return Decision("unknown", "no-result")
    if is_end_cut_off:
        return Decision("unknown", "end-cut-off")
    for index, rule in reversed(passes):
        could_be_alone = rule.name in runners.FAILURE_ON_ANOTHER_LINE and not all(map(_lets_failures_through, filters))
        if (_tells_of_tests(rule) or "test" not in kinds) and not could_be_alone:
            return Decision("passed", f"{rule.name}-summary", lines[index])
    if wrong := next(filter(errors.NEVER_RAN.matches, lines[-6:]), None):
        return Decision("failed", errors.NEVER_RAN.name, wrong)
    if filters:
        return Decision("unknown", "behind-a-filter")
    return _no_tests_ran(lines) or _without_summary(output, commands, hidden, pipes)


def _tells_of_tests(summary: Rule) -> bool:
    return summary in runners.TESTS_PASSED or summary.name in ("maven-or-gradle", "task-runner")


def _without_summary(
    output: str, commands: Sequence[SimpleCommand], hidden: list[int], pipes: list[SimpleCommand]
) -> Decision:
    """Many compilers and linters say nothing when they pass. That counts if all that they said is there."""
    lines = lines_of(output)
    runs_tests = any(check_kind(commands[index]) in ("test", "all") for index in hidden)
    trimmed_lines = _TRIMMED_LINES if runs_tests else _BLANK_LINES_AFTER_ERRORS
    is_diverted = any(command.writes or command.hides_errors for command in (*(commands[n] for n in hidden), *pipes))
    is_cut = any(command.program == "tail" and _may_have_cut(command, output, trimmed_lines) for command in pipes)
    may_be_killed = any("timeout" in commands[index].wrappers for index in hidden)
    complains = any(SOUNDS_WRONG.matches(line) for line in lines if not HARMLESS.matches(line))
    # A test runner that says anything ends with a summary, so without one it has not been understood.
    if not (is_diverted or is_cut or may_be_killed or complains or (runs_tests and lines)):
        return Decision("passed", "no-complaint")
    return Decision("unknown", "status-hidden")


def _may_have_cut(pager: SimpleCommand, output: str, trimmed_lines: int = _TRIMMED_LINES) -> bool:
    """Return whether the output is about as long as `head` or `tail` would let it be."""
    counts = [int(digits) for word in pager.words[1:] if (digits := word.lstrip("-n+")).isdecimal() and len(digits) < 9]
    if "-c" in pager.words or "[… cut …]" in output:
        return True
    return len(output.splitlines()) + trimmed_lines >= (counts or [_DEFAULT_LINES])[0]


def _lets_failures_through(command: SimpleCommand) -> bool:
    mentions_failure = "fail" in command.bare.lower()
    is_inverted = any(word.startswith("-") and "v" in word for word in command.words[1:])
    return purpose.FILTERS.matches(command.bare) and mentions_failure != is_inverted


def _of_other_command(output: str, commands: Sequence[SimpleCommand]) -> Decision:
    """Judge a line without checks that exited with 0."""
    end = len(commands)
    while end > 1 and _always_passes(commands[end - 1]):
        end -= 1
    is_covered = any(command.preceded_by in ("||", ";") for command in commands[end:])
    if is_covered and not commands[end - 1].is_in_block:
        return _of_covered_command(output, commands, end)
    return _of_last_pipeline(output, commands)


def _always_passes(command: SimpleCommand) -> bool:
    return command.program in ("true", ":", "echo") and command.preceded_by != "|" and not command.writes


def _of_covered_command(output: str, commands: Sequence[SimpleCommand], end: int) -> Decision:
    """Judge a line whose commands from `end` on only hide the status of what went before, as `|| true` does."""
    start = _start_of_pipeline(commands, end - 1)
    fallback = next((command for command in commands[end:] if command.preceded_by == "||"), None)
    echoed = _by_echo(output, commands, [start])
    echoes_failure = echoed is not None and echoed.verdict == "failed"
    if purpose.SHOWS_OTHER_TEXT.matches(commands[start].bare) or purpose.ASKS.matches(commands[start].bare):
        # Such a command only looks for something, and that it is not there is no failure.
        return Decision("unknown", "found-nothing") if echoes_failure else Decision("passed", "exit-status")
    if echoes_failure and fallback:
        # The line was written to take no for an answer, so only an error makes it a failure.
        return _closing_error(lines_of(output)) or Decision("unknown", "fell-back")
    if decided := echoed or _closing_error(lines_of(output)):
        return decided
    is_silent = fallback is not None and fallback.program != "echo"
    return Decision("unknown", "status-hidden") if is_silent else Decision("passed", "exit-status")


def _start_of_pipeline(commands: Sequence[SimpleCommand], index: int) -> int:
    while index > 0 and commands[index].preceded_by == "|":
        index -= 1
    return index


def _of_last_pipeline(output: str, commands: Sequence[SimpleCommand]) -> Decision:
    """Judge a line by its end. If that is a pipeline, the first command may have failed."""
    said = output.strip()
    if "\n" not in said and SHELL_ERROR.matches(said[:400]) and _is_one_pipeline(commands):
        return Decision("failed", SHELL_ERROR.name, said[:400])
    start = _start_of_pipeline(commands, len(commands) - 1)
    if start >= len(commands) - 1 or commands[start].is_in_block or not _status_is_hidden(commands, start):
        return Decision("passed", "exit-status")
    if purpose.SHOWS_OTHER_TEXT.matches(commands[start].bare):
        # What it prints may well be somebody else's error. Its own is short, and is all that it prints.
        is_alone = all(command.program == "cd" for command in commands[:start])
        lines = lines_of(output) if is_alone and output.count("\n") < 4 else ()
        if lines and lines[0].startswith((f"{commands[start].program}: ", "fatal: ")) and OWN_ERROR.matches(lines[0]):
            return Decision("failed", OWN_ERROR.name, lines[0])
        return Decision("passed", "exit-status")
    return _closing_error(lines_of(output)) or Decision("passed", "exit-status")


def _closing_error(lines: Sequence[str]) -> Decision | None:
    """Look for an error near the end of an output, with no passing summary after it."""
    if lines and all(map(GIVES_UP.matches, lines)):
        return Decision("failed", GIVES_UP.name, lines[0])
    for index, rule in (*runners.FAILURES.find(lines), *_ERRORS.find(lines)):
        if index >= len(lines) - 12 and not any(runners.PASSES.find(lines[index:])):
            return Decision("failed", rule.name if rule in ERRORS else f"{rule.name}-summary", lines[index])
    return None


def _is_one_pipeline(commands: Sequence[SimpleCommand]) -> bool:
    """Return whether nothing in the line goes on after a failure, as it would after `||` or `;`."""
    return bool(commands) and all(command.followed_by in ("|", "&&", "") for command in commands)
