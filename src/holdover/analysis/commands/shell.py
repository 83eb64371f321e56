"""What a shell command is for, and what its output says went wrong."""

import posixpath
import re
from functools import lru_cache

_CD = re.compile(r"""cd ("[^"]+"|'[^']+'|\S+) ?(?:&&|;) ?""")
_PAGER = re.compile(r" ?\| ?(?:head|tail)(?: -n)?(?: -?\d+)?$")
_VIEWER = re.compile(r"(?:cat|sed -n|nl|head|tail) ")
_FILE = re.compile(r"[\w./@+][\w./@+-]{0,300}\.[A-Za-z]\w{0,10}")
_CHECK = re.compile(
    r"(?<![\w.-])(?:tests?|pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|check|typecheck|type-check"
    r"|lint|eslint|golangci-lint|ruff|flake8|pylint|mypy|pyright|tsc|clippy|vet|build|compile|make|cmake|gradlew?|mvn"
    r"|cargo|gcc|clang|javac|rustc|verify)(?![\w/])|(?<![a-z])tests?[_.-]\w|[_.-]tests?\.\w"
)
_NO_CHECK = re.compile(
    r" --(?:version|help|co|collect-only|list|no-run|dry-run)\b|^make -n"
    r"| (?:fmt|format|clean)$|\b(?:install|add) "
)
_LOOKING = re.compile(
    r"(?:git|gh|ls|cat|sed|nl|head|tail|[ef]?grep|rg|find|fd|wc|echo|printf|pwd|which|type|tree|stat|file|diff|jq|awk"
    r"|sort|sleep|cd|mkdir|rm|mv|cp|touch|chmod|ps|test|\[|for|while|if|export|source|#)(?: |$)"
)
_ONE_OFF = re.compile(
    r"(?:git (?:add|commit|checkout|switch|mv|rm|stash|reset)|mkdir|rm|mv|cp|touch|chmod|echo|sleep|kill|pwd)\b"
)
_PROBE = re.compile(r"(?:ls|cat|[ef]?grep|rg|find|which|type|test|\[|stat|diff|head|tail|pgrep|command -v)(?: |$)")
_FILTERED = re.compile(r"""\| ?(?:[ef]?grep|rg) (?:[^|;&'"]|'[^']*'|"[^"]*")*+$""")

