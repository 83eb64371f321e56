"""Recognises `.env` and key files, so that their contents are withheld wherever a tool shows or writes them."""

import re
from enum import IntEnum

WITHHELD = "[contents of a secret file withheld]"

_ALWAYS = re.compile(
    r"\.env(?:[.*_-][\w.*-]*)?|\.envrc|\.netrc|\.pgpass|\.npmrc|\.pypirc|\.git-credentials|\.htpasswd|\.dev\.vars"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|.+\.(?:pem|p12|pfx|jks|keystore|ppk)|\.?credentials\.json"
    r"|service[-_]?account.*\.json|secrets?\.(?:ya?ml|toml|json)",
    re.IGNORECASE,
)
_BY_FOLDER = re.compile(
    r"(?:\.aws/credentials|\.kube/config|\.docker/config\.json|\.ssh/(?!config|known_hosts)[^/.]+)$"
)
# These are also how code spells an attribute (`process.env`, `item.key`), so they count only where a file is meant.
_AS_A_FILE = re.compile(r"(?!process\.env|import\.meta\.env)[\w*.-]+\.(?:env|key)", re.IGNORECASE)
_TEMPLATE = re.compile(r"\.(?:example|sample|template|dist)$", re.IGNORECASE)
_HINTS = (".env", ".key", ".pem", "id_", "rc", "pass", "credentials", "secret", "account", ".p12", ".pfx", ".jks")
_HINTS_OF_FOLDERS = (".ssh/", ".kube/", ".docker/", ".ppk", ".dev.vars")

_READERS = re.compile(
    r"cat|bat|head|tail|less|more|nl|[ef]?grep|rg|awk|sed|cut|sort|diff|xxd|od|strings|base64|jq|openssl"
)
_HARMLESS = re.compile(
    r"(?:source|\.|ls|test|\[\[?|stat|cp|mv|rm|ln|touch|chmod|chown|wc|find|echo|printf|ssh|scp|ssh-add|ssh-keygen|gh"
    r"|git (?:add|commit|status|check-ignore|rm|ls-files))(?: |$)"
)
_WRITE_TARGET = re.compile(r"""(?:>>?|\btee(?: -a)? )\s{0,4}["']?([^\s"'<>|;&]{1,500})""")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)")
_MATCH_LINE = re.compile(r"(?m)^([^\s:]{1,300}?)(?::|-\d+-).*$")
# A search that names each file once, above its numbered lines.
_MATCH_BLOCK = re.compile(r"(?m)^((?:File: )?([^\n]{1,500})\n)(?:(?:(?: {0,4}Line |L)?\d+[:-].*|--)(?:\n|\Z)\n?)+")
_DIFF_START = re.compile(r"(?m)^(?=diff --git )")


class Exposure(IntEnum):
    NONE = 0
    OUTPUT = 1
    COMMAND = 2
    """The command line itself may hold the file's contents, and so may the output."""


def is_secret_file(path: str, *, surely_a_file: bool = True) -> bool:
    path = path[-500:].replace("\\", "/")
    name = path.rpartition("/")[2]
    if _TEMPLATE.search(name):
        return False
    return bool(_ALWAYS.fullmatch(name) or _BY_FOLDER.search(path) or (surely_a_file and _AS_A_FILE.fullmatch(name)))


def patched_files(patch: str) -> list[str]:
    """Of a patch in the format of `apply_patch`."""
    return _PATCHED.findall(patch)


def exposure(command: str) -> Exposure:
    """What a shell command may reveal. A program that is not known to be harmless is taken to reveal the file."""
    if not _may_name_one(command):
        return Exposure.NONE
    if any(is_secret_file(target) for target in _WRITE_TARGET.findall(command) + patched_files(command)):
        return Exposure.COMMAND
    found = Exposure.NONE
    for part in re.split(r"[;&|\n`]|\$\(", command):
        part = re.sub(r"^(?:sudo |then |do |if |\()+", "", part.strip())
        reads = bool(_READERS.fullmatch(part.partition(" ")[0]))
        words = re.split(r"""[\s"'<>(),=:]+""", re.sub(r"--(?:env-file|exclude)[ =]\S+", "", part))
        if not any(is_secret_file(word, surely_a_file=reads) for word in words):
            continue
        if re.match(r"(?:sed|perl) .{0,200}-\w?i", part) or re.search(r"\b(?:write|append)\w*\(", command):
            return Exposure.COMMAND
        loads_and_prints = part.startswith(("source ", ". ")) and re.search(
            r"\b(?:echo|printenv|env|set)(?: \W?\$|\s*$|\s*\|)", command
        )
        if loads_and_prints or not _HARMLESS.match(part) or " -exec " in part:
            found = Exposure.OUTPUT
    return found


def without_secret_files(output: str) -> str:
    """Withholds what a search or a diff over many files shows of the secret ones."""
    if not _may_name_one(output):
        return output
    if "diff --git " in output:
        output = "".join(_diff_section(section) for section in _DIFF_START.split(output))
    output = _MATCH_BLOCK.sub(lambda m: f"{m[1]}{WITHHELD}\n" if is_secret_file(m[2].rstrip(":\r")) else m[0], output)
    return _MATCH_LINE.sub(lambda m: f"{m[1]}:{WITHHELD}" if is_secret_file(m[1]) else m[0], output)


def _diff_section(section: str) -> str:
    header = section.partition("\n")[0]
    if header.startswith("diff --git ") and is_secret_file(header.rstrip('"\r')):
        return f"{header}\n{WITHHELD}\n"
    return section


def _may_name_one(text: str) -> bool:
    lower = text.lower()
    return any(hint in lower for hint in _HINTS + _HINTS_OF_FOLDERS)
