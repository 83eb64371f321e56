"""The closing summaries of test runners, compilers and linters, by which a run is judged if its exit status is hidden.

A rule is named after its tool, and is matched against one line as `output.lines_of` gives it. The examples are from
real runs, except for the rules under "Not run", which follow those tools' published formats.
"""

from holdover.analysis.commands.output import LineRules
from holdover.analysis.rules import Rule

_SOME = r"[1-9]\d*"

TESTS_FAILED = (
    Rule(
        "pytest",
        rf"^(?:=+ )?(?:\d+ \w+, )*{_SOME} (?:failed|errors?)(?:, \d+ \w+)*(?: in [\d.]+ ?s.*|$)(?<!^\d error)"
        r"(?<!^\d errors)|^!+ Interrupted: ",
        ("1 failed, 1 passed in 0.08s", "=== 2 passed, 1 error in 0.08s ==="),
        ("2 passed, 1 xfailed in 0.04s", "12 passed, 0 failed"),
    ),
    Rule("unittest", r"^FAILED \((?:failures|errors|unexpected)", ("FAILED (failures=1)",), ("OK (skipped=1)",)),
    Rule(
        "vitest",
        rf"^(?:Test Files|Tests) {_SOME} failed|^Errors {_SOME} errors?$",
        ("Tests 1 failed | 1 passed (2)",),
        ("Tests 2 passed (2)",),
    ),
    Rule(
        "jest",
        rf"^(?:Test Suites|Tests): {_SOME} failed|^Jest: .*threshold.* not met",
        ("Tests: 1 failed, 1 passed, 2 total",),
        ("Tests: 2 passed, 2 total",),
    ),
    Rule("mocha", rf"^{_SOME} failing$", ("1 failing",), ("1 passing (7ms)",)),
    Rule("node", rf"^[ℹ#] (?:fail|cancelled) {_SOME}$|^✖ failing tests:", ("ℹ fail 1", "# fail 1"), ("ℹ fail 0",)),
    Rule("bun", rf"^{_SOME} (?:fail|tests? failed:)$|^# Unhandled error between tests", ("1 fail",), ("0 fail",)),
    Rule("deno", r"^FAILED \| \d+ passed", ("FAILED | 1 passed | 1 failed (18ms)",), ("ok | 2 passed | 0 failed",)),
    Rule(
        "go",
        rf"^FAIL(?:$| \S+ (?:[\d.]+s|\[\w+ failed\]))|^DONE \d+ tests.* {_SOME} (?:failure|error)",
        ("FAIL", "FAIL shop 0.003s", "FAIL shop [build failed]"),
        ("ok shop 0.003s", "FAIL ./cart.test.js"),
    ),
    Rule(
        "cargo",
        rf"^test result: FAILED|^error: (?:(?:doc)?test(?: run)?|\d+ targets?) failed|^Summary \[.* {_SOME} failed",
        ("test result: FAILED. 1 passed; 1 failed; 0 ignored", "error: test failed, to rerun pass `--lib`"),
        ("test result: ok. 2 passed; 0 failed",),
    ),
    Rule(
        "junit",
        rf"^(?:\[\w+\] )?Tests run: \d+,(?: Failures: {_SOME}| Failures: 0, Errors: {_SOME})|^FAILURES!!!"
        rf"|^\d+ tests? completed, {_SOME} failed",
        ("Tests run: 1, Failures: 1", "1 test completed, 1 failed"),
        ("[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0",),
    ),
    Rule(
        "rspec",
        rf"^\d+ examples?, (?:{_SOME} failures?|.*errors? occurred)|^Failed examples:$",
        ("2 examples, 1 failure",),
        ("2 examples, 0 failures",),
    ),
    Rule(
        "minitest",
        rf"^\d+ (?:runs|tests), \d+ assertions, (?:{_SOME} failures|0 failures, {_SOME} errors)",
        ("1 runs, 1 assertions, 1 failures, 0 errors, 0 skips",),
        ("1 runs, 1 assertions, 0 failures, 0 errors, 0 skips",),
    ),
    Rule(
        "phpunit",
        rf"^(?:FAILURES|ERRORS)!$|^Tests: \d+, Assertions: \d+, (?:Errors|Failures): {_SOME}",
        ("FAILURES!", "Tests: 1, Assertions: 1, Failures: 1."),
        ("Tests: 2, Assertions: 1, Skipped: 1.",),
    ),
    Rule(
        "mix",
        rf"^(?:\d+ (?:doctests?|propert(?:y|ies)|tests?|specs?), )+{_SOME} failures?",
        ("1 test, 1 failure",),
        ("1 test, 0 failures",),
    ),
    Rule(
        "ctest",
        rf"^\d+% tests passed, {_SOME} tests? failed|^Errors while running CTest",
        ("0% tests passed, 1 tests failed out of 1",),
        ("100% tests passed, 0 tests failed out of 1",),
    ),
    Rule("googletest", rf"^{_SOME} FAILED TESTS?$", ("1 FAILED TEST",), ("[ PASSED ] 0 tests.",)),
    # Not run.
    Rule(
        "dotnet",
        rf"^Failed! - Failed: |^Test Run (?:Failed|Aborted)|^Test summary: total: \d+[,;] failed: {_SOME}",
        ("Failed! - Failed: 1, Passed: 1, Skipped: 0, Total: 2", "Test summary: total: 2, failed: 1, succeeded: 1"),
        ("Passed! - Failed: 0, Passed: 2",),
    ),
    Rule(
        "swift",
        rf"^Executed \d+ tests?, with (?:.* and )?{_SOME} failures?|^\S Test run with .* failed|^\*\* TEST FAILED",
        ("Executed 2 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds", "✘ Test run with 2 tests failed"),
        ("Executed 2 tests, with 0 failures (0 unexpected)",),
    ),
    Rule("sbt", r"^\[\w+\] (?:\*\*\* \d+ TESTS? FAILED|Failed: Total)", ("[info] *** 1 TEST FAILED ***",), ("[info]",)),
    Rule("tox", r"^evaluation failed :\(|^\S+: FAIL code \d", ("py311: FAIL code 1 (0.5 seconds)",), ("py311: OK",)),
)
TESTS_PASSED = (
    Rule(
        "pytest",
        rf"^(?:=+ )?{_SOME} passed(?:, (?>0 \w+|\d+ (?!failed|error)\w+))*(?: in [\d.]+ ?s.*|$)",
        ("2 passed in 0.04s", "=== 2 passed, 1 skipped in 0.05s ==="),
        ("2 passed, 1 error in 0.08s",),
    ),
    Rule("unittest", r"^OK(?: \((?:skipped|expected failures)=.*)?$", ("OK", "OK (skipped=1)"), ("OK then",)),
    Rule("vitest", rf"^Tests {_SOME} passed", ("Tests 2 passed (2)",), ("Tests 1 failed | 1 passed (2)",)),
    Rule(
        "jest",
        rf"^Tests: (?:\d+ (?!failed)\w+, )*{_SOME} passed",
        ("Tests: 2 passed, 2 total",),
        ("Tests: 1 failed, 1 passed, 2 total",),
    ),
    Rule("mocha", rf"^{_SOME} passing\b", ("2 passing (10ms)",), ("0 passing (1ms)",)),
    Rule("node", r"^[ℹ#] fail 0$", ("ℹ fail 0", "# fail 0"), ("ℹ pass 1",)),
    Rule("bun", r"^0 fail$", ("0 fail",), ("1 pass",)),
    Rule("deno", rf"^ok \| {_SOME} passed", ("ok | 2 passed | 0 failed (13ms)",), ("FAILED | 1 passed | 1 failed",)),
    Rule(
        "go",
        rf"^ok \S+ (?:[\d.]+m?s|\(cached\))(?!.*no tests to run)|^DONE {_SOME} tests(?:, \d+ skipped)? in ",
        ("ok shop 0.003s", "ok shop (cached)"),
        ("ok 1 - total", "ok shop 0.003s [no tests to run]"),
    ),
    Rule(
        "cargo",
        rf"^test result: ok\. {_SOME} passed|^Summary \[.* run: {_SOME} passed(?!.* failed)",
        ("test result: ok. 2 passed; 0 failed; 0 ignored",),
        ("test result: ok. 0 passed; 0 failed",),
    ),
    Rule(
        "junit",
        rf"^(?:\[\w+\] )?Tests run: {_SOME}, Failures: 0, Errors: 0, Skipped: \d+$|^OK \({_SOME} tests?\)",
        ("OK (1 test)", "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0"),
        ("Tests run: 1, Failures: 1",),
    ),
    Rule("rspec", rf"^{_SOME} examples?, 0 failures", ("2 examples, 0 failures",), ("0 examples, 0 failures",)),
    Rule(
        "minitest",
        rf"^{_SOME} (?:runs|tests), \d+ assertions, 0 failures, 0 errors",
        ("1 runs, 1 assertions, 0 failures, 0 errors, 0 skips",),
        ("1 runs, 1 assertions, 0 failures, 1 errors, 0 skips",),
    ),
    Rule("phpunit", rf"^OK(?: \({_SOME} tests?, |, but )", ("OK (1 test, 1 assertion)",), ("FAILURES!",)),
    Rule(
        "mix",
        rf"^(?:{_SOME} (?:doctests?|propert(?:y|ies)|tests?|specs?), )+0 failures",
        ("1 test, 0 failures",),
        ("1 test, 1 failure",),
    ),
    Rule("ctest", r"^100% tests passed", ("100% tests passed, 0 tests failed out of 1",), ("0% tests passed",)),
    Rule("googletest", rf"^\[ PASSED \] {_SOME} test", ("[ PASSED ] 1 test.",), ("[ PASSED ] 0 tests.",)),
    # Not run.
    Rule("playwright", rf"^{_SOME} passed \([\d.]+m?s?\)$", ("3 passed (4.1s)",), ("3 passed",)),
    Rule(
        "dotnet",
        r"^Passed! - Failed: 0|^Test Run Successful|^Test summary: total: \d+[,;] failed: 0",
        ("Passed! - Failed: 0, Passed: 2, Skipped: 0, Total: 2",),
        ("Failed! - Failed: 1",),
    ),
    Rule(
        "swift",
        rf"^Executed {_SOME} tests?, with (?:.* and )?0 failures|^\S Test run with {_SOME} .*passed"
        r"|^\*\* TEST SUCCEEDED",
        ("Executed 2 tests, with 0 failures (0 unexpected)", "✔ Test run with 2 tests passed after 0.001 seconds."),
        ("Executed 2 tests, with 10 failures",),
    ),
    Rule("sbt", r"^\[info\] (?:All tests passed|Passed: Total)", ("[info] All tests passed.",), ("[info] done",)),
    Rule("tox", r"^congratulations :\)", ("congratulations :) (1.2 seconds)",), ("evaluation failed :(",)),
)
BUILD_FAILED = (
    Rule(
        "errors-found",
        rf"^Found {_SOME} (?:errors?|problems?)\b(?!.*, 0 remaining)|^Found \d+ warnings? and {_SOME} error"
        r"|^× Some errors were emitted",
        ("Found 1 error in 1 file (checked 1 source file)", "Found 2 errors.", "Found 1 problem"),
        ("Found 0 errors.", "Found 2 errors (2 fixed, 0 remaining).", "Found 3 warnings."),
    ),
    Rule(
        "eslint",
        rf"^✖ \d+ problems? \({_SOME} error|^ESLint found too many warnings",
        ("✖ 2 problems (1 error, 1 warning)",),
        ("✖ 1 problem (0 errors, 1 warning)",),
    ),
    Rule(
        "formatter",
        r"^\[warn\] Code style issues|^\d+ files? would be reformatted",
        ("[warn] Code style issues found in the above file.",),
        ("1 file reformatted",),
    ),
    Rule("deno-check", r"^error: (?:Type checking|Test) failed", ("error: Type checking failed.",), ("Check t.ts",)),
    Rule(
        "rustc",
        r"^error: (?:could not compile|aborting due to)",
        ("error: could not compile `shop` (lib) due to 1 previous error",),
        ("warning: `shop` (lib) generated 1 warning",),
    ),
    Rule(
        "error-count",
        rf"^(?:Lint: )?{_SOME} errors?(?:$|, \d+ warning| generated)|^\d+ warnings? and {_SOME} errors? generated",
        ("1 error", "2 errors, 0 warnings, 0 informations", "1 error generated."),
        ("0 errors, 1 warning", "1 warning"),
    ),
    Rule(
        "maven-or-gradle",
        r"^(?:\[\w+\] )?BUILD FAIL(?:URE|ED)|^FAILURE: Build |^\[ERROR\] (?:\[Help 1\]|Re-run Maven)",
        ("[INFO] BUILD FAILURE", "BUILD FAILED in 8s"),
        ("BUILD SUCCESSFUL in 9s",),
    ),
    Rule("msbuild", rf"^Build (?:FAILED|failed)|^{_SOME} Error\(s\)", ("Build FAILED.", "1 Error(s)"), ("0 Error(s)",)),
    Rule(
        "rubocop",
        rf"^\d+ files? inspected, ({_SOME}) offenses? detected(?!, \d+ offenses? corrected$)",
        ("1 file inspected, 3 offenses detected, 2 offenses autocorrectable",),
        ("1 file inspected, no offenses detected",),
    ),
    Rule("php", r"^Errors parsing |^\[ERROR\] Found \d+ error", ("Errors parsing a.php",), ("No syntax errors",)),
    Rule("elixir", r"^== Compilation error|^\*\* \(Mix\) ", ("== Compilation error in file a.ex ==",), ("Compiling",)),
    Rule(
        "make",
        r"^g?make(?:\[\d+\])?: \*\*\* (?!.*\(ignored\))|^ninja: build stopped|^collect2: error",
        ("make: *** [Makefile:2: a] Error 1",),
        ("make: Nothing to be done for 'all'.",),
    ),
    Rule(
        "task-runner",
        r"^npm (?:ERR!|error) |^ELIFECYCLE|^ERR_PNPM_|^error Command failed with|^error: script \S+ (?:exited|was term)"
        r"|^(?:mise )?ERROR (?:task failed|run failed|no task|\w+ exited with)|^Failed: \S+#\S|^error: Recipe .* failed"
        r"|^task: Failed to run|^Exited with code [1-9]|^rake aborted!",
        ("ERROR task failed", 'error: script "lint" exited with code 1', "npm error code 1"),
        ("npm warn deprecated", "Exited with code 0"),
    ),
    Rule(
        "golangci-lint",
        rf"^{_SOME} issues?:$|^\* [a-z0-9]+: {_SOME}$|^level=error ",
        ("2 issues:", "* revive: 2"),
        ("0 issues.",),
    ),
    Rule(
        "bundler",
        r"^Failed to compile|^error during build:|^(?:webpack \S+ )?compiled with \d+ errors?",
        ("Failed to compile.",),
        ("Compiled successfully",),
    ),
    # Not run.
    Rule("xcode", r"^\*\* BUILD FAILED|^error: fatalError", ("** BUILD FAILED **",), ("** BUILD SUCCEEDED **",)),
)
BUILD_PASSED = (
    Rule(
        "no-errors-found",
        r"^Success: no issues found|^All checks passed!|^Found (?:0 errors|\d+ errors? \(\d+ fixed, 0 remaining)"
        r"|^0 errors, \d+ warning|^Found \d+ warnings? and 0 errors|^\S No ESLint warnings or errors",
        ("Success: no issues found in 1 source file", "All checks passed!"),
        ("Found 2 errors.",),
    ),
    Rule("eslint", r"^✖ \d+ problems? \(0 errors", ("✖ 1 problem (0 errors, 1 warning)",), ("✖ 1 problem (1 error",)),
    Rule(
        "formatter",
        r"^All matched files use Prettier|^\d+ files? (?:already formatted|would be left unchanged)",
        ("All matched files use Prettier code style!",),
        ("Checking formatting...",),
    ),
    Rule("biome", r"^Checked \d+ files? in ", ("Checked 1 file in 34ms. No fixes applied.",), ("Checked 1 file",)),
    Rule(
        "rustc",
        r"^Finished `?(?:dev|release)\b",
        ("Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.07s",),
        ("Finished `test` profile", "Finished in 0.01 seconds"),
    ),
    Rule("maven-or-gradle", r"^(?:\[INFO\] )?BUILD SUCCESS", ("BUILD SUCCESSFUL in 9s",), ("[INFO] BUILD FAILURE",)),
    Rule("msbuild", r"^Build succeeded|^0 Error\(s\)", ("Build succeeded.",), ("Build FAILED.",)),
    Rule(
        "rubocop",
        r"^\d+ files? inspected, no offenses",
        ("1 file inspected, no offenses detected",),
        ("1 file inspected, 3 offenses detected",),
    ),
    Rule("php", r"^No syntax errors detected|^\[OK\] No errors", ("No syntax errors detected in a.php",), ("[OK]",)),
    Rule(
        "task-runner",
        r"^Tasks: (?P<tasks>\d+) successful, (?P=tasks) total|^Exited with code 0"
        r"|^Time: .* FULL TURBO|^NX Successfully ran"
        r"|^Done in [\d.]+s",
        ("Tasks: 8 successful, 8 total",),
        ("Tasks: 7 successful, 8 total",),
    ),
    Rule("golangci-lint", r"^0 issues\.", ("0 issues.",), ("2 issues:",)),
    Rule(
        "bundler",
        r"^✓ (?:built in|Compiled successfully)|^webpack \S+ compiled successfully|^(?:\S+ \[build\] )?Complete!$"
        r"|^Bundled \d+ modules? in",
        ("✓ built in 1.2s",),
        ("Failed to compile.",),
    ),
    # Not run.
    Rule("xcode", r"^\*\* BUILD SUCCEEDED|^Build complete!", ("Build complete! (1.2s)",), ("** BUILD FAILED **",)),
)
NO_TESTS_RAN = Rule(
    "no-tests-ran",
    r"^(?:=* ?no tests ran|ok \S+ \S+ \[no tests to run\]|Ran 0 tests|No tests? (?:files )?(?:were )?(?:found|executed)"
    r"|test result: ok\. 0 passed|0 examples, 0 failures|0 passing|=* ?\d+ (?:deselected|skipped) in )",
    ("ok shop 0.003s [no tests to run]", "No tests found, exiting with code 0", "3 skipped in 0.01s"),
    ("ok shop 0.003s",),
)

FAILURES = LineRules(TESTS_FAILED + BUILD_FAILED)
PASSES = LineRules(TESTS_PASSED + BUILD_PASSED)
FAILURE_ON_ANOTHER_LINE = frozenset(
    {"go", "mocha", "cargo", "googletest", "playwright", "biome", "unittest", "task-runner"}
)
"""The tools that print their passing summary for a part of a run that fails, so a filter can show it alone."""
