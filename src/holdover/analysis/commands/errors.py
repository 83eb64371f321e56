"""Finds what went wrong in a command's output: the tests that failed, and the line that says why."""

import re

from holdover.analysis.rules import Rule

FAILED_TEST = Rule(
    "failed-test",
    r"^(?:FAILED(?! \()|FAIL:|--- FAIL:|ERROR:? test|not ok|[✕✗×●]|FAIL {1,3}\S+\.\w+ >|test \S+ \.\.\. FAILED)",
    ("FAILED t.py::test_tax - assert 1 == 2", "--- FAIL: TestTax (0.00s)", "test tax ... FAILED"),
    ("FAILED (failures=1)", "FAIL", "ok 1 - tax"),
)
# The most telling kind comes first.
ERROR_LINES = (
    Rule(
        "exception",
        r"^(?:E )?[\w.]{0,80}(?:Error|Exception)(?: \[\w+\])?: |^panic: |panicked at|^E \S",
        ("KeyError: 'id'", "E assert 1 == 2", "panic: nil map"),
        ("except KeyError: pass",),
    ),
    Rule(
        "error-at-a-place",
        r"^(?:e: |\[[\w:-]+\] )?\S{1,200}\.\w{1,5}(?::\d+(?::\d+)?:|\(\d+,\d+\):) (?!warning|note|: #)\S",
        ("cart.go:3:1: undefined: tax", "a.ts(3,1): error TS2304: no name"),
        ("cart.c:3:1: warning: unused",),
    ),
    Rule(
        "error-heading",
        r"(?i)^(?:fatal|error)(?:\[\w+\])?:|^CONFLICT|command not found|^[A-Z]{1,4}\d{3,4} \S",
        ("error[E0308]: mismatched types", "F401 `os` imported but unused"),
        ("0 errors",),
    ),
    Rule(
        "error-word",
        r"(?i)\b(?:error|err!|not found|no such|denied|cannot|can't|unable|refused|timed out|invalid|unknown)\b",
        ("ls: cannot access 'a'",),
        ("errors.py",),
    ),
    Rule("failure-word", r"(?i)\bfail(?:ed|ure|s)?\b", ("the task failed",), ("failover",)),
)
NO_COMPLAINT = (
    Rule("warning", r"(?i)^(?:npm )?warn(?:ing)?\b", ("warning: cannot cache",), ("error: a warning",)),
    Rule(
        "npm-frame",
        r"(?i)^npm (?:error|ERR!) (?:workspace|path|location|command|code|lifecycle|a complete)\b",
        ("npm error code 1",),
        ("npm error Missing script: test",),
    ),
    Rule("source-line", r"^>? ?\d+ [│|]", ("12 | throw new Error('a')",), ("12 errors",)),
    # Go prints a test's own log in the same form as its complaints.
    Rule(
        "go-test-log",
        r"(?i)^\w+_test\.go:\d+: (?!.*\b(?:should|want|expected|got|error|fail|mismatch|must|not)"
        r"(?<!may not)\w*\b(?! may))",
        ("cart_test.go:9: Phase 1: fill the cart",),
        ("cart_test.go:9: got 1, want 2",),
    ),
)
NEVER_RAN = Rule(
    "never-ran",
    r"(?i)command not found|sh: \d+: \S+: not found|no task \S+ found|missing script|no rule to make target"
    r"|unknown (?:command|flag|option)|unrecognized (?:argument|option)|no module named (?:pytest|mypy|ruff)\b",
    ("bash: pytest: command not found", 'npm error Missing script: "lint"'),
    ("No module named 'yaml'",),
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_DURATION = re.compile(r" \([\d.]+ ?m?s\)$")
_LINE_CHARS = 400


def never_ran(exit_code: int | None, error: str) -> bool:
    """Return whether the command itself was wrong, which says nothing of the code that it was to check."""
    return exit_code in (126, 127) or NEVER_RAN.matches(error)


def failed_tests(output: str) -> list[str]:
    """Return the line that names each failed test."""
    return list(dict.fromkeys(_DURATION.sub("", line) for line in _lines(output) if FAILED_TEST.matches(line)))


def error_lines(output: str) -> list[str]:
    """Return the output's errors of the most telling kind that it has."""
    lines = [line for line in _lines(output) if not any(rule.matches(line) for rule in NO_COMPLAINT)]
    for rule in ERROR_LINES:
        if found := [line for line in lines if rule.matches(line)]:
            return found
    return []


def error_line(output: str) -> str:
    """Return the first failed test's name, if there is one, with the line that says why."""
    tests, why = failed_tests(output), next(iter(error_lines(output)), "")
    if not tests:
        return why or "".join(_lines(output)[-1:])
    more = f" (and {len(tests) - 1} more)" if len(tests) > 1 else ""
    why = why.removeprefix("E ")
    if not why or why in tests[0] or FAILED_TEST.matches(why):
        return tests[0] + more
    return f"{tests[0].partition(' - ')[0]}{more} → {why}"


def _lines(output: str) -> list[str]:
    """Return the lines that are not empty, without colours and with single spaces."""
    return [line for raw in output.splitlines() if (line := " ".join(_COLOUR.sub("", raw)[:_LINE_CHARS].split()))]
