"""Reads a commit message: what it says without its trailers, and which commit it reverts."""

from holdover.analysis.rules import Rule

BOILERPLATE = Rule(
    "boilerplate-in-a-commit",
    r"(?i)^(?:(?:[a-z-]{1,30}-by|change-id): |\W{0,4}generated with \[[^\]\n]{1,40}\]\()",
    (
        "Signed-off-by: Ada <ada@example.com>",
        "Co-Authored-By: Bo",
        "🤖 Generated with [Claude Code](https://a.example)",
    ),
    ("Fixes: #12", "BREAKING CHANGE: the port moved", "Generated with protoc 3"),
)
REVERTS_HASH = Rule(
    "reverts-a-hash",
    r"(?im)^This reverts\s{1,3}commit\s{1,3}([0-9a-f]{7,64})\b",
    ('Revert "Cache the rate"\n\nThis reverts commit 1a2b3c4d.',),
    ("See commit 1a2b3c4d.",),
)
REVERTS_SUBJECT = Rule(
    "reverts-a-subject",
    r'\ARevert "(.{1,300})"',
    ('Revert "Cache the rate" (#14)',),
    ("Revert to the old rate", 'Do not Revert "this"'),
)
HASH = Rule(
    "commit-hash",
    r"(?i)\b[0-9a-f]{7,64}\b|\A\W{0,3}(?:commit )?\b[0-9a-f]{4,6}\W{0,3}\Z",
    ("why 1a2b3c4?", "1a2b", "commit 1A2B3"),
    ("add a cafe page", "1a2"),
)
_MADE = Rule(
    "commit-made",
    r"(?m)^\[[^\]\n]{1,200} ([0-9a-f]{7,64})\] ",
    ("[main (root-commit) 1a2b3c4] Round the tax",),
    ("1a2b3c4 Round the tax",),
)


def without_boilerplate(message: str) -> str:
    """Return a message without the lines that only sign it. They hold addresses, and match every search for a name."""
    subject, *body = message.strip().split("\n")
    return "\n".join([subject, *(line for line in body if not BOILERPLATE.matches(line))]).strip()


def subject(message: str) -> str:
    """Return a message's first line."""
    return message.partition("\n")[0].strip()


def reverted_hash(message: str) -> str:
    """Return the hash that a message says it reverts, or an empty string."""
    return found[1].lower() if (found := REVERTS_HASH.search(message)) else ""


def reverted_subject(message: str) -> str:
    """Return the subject that a message says it reverts, or an empty string."""
    return found[1] if (found := REVERTS_SUBJECT.search(message)) else ""


def hashes_asked_for(query: str) -> list[str]:
    """Return what may be commits' hashes in a query. One of under seven digits counts only if it stands alone."""
    found = (each.lower().strip("`'\"?.[]()# ").removeprefix("commit ") for each in HASH.regex.findall(query))
    return [each for each in found if each.isalnum()]


def hashes_made(output: str) -> list[str]:
    """Return the short hashes of the commits that git says it has made."""
    return _MADE.regex.findall(output)
