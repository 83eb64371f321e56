"""Recognises `.env` and key files, so that their contents are withheld wherever a tool shows or writes them."""

import re
from enum import IntEnum

from holdover.privacy.hints import Hints
from holdover.privacy.loaders import LOADERS
from holdover.privacy.rules import compiled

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
_HINTS = (
    *(".env", ".key", ".pem", ".p12", ".pfx", ".jks", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("id_rsa", "id_dsa", "id_e", "credentials", "secret.", "secrets.", "account"),
)
_HINTS_OF_FOLDERS = (".ssh/", ".kube/", ".docker/", ".ppk", ".dev.vars")
_ANY_HINT = Hints(_HINTS + _HINTS_OF_FOLDERS)

_READERS = re.compile(
    r"cat|bat|head|tail|less|more|nl|[ef]?grep|rg|awk|sed|cut|sort|diff|xxd|od|strings|base64|jq|openssl"
)
_HARMLESS = re.compile(
    r"(?:source|\.|ls|test|\[\[?|stat|cp|mv|rm|ln|touch|chmod|chown|wc|find|echo|printf|ssh|scp|ssh-add|ssh-keygen|gh"
    r"|git (?:add|commit|status|check-ignore|rm|ls-files))(?: |$)"
)
# `export $(cat .env | xargs)` and its like read a file into the environment, and print nothing.
_LOADED = r"""\b(?:export|env|eval|source) "?(?:[$<]\([^()\n]{1,300}+\)|`[^`\n]{1,300}+`)"?+(?=\s*[^\s|])"""
# A program is told where its settings or its key are. The group is what stays of the match.
_USED = (
    rf"((?:^| )(?:{'|'.join(LOADERS)})(?: run| start)?)(?: (?:-[ef]|--file|--path)[ =]\S++)++"
    r"|(?<!\S)(?:--?(?i:[a-z-]{0,20}(?:env|env-?file|env-path|cert|key|key-?file|kubeconfig))[ =]|\w{1,60}=)\S++"
)
_EXCLUDED = r"--exclude[ =]\S+"
# The first argument of a search is what it looks for, as in `grep -rn event.key src`.
_PATTERN = r"""^([ef]?grep|rg|jq)(?: -(?![A-Za-z]{0,9}[ef]\b)[A-Za-z]{1,9})*+ (?:'[^']*+'|"[^"]*+"|[^\s-]\S*+)"""
_PRINTS_VARIABLES = (
    r"(?m)\b(?:echo|printf|cat|head|tail|grep)\b[^\n;&|]{0,200}?\$\{?[A-Za-z_]|\bprintenv\b|\bset -\w{0,5}x"
    r"""|(?<![\w./=-])(?:env|set|export(?: -p)?|declare -[px])[ "']{0,9}(?:$|[|;&)])"""
    r"|\bcompose\b[^\n;&|]{0,200} config\b"
    r"|process\.env|os\.environ|getenv|\bdotenvx? [^\n;&|]{0,200}?(?<= )(?<!-- )(?:list|get|-p(?= [A-Z])|--debug)\b"
)
_WRITE_TARGET = re.compile(r"""(?:>>?|\btee(?: -a)? )\s{0,4}["']?([^\s"'<>|;&]{1,500})""")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)")
_MATCH_LINE = re.compile(r"(?m)^([^\s:]{1,300}?)(?::|-\d+-).*$")
# A search that names each file once, above its numbered lines.
_MATCH_BLOCK = re.compile(r"(?m)^((?:File: )?([^\n]{1,500})\n)(?:(?:(?: {0,4}Line |L)?\d+[:-].*|--)(?:\n|\Z)\n?)+")
_DIFF_START = re.compile(r"(?m)^(?=diff --git )")


class Exposure(IntEnum):
    """How much of a shell call may show a secret file's contents."""

    NONE = 0
    OUTPUT = 1
    COMMAND = 2
    """The command line itself may hold the file's contents, and so may the output."""


def is_secret_file(path: str, *, surely_a_file: bool = True) -> bool:
    """True if the path names a `.env` or key file, and not a template of one.

    Without `surely_a_file`, a name that could also be an attribute in code, such as `item.key`, does not count.
    """
    path = path[-500:].replace("\\", "/")
    name = path.rpartition("/")[2]
    if _TEMPLATE.search(name):
        return False
    return bool(_ALWAYS.fullmatch(name) or _BY_FOLDER.search(path) or (surely_a_file and _AS_A_FILE.fullmatch(name)))


def patched_files(patch: str) -> list[str]:
    """List the files that a patch in the format of `apply_patch` touches."""
    return _PATCHED.findall(patch)


def exposure(command: str) -> Exposure:
    """Work out what a shell command may reveal of a secret file.

    A program that is not known to be harmless is taken to reveal the file.
    """
    if not _may_name_secret_file(command):
        return Exposure.NONE
    if any(is_secret_file(target) for target in _WRITE_TARGET.findall(command) + patched_files(command)):
        return Exposure.COMMAND
    rest = compiled(_LOADED).sub(lambda match: "" if _names_secret_file(match[0]) else match[0], command)
    found, is_loaded = Exposure.NONE, rest != command
    writes = re.search(r"\b(?:write|append)\w*\(", command)
    for part in re.split(r"[;&|\n`]|\$\(", rest):
        part = re.sub(r"^(?:sudo |then |do |if |\()+", "", part.strip())
        reads = bool(_READERS.fullmatch(part.partition(" ")[0]))
        if not _names_secret_file(part):
            continue
        unused = compiled(_PATTERN if reads else _USED).sub(r"\1 ", compiled(_EXCLUDED).sub("", part))
        is_loaded |= part.startswith(("source ", ". ")) or not (reads or _names_secret_file(unused))
        if not _names_secret_file(unused, surely_a_file=reads):
            continue
        if re.match(r"(?:sed|perl) .{0,200}-\w?i", part) or writes:
            return Exposure.COMMAND
        if not _HARMLESS.match(part) or " -exec " in part:
            found = Exposure.OUTPUT
    return Exposure.OUTPUT if is_loaded and compiled(_PRINTS_VARIABLES).search(rest) else found


def _names_secret_file(words: str, *, surely_a_file: bool = True) -> bool:
    return any(is_secret_file(word, surely_a_file=surely_a_file) for word in re.split(r"""[\s"'<>(),=:|]+""", words))


def without_secret_files(output: str) -> str:
    """Withhold what a search or a diff over many files shows of the secret ones."""
    if not _may_name_secret_file(output):
        return output
    if "diff --git " in output:
        output = "".join(_diff_section(section) for section in _DIFF_START.split(output))
    output = _MATCH_BLOCK.sub(lambda m: f"{m[1]}{WITHHELD}\n" if is_secret_file(m[2].rstrip(":\r")) else m[0], output)
    return _MATCH_LINE.sub(lambda m: f"{m[1]}:{WITHHELD}" if _is_match_in_one(m) else m[0], output)


def _is_match_in_one(line: re.Match[str]) -> bool:
    """Tell a search's `prod.env:HOST=db` from prose such as `event.key: 'Enter' is never seen`."""
    is_spaced = line.string.startswith(": ", line.end(1))
    return is_secret_file(line[1], surely_a_file="/" in line[1] or not is_spaced)


def _diff_section(section: str) -> str:
    header = section.partition("\n")[0]
    if header.startswith("diff --git ") and is_secret_file(header.rstrip('"\r')):
        return f"{header}\n{WITHHELD}\n"
    return section


def _may_name_secret_file(text: str) -> bool:
    return bool(_ANY_HINT.found_in(text.lower().replace("\\", "/")))
