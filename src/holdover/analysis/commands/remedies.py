"""Tells which changes could be made again if their error came back, and which later calls undo them."""

from collections.abc import Sequence

from holdover.analysis.commands import git
from holdover.analysis.commands.mistakes import MISSING_VARIABLE
from holdover.analysis.commands.parse import parse
from holdover.analysis.commands.result import Call
from holdover.analysis.commands.signatures import OF_SET_UP, Signature
from holdover.analysis.rules import Rule

CONFIGURATION_FILE = Rule(
    "configuration-file",
    r"\.(?:toml|ya?ml|ini|cfg|conf|properties|gradle|gradle\.kts|csproj|env)$|[.-]config\.\w{1,5}$"
    r"|(?:^|/)(?:\.env[\w.]{0,30}|\.\w{1,30}(?:rc|ignore|-version)(?:\.\w{1,5})?|Makefile|Dockerfile|Gemfile|go\.mod"
    r"|pom\.xml|CMakeLists\.txt|conftest\.py|setup\.py|(?:requirements|constraints)[\w-]{0,30}\.txt"
    r"|(?:package|[tj]sconfig|biome|deno|turbo|composer|wrangler|settings|config)[\w.-]{0,30}\.jsonc?)$",
    ("/shop/pyproject.toml", "vite.config.ts", ".env.local", "tsconfig.build.json", "requirements-dev.txt"),
    ("src/cart.py", "tests/data/order.json", "README.md"),
)
IMPORT = Rule(
    "import",
    r"(?m)^[ \t]{0,16}(?:import|use|using|#include|from \S{1,200} import)\b|\brequire\(",
    ("import tomllib", "from shop import cart", "const fs = require('fs')"),
    ("important = True",),
)
LACKS_NAME = Rule(
    "lacks-name",
    r"(?i)undefined: |is not defined|no module named|cannot find (?:module|package|name|symbol)|unresolved import",
    ("cart.go:12:5: undefined: decimal", "No module named 'yaml'"),
    ("'os' imported but unused",),
)
MOVES_WORK_ASIDE = Rule(
    "moves-work-aside",
    r"^git (?:-C \S+ )?(?:stash|checkout|restore|reset|revert|rebase)\b",
    ("git stash pop", "git checkout app.py"),
    ("git submodule update",),
)
UNINSTALLS = Rule(
    "uninstalls",
    r"^(?:pip3?|uv|uv pip|poetry|npm|pnpm|yarn|bun|cargo|gem|brew) (?:uninstall|remove|rm) (.+)",
    ("pip uninstall -y pyyaml", "bun remove zod"),
    ("git rm a.py",),
)


def repeatable(changes: Sequence[Call], errors: Sequence[Signature]) -> list[Call] | None:
    """Return the changes that are set-up or configuration, or None if another change may be what ended the errors."""
    is_of_set_up = all(OF_SET_UP.matches(error.line) for error in errors)
    variables = [found[1] or found[2] for error in errors if (found := MISSING_VARIABLE.search(error.line))]
    kept = []
    for index, call in enumerate(changes):
        if call.changed and (not call.changes_code or _is_replaced(call, changes[index + 1 :])):
            continue
        if variables and not _may_set(call, variables):
            continue
        if _could_be_repeated(call, errors):
            kept.append(call)
        elif not is_of_set_up:
            return None
    return kept


def moves_work_aside(line: str) -> bool:
    """Return whether a line changes which code is there, so that a pass after it says nothing of a remedy."""
    return any(MOVES_WORK_ASIDE.matches(command.bare) for command in parse(line))


def added_line(edit: Call) -> str:
    """Return the first line that an edit put in, by which it is known later."""
    old, new = edit.replaced
    before = {line.strip() for line in old.splitlines()}
    return next((line.strip() for line in new.splitlines() if line.strip() and line.strip() not in before), "")


def may_undo(call: Call) -> bool:
    """Return whether a call is of a kind that could undo a remedy."""
    if call.changed:
        return any(map(CONFIGURATION_FILE.matches, call.changed)) or IMPORT.matches(call.replaced[0])
    return call.passed and bool(call.command) and bool(git.reverts(call.command) or uninstalled(call))


def undoes_edit(call: Call, path: str, line: str) -> bool:
    """Return whether a call takes out the line that an edit put into the file, whose path may be relative."""
    if not call.changed:
        return git.reverts(call.command) and path in call.command.split()
    old, new = call.replaced
    is_same_file = any(changed == path or changed.endswith(f"/{path}") for changed in call.changed)
    return is_same_file and bool(line) and line in old and line not in new


def uninstalled(call: Call) -> list[str]:
    """Return the packages that a call removes."""
    found = filter(None, (UNINSTALLS.search(command.bare) for command in parse(call.tool.command)))
    return [word for match in found for word in match[1].split() if not word.startswith("-")]


def _is_replaced(edit: Call, later: Sequence[Call]) -> bool:
    line = added_line(edit)
    return any(undoes_edit(call, edit.changed[0], line) for call in later)


def _may_set(call: Call, variables: Sequence[str]) -> bool:
    text = " ".join((call.command, *call.changed, *call.replaced, call.argument("content")))
    return ".env" in text or any(variable in text for variable in variables)


def _could_be_repeated(call: Call, errors: Sequence[Signature]) -> bool:
    if not call.changed:
        edited = [command.words[-1] for command in parse(call.tool.command) if command.bare.startswith("sed -i")]
        return not moves_work_aside(call.tool.command) and all(map(CONFIGURATION_FILE.matches, edited))
    if all(map(CONFIGURATION_FILE.matches, call.changed)):
        return True
    # An import of the very name that was missing is the one edit of code that the same error will need again.
    names = [name for error in errors if LACKS_NAME.matches(error.line) for name in error.names]
    old, new = (set(filter(IMPORT.matches, text.splitlines())) for text in call.replaced)
    return any(name in line for line in old ^ new for name in names)
