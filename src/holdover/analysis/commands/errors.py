"""Finds what went wrong in a command's output: the tests that failed, and the line that says why."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from holdover.analysis.commands import runners
from holdover.analysis.commands.output import LineRules, lines_of
from holdover.analysis.rules import Rule

# The first group that takes part in a match is the test's name.
FAILED_TESTS = (
    Rule(
        "pytest",
        r"^FAILED (?![(|])(\S+)|^ERROR (\S+\.py\S*)(?: - |$)",
        ("FAILED t.py::test_tax - assert 1 == 2", "ERROR tests/test_cart.py"),
        ("FAILED (failures=1)", "FAILED | 1 passed", "ERROR app.py:12 lost"),
    ),
    Rule("unittest", r"^FAIL: (\S+)|^ERROR:? (test\S+)", ("FAIL: test_total (t.T.test_total)",), ("ERROR:root:lost",)),
    Rule("go", r"^--- FAIL: (\S+)", ("--- FAIL: TestTotal (0.00s)",), ("--- PASS: TestTotal (0.00s)",)),
    Rule("bun", r"^\(fail\) (.+)", ("(fail) total [3.54ms]",), ("(pass) throws TypeError",)),
    Rule("tap", r"^not ok (?:\d+ )?(?:- )?(?!.*# TODO)(.+)", ("not ok 2 - total",), ("not ok 2 - tax # TODO",)),
    Rule(
        "crossed-out",
        r"^[✕✗×✖✘●⨯] (?!Console$|failing tests:|\d+ problems?|\[?ERROR|Some errors|Test run with)(.+)",
        ("✕ total (3 ms)", "● cart › total", "✖ total (1.429061ms)"),
        ("● Console", "✖ 2 problems (1 error, 1 warning)"),
    ),
    Rule("vitest", r"^FAIL (?:\S+ )?\S+\.\w+ > (.+)", ("FAIL v.spec.mjs > total",), ("FAIL ./cart.test.js",)),
    Rule(
        "cargo-or-deno",
        r"^(?:test )?(.+) \.\.\. FAILED|^---- (\S+) stdout ----|^FAIL \[ ?[\d.]+s\] (.+)",
        ("test total ... FAILED", "total ... FAILED (5ms)", "---- total stdout ----"),
        ("test error_path ... ok",),
    ),
    Rule("gradle", r"^\w\S* > (.+) FAILED$", ("CartTest > total FAILED",), ("> Task :test FAILED",)),
    Rule(
        "maven",
        r"^\[ERROR\] (\S+) (?:-- )?Time elapsed: .*<<< |^\[ERROR\] (\w+[.>][\w.>]+):\d\S* ",
        ("[ERROR] CartTest.total:14 expected: <5> but was: <4>",),
        ("[ERROR] Tests run: 2, Failures: 1", "[ERROR] /src/Cart.java:[3,5] cannot find symbol"),
    ),
    Rule(
        "minitest",
        r"^([\w:]+#test_.+?)(?: \[\S+\])?:$",
        ("T#test_total [cart_test.rb:1]:",),
        ("T#test_total = 0.00 s = .",),
    ),
    # RSpec, Mocha, PHPUnit, JUnit, ExUnit and Playwright number their failures.
    Rule(
        "numbered",
        r"^\d{1,3}\) (?!(?:Failure|Error|Skipped):$)(.+)",
        ("1) CartTest::testTotal", "1) test total (T)"),
        ("1) Failure:",),
    ),
    Rule("rspec", r"^rspec \S+ # (.+)", ("rspec ./cart_spec.rb[1:2] # cart total",), ("rspec cart_spec.rb",)),
    Rule("googletest", r"^\[ FAILED \] (\S+\.\S+)", ("[ FAILED ] Cart.Total (0 ms)",), ("[ FAILED ] 1 test, listed",)),
    Rule(
        "ctest", r"^\d+ - (.+) \((?:Failed|SEGFAULT|Timeout|.{0,40}aborted)\)", ("1 - total (Failed)",), ("1 - total",)
    ),
    Rule(
        "dotnet",
        r"^[Ff]ailed (\w+\.\w\S*|[A-Z]\w+(?= \[|$))",
        ("Failed Shop.Cart.Total [3 ms]",),
        ("Failed to compile.",),
    ),
    Rule(
        "xctest",
        r"^Test [Cc]ase '(.+)' failed",
        ("Test Case 'CartTests.testTotal' failed (0.1 seconds)",),
        ("Test Suite 'All tests' failed",),
    ),
    Rule("scalatest", r"^\[info\] - (.+) \*\*\* FAILED", ("[info] - adds *** FAILED ***",), ("[info] - adds",)),
)
PASSED_TEST = Rule(
    "passed-test",
    r"^(?:\((?:pass|skip|todo)\) |[✓✔√] |ok \d|--- (?:PASS|SKIP): |PASS |\[ OK \] |Passed \S|# Subtest: "
    r"|=== (?:RUN|PAUSE|CONT|NAME) |.* \.\.\. ok\b|(?=\S+ PASSED)\S+::\S|Test [Cc]ase .* (?:passed|started))",
    ("(pass) throws TypeError on bad input [1.04ms]", "✓ reports an error", "test error_path ... ok"),
    ("(fail) total", "error: boom"),
)
# The most telling kind comes first.
ERROR_LINES = (
    Rule(
        "exception",
        r"^(?:E |error: )?[\w.:\\]{0,80}(?:Error|Exception)(?: \[\w+\])?: |^panic: |panicked at|^E \S"
        r"|^\*\* \(\w+Error\)"
        r"|^(?:PHP )?(?:Parse|Fatal) error: ",
        ("KeyError: 'id'", "E assert 1 == 2", "panic: nil map", "** (CompileError) lib/a.ex:2: undefined function"),
        ("except KeyError: pass",),
    ),
    Rule(
        "error-at-a-place",
        r"^(?:e: |vet: |\[ERROR\] |\[error\] )?\S{1,200}\.\w{1,5}(?::\d+(?::\d+)?:|\(\d+,\d+\):|:\[\d+,\d+\]"
        r"|:\d+:\d+ -)"
        r" (?!warning|note|: #)\S|^e: \S+\.kts?:\d|^TS\d+ \[ERROR\]",
        ("cart.go:3:1: undefined: tax", "a.ts(3,1): error TS2304: no name", "[ERROR] /src/A.java:[3,5] no symbol"),
        ("cart.c:3:1: warning: unused",),
    ),
    Rule(
        "error-heading",
        r"(?i)^(?:fatal|error)(?:\[[\w-]+\])?:|^CONFLICT|command not found|^[A-Z]{1,4}\d{3,4} \S|^\[ERROR\] \S",
        ("error[E0308]: mismatched types", "F401 `os` imported but unused"),
        ("0 errors",),
    ),
    Rule(
        "error-word",
        r"(?i)(?<!\.)\b(?:error|err!|not found|no such|denied|cannot|can't|unable|refused|timed out|invalid|unknown)\b",
        ("ls: cannot access 'a'",),
        ("errors.py",),
    ),
    Rule("failure-word", r"(?i)\bfail(?:ed|ure|s)?\b", ("the task failed",), ("failover",)),
)
ASSERTION = Rule(
    "assertion",
    r"^(?:→ |error: |expect\(|Failed asserting|Assertion .*failed|assertion .*failed|Assert\.\w+\(\) Failure"
    r"|(?i:expected)\b|[\w.]+(?:Error|Exception) at |\S+\.swift:\d+: error: |\w+_test\.go:\d+: \S)",
    ("error: expect(received).toBe(expected)", "Failed asserting that 4 is identical to 5.", "expected: 5"),
    ("hooks.go:196: Hook output: started", "Failure/Error: it('adds') { add }"),
)
FAILED_ASSERTION = Rule(
    "failed-assertion",
    r"(?im)^(?>.*?(?: → | - )).*(?:\bassert|\bexpect|\bwant\b)",
    ("FAILED t.py::test_tax - assert 1 == 2", "--- FAIL: TestTax → a_test.go:4: got 4, want 5"),
    ("(fail) connects → error: Missing DATABASE_URL",),
)
GO_TEST_LINE = Rule("go-test-line", r"^\w+_test\.go:\d+: \S", ("a_test.go:4: too few",), ("hooks.go:4: started",))
COMPARED_VALUE = Rule(
    "compared-value",
    r"^(?i:expected|received|actual|got|left|right)[\w ]{0,12}: ?\S",
    ("Expected: 5", "got: 4", "expected: 900", "actual : 4"),
    ("Expected equality of these values:",),
)
NO_COMPLAINT = (
    PASSED_TEST,
    Rule("warning", r"^(?i:(?:npm )?warn(?:ing)?\b)", ("warning: cannot cache",), ("error: a warning",)),
    Rule(
        "npm-frame",
        r"^npm (?:error|ERR!) (?i:workspace|path|location|command|code|lifecycle|a complete)\b",
        ("npm error code 1",),
        ("npm error Missing script: test",),
    ),
    Rule("zero-count", r"^(?:\S+: )?0 (?:fail|error)\w*$|^npm (?:error|ERR!)$", ("0 fail", "npm error"), ("10 fail",)),
    Rule(
        "no-errors",
        r"^(?i:(?:no|(?:compiled|built|finished|completed|done) (?:with no|without|with 0)|found (?:no|0)) errors?\b)",
        ("No errors found", "Compiled without errors", "Found 0 errors."),
        ("Found 10 errors.", "No such file"),
    ),
    Rule("linters-advice", r"^[iℹ] [A-Z]", ("i Safe fix: Use const.",), ("i is not defined",)),
    Rule("source-line", r"^>? ?\d+ ?[│|]", ("12 | throw new Error('a')",), ("12 errors",)),
    Rule("echoed-command", r"^\$ \S", ("$ biome lint --error-on-warnings",), ("$PORT is not set",)),
    # Go prints a test's own log in the same form as its complaints.
    Rule(
        "go-test-log",
        r"^\w+\.go:\d+: (?i:(?!.*\b(?:should|want|expected|got|error|fail|mismatch|must"
        r"|not)(?<!may not)\w*\b(?! may)))",
        ("cart_test.go:9: Phase 1: fill the cart", "hooks.go:196: Hook output: INFO started"),
        ("cart_test.go:9: got 1, want 2", "cart.go:9:1: undefined: tax"),
    ),
)
# These two judge the lines of a failed command that printed no error of a known kind.
REPORTS_PROGRESS = Rule(
    "reports success or progress",
    r"^\W{0,6}(?:[A-Z][a-z]+(?:ed|ing)|Built|Wrote|Found|Ran|hint:)(?: |\.|$)|^(?:=+>|[✓✔✅]|[-=#*]{3})"
    r"|(?i:\b(?:success\w*|succeeded|done|completed?|finished|ok|ready|passed|up.to.date|created|installed|saved"
    r"|written|updated|changed)\b)",
    ("Installed 6 hooks", "==> Configuring the shop", "3 files written", "Build complete.", "hint: Use -f"),
    ("Speicher voll", "Segmentation fault"),
)
COMPLAINS = Rule(
    "complains",
    r"(?i)^(?!hint:)(?:no (?!errors|issues|problems|warnings|changes|fixes)"
    r"|.*?(?:n't\b|[✗✘❌]|\b(?:not|missing|must|ignored"
    r"|required|requires|unexpected|expected|unsupported|illegal|bad|wrong|already (?:exists|in use)|abort\w*|killed"
    r"|terminated|interrupted|cancell?ed|rejected|blocked|locked|exceeded|expired|exited|crashed|too (?:many|few|long)"
    r"|usage:)(?!\w)))",
    ("The following paths are ignored by one of your .gitignore files:", "Killed", "No tests were found"),
    ("Installed 6 hooks", "No issues found", "hint: You must add them"),
)
ONLY_SAYS_IT_FAILED = Rule(
    "only says that something failed",
    r"^(?:exit code (?:\d+|not 0)$|(?:\w+ )?ERROR (?:task failed|run failed|\w+ exited with|Run with --verbose)"
    r"|error(?:: script \S+ exited| Command failed with|: Recipe .* failed|: failed to push some refs)|ELIFECYCLE"
    r"|g?make(?:\[\d+\])?: \*\*\* \[.*\] Error \d|× Some (?:error|warning)|Exited with code|Failed: \S+#\S"
    r"|FAIL(?:$| \S+ \[\w+ failed\]))",
    ("ERROR task failed", 'error: script "lint" exited with code 1', "make: *** [all] Error 2", "× Some error"),
    ("mise ERROR no task lint found", "make: *** No rule to make target 'a'.", "error: no such table"),
)
COUNTS_FAILURES = Rule(
    "only counts what failed",
    r"^(?:Found |Lint: )?[1-9]\d* (?:fail|failing|errors?|warnings?|issues?|problems?)(?:, \d+ \w+)*[.:]?$",
    ("3 errors", "Found 1 error.", "2 fail"),
    ("0 fail", "3 errors in cart.py"),
)
# This judges the lines beside one that only says that something failed.
POINTS_AT_CAUSE = Rule(
    "points at a cause",
    r"^× \S|^\* [a-z0-9]+: [1-9]|^\w+: .*:$|\bbuild constraints exclude\b|^no Go files in ",
    ("× The imports are not sorted.", "* goconst: 1", "go: updates to go.mod needed; to update it:"),
    ("Finished in 2s",),
)
WARNING_AT_A_PLACE = Rule(
    "warning-at-a-place", r"^\S+:\d+:\d+: warning: ", ("cart.ts:3:1: warning: unused",), ("warning: cannot cache",)
)
HEADS_NEXT_LINE = Rule(
    "is a heading for the next line",
    r"(?<! got)(?<!denied)(?<!found):$",
    ("These files would be overwritten:",),
    ("want a name, got:", "sh: permission denied:"),
)
NAMES_CAUSE_OF_LAST_LINE = Rule(
    "names the cause of the line before it",
    r"^(?:\w+ Error|Caused by|Cause|Reason|Details?): \S",
    ("Vault Error: You must specify a project", "Caused by: no such host"),
    ("KeyError: 'id'",),
)
NEVER_RAN = Rule(
    "never-ran",
    r"(?i)command not found|sh: \d+: \S+: not found|no task \S+ found|missing script|no rule to make target"
    r"|(?:unknown|unrecognized|illegal|no such) (?:sub)?(?:command|flag|option|argument|json field|shorthand)"
    r"|no module named '?(?:pytest|mypy|ruff)\b|script not found|flag provided but not defined|no matches found: "
    r"|could not read package\.json|cannot find main module|does not contain main module|could not find `Cargo\.toml"
    r"|file or directory not found: |no makefile found|unexpected argument '|^\S+: cd: |:cd:\d+: "
    r"|^\S*sh:(?: line)?(?: ?\d+:)? \S+: (?:no such file|permission denied)|^\(eval\):\d+: (?:no such file|permission)"
    r"|filters did not match any test files|build constraints exclude all"
    r"|is not the tsc command|project is configured to use",
    ("bash: pytest: command not found", 'npm error Missing script: "lint"', "ERROR: file or directory not found: t.py"),
    ("No module named 'yaml'", "FileNotFoundError: No such file or directory"),
)
# Two linters print the file on one line and the message on another.
ESLINT_ROW = Rule(
    "eslint-row", r"^(\d+:\d+) (?i:error):? (.+)", ("1:1 error Unexpected 'debugger'",), ("1:17 warning unused",)
)
FILE_HEADING = Rule("file-heading", r"^\S+\.\w{1,6}$", ("/shop/cart.js",), ("see cart.js",))
BIOME_HEADING = Rule(
    "biome-heading",
    r"^(?:at )?(\S+?\.\w+)(:\d+:\d+)? (\S+) .*?━━",
    ("t.ts:1:31 lint/suspicious/noDebugger FIXABLE ━━━━", "t.ts format ━━━━"),
    ("lint ━━━━",),
)

FAILED_TEST_LINES = LineRules(FAILED_TESTS)
_NO_COMPLAINT = LineRules(NO_COMPLAINT)
_DURATION = re.compile(r" (?:[(\[][<\d. ]+[mµ]?s(?:econds)?[)\]]|\d+ms)$")
_NAME_PARTS = re.compile(r"::| [>›] |[#.](?=test)")
# These runners print a failure's reason before the line that names the test.
_REASON_COMES_FIRST = ("bun", "googletest", "xctest")
_REASON_WITHIN_LINES = 40
# In a longer output, a word such as "not" may stand anywhere.
_SHORT_OUTPUT_LINES = 40


def never_ran(exit_code: int | None, error: str) -> bool:
    """Return whether the command itself was wrong, which says nothing of the code that it was to check."""
    return exit_code in (126, 127) or NEVER_RAN.matches(error)


def failed_tests(output: str) -> list[str]:
    """Return the line that names each failed test, once, though a runner may list a test in several ways."""
    lines = _joined_lines(output)
    found = list(FAILED_TEST_LINES.find(lines))
    if not found:
        return []
    first_kind = found[0][1]
    # Biome crosses out its complaints, as some runners do their failed tests.
    may_be_no_test = first_kind.name == "numbered" or (first_kind.name == "crossed-out" and _is_from_biome(lines))
    if may_be_no_test and not _has_test_summary(lines):
        return []
    tests: dict[str, str] = {}
    for index, rule in found:
        line = _DURATION.sub("", lines[index])
        if rule is first_kind:
            key = line.partition(")")[0] if rule.name == "numbered" else _short_name(line)
            tests.setdefault(key, line)
    return list(tests.values())


def name_of_test(line: str) -> str:
    """Return the name in a line that reports a failed test, or an empty string for any other line."""
    found = next(filter(None, (rule.search(line) for rule in FAILED_TESTS)), None)
    return _DURATION.sub("", next(filter(None, found.groups()))) if found else ""


def error_lines(output: str) -> list[str]:
    """Return the output's errors of the most telling kind that it has. A summary counts only if there is no other."""
    complaints = [line for line in _joined_lines(output) if not _NO_COMPLAINT.matches(line) and line != "FAIL"]
    for lines in ([line for line in complaints if not runners.FAILURES.matches(line) or "npm" in line], complaints):
        for rule in ERROR_LINES:
            if found := [line for line in lines if rule.matches(line)]:
                return found
    return []


