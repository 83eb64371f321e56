"""Tells when an earlier failure is over: a later run has passed the same checks, or has put the command right."""

import posixpath
from dataclasses import replace

from holdover.analysis.commands import errors, git, other_forms
from holdover.analysis.commands.checks import Scope, scope_of
from holdover.analysis.commands.named_tests import LEAVES_OUT
from holdover.analysis.commands.parse import main_command, parse
from holdover.analysis.commands.result import Result
from holdover.analysis.rules import Rule

PICKED_TEST = Rule(
    "picked-test",
    r"(?:::|-run[ =]|-k |-t |--filter[ =]|(?<=[A-Za-z])\.(?=test_))[\"'^]*(\w{6,})[\"'$]*(?: |$)",
    ("pytest a.py::test_tax", "go test -run '^TestTax$' ."),
    ("pytest a.py", "go test -run 'TestA|TestB'"),
)
WHOLE_TASK = Rule(
    "task-for-all-tests",
    r"^(?:(?:run[_-]?)?tests?(?:[:_-](?:all|ci))?|specs?|check|verify|ci)(?:\.sh)?$",
    ("test", "test:ci", "check"),
    ("test:unit", "lint"),
)
SEPARATE_SUITE = Rule(
    "separate-suite",
    r"(?i)e2e|integration|acceptance|smoke|bench|\bslow\b",
    ("pytest tests/integration", "pytest -m slow"),
    ("pytest tests/test_cart.py",),
)
ANOTHER_CHECKOUT = Rule(
    "another-checkout",
    r"(?:^|/)(?:\.?worktrees|vendor|node_modules|third_party)/",
    (".claude/worktrees/tax", "vendor/lib"),
    ("packages/api",),
)


def settles(later: Result, failure: Result) -> bool:
    """Return whether a result shows that what failed earlier now passes."""
    if later.verdict != "passed" or not later.command or _way_between(later.folder, failure.folder) is None:
        return False
    if later.command == failure.command and later.folder == failure.folder:
        return True
    if failure.failing_checks and not _still_failing(later, failure):
        return True
    return _reruns_the_test(later, failure) or _passes_the_same_tests(later, failure)


def corrects(later: Result, failure: Result) -> bool:
    """Return whether a result is of a corrected form of a command that was wrong, whatever it then found."""
    if later.verdict == "unknown" or later.never_ran or failure.failing_checks or not later.command:
        return False
    if _way_between(later.folder, failure.folder) is None:
        return False
    if failure.checks:
        wanted = scope_of(failure.checks[0])
        return failure.never_ran and any(_is_same_job(scope_of(check), wanted) for check in later.checks)
    right, wrong = main_command(later.command), main_command(failure.command)
    if later.verdict != "passed" or not (right and wrong and right.words and wrong.words):
        return False
    right_words, wrong_words = (
        {command.program.rstrip("0123456789."), *command.words[1:]} for command in (right, wrong)
    )
    if wrong_words <= right_words and (len(wrong_words) > 1 or failure.never_ran) and "--help" not in right_words:
        return failure.command.count("&&") <= later.command.count("&&")
    return failure.never_ran and 2 * len(wrong_words & right_words) > len(wrong_words)


def left_after(later: Result, failure: Result) -> Result | None:
    """Return what is left of a failure after a later result, or None if it is over.

    Where the output does not tell which check of a chain failed, each of them must have passed since.
    """
    if settles(later, failure) or corrects(later, failure):
        return None
    if later.verdict != "passed":
        return failure
    is_same_checkout = _way_between(later.folder, failure.folder) is not None
    # A script that was not found may have been called from the wrong folder.
    if (is_same_checkout or failure.never_ran) and other_forms.does_the_same(later, failure):
        return None
    if not is_same_checkout:
        return failure
    if git.concludes(later.command, failure.command) or _has_all_steps(later, failure):
        return None
    return replace(failure, failing_checks=_still_failing(later, failure))


def replaces(later: Result, failure: Result) -> bool:
    """Return whether a failure is a newer run of an earlier one, so that only the newer is worth telling."""
    same_checks = bool(failure.failing_checks) and failure.failing_checks == later.failing_checks
    return later.folder == failure.folder and (later.command == failure.command or same_checks)


def is_run_alike(later: Result, failure: Result) -> bool:
    """Return whether two results come from the same programs under the same wrappers.

    Otherwise the way in which the later one was run, such as with secrets loaded, may be what ended the failure.
    """
    ways = [
        {(command.wrappers, command.program, scope_of(check).is_task) for check in checks for command in parse(check)}
        for checks in (later.checks, failure.failing_checks)
    ]
    return later.command == failure.command or not ways[0].isdisjoint(ways[1])


