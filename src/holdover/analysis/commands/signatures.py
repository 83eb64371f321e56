"""Reduces an error to what stays the same when it comes again. Pure. What says too little has no signature."""

import hashlib
import posixpath
import re
from dataclasses import dataclass

from holdover.analysis.commands import shell
from holdover.text.words import STOP_WORDS, words

_MAX_SIGNATURES = 5
_PREFIX = re.compile(r"^(?:\[[\w:.-]+\] |E |e: |(?:/\w+)*/?(?:ba|z|da)?sh: (?:line )?(?:\d+: )?|\(eval\):\d+: )+")
_LOCATION = re.compile(r"^(?P<file>\S{1,200}\.\w{1,5})(?::\d+(?::\d+)?:|\(\d+,\d+\):) ")
_FRAMES = (
    re.compile(r'(?m)^[^\S\n]*File "(?P<file>[^"]+)", line \d+(?:, in (?P<name>\S+))?'),
    re.compile(r"(?m)^(?:\t|[^\S\n]*-->|[^\S\n]*at (?:(?P<name>\S+) \()?) ?(?P<file>[^\s()]+\.\w{1,5}):\d+"),
)
_LIBRARY = re.compile(r"site-packages|node[_:]|/src/(?:runtime|testing)/")
# Many tools print a heading that fits any case, and what tells this one apart on the lines below.
_PARTICULARS = re.compile(
    r"(?m)(?<=\d:\n)\S.*|(?:^[ \t]*|^npm (?:ERR!|error) |\^ )"
    r"(?:(?i:expected|received|actual|left|right)\b|Found:|peer ).*"
)
_VARYING = re.compile(
    r"""(?x) \d{4}[-/]\d\d[-/]\d\d(?:[T\ ]\d\d:\d\d:\d\d[\d.,]*Z?)? | \d\d:\d\d:\d\d[\d.,]*
    | \b0x[0-9a-fA-F]+ | \b(?=[0-9a-f-]{0,64}\d)[0-9a-f]{7,}(?:-[0-9a-f]{4,})*\b
    | \b[\d.]{1,40}\ ?(?:ms|s|sec|seconds)\b
    | (?:/private)?/(?:tmp|var/folders)/[^\s'"]*/ | (?<=[a-z]):\d+(?::\d+)?(?=[:\s)]) | \b(?:line|pid|column)\ \d+
    | (?<=\d):(?:3[3-9]|[4-6]\d)\d{3}\b | \(\d+\)(?=\ panicked)"""
)
# Words that any failure may have.
_GENERIC = frozenset(
    words(
        "error errors err exit exited code status failed failure failures fail failing command process task test tests"
        " build npm make elifecycle found fatal exception runtimeerror assertionerror assert unknown something went"
        " wrong occurred unexpected returned non zero finished completed see above details log logs false true none"
        " null passed run running job step script execution compilation aborting due previous try panic expected"
    )
)
# Their cause is in the machine or in the set-up, so it is the same wherever they show.
_OF_SET_UP = re.compile(
    r"(?i)no module named|cannot find (?:module|package)|command not found|: not found$|econnrefused|eaddrinuse"
    r"|connection refused|address already in use|no such (?:table|column)|environment variable|is not installed"
)
_COMMONPLACE = re.compile(
    r"(?:Assertion|Key|Index|Type|Value|Attribute|Name|Reference|Syntax|ZeroDivision)Error|assert"
)
_NAMES_SOMETHING = re.compile(r"""['"`]\S{3}.*?['"`]|\b[A-Z]+_[A-Z_]+\b|\b[a-z]+_[a-z_]+\b""")
_NETWORK = re.compile(r"(?i)no such host|could not resolve|\bENOTFOUND|EAI_AGAIN|network is unreachable")
# These tell of the state of a branch or a server at that moment.
_PASSING = re.compile(r"(?i)^CONFLICT|failed to push|HTTP \d{3}|timed? ?out|rate limit|no such file or directory")


@dataclass(frozen=True, slots=True)
class Signature:
    key: str
    line: str
    file: str
    """The name of the file that it points at, if any."""


def signatures(command: str, output: str, roots: tuple[str, ...]) -> list[Signature]:
    for root in filter(None, roots):
        output = output.replace(f"{root}/", "")
    tests, errors = shell.failed_tests(output), shell.error_lines(output)
    failures = [("", line) for line in errors]
    if tests:
        # A test's name alone is no signature: it can fail for many reasons.
        first = [line for line in errors if line not in tests and not line.startswith("--- FAIL")][:1]
        named = [line.partition(" - ")[::2] for line in tests]
        failures = [(named[0][0], line) for line in first] + [each for each in named if not each[1].endswith("...")]
    particulars = " ".join(_steady(line) for line in _PARTICULARS.findall(output)[:4])
    found = (_signature(test, line, command, output, particulars) for test, line in failures[:_MAX_SIGNATURES])
    return list({each.key: each for each in found if each}.values())


def _signature(test: str, line: str, command: str, output: str, particulars: str) -> Signature | None:
    line = _PREFIX.sub("", line)
    located = _LOCATION.match(line)
    message = _steady(line[located.end() :] if located else line)
    file, function = (located["file"], "") if located else _innermost(output)
    place = test or f"{posixpath.normpath(file) if file else ''} {function}".strip()
    if _NETWORK.search(message):
        return None
    if _OF_SET_UP.search(message):
        place = particulars = ""
    elif not located and _is_distinctive(message):
        place = ""
    elif not _says_enough(f"{message} {particulars}", bool(test)) or (not place and _PASSING.search(message)):
        return None
    else:
        place = place or shell.family(command)
    key = hashlib.blake2b(f"{place}\0{message}\0{particulars}".encode(), digest_size=10).hexdigest()
    return Signature(key, line, posixpath.basename(file))


def _steady(text: str) -> str:
    return " ".join(_VARYING.sub("", text).split())


def _innermost(output: str) -> tuple[str, str]:
    """Python lists it last, and most others first."""
    for pattern, end in zip(_FRAMES, (-1, 0), strict=True):
        frames = [frame for frame in pattern.finditer(output) if not _LIBRARY.search(frame["file"])]
        if frames:
            return frames[end]["file"], frames[end]["name"] or ""
    return "", ""


def _telling_words(message: str) -> set[str]:
    return {word for word in words(message) if not word.isdecimal()} - _GENERIC - STOP_WORDS


def _says_enough(message: str, has_test: bool) -> bool:
    """`assert 3 == 4` is enough beside a test's name."""
    return len(_telling_words(message)) >= 2 or (has_test and len(message.split()) >= 3)


def _is_distinctive(message: str) -> bool:
    telling = len(_telling_words(message)) >= 4 and bool(_NAMES_SOMETHING.search(message))
    return telling and not _COMMONPLACE.match(message) and not _PASSING.search(message)
