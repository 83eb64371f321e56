"""Tells whether a command line may have moved git's HEAD."""

from holdover.analysis.commands.parse import parse
from holdover.analysis.rules import Rule

MOVES_HEAD = Rule(
    "may move HEAD",
    r"\A(?:git (?!status\b|diff\b|log\b|show\b|add\b|grep\b|blame\b|rev-parse\b|fetch\b|ls-files\b)"
    r"|gh (?:pr (?:checkout|merge)|repo sync)|(?:gt|jj|cz|gitbutler|but) "
    r"|(?:(?:ba|z)?sh )?\S+\.sh\b"
    r"|(?:make|just|task|mise|npm|pnpm|yarn|bun|cargo|poetry) (?:run )?\S{0,40}"
    r"(?:release|version|publish|commit|bump))",
    ("git commit -m x", "git -C shop pull", "gh pr checkout 12", "npm version patch", "ship.sh"),
    ("git status", "gh pr view", "pytest -q", "npm test"),
)


def may_move_head(line: str) -> bool:
    """Return whether the line commits, checks out, pulls or the like, or runs a script that might."""
    return any(MOVES_HEAD.matches(command.bare) for command in parse(line))
