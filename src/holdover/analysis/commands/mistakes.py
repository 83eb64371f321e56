"""Tells which failures are mistakes in how a command was run, which another session could make again."""

import hashlib
from dataclasses import dataclass

from holdover.analysis.commands import errors, signatures
from holdover.analysis.commands.output import lines_of
from holdover.analysis.commands.parse import main_command
from holdover.analysis.commands.result import Call
from holdover.analysis.rules import Rule, first_match

# What such a rule matches is the same whatever the command was given, and so identifies the quirk.
QUIRKS = (
    Rule("zsh-glob", r"no matches found(?=: )", ("zsh: no matches found: *.ts",), ("No matches found",)),
    Rule(
        "zsh-syntax",
        r"(?:(?<=^zsh:)|(?<=^\(eval\):))(?:\d+:)? (?:read-only variable: \w+|=+ not found|bad pattern)",
        ("(eval):1: read-only variable: status", "zsh:1: == not found"),
        ("zsh: command not found: bun",),
    ),
    Rule(
        "option-of-a-system-tool",
        r"^(?:cat|sed|grep|find|date|stat|ls|du|cp|xargs|head|tail|readlink|sort|awk|ps|base64|mktemp): "
        r"(?:(?:illegal|invalid|unrecognized) option (?:-- |[`']--)'?\w[\w-]{0,30}"
        r"|-\w+: unknown primary|illegal line count)",
        ("cat: illegal option -- A", "grep: invalid option -- P", "find: -printf: unknown primary or operator"),
        ("git: unknown option",),
    ),
    Rule(
        "bsd-sed",
        r"^sed(?=: \d+: \".{0,200}(?:command code|extra characters|undefined label|command [aci] expects))",
        ('sed: 1: "a.py": invalid command code .',),
        ("sed: a.py: No such file or directory",),
    ),
    Rule(
        "missing-system-tool",
        r"(?<=command not found: )(?:timeout|tac|nproc|wget|tree|realpath|sha256sum|md5sum)$"
        r"|\b(?:timeout|tac|nproc|wget|tree|realpath|sha256sum|md5sum)(?=: command not found)",
        ("zsh: command not found: timeout", "bash: tac: command not found"),
        ("bash: pytest: command not found",),
    ),
)
MISSING_VARIABLE = Rule(
    "missing-variable",
    r"(?:[Mm]issing|[Ee]nvironment variable|env var)[a-z :'\"`]{1,40}([A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,60})"
    r"|\b([A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,60})[a-z '\"`]{1,30}(?:not set|must be set|is required|is missing)",
    ("error: Missing DATABASE_URL", "API_KEY environment variable is not set"),
    ("Missing semicolon", "MAX_SIZE is too large"),
)
# One sight of these is enough to know that the same command will fail again.
REFUSES_THE_FORM = Rule(
    "refuses-the-form",
    r"(?i)deprecated|not supported|unsupported|ignored by one of|already (?:checked out|used by worktree)"
    r"|externally.managed|could not locate executable|invalid (?:option|choice|flag)|unexpected argument"
    r"|requires? (?:an? )?(?:argument|value|tty|terminal)|not a (?:tty|terminal)|must (?:specify|be run)"
    r"|cannot be used (?:with|together)|accepts (?:at most )?\d+ arg|is not an? \w+ command"
    r"|^usage: |arguments are required",
    ("The following paths are ignored by one of your .gitignore files:", "You must specify a project"),
    ("error: cannot rebase: You have unstaged changes.",),
)
OF_THE_MOMENT = Rule(
    "of-the-moment",
    r"(?i)conflict|\bEOF\b|timed? ?out|rate limit|\.lock\b|HTTP [45]\d\d|connection|nothing to commit|already exists"
    r"|unstaged changes|local changes|uncommitted|\[rejected\]|failed to push|does not exist|did not match any file"
    r"|unknown revision|no checks reported|no pull requests? found|want to proceed|sibling tool call|interrupted"
    r"|hook error|could not read from remote",
    ("error: cannot rebase: You have unstaged changes.", "fatal: a branch named 'tax' already exists"),
    ("error: unrecognized subcommand 'bun'",),
)
MISSING_PATH = Rule(
    "missing-path",
    r"(?i)no such file or directory|file or directory not found|did not match any test files",
    ("cd: api: No such file or directory",),
    ("no such table",),
)

# A longer output is a program's report on its work, and no complaint about how it was run.
_MAX_LINES = 30


@dataclass(frozen=True, slots=True)
class Mistake:
    """A failure that lay in how the command was run, with a key that is the same whenever it is made."""

    call: Call
    error: str
    key: str
    is_certain: bool
    """Whether the error itself says that the command will fail again."""
    is_quirk: bool = False
    """Whether the cause is this machine's shell or system tools, and so holds in every project."""
    lacks_variable: bool = False


def mistake_in(call: Call) -> Mistake | None:
    """Return the mistake that a call shows. A fault in the project's code, or a mishap of the moment, is none."""
    command = main_command(call.tool.command) if call.failed and call.command else None
    lines = [line for line in lines_of(call.tool.output) if not line.startswith("Exit code")] if command else []
    if command is None or not command.text or not lines:
        return None
    for line in lines[:_MAX_LINES]:
        if (rule := first_match(QUIRKS, line)) and (found := rule.search(line)):
            return Mistake(
                call, line, key_of(rule.name, found[0].lstrip("0123456789:")), is_certain=True, is_quirk=True
            )
    complaints = errors.error_lines(call.tool.output)
    for line in complaints:
        if found := MISSING_VARIABLE.search(line):
            return Mistake(call, line, key_of(found[1] or found[2]), is_certain=True, lacks_variable=True)
    if (call.result.is_probe or len(lines) > _MAX_LINES) and not call.result.never_ran:
        return None
    # A line of usage says less than an error beside it.
    refusals = filter(REFUSES_THE_FORM.matches, [*complaints[:1], *lines[:3]])
    refusal = "" if call.result.runner else next(refusals, "")
    error = call.result.line if call.result.never_ran else refusal or next(iter(complaints), "")
    is_certain = bool(refusal) or (call.result.never_ran and not MISSING_PATH.matches(error))
    if not is_certain and (
        not signatures.says_enough(error) or OF_THE_MOMENT.matches(error) or _blames_code(call, error)
    ):
        return None
    return Mistake(call, error, key_of(command.text.split()[0], _gist(error)), is_certain)


def _blames_code(call: Call, error: str) -> bool:
    if signatures.OF_SET_UP.matches(error):
        return False
    is_located = signatures.LOCATION.matches(error) or signatures.COMMONPLACE.matches(error)
    return is_located or bool(call.result.failing_checks) or bool(errors.failed_tests(call.tool.output))


def _gist(error: str) -> str:
    """Return an error without what differs between its occurrences, such as times and folders."""
    message = signatures.VARYING.regex.sub("", signatures.PREFIX.regex.sub("", error))
    return " ".join(word for word in message.split() if not word.lstrip("'\"`(").startswith(("/", "~/")))


def key_of(*parts: str) -> str:
    """Return a short hash, which can be counted without keeping the words."""
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=10).hexdigest()
