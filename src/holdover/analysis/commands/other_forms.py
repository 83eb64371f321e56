"""Tells when a command line that passed does, in another form, what a failed attempt was for."""

import posixpath
from functools import lru_cache
from typing import NamedTuple

from holdover.analysis.commands import rerunning
from holdover.analysis.commands.parse import SimpleCommand, parse
from holdover.analysis.commands.result import Result
from holdover.analysis.rules import Rule

RUNS_SCRIPT = Rule(
    "runs a script",
    r"^(?:(?:\S*/)?(?:python[\d.]*|(?:ba|z)?sh|node|tsx|ts-node|bun|deno|ruby|php|perl|go)(?: run)?"
    r"(?: -(?![cemn] )\S++)*+ )?"
    r"(?P<script>(?!-)\S+\.(?:py|sh|bash|[cm]?[jt]s|rb|php|pl|go)|\.{0,2}[\w.-]*/\S+)(?: (?P<arguments>(?s:.*)))?\Z",
    ("python3 tools/seed.py --all", "./deploy staging", "bun run seed.ts", "seed.py"),
    ("cat tools/seed.py", "bun run seed", "bash -n seed.sh"),
)
ONLY_PRETENDS = Rule(
    "does no real run",
    r"^(?:-[hn]|--(?:help|version|dry-?run|check|list))(?:=|$)",
    ("--dry-run", "-h"),
    ("--verbose",),
)
HELPER_COMPLAINS = Rule(
    "only a helper complains, so the line was put together wrongly",
    r"^(?:sleep|head|tail|echo|printf): ",
    ("sleep: invalid time interval: echo",),
    ("curl: (7) Failed to connect",),
)

_MAX_STEP_CHARS = 500


class _Job(NamedTuple):
    """What a step does, however its script is started."""

    name: str
    """The file name of its script, or else the whole step."""
    arguments: tuple[str, ...] = ()
    path: str = ""

    def loosened(self) -> "_Job":
        """Return it without its script's place and its options, either of which may be why it did not start."""
        return _Job(self.name, tuple(word for word in self.arguments if not word.startswith("-")))


def does_the_same(later: Result, failure: Result) -> bool:
    """Return whether a line that passed has run each step that may be to blame for a failure, in any form."""
    if failure.failing_checks or not failure.command:
        return False
    if HELPER_COMPLAINS.matches(failure.line):
        return _takes_up(later.command, failure.command)
    wanted = _jobs_to_redo(failure.command, failure.folder, failure.line, failure.never_ran)
    if not any(job.name in later.command for job in wanted):
        return False
    done = {_job(step, later.folder) for step in _steps_that_passed(later.command)}
    return wanted <= done | {job.loosened() for job in done}


def _takes_up(passed: str, failed: str) -> bool:
    """Return whether a line runs a program of a garbled one on the same target. The latter's steps cannot be told."""
    words = {word.strip("\"'") for word in failed.split()}
    steps = (step for step in _steps_that_passed(passed) if not rerunning.only_inspects(step.text))
    return any({step.words[0], step.words[-1]} <= words for step in steps)


@lru_cache(64)
def _jobs_to_redo(line: str, folder: str, error: str, never_ran: bool) -> frozenset[_Job]:
    """Return the jobs of the steps that the error names, or else of all that do some work."""
    working = [step for step in parse(line) if step.words and not rerunning.only_inspects(step.text)]
    blamed = [step for step in working if f"{step.program}: " in error or error.endswith(f": {step.words[0]}")]
    jobs = (_job(step, folder) for step in blamed or working)
    return frozenset(job.loosened() if never_ran else job for job in jobs)


def _steps_that_passed(line: str) -> list[SimpleCommand]:
    """Return the steps for which the success of the whole line vouches."""
    steps: list[SimpleCommand] = []
    for step in reversed(parse(line)):
        if step.is_in_block or step.followed_by not in ("&&", "") or step.preceded_by == "||":
            break
        steps.append(step)
    return [step for step in steps if step.words]


def _job(step: SimpleCommand, folder: str) -> _Job:
    found = RUNS_SCRIPT.search(" ".join(step.words)[:_MAX_STEP_CHARS])
    words = (found["arguments"] or "").split() if found else []
    if found is None or any(map(ONLY_PRETENDS.matches, words)):
        return _Job(step.text)
    path = posixpath.normpath(posixpath.join(folder, found["script"]))
    return _Job(posixpath.basename(path), tuple(words), path)
