"""Picks out of a passing command line the commands that test, lint or build a whole project."""

import posixpath
from collections.abc import Sequence

from holdover.analysis.commands import errors
from holdover.analysis.commands.checks import is_check
from holdover.analysis.commands.parse import SimpleCommand, parse
from holdover.analysis.commands.result import Call
from holdover.analysis.rules import Rule, first_match
from holdover.text.quoting import relative

_PACKAGE_RUNNER = r"^(?:(?:pnpm|yarn) )?"
_TASK_RUNNER = (
    r"(?:make|just|task|rake|mise(?: run)?|(?:npm|pnpm|yarn|bun)(?: run)?|go|cargo|dotnet|mvnw?|gradlew?|swift|mix|deno"
    r"|zig|bazel|python[\d.]* manage\.py) (?:-\S+ )*"
)
# A rule's name is the word that the memory starts with, and a part of that memory's id.
PURPOSES = (
    Rule(
        "Test",
        rf"{_PACKAGE_RUNNER}(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|(?:run_)?tests?\.sh"
        rf"|{_TASK_RUNNER}test[\w:-]*)(?= |$)",
        ("pytest -q", "mise run test:ci", "pnpm vitest run"),
        ("pytest-watch", "make lint"),
    ),
    Rule(
        "Lint",
        rf"{_PACKAGE_RUNNER}(?:ruff check|flake8|pylint|eslint|golangci-lint run|biome (?:check|lint)|rubocop"
        rf"|{_TASK_RUNNER}(?:lint[\w:-]*|clippy|vet))(?= |$)",
        ("ruff check .", "cargo clippy"),
        ("ruff format",),
    ),
    Rule(
        "Type-check",
        rf"{_PACKAGE_RUNNER}(?:mypy|pyright|tsc(?=.* --noEmit)|{_TASK_RUNNER}type-?check)(?= |$)",
        ("tsc --noEmit", "bun run typecheck"),
        ("tsc",),
    ),
    Rule("Check", rf"{_PACKAGE_RUNNER}{_TASK_RUNNER}(?:check|verify)(?= |$)", ("mvn verify",), ("ruff check",)),
    Rule(
        "Build",
        rf"{_PACKAGE_RUNNER}(?:make$|cmake --build|tsc|build|{_TASK_RUNNER}(?:build[\w:-]*|compile|package))(?= |$)",
        ("make", "go build ./..."),
        ("make docs",),
    ),
)
NARROWED = Rule(
    "narrowed",
    r" (?:-k|-t|-u|-run|-Dtest|--update|--filter|--grep|--watch|--lf|--fix)\b|::|\w\.(?:py|go|rs|rb|[jt]sx?)\b"
    r"| \S[^\s/]*/\S+/\w|\$",
    (" -k tax", " tests/test_cart.py", " ./cmd/shop/cli"),
    (" -q", " ./..."),
)
PICKS_PACKAGE = Rule(
    "picks-package",
    r"^(?:npm|pnpm|yarn|bun|turbo|cargo|mvnw?|make|go)\b.*"
    r" (?:--(?:filter|workspace=|prefix|cwd|dir|package)|-(?:[FCpw]|pl)\b)"
    r"|^npm .*--workspace |^uv run .*--(?:package|project|directory)",
    ("pnpm --filter=api test", "cargo test --package=cart", "uv run --package api pytest"),
    ("cargo test --workspace", "npm test --workspaces", "tsc -p tsconfig.json"),
)
CHANGES_FILES = Rule("task-that-changes-files", r"[:-](?:fix|write|watch|update)\b", ("lint:fix",), ("test:ci",))
MEANS_EVERYTHING = Rule(
    "means-everything",
    r"^(?:\.|\./\.\.\.|(?:\./)?(?:tests?|spec|src)/?|run|discover|auto|\d+)$",
    ("./...", "tests/"),
    ("cart", "tests/unit"),
)

_MAX_LINE_CHARS = 300


def project_commands(call: Call, roots: tuple[str, ...]) -> dict[str, str]:
    """Return, by purpose, the call's checks that cover the whole project, each with what has to be run before it."""
    line, cwd = call.tool.command, call.event.cwd
    commands = parse(line)
    if not call.passed or len(line) > _MAX_LINE_CHARS or not all(map(_would_show_failure, commands)):
        return {}
    if "|" in line and errors.never_ran(None, call.tool.output):
        return {}
    found = {}
    first = [f"cd {relative(cwd, roots)}"] if cwd and cwd not in roots else []
    for command in commands:
        if command.program == "cd" and command.words[-1].startswith(("/", "~")):
            folder = command.words[-1].rstrip("/")
            first = [] if folder in roots else [f"cd {relative(folder, roots)}"]
        elif command.program in ("cd", "source", ".", "export"):
            first.append(command.text)
        elif (purpose := _purpose(command)) and _stays_at_top(first, purpose):
            found[purpose] = " && ".join([*first, command.text])
    return found


def may_be_in_a_package(call: Call, earlier: Sequence[Call], roots: tuple[str, ...]) -> bool:
    """Return whether the latest `cd` before the call led into a package, where the shell may have stayed.

    Not every harness reports the folder that its shell is in.
    """
    inside = tuple(f"{root}/" for root in roots if root)
    for each in (call, *reversed(earlier)):
        if any(command.program == "cd" for command in parse(each.tool.command)):
            folder = each.result.folder
            return each is not call and folder not in roots and folder.startswith(inside)
    return False


def _stays_at_top(steps: list[str], purpose: str) -> bool:
    """Return false if the steps lead out of the project or into a package. A top folder may hold all that is built."""
    folder = posixpath.normpath(posixpath.join(".", *(step[3:] for step in steps if step.startswith("cd "))))
    return folder == "." or (purpose != "Test" and "/" not in folder and not folder.startswith(("~", "..")))


def _would_show_failure(command: SimpleCommand) -> bool:
    """Return false after `;` or `||` and behind a filter, where a failure would have gone unnoticed."""
    is_filter = command.preceded_by == "|" and command.program not in ("head", "tail")
    return command.followed_by in ("&&", "|", "") and not is_filter and not command.is_in_block


def _purpose(command: SimpleCommand) -> str:
    """Return what a check is for if it covers the whole project, and otherwise an empty string."""
    rule = first_match(PURPOSES, command.bare)
    if rule is None or command.writes or not is_check(command):
        return ""
    if PICKS_PACKAGE.matches(command.text) or CHANGES_FILES.matches(command.bare):
        return ""
    arguments = rule.regex.sub("", command.bare, count=1)
    # A bare word after a test runner picks some tests.
    picks = any(not word.startswith("-") and not MEANS_EVERYTHING.matches(word) for word in arguments.split())
    return "" if NARROWED.matches(arguments) or (rule.name == "Test" and picks) else rule.name
