"""Judges the outputs of real runs, whole and cut, against the exit status that each run had."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from holdover.analysis.commands.result import result_of
from holdover.events import ToolCall


class Run(NamedTuple):
    command: str
    lines: list[str]
    exit_code: int

    @property
    def verdict(self):
        return "failed" if self.exit_code else "passed"

    def piped(self, through, lines):
        arguments = {"command": f"{self.command} 2>&1 | {through}"}
        return result_of(ToolCall("Bash", "run", "ok", (), arguments, "\n".join(lines).strip()))


def read(path):
    command, *lines, status = path.read_text().splitlines()
    return Run(command.removeprefix("$ "), lines, int(re.search(r"exit (\d+)", status)[1]))


RUNS = {path.stem: read(path) for path in sorted((Path(__file__).parent.parent / "fixtures" / "runs").glob("*.txt"))}
FAILING = [name for name, run in RUNS.items() if run.exit_code]
LINES = {
    "biome": "t.ts:1:31: lint/suspicious/noDebugger",
    "bun-test": "(fail) total → error: expect(received).toBe(expected); Expected: 5; Received: 4",
    "cargo-build": "cannot find value `y`",
    "cargo-test": "test total ... FAILED → src/lib.rs:1:73: assertion",
    "ctest": "1 - total (Failed)",
    "deno-check": "TS2322",
    "deno-test": "total ... FAILED → error: Error: 4 is not 5",
    "dotnet-build": "error CS0103",
    "eslint": "l.mjs:1:1: Unexpected 'debugger' statement",
    "gcc": "a.c:1:20: error:",
    "go-test": "--- FAIL: TestTotal → a_test.go:4: got 4, want 5",
    "go-test-build": "undefined: y",
    "go-test-v": "--- FAIL: TestTotal → a_test.go:4: got 4, want 5",
    "gradle-test": "CartTest > total FAILED",
    "gtest": "[ FAILED ] Cart.Total",
    "javac": "cannot find symbol",
    "jest": "✕ total → expect(received)",
    "junit4": "total(CartTest) → java.lang.AssertionError: expected:<5> but was:<4>",
    "make": "a.c:1:20: error:",
    "maven-offline": "Failed to execute goal",
    "minitest": "T#test_total",
    "mix-compile": "undefined function y/0",
    "mix-test": "test total (T) → Assertion with == failed; left: 4; right: 5",
    "mocha": "1) total → AssertionError [ERR_ASSERTION]: 4 == 5",
    "mypy": "cart.py:2: error:",
    "node-tap": "not ok 2 - total",
    "node-test": "✖ total → AssertionError",
    "php-lint": "syntax error",
    "phpunit": "CartTest::testTotal → Failed asserting that 4 is identical to 5.",
    "pytest": "FAILED test_cart.py::T::test_total - AssertionError: 4 != 5",
    "rspec": "cart total → expected: 5; got: 4",
    "rubocop": "Lint/UselessAssignment",
    "ruff": "I001",
    "tsc": "error TS2322",
    "unittest": "test_total) → AssertionError: 4 != 5",
    "vitest": "× total → expected 4 to be 5",
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_piped_into_tail_is_judged_as_its_exit_status_was(name):
    run = RUNS[name]
    assert run.piped("tail -200", run.lines).verdict == run.verdict


@pytest.mark.parametrize("name", FAILING)
def test_no_cut_of_a_failing_run_is_a_pass(name):
    run = RUNS[name]
    counts = range(1, len(run.lines) + 1)
    verdicts = {run.piped(f"tail -{count}", run.lines[-count:]).verdict for count in counts}
    verdicts |= {run.piped(f"head -n {count}", run.lines[:count]).verdict for count in counts}
    assert "passed" not in verdicts


@pytest.mark.parametrize("name", [name for name in RUNS if name not in FAILING])
def test_no_cut_of_a_passing_run_is_a_failure(name):
    run = RUNS[name]
    counts = range(1, len(run.lines) + 1)
    verdicts = {run.piped(f"tail -{count}", run.lines[-count:]).verdict for count in counts}
    verdicts |= {run.piped(f"head -n {count}", run.lines[:count]).verdict for count in counts}
    assert "failed" not in verdicts


@pytest.mark.parametrize("word", ["pass", "ok", "PASS", "✓"])
def test_no_failing_run_passes_behind_a_filter_for_passes(word):
    shown = {name: [line for line in RUNS[name].lines if word in line] for name in FAILING}
    assert [name for name in FAILING if RUNS[name].piped(f"grep {word}", shown[name]).verdict == "passed"] == []


@pytest.mark.parametrize("name", LINES)
def test_the_line_is_the_failing_test_or_the_first_error(name):
    run = RUNS[f"{name}.fail"]
    line = run.piped("tail -200", run.lines).line
    assert LINES[name] in line
    assert "boom" not in line
