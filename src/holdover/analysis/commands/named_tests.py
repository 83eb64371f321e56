"""Tells whether a command shows that one particular test has passed."""

import re

from holdover.analysis.commands.parse import parse
from holdover.analysis.commands.result import Call
from holdover.analysis.rules import Rule

LINE_PASSES = Rule(
    "line-passes",
    r"\bPASS(?:ED)?\b|\.\.\. ok\s*$|^\s*(?:[✓✔√]|ok \d)",
    ("t.py::test_tax PASSED", "test tax ... ok", "  ✓ rounds"),
    ("=== RUN   TestTax",),
)
LINE_FAILS = Rule(
    "line-fails-or-skips",
    r"\b(?:FAIL|FAILED|ERROR|SKIP|SKIPPED|XFAIL)\b|\.\.\. (?:skipped|ignored)|[✕✗×]|^\s*not ok",
    ("--- SKIP: TestTax", "not ok 1 - tax"),
    ("--- PASS: TestTax",),
)
LEAVES_OUT = Rule(
    "leaves-tests-out",
    r"--(?:deselect|ignore|exclude|skip)|-skip\b|\bnot\b",
    ("pytest -k 'not test_tax'", "pytest --deselect t.py::test_tax"),
    ("pytest -k test_tax",),
)
SOME_DID_NOT_RUN = Rule(
    "some-did-not-run",
    r"(?i)\b[1-9]\d* (?:skipped|xfailed|ignored|pending)|skipped=|\bSKIP\b|no test|\bRan 0\b",
    ("1 passed, 1 skipped", "ok shop [no tests to run]"),
    ("3 passed; 0 ignored",),
)
SOME_RAN = Rule(
    "some-ran", r"(?m)\b[1-9]\d* pass(?:ed|ing)\b|^(?:ok|OK|PASS)\b", ("1 passed", "ok  shop 0.1s"), ("0 passed",)
)


def has_passed(name: str, call: Call) -> bool:
    """Return whether the call shows a pass of the test, test file or test command with this name."""
    whole_name, output = re.compile(rf"(?<!\w){re.escape(name)}(?![\w-])"), call.tool.output
    lines = [line for line in output.splitlines() if whole_name.search(line)]
    if any(map(LINE_FAILS.matches, lines)):
        return False
    # One test's line does not speak for the file that it is in.
    if any(map(LINE_PASSES.matches, lines)) and f"{name}::" not in output:
        return True
    if not call.passed or SOME_DID_NOT_RUN.matches(output):
        return False
    if name in (call.command, *call.checks) and all(
        each.followed_by in ("&&", "") for each in parse(call.tool.command)
    ):
        return True
    picking = [check for check in call.checks if whole_name.search(check) and f"{name}::" not in check]
    return not all(map(LEAVES_OUT.matches, picking)) and SOME_RAN.matches(output)
