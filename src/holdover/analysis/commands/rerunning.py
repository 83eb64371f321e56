"""Tells which command lines are worth running again, and which only looked at something or must not be repeated."""

from holdover.analysis.commands.checks import is_check
from holdover.analysis.commands.parse import SimpleCommand, parse
from holdover.analysis.rules import Rule

# These rules are matched against one simple command, without its wrappers.
INSPECTS = Rule(
    "inspects",
    r"^(?:ls|cat|sed -n|nl|head|tail|[ef]?grep|rg|ag|find|fd|tree|wc|echo|printf|pwd|which|type|command|stat|file|diff"
    r"|jq|awk|sort|uniq|cut|tr|sleep|cd|ps|pgrep|lsof|test|\[|true|date|env|printenv|du|df|whoami|uname|od|xxd|read"
    r"|git (?:-C \S+ )?(?:status|diff|log|show|blame|grep|fetch|remote|reflog|shortlog|describe"
    r"|(?:rev|ls|cat|for|merge|check)-\S+"
    r"|(?:stash|worktree) (?:list|show)|branch(?! -[dDmM])|config (?:--get|--list|-l)\S*)"
    r"|gh \S+ (?:view|list|diff|status|checks|watch)|(?:docker|kubectl) (?:ps|logs|get|inspect|describe|images)"
    r"|(?:npm|pnpm|yarn|pip|go|brew|cargo) (?:ls|list|view|show|info|doc|env|version))(?: |$)| --(?:version|help)\b",
    ("git status --short", "bun --version", "gh pr view 7", "git stash list", "git merge-base a b"),
    ("git stash", "npm test", "gh pr create", "git branch -D old", "git merge main"),
)
DESTROYS = Rule(
    "destroys or publishes",
    r"^(?:rm|rmdir|shred|dd|mkfs\S*|truncate|mv|kill|pkill|killall|dropdb|sed -i|git|gh)(?: |$)"
    r"|(?i:\b(?:drop (?:table|database)|delete from)\b)|(?<![\w/.-])(?:destroy|delete|prune|reset|drop|publish"
    r"|deploy|apply|uninstall|down)(?![\w/.-])| (?:--force|-delete)\b",
    ("rm -rf dist", "git stash", "terraform apply", "npm run db:reset", "npm publish"),
    ("pytest tests/test_delete.py", "npm run build", "go test ./deploy/..."),
)

_SHARED_WORDS = 0.5


def only_inspects(line: str) -> bool:
    """Return whether the line only looks at things."""
    return all(_inspects(command) for command in parse(line) if command.preceded_by != "|")


def is_repeatable(line: str) -> bool:
    """Return whether the line does some work, and would do no harm if it were run again."""
    working = [command for command in parse(line) if not _inspects(command)]
    is_work = any(command.preceded_by != "|" for command in working)
    return is_work and not any(_destroys(command) for command in working)


def replaces(passed: str, failed: str) -> bool:
    """Return whether a command that passed is another form of one that failed, as `uv run pytest` is of `pytest`."""
    new, old = set(passed.split()), set(failed.split())
    return new != old and len(new & old) >= _SHARED_WORDS * max(len(old), len(new) - 2)


def _inspects(command: SimpleCommand) -> bool:
    if not command.words:
        return True
    writes = any(not path.startswith("/dev/") for path in command.writes)
    return not writes and INSPECTS.matches(command.bare[:300]) and " -delete" not in command.bare


def _destroys(command: SimpleCommand) -> bool:
    # A check may well pick a test that is called "delete".
    text = " ".join([command.program, *command.words[1:3]]) if is_check(command) else command.bare[:1000]
    return DESTROYS.matches(text)
