"""Reduces an error to what stays the same when it comes again. An error that says too little has no signature."""

import hashlib
import posixpath
import re
from dataclasses import dataclass

from holdover.analysis.commands import errors, purpose
from holdover.analysis.rules import Rule
from holdover.text.words import STOP_WORDS, words

PREFIX = Rule(
    "prefix-of-a-runner-or-shell",
    r"^(?:\[[\w:.-]+\] |E |e: |→ |(?:/\w+)*/?(?:ba|z|da)?sh: (?:line )?(?:\d+: )?|\(eval\):\d+: )+",
    ("[lint] a.go:1:1: unused", "/bin/bash: line 1: bun: command not found"),
    ("Error: no such table",),
)
LOCATION = Rule(
    "location",
    r"^(?P<file>\S{1,200}\.\w{1,5})(?::\d+(?::\d+)?:|\(\d+,\d+\):) ",
    ("cart.go:12:5: undefined", "a.ts(3,1): error"),
    ("cart.go: undefined",),
)
PYTHON_FRAME = Rule(
    "python-frame",
    r'(?m)^[^\S\n]*File "(?P<file>[^"]+)", line \d+(?:, in (?P<name>\S+))?',
    ('  File "app.py", line 3, in main',),
    ('File "app.py" is missing',),
)
OTHER_FRAME = Rule(
    "other-frame",
    r"(?m)^(?:\t|[^\S\n]*-->|[^\S\n]*at (?:(?P<name>\S+) \()?) ?(?P<file>[^\s()]+\.\w{1,5}):\d+",
    ("    at total (cart.js:4:9)", " --> main.rs:4:9", "\tcart.go:9 +0x1d"),
    ("at noon",),
)
LIBRARY_FILE = Rule(
    "library-file", r"site-packages|node[_:]|/src/(?:runtime|testing)/", ("node_modules/a/b.js",), ("src/node.js",)
)
# Many tools print a heading that fits any case, and what tells this one apart on the lines below.
PARTICULARS = Rule(
    "particulars",
    r"(?m)(?<=\d:\n)\S.*|(?:^[ \t]*|^npm (?:ERR!|error) |\^ )"
    r"(?:(?i:expected|received|actual|left|right)\b|Found:|peer ).*",
    ("  Received: NaN", "panicked at m.rs:4:9:\ndivide by zero"),
    ("as expected",),
)
VARYING = Rule(
    "varies-between-runs",
    r"""(?x) \d{4}[-/]\d\d[-/]\d\d(?:[T\ ]\d\d:\d\d:\d\d[\d.,]*Z?)? | \d\d:\d\d:\d\d[\d.,]*
    | \b0x[0-9a-fA-F]+ | \b(?=[0-9a-f-]{0,64}\d)[0-9a-f]{7,}(?:-[0-9a-f]{4,})*\b
    | \b[\d.]{1,40}\ ?(?:ms|s|sec|seconds)\b
    | (?:/private)?/(?:tmp|var/folders)/[^\s'"]*/ | (?<=[a-z]):\d+(?::\d+)?(?=[:\s)]) | \b(?:line|pid|column)\ \d+
    | (?<=\d):(?:3[3-9]|[4-6]\d)\d{3}\b | \(\d+\)(?=\ panicked)""",
    ("2026-02-20", "0x7f3a", "after 30 ms", "pid 41"),
    ("expected 3, got 2",),
)
# The cause is in the machine or in the set-up, so the error is the same wherever it shows.
OF_SET_UP = Rule(
    "error-of-set-up",
    r"(?i)no module named|cannot find (?:module|package)|command not found|: not found$|econnrefused|eaddrinuse"
    r"|connection refused|address already in use|no such (?:table|column)|environment variable|is not installed",
    ("No module named 'yaml'",),
    ("KeyError: 'id'",),
)
COMMONPLACE = Rule(
    "commonplace-error",
    r"^(?:(?:Assertion|Key|Index|Type|Value|Attribute|Name|Reference|Syntax|ZeroDivision)Error|assert)",
    ("KeyError: 'id'",),
    ("OSError: cannot lock",),
)
NAMES_SOMETHING = Rule(
    "names-something",
    r"""['"`]\S{3}.*?['"`]|\b[A-Z]+_[A-Z_]+\b|\b[a-z]+_[a-z_]+\b""",
    ("Missing DATABASE_URL", "cannot open 'cart.db'"),
    ("something went wrong",),
)
OF_NETWORK = Rule(
    "error-of-the-network",
    r"(?i)no such host|could not resolve|\bENOTFOUND|EAI_AGAIN|network is unreachable",
    ("lookup proxy.example: no such host",),
    ("no such table",),
)
# These tell of the state of a branch or a server at that moment.
TRANSIENT = Rule(
    "transient-error",
    r"(?i)^CONFLICT|failed to push|HTTP \d{3}|timed? ?out|rate limit|no such file or directory",
    ("HTTP 502", "CONFLICT (content): Merge conflict in cart.py"),
    ("undefined: decimal",),
)
NAMED_BY_FOLDER = Rule(
    "file-named-by-its-folder", r"^(?:index|mod|__init__|page|route)\.", ("index.ts", "mod.rs"), ("cart.ts",)
)