_FAILED_TEST = re.compile(
    r"(?:FAILED|FAIL:|--- FAIL:|ERROR:? test|not ok|[✕✗×●]|FAIL {1,3}\S+\.\w+ >|test \S+ \.\.\. FAILED)"
)
# The best first.
_ERROR_LINES = tuple(
    map(
        re.compile,
        (
            r"^(?:E )?[\w.]{0,80}(?:Error|Exception)(?: \[\w+\])?: |^panic: |panicked at|^E \S",
            r"^(?:e: |\[[\w:-]+\] )?\S{1,200}\.\w{1,5}(?::\d+(?::\d+)?:|\(\d+,\d+\):) (?!warning|note|: #)\S",
            r"(?i)^(?:fatal|error)(?:\[\w+\])?:|^CONFLICT|command not found|^[A-Z]{1,4}\d{3,4} \S",
            r"(?i)\b(?:error|err!|not found|no such|denied|cannot|can't|unable|refused|timed out|invalid|unknown)\b",
            r"(?i)\bfail(?:ed|ure|s)?\b",
        ),
    )
)
_SHOWS_FAILURE = re.compile(
    r"(?m)^(?:FAILED\b|FAIL\b|--- FAIL|error(?:\[\w+\])?:|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*"
    r"|Found [1-9]\d* errors?|\S+\.go:\d+:\d+: )"
    r"|\b[1-9]\d* (?:failed|failing|errors? in)\b|\berror TS\d+|ERROR task failed"
)
# A test that passes may print these too.
_SHOWS_TROUBLE = re.compile(
    r"(?m)^(?:Traceback \(|(?:E +)?[\w.]{0,80}Error: )|: (?:command )?not found|\([1-9]\d* errors?,"
)
_SHOWS_PASS = re.compile(r"(?m)\b\d+ pass(?:ed|ing)\b|^(?:ok|OK|PASS)\b")
_NEVER_RAN = re.compile(
    r"(?i)command not found|sh: \d+: \S+: not found"
    r"|no task \S+ found|missing script|no rule to make target|unknown (?:command|flag|option)"
    r"|unrecognized (?:argument|option)|no module named (?:pytest|mypy|ruff)\b"
)
_SETTLES_GIT = re.compile(r"git (?:-C \S+ )?(?:commit|push|pull|\w+ --(?:continue|abort))")
# Go prints a test's own log in the same form as its complaints.
_NO_COMPLAINT = re.compile(
    r"(?i)(?:npm )?warn(?:ing)?\b|npm (?:error|ERR!) (?:workspace|path|location|command|code|lifecycle|a complete)\b"
    r"|>? ?\d+ [│|]|\w+_test\.go:\d+: (?!.*\b(?:should|want|expected|got|error|fail|mismatch|must|not)"
    r"(?<!may not)\w*\b(?! may))"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLAIN_WORD = re.compile(r"[a-z][\w:-]*")
_LINE_CHARS = 400


def normalize_command(command: str) -> str:
    """The same for runs that differ only in where they start and in how the output is cut."""
    command = " ".join(command.split()).replace(" 2>&1", "")
    if moved := _CD.match(command):
        command = command[moved.end() :]
    while pager := _PAGER.search(command, max(len(command) - 30, 0)):
        command = command[: pager.start()]
    return command.strip()


def folder_of(command: str, cwd: str) -> str:
    """Where it ran. A harness may report `cwd` as it was after the command's own `cd`."""
    target = moved[1].strip("'\"").rstrip("/") if (moved := _CD.match(command)) else ""
    return cwd if not target or cwd.endswith(f"/{target}") else posixpath.normpath(posixpath.join(cwd, target))


def files_shown(command: str, cwd: str) -> list[str]:
    """The files that a command such as `cat` or `sed -n` reads, if that is what it is for."""
    bare = normalize_command(re.sub(r"(?<![\\|&])\n", " ; ", command))
    if not _VIEWER.match(bare) or re.search(r"[<>]", bare):
        return []
    if moved := _CD.match(command):
        cwd = posixpath.join(cwd, moved[1].strip("'\""))
    words = (
        word.strip("'\"") for part in re.split(r"&&|[;|]", bare) if _VIEWER.match(part.strip()) for word in part.split()
    )
    return [posixpath.normpath(posixpath.join(cwd, word)) for word in words if _FILE.fullmatch(word)]


def checks_in(command: str) -> list[str]:
    """The parts of a command that build, test or lint."""
    if not _may_check(command[:1000]):
        return []
    line = normalize_command(command.partition("<<")[0][:1000])
    parts = (part.partition(" | ")[0].strip("() ") for part in re.split(r"&&|\|\||;", line))
    return [part for part in parts if not _LOOKING.match(part) and _CHECK.search(part) and not _NO_CHECK.search(part)]


@lru_cache(1024)
def _may_check(command: str) -> bool:
    return bool(_CHECK.search(command))


def is_one_off(command: str) -> bool:
    return bool(_ONE_OFF.match(command))


def is_probe(command: str) -> bool:
    """Whether a non-zero exit is only its way of saying no."""
    return bool(_PROBE.match(command) or _FILTERED.search(command)) and not checks_in(command)


def covers(passed: str, failed: str) -> bool:
    """Whether one check passing shows that another is fixed: it is the same one, or the same tool on a wider target."""
    wide, narrow = _targets(passed), _targets(failed)
    if "pytest" in wide and "pytest" in narrow:
        wide, narrow = wide[wide.index("pytest") :], narrow[narrow.index("pytest") :]
    if not wide or not narrow or wide[0] != narrow[0]:
        return False
    # `make` is not wider than `make test`, nor `npm run` than anything.
    if len(wide) == 1 < len(narrow) and wide[0] in ("make", "just", "task", "rake", "tox", "nox"):
        return False
    return all(any(_is_within(word, scope) for word in narrow) or scope in (".", "./...") for scope in wide)


def _targets(check: str) -> list[str]:
    words = [word for word in check.split() if not re.match(r"env$|[A-Z_]+=|\d?>", word)]
    # A flag such as -k=name narrows the run; the others only change how it is run.
    return [word for word in words if not word.startswith("-") or re.match(r"-+(?:k|t|run|filter|grep|test\w*)=", word)]


def _is_within(target: str, scope: str) -> bool:
    scope = scope.removesuffix("...").rstrip("/")
    return target == scope or target.startswith((scope + "/", scope + "::", scope + "."))


def reruns(passed: str, error: str) -> bool:
    """Whether a check that passed names the one test that `error` reports as failing."""
    test = error.partition(" → ")[0].partition(" - ")[0]
    if not _FAILED_TEST.match(test) or test.endswith(" more)"):
        return False
    names = re.findall(
        r"(?:::|-run[ =]|-k |-t |--filter[ =]|(?<=[A-Za-z])\.(?=test_))[\"'^]*(\w{6,})[\"'$]*(?: |$)", passed
    )
    return any(name in test for name in names)


def never_ran(exit_code: int | None, error: str) -> bool:
    """Whether the command itself was wrong, which says nothing of the code that it was to check."""
    return exit_code in (126, 127) or bool(_NEVER_RAN.search(error))


def settles(passed: str, failed: str) -> bool:
    """A conflict or a refused push is over once a commit or a push has gone through."""
    return (
        failed.startswith("git ") and bool(_SETTLES_GIT.search(passed)) and ("push" in passed or "push" not in failed)
    )


def family(command: str) -> str:
    """What variants of one command have in common."""
    return " ".join(list(filter(_PLAIN_WORD.fullmatch, command.split()[:8]))[:3])


def hides_failure(command: str, output: str) -> bool:
    """A check piped into `tail` exits 0 whatever happened, so its output has to tell."""
    if "|" not in command and ";" not in command:
        return False
    return bool(_SHOWS_FAILURE.search(output) or (_SHOWS_TROUBLE.search(output) and not _SHOWS_PASS.search(output)))


def _lines(output: str) -> list[str]:
    return [line for raw in output.splitlines() if (line := " ".join(_COLOUR.sub("", raw)[:_LINE_CHARS].split()))]


def failed_tests(output: str) -> list[str]:
    found = (line for line in _lines(output) if _FAILED_TEST.match(line) and not line.startswith("FAILED ("))
    return list(dict.fromkeys(re.sub(r" \([\d.]+ ?m?s\)$", "", line) for line in found))


def error_lines(output: str) -> list[str]:
    """Those of the most telling kind that it has."""
    lines = [line for line in _lines(output) if not _NO_COMPLAINT.match(line)]
    return next(filter(None, (list(filter(kind.search, lines)) for kind in _ERROR_LINES)), [])


def error_line(output: str) -> str:
    """The failing test's name, if there is one, and the line that says why."""
    tests, why = failed_tests(output), next(iter(error_lines(output)), "")
    if not tests:
        return why or "".join(_lines(output)[-1:])
    more = f" (and {len(tests) - 1} more)" if len(tests) > 1 else ""
    why = why.removeprefix("E ")
    if not why or why in tests[0] or _FAILED_TEST.match(why):
        return tests[0] + more
    return f"{tests[0].partition(' - ')[0]}{more} → {why}"
