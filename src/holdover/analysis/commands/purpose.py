"""Tells what a command line is for: showing files, searching, fetching, asking a question, or setting something up."""

import posixpath
import re
from functools import lru_cache

from holdover.analysis.commands.checks import checks_in
from holdover.analysis.commands.parse import SimpleCommand, main_command, normalize_command, parse
from holdover.analysis.rules import Rule, first_match

# These rules are matched against one simple command, without its wrappers.
SHOWS_FILE = Rule(
    "shows-file", r"^(?:cat|sed -n|nl|head|tail) ", ("sed -n 1,9p a.go", "cat a.py"), ("sed -i s/a/b/ c",)
)
SEARCHES = Rule(
    "searches",
    r"^(?:git (?:grep|ls-files)|[ef]?grep|rg|ag|find|fd|ls|tree)(?: |$)",
    ("rg total src", "ls", "git grep tax"),
    ("git log", "lsof -i"),
)
FETCHES = Rule("fetches", r"^(?:curl|wget|https?|gh) ", ("curl example.com", "gh issue view 7"), ("ghc Main.hs",))
ASKS = Rule(
    "asks",
    r"^(?:ls|cat|[ef]?grep|rg|find|which|type|test|\[|stat|diff|head|tail|pgrep|command -v)(?: |$)",
    ("which node", "[ -f a ]", "grep tax a.py"),
    ("pytest", "typer app.py"),
)
SHOWS_OTHER_TEXT = Rule(
    "shows-other-text",
    r"^(?:ls|cat|sed|nl|head|tail|[ef]?grep|rg|find|echo|printf|jq|awk|sort|diff|strings|tree|zcat|curl|wget|gh|ps"
    r"|journalctl|git (?:-C \S+ )?(?!push|pull|fetch|commit|merge|rebase|checkout|switch|cherry-pick|clone)\S+"
    r"|(?:\S+ )+logs?)(?: |$)",
    ("cat build.log", "gh run view --log", "docker compose logs api", "git show HEAD"),
    ("git push", "python app.py"),
)
FILTERS = Rule("filters", r"^(?:[ef]?grep|rg) ", ("grep FAIL",), ("tail -5",))
SETS_UP = (
    Rule(
        "manages-packages-or-services",
        r"^(?!git )(?:\S+ ){1,3}(?:install|add|sync|ci|tidy|get|generate|migrate|upgrade|up|start|restart|clean|prune"
        r"|rebuild|fmt|format)\b",
        ("pip install pyyaml", "docker compose up -d", "go mod tidy"),
        ("git add .", "npm test"),
    ),
    Rule("fixes-lint", r" --fix\b", ("ruff check --fix",), ("ruff check", "pytest --fixtures")),
    Rule(
        "changes-files-or-environment",
        r"^(?:mkdir|touch|chmod|ln|cp|mv|rm|export|createdb|kill|sed -i)\b",
        ("chmod +x run.sh", "export PORT=1"),
        ("sed -n 1p a", "lnav log"),
    ),
    Rule(
        "changes-checkout",
        r"^git (?:submodule|checkout|restore|revert|pull|stash)\b",
        ("git submodule update",),
        ("git status",),
    ),
)
FILE_NAME = Rule("file-name", r"^[\w./@+][\w./@+-]{0,300}\.[A-Za-z]\w{0,10}$", ("src/a.py",), ("-n", "1,9p", "*.py"))

_PLAIN_WORD = re.compile(r"[a-z][\w:-]*")


def files_shown(line: str, cwd: str) -> list[str]:
    """Return the files that a line reads with `cat`, `sed -n` or the like, if showing them is what it is for."""
    return list(_files_shown(line, cwd))


@lru_cache(1024)
def _files_shown(line: str, cwd: str) -> tuple[str, ...]:
    commands = parse(line)
    if not _starts_with(SHOWS_FILE, line) or any(command.writes or command.stdin for command in commands):
        return ()
    return tuple(
        posixpath.normpath(posixpath.join(cwd, command.folder, word))
        for command in commands
        if SHOWS_FILE.matches(command.bare)
        for word in command.words[1:]
        if FILE_NAME.matches(word)
    )


def is_search(line: str) -> bool:
    """Return whether the line looks for files or for text in them."""
    return _starts_with(SEARCHES, line)


def is_fetch(line: str) -> bool:
    """Return whether the line prints text from the network, which someone else wrote."""
    return _starts_with(FETCHES, line)


def is_probe(line: str) -> bool:
    """Return whether the line asks a question, so that a non-zero exit status is only its way of saying no."""
    commands = parse(line)
    while len(commands) > 1 and commands[-1].preceded_by == "|" and commands[-1].program in ("head", "tail"):
        commands = commands[:-1]
    ends_in_filter = bool(commands) and commands[-1].preceded_by == "|" and FILTERS.matches(commands[-1].bare)
    return (ends_in_filter or _starts_with(ASKS, line)) and not checks_in(line)


def sets_up(line: str) -> bool:
    """Return whether the line changes the project or its surroundings, and so may be what fixed an error."""
    return any(
        first_match(SETS_UP, command.bare[:300]) or _writes_project_file(command)
        for command in parse(line)
        if command.preceded_by != "|"
    )


def family(line: str) -> str:
    """Return the first few plain words, which the variants of one command have in common."""
    first_words = normalize_command(line).split()[:8]
    return " ".join([word for word in first_words if _PLAIN_WORD.fullmatch(word)][:3])


def _starts_with(rule: Rule, line: str) -> bool:
    command = main_command(line)
    return command is not None and not command.is_in_block and rule.matches(command.bare)


def _writes_project_file(command: SimpleCommand) -> bool:
    is_printing = command.program in ("cat", "echo", "printf")
    return is_printing and any(not path.startswith(("/tmp", "/dev")) for path in command.writes)