_MAX_SIGNATURES = 5
_QUOTED_NAME = re.compile(r"""(?:['"`]|: )([A-Za-z_][\w.]{2,})(?:['"`]|$)""")
# Words that any failure may have.
_GENERIC = frozenset(
    words(
        "error errors err exit exited code status failed failure failures fail failing command process task test tests"
        " build npm make elifecycle found fatal exception runtimeerror assertionerror assert unknown something went"
        " wrong occurred unexpected returned non zero finished completed see above details log logs false true none"
        " null passed run running job step script execution compilation aborting due previous try panic expected"
    )
)


@dataclass(frozen=True, slots=True)
class Signature:
    """One error of an output, with a key that is the same whenever that error comes."""

    key: str
    line: str
    file: str
    """The name of the file that it points at, if any."""

    @property
    def names(self) -> list[str]:
        """Return the identifiers that the error quotes, such as `decimal` in "undefined: decimal"."""
        return _QUOTED_NAME.findall(self.line)


def signatures(command: str, output: str, roots: tuple[str, ...]) -> list[Signature]:
    """Return the signatures of the first few errors in an output. Paths count from the project's `roots`."""
    for root in filter(None, roots):
        output = output.replace(f"{root}/", "")
    tests, lines = errors.failed_tests(output), errors.error_lines(output)
    failures = [("", line) for line in lines if errors.tells_cause(line)]
    if tests:
        # A test's name alone is no signature: it can fail for many reasons.
        named = [line.partition(" - ")[::2] if "::" in line else (line, "") for line in tests]
        failures = [(named[0][0], errors.reason(output, tests[0]))]
        failures += [each for each in named if not each[1].endswith("...")]
        failures = [(test, why) for test, why in failures if why]
    particulars = " ".join(_without_varying(line) for line in PARTICULARS.regex.findall(output)[:4])
    found = (_signature(test, line, command, output, particulars) for test, line in failures[:_MAX_SIGNATURES])
    return list({each.key: each for each in found if each}.values())


def _signature(test: str, line: str, command: str, output: str, particulars: str) -> Signature | None:
    """Return the signature of one error. Its place is a part of the key unless the message identifies it alone."""
    line = PREFIX.regex.sub("", line)
    located = LOCATION.search(line)
    message = " ".join(map(_without_folders, _without_varying(line[located.end() :] if located else line).split()))
    file, function = (located["file"], "") if located else _innermost_frame(output)
    place = test or f"{_without_folders(file)} {function}".strip()
    if OF_NETWORK.matches(message):
        return None
    if OF_SET_UP.matches(message):
        place = particulars = ""
    elif not located and _is_distinctive(message):
        place = ""
    elif not says_enough(f"{message} {particulars}", bool(test)) or (not place and TRANSIENT.matches(message)):
        return None
    else:
        place = place or purpose.family(command)
    key = hashlib.blake2b(f"{place}\0{message}\0{particulars}".encode(), digest_size=10).hexdigest()
    return Signature(key, line, posixpath.basename(file))


def _without_varying(text: str) -> str:
    return " ".join(VARYING.regex.sub("", text).split())


def _without_folders(word: str) -> str:
    """Reduce a file's path to its name, which is the same in a container or a worktree. Another word stays as it is."""
    *folders, name = word.lstrip("'\"`(").split("/")
    if "." not in name.rstrip(".") or "://" in word:
        return word
    return "/".join([*folders[-1:], name]) if NAMED_BY_FOLDER.matches(name) else name


def _innermost_frame(output: str) -> tuple[str, str]:
    """Return the file and function of the project's innermost frame. Python lists it last, and most others first."""
    for rule, end in ((PYTHON_FRAME, -1), (OTHER_FRAME, 0)):
        frames = [frame for frame in rule.regex.finditer(output) if not LIBRARY_FILE.matches(frame["file"])]
        if frames:
            return frames[end]["file"], frames[end]["name"] or ""
    return "", ""


def _telling_words(message: str) -> set[str]:
    return {word for word in words(message) if not word.isdecimal()} - _GENERIC - STOP_WORDS


def says_enough(message: str, has_test: bool = False) -> bool:
    """Return whether a message can tell errors apart. `assert 3 == 4` is enough beside a test's name."""
    return len(_telling_words(message)) >= 2 or (has_test and len(message.split()) >= 3)


def _is_distinctive(message: str) -> bool:
    is_telling = len(_telling_words(message)) >= 4 and NAMES_SOMETHING.matches(message)
    return is_telling and not COMMONPLACE.matches(message) and not TRANSIENT.matches(message)