def reason(output: str, test: str) -> str:
    """Return why a test failed. It is taken from beside that test, since passing tests log errors too."""
    for lines in _stretches_about(_joined_lines(output), test):
        complaints = [line for line in lines if not _NO_COMPLAINT.matches(line)]
        for index, line in enumerate(complaints):
            if ASSERTION.matches(line) or ERROR_LINES[0].matches(line):
                return _with_values(line, complaints[index + 1 : index + 6])
    return ""


def _last_log(output: str, test: str) -> str:
    """Return the last line that a Go test printed, which is the likeliest complaint if none sounds like one."""
    logs = (list(filter(GO_TEST_LINE.matches, lines)) for lines in _stretches_about(lines_of(output), test))
    return next((lines[-1] for lines in logs if lines), "")


def error_line(output: str) -> str:
    """Return the first failed test with the reason why, or else the first error, or else a line that may be one."""
    if not (tests := failed_tests(output)):
        return _with_sequel(_first_error(output), output)
    more = f" (and {len(tests) - 1} more)" if len(tests) > 1 else ""
    why = reason(output, tests[0]).removeprefix("E ").removeprefix("→ ") or _last_log(output, tests[0])
    if not why or why in tests[0]:
        return tests[0] + more
    name = tests[0].partition(" - ")[0] if "::" in tests[0] else tests[0]
    return f"{name}{more} → {_with_sequel(why, output)}"