def runs_again(later: Result, failure: Result) -> bool:
    """Return whether a command whose result is not known would have ended the failure, had it passed."""
    return later.verdict == "unknown" and settles(replace(later, verdict="passed"), failure)


def _has_all_steps(later: Result, failure: Result) -> bool:
    """Return whether a chain that passed ran every command of a failed attempt, each joined to the next by `&&`."""
    if "&&" not in later.command or later.folder != failure.folder or failure.failing_checks:
        return False
    passed = parse(later.command)
    if any(command.followed_by not in ("&&", "") or command.is_in_block for command in passed):
        return False
    return {command.text for command in parse(failure.command)} <= {command.text for command in passed}


def _way_between(folder: str, other: str) -> str | None:
    """Return the path from the outer of two folders to the inner, or None if they are not of one checkout."""
    outer, inner = sorted((folder.rstrip("/") + "/", other.rstrip("/") + "/"), key=len)
    way = inner.removeprefix(outer)
    return way.rstrip("/") if inner.startswith(outer) and not ANOTHER_CHECKOUT.matches(way) else None


def _still_failing(later: Result, failure: Result) -> tuple[str, ...]:
    """Return those of a failure's checks that a passing result does not include."""
    if not ((later.checks or later.ran) and failure.failing_checks):
        return failure.failing_checks
    way = _way_between(later.folder, failure.folder) or ""
    later_is_inside = len(later.folder) > len(failure.folder)
    passed = [scope_of(check, way if later_is_inside else "") for check in (*later.checks, *later.ran)]

    def is_covered(check: str) -> bool:
        failed = scope_of(check, "" if later_is_inside else way)
        # A task of the same name in another folder is another task, unless the outer one names the inner's package.
        if way and failed.is_task and (later_is_inside or not _names_package(later, way)):
            return False
        return any(scope.covers(failed) for scope in passed)

    remaining = tuple(check for check in failure.failing_checks if not is_covered(check))
    # A failed task is over, too, once all that it said it would run has passed.
    ran = [check for check in failure.ran if scope_of(check).kind in {scope_of(each).kind for each in remaining}]
    return () if ran and all(map(is_covered, ran)) else remaining


def _names_package(later: Result, way: str) -> bool:
    return any(posixpath.basename(way) == posixpath.basename(place) for place in later.places)


def _reruns_the_test(later: Result, failure: Result) -> bool:
    """Return whether a check picks by name the one test that failed."""
    test = failure.line.partition(" → ")[0].partition(" - ")[0]
    picked = [
        name for check in later.checks if not LEAVES_OUT.matches(check) for name in PICKED_TEST.regex.findall(check)
    ]
    return not test.endswith(" more)") and any(name in errors.name_of_test(test) for name in picked)


def _passes_the_same_tests(later: Result, failure: Result) -> bool:
    """Return whether the tests that failed have passed under another command, such as the project's task runner."""
    failed = [scope_of(check) for check in failure.failing_checks]
    if not failed or any(scope.kind not in ("test", "all") for scope in failed):
        return False
    tests = [scope for check in (*later.checks, *later.ran) if (scope := scope_of(check)).kind in ("test", "all")]
    selections = frozenset().union(*(scope_of(check).selected_by for check in (*failure.failing_checks, *failure.ran)))
    if not tests or any(scope.narrowed_by or not _only_adds_tests(scope.selected_by - selections) for scope in tests):
        return False
    if not any(selections <= scope.selected_by for scope in tests):
        return False
    if failure.places and later.places and failure.runner == later.runner:
        return set(failure.places) <= set(later.places)
    # With no word on what ran, the project's main test task is taken to run its usual tests with the same runner.
    if later.ran or not later.runner or later.folder != failure.folder:
        return False
    is_same_runner = later.runner == failure.runner or any(scope.tool == later.runner for scope in failed)
    is_usual = not SEPARATE_SUITE.matches(" ".join((*failure.failing_checks, failure.line.partition(" → ")[0])))
    return is_same_runner and is_usual and any(map(_is_main_task, tests))


def _only_adds_tests(options: frozenset[str]) -> bool:
    """Return whether these options switch on more tests, and none chooses another project or configuration."""
    return all(option.startswith(("tags=", "features=")) for option in options)


def _is_main_task(scope: Scope) -> bool:
    return scope.is_task and all(map(WHOLE_TASK.matches, scope.targets or (scope.tool,)))


def _is_same_job(scope: Scope, other: Scope) -> bool:
    return scope.tool == other.tool if scope.kind != other.kind and not scope.is_task else scope.kind == other.kind
