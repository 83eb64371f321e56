"""Finds the checks in a command line (the parts that build, test or lint), and compares one check with another."""

import re

from holdover.analysis.commands.errors import FAILED_TEST
from holdover.analysis.commands.parse import SimpleCommand, parse
from holdover.analysis.rules import Rule

NAMES_A_CHECK = Rule(
    "names-a-check",
    r"(?<![\w.-])(?:tests?|pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|check|typecheck|type-check"
    r"|lint|eslint|golangci-lint|ruff|flake8|pylint|mypy|pyright|tsc|clippy|vet|build|compile|make|cmake|gradlew?|mvn"
    r"|cargo|gcc|clang|javac|rustc|verify)(?![\w/])|(?<![a-z])tests?[_.-]\w|[_.-]tests?\.\w",
    ("npm run lint", "go test ./...", "python test_cart.py"),
    ("node tests/", "python app.py"),
)
CHECKS_NOTHING = Rule(
    "checks-nothing",
    r" --(?:version|help|co|collect-only|list|no-run|dry-run)\b|^make -n| (?:fmt|format|clean)$|\b(?:install|add) ",
    ("pytest --version", "make clean", "pip install pytest"),
    ("pytest --cov", "make test"),
)
IS_NO_RUNNER = Rule(
    "is-no-runner",
    r"^(?:git|gh|ls|cat|sed|nl|head|tail|[ef]?grep|rg|find|fd|wc|echo|printf|pwd|which|type|tree|stat|file|diff|jq|awk"
    r"|sort|sleep|cd|mkdir|rm|mv|cp|touch|chmod|ps|test|\[|export|source)(?: |$)",
    ("grep test Makefile", "test -f a"),
    ("make test",),
)
NARROWING_OPTION = Rule(
    "narrowing-option", r"^-+(?:k|t|run|filter|grep|test\w*)=", ("-run=TestTax", "--filter=cart"), ("-count=1", "-v")
)
PICKED_TEST = Rule(
    "picked-test",
    r"(?:::|-run[ =]|-k |-t |--filter[ =]|(?<=[A-Za-z])\.(?=test_))[\"'^]*(\w{6,})[\"'$]*(?: |$)",
    ("pytest a.py::test_tax", "go test -run '^TestTax$' ."),
    ("pytest a.py", "go test -run 'TestA|TestB'"),
)

_TASK_RUNNERS = ("make", "just", "task", "rake", "tox", "nox")
_ASSIGNMENT = re.compile(r"env$|[A-Z_]+=")
_MAX_CHECK_CHARS = 1000


def is_check(command: SimpleCommand) -> bool:
    """Return whether a simple command builds, tests or lints."""
    if command.preceded_by == "|" or not command.words or IS_NO_RUNNER.matches(command.bare):
        return False
    text = command.text[:_MAX_CHECK_CHARS]
    return NAMES_A_CHECK.matches(text) and not CHECKS_NOTHING.matches(text)


def checks_in(line: str) -> list[str]:
    """Return the parts of a line that build, test or lint, as they were typed."""
    return [" ".join(command.text[:_MAX_CHECK_CHARS].split()) for command in parse(line) if is_check(command)]


def covers(passed: str, failed: str) -> bool:
    """Return whether one check includes another: it is the same one, or the same tool on a wider target."""
    wide, narrow = _targets(passed), _targets(failed)
    if "pytest" in wide and "pytest" in narrow:
        wide, narrow = wide[wide.index("pytest") :], narrow[narrow.index("pytest") :]
    if not wide or not narrow or wide[0] != narrow[0]:
        return False
    # `make` is not wider than `make test`.
    if len(wide) == 1 < len(narrow) and wide[0] in _TASK_RUNNERS:
        return False
    return all(any(_is_within(word, scope) for word in narrow) or scope in (".", "./...") for scope in wide)


def reruns(passed: str, error_line: str) -> bool:
    """Return whether a check names the one test that an error line reports as failing."""
    test = error_line.partition(" → ")[0].partition(" - ")[0]
    if not FAILED_TEST.matches(test) or test.endswith(" more)"):
        return False
    return any(name in test for name in PICKED_TEST.regex.findall(passed))


def runs_same_tool(check: str, other: str) -> bool:
    """Return whether a check runs the tool of another, however it is wrapped, as `uv run pytest` runs `pytest`."""
    tools = {command.program for command in parse(other)}
    return any(word.rpartition("/")[2] in tools for word in check.split())


def _targets(check: str) -> list[str]:
    """Return the words that say what is checked. Most options only change how it is run."""
    words = [word for word in check.split() if not _ASSIGNMENT.match(word)]
    return [word for word in words if not word.startswith("-") or NARROWING_OPTION.matches(word)]


def _is_within(target: str, scope: str) -> bool:
    scope = scope.removesuffix("...").rstrip("/")
    return target == scope or target.startswith((scope + "/", scope + "::", scope + "."))