def tells_cause(line: str) -> bool:
    """Return whether an error's line says more than that something failed, or how often."""
    return bool(line) and not (ONLY_SAYS_IT_FAILED.matches(line) or COUNTS_FAILURES.matches(line))


def _first_error(output: str) -> str:
    """Return the first error. One that tells no cause gives way to a line that does, or else to a count."""
    error = next(iter(error_lines(output)), "") or _likeliest_line(output)
    if tells_cause(error):
        return error
    lines = _joined_lines(output)
    rules = [POINTS_AT_CAUSE]
    if any(line.startswith("× Some warnings") for line in lines):
        rules.append(WARNING_AT_A_PLACE)
    # Tests that pass log complaints too.
    if len(lines) <= _SHORT_OUTPUT_LINES and not _has_test_summary(lines):
        rules = [*ERROR_LINES[:-1], *rules, COMPLAINS]
    for rule in rules:
        for line in filter(rule.matches, lines):
            if tells_cause(line) and not _is_beside_the_point(line):
                return line
    return next(filter(COUNTS_FAILURES.matches, lines), error)


def _with_sequel(error: str, output: str) -> str:
    """Add to an error that is only a heading the next line, which says what it is about."""
    lines = lines_of(output)
    index = next((n for n, line in enumerate(lines[:-1]) if line.endswith(error)), None) if error else None
    if index is None or not tells_cause(sequel := lines[index + 1]) or _is_beside_the_point(sequel):
        return error
    if HEADS_NEXT_LINE.matches(error) and not (FAILED_TEST_LINES.matches(sequel) or runners.FAILURES.matches(sequel)):
        return f"{error} {sequel}"
    if NAMES_CAUSE_OF_LAST_LINE.matches(sequel) and not NAMES_CAUSE_OF_LAST_LINE.matches(error):
        return f"{error}; {sequel}"
    return error


def _is_beside_the_point(line: str) -> bool:
    """Return whether a line is quoted code, or is known to be no complaint."""
    return "│" in line or _NO_COMPLAINT.matches(line) or runners.PASSES.matches(line)


def _likeliest_line(output: str) -> str:
    """Return a line that complains, or else the last line. One that reports success or progress would mislead.

    A harness may put standard error before standard output, so that the complaint is not at the end.
    """
    lines = lines_of(output)
    last = "".join(lines[-1:])
    for line in (last, *(lines if len(lines) <= _SHORT_OUTPUT_LINES else ())):
        if COMPLAINS.matches(line) and not (_NO_COMPLAINT.matches(line) or runners.PASSES.matches(line)):
            return line
    return "" if _is_beside_the_point(last) or REPORTS_PROGRESS.matches(last) else last


def _stretches_about(lines: Sequence[str], test: str) -> Iterator[Sequence[str]]:
    """Yield the stretches of output that may hold a test's reason, the likeliest first."""
    name = _short_name(test)
    kind = next((rule.name for _, rule in FAILED_TEST_LINES.find([test])), "")
    number = test.partition(" ")[0] + " " if kind == "numbered" else None
    mentions = [
        index
        for index, line in enumerate(lines)
        if (name in line or (number and line.startswith(number))) and not _NO_COMPLAINT.matches(line)
    ]
    # Mocha names the test in its list of all tests first, where other tests' logs follow.
    mentions = mentions[::-1][:5] if kind == "numbered" else mentions[:5]
    after = [_up_to_next_test(lines[index + 1 : index + 1 + _REASON_WITHIN_LINES]) for index in mentions]
    first = min((index for index in mentions if FAILED_TEST_LINES.matches(lines[index])), default=0)
    before = _up_to_next_test(lines[max(first - _REASON_WITHIN_LINES, 0) : first][::-1])
    if kind in _REASON_COMES_FIRST:
        # The last error before the test's line is its own; an earlier one was only logged.
        own = next((n for n, line in enumerate(before) if line.lower().startswith("error: ")), len(before))
        yield before[: own + 1][::-1]
        return
    yield from after
    yield from ([lines[index]] for index in mentions if "panicked at" in lines[index])
    if kind == "go":
        # With `-v`, a test's complaints come as they are made, under a heading with its name.
        for index, line in enumerate(lines):
            if line.startswith("=== ") and line.split()[-1].partition("/")[0] == name.partition("/")[0]:
                yield _up_to_next_test(lines[index + 1 : index + 1 + _REASON_WITHIN_LINES])
        yield before[::-1]
    elif kind == "pytest" and " - " not in test:
        yield [line for line in lines if line.startswith("E ")]


def _up_to_next_test(lines: Sequence[str]) -> Sequence[str]:
    for index, line in enumerate(lines):
        if FAILED_TEST_LINES.matches(line) or PASSED_TEST.matches(line) or runners.FAILURES.matches(line):
            return lines[:index]
    return lines


def _with_values(line: str, following: Sequence[str]) -> str:
    """Add to an assertion the two values that it compared, or to a panic its message."""
    if "panicked at" in line and line.endswith(":"):
        line, following = " ".join([line.partition("panicked at ")[2], *following[:1]]), following[1:]
    values = [each for each in following if COMPARED_VALUE.matches(each)]
    return "; ".join([line, *values[: 1 if COMPARED_VALUE.matches(line) else 2]])


def _short_name(line: str) -> str:
    """Return a failed test's own name, without its file, class or suite."""
    return _NAME_PARTS.split(name_of_test(line))[-1] or line


def _has_test_summary(lines: Sequence[str]) -> bool:
    """Return whether these are a test runner's lines. Many other programs print numbered lists."""
    return any(rule in runners.TESTS_FAILED for _, rule in runners.FAILURES.find(lines))


def _is_from_biome(lines: Sequence[str]) -> bool:
    return any(line.startswith(("× Some errors were", "× Some warnings were")) for line in lines)


@lru_cache(16)
def _joined_lines(output: str) -> Sequence[str]:
    """Return the output's lines, with each of ESLint's and Biome's errors in the usual form `file:1:1: message`."""
    lines, place = list(lines_of(output)), ""
    for index, line in enumerate(lines):
        if "━━" in line and (heading := BIOME_HEADING.search(line)):
            place = f"{heading[1]}{heading[2] or ':1:1'}: {heading[3]}"
            lines[index] = place.partition(" ")[0]
        elif line.startswith(("× ", "✖ ", "! ")) and " " in place and lines[index - 1] == place.partition(" ")[0]:
            lines[index] = f"{place.replace(' ', ' warning: ', 1) if line[0] == '!' else place} {line[2:]}"
        elif FILE_HEADING.matches(line):
            place = line
        elif place and (row := ESLINT_ROW.search(line)):
            lines[index] = f"{place}:{row[1]}: {row[2]}"
    return tuple(lines)
