"""Finds the errors that a passing command shows to be over, and what changed in between."""

import difflib
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from holdover.analysis.commands import endings, errors, git, remedies
from holdover.analysis.commands.project_commands import NARROWED
from holdover.analysis.commands.purpose import sets_up
from holdover.analysis.commands.result import Call
from holdover.analysis.commands.signatures import OF_SET_UP, Signature, signatures
from holdover.text.quoting import clip, relative

WINDOW = 120
"""How many events may lie between an error and its end. After more, what fixed it is a guess."""
# More than this is development, not a fix that could be made again.
_MAX_CHANGES = 6
_SHOWN_CHANGES = 3
_RETYPED_WITHIN = 6


@dataclass(frozen=True, slots=True)
class ResolvedError:
    """A failure, the call that showed it to be over, and the changes that most likely ended it."""

    failure: Call
    signatures: tuple[Signature, ...]
    changes: tuple[Call, ...]
    """It is empty where the command itself was put right."""
    success: Call

    @property
    def files(self) -> list[str]:
        """Return the files that the changes edited."""
        return list(dict.fromkeys(path for call in self.changes for path in call.changed))

    def what_changed(self, roots: tuple[str, ...]) -> str:
        """Describe the first few changes in one line."""
        if not self.changes:
            return f"ran `{clip(self._corrected_command(roots), 200)}` instead"
        shown = list(dict.fromkeys(_described(call, roots) for call in self.changes))
        more = len(shown) - _SHOWN_CHANGES
        for n in reversed(range(1, len(shown))):
            if shown[n].startswith(path := shown[n - 1].partition(": ")[0] + ": "):
                shown[n] = shown[n].removeprefix(path)
        return "; ".join(shown[:_SHOWN_CHANGES]) + (f"; and {more} more" if more > 0 else "")

    def _corrected_command(self, roots: tuple[str, ...]) -> str:
        """Return the command that worked, with its folder if that is what differs."""
        folder = self.success.result.folder
        if folder == self.failure.result.folder:
            return self.success.command
        return f"cd {folder if folder in roots else relative(folder, roots)} && {self.success.command}"


def resolved_by(calls: Sequence[Call], roots: tuple[str, ...]) -> list[ResolvedError]:
    """Return the errors that the last of `calls` resolves in a way that could be repeated.

    Each counts from the last time that it showed.
    """
    success, found, seen = calls[-1], [], set[str]()
    if remedies.moves_work_aside(success.tool.command):
        return []
    for n in reversed(range(len(calls) - 1)):
        failure, between = calls[n], calls[n + 1 : -1]
        if not failure.failed or not failure.command or failure.result.is_probe:
            continue
        retyped = len(between) < _RETYPED_WITHIN and _retypes(success, failure)
        is_rerun = endings.settles(success.result, failure.result) and (
            endings.is_run_alike(success.result, failure.result) or _shows_code_at_fault(failure)
        )
        if not (retyped or is_rerun):
            continue
        if any(
            endings.settles(call.result, failure.result) or (retyped and _retypes(call, failure)) for call in between
        ):
            continue
        new = [each for each in signatures(failure.command, failure.tool.output, roots) if each.key not in seen]
        seen |= {each.key for each in new}
        # What mends the set-up says nothing of the other errors that the output has.
        new = [each for each in new if OF_SET_UP.matches(each.line)] or new
        changes = _likeliest_changes(between, failure, new, roots)
        if not new or len(changes) > _MAX_CHANGES or (kept := remedies.repeatable(changes, new)) is None:
            continue
        adds_set_up = sets_up(success.tool.command) and not sets_up(failure.tool.command)
        is_put_right = (retyped or adds_set_up) and success.command != failure.command
        # With nothing changed, it was only flaky.
        if kept or is_put_right:
            found.append(ResolvedError(failure, tuple(new), tuple(kept), success))
    return found[::-1]


def _shows_code_at_fault(failure: Call) -> bool:
    """Return whether a test's assertion failed, which another way of running it would hardly mend."""
    return errors.FAILED_ASSERTION.matches(failure.result.line)


def _retypes(call: Call, failure: Call) -> bool:
    """Return whether a call is a working form of a wrong command, as `uv run pytest` after `pytest` was not found."""
    runs_less = NARROWED.matches(call.command) and not NARROWED.matches(failure.command)
    return call.passed and not runs_less and bool(failure.checks) and endings.corrects(call.result, failure.result)


def _likeliest_changes(
    between: Sequence[Call], failure: Call, shown: list[Signature], roots: tuple[str, ...]
) -> list[Call]:
    """Return what was done before the error stopped showing, narrowed to the file that it names if possible."""
    changes: list[Call] = []
    undone = max((n for n, call in enumerate(between) if call.passed and git.reverts(call.command)), default=0)
    if any(call.changed for call in between[:undone]):
        between = between[undone + 1 :]
    for call in between:
        if call.changed or (call.passed and not call.commit and sets_up(call.tool.command)):
            changes.append(call)
        elif changes and call.failed and (call.command == failure.command or set(call.checks) & set(failure.checks)):
            # An error in a file that was just changed may have stopped the check before it got as far.
            later = {each.file for each in signatures(call.command, call.tool.output, roots)}
            if later.isdisjoint(posixpath.basename(path) for change in changes for path in change.changed):
                break
    named = {each.file for each in shown}
    there = [call for call in changes if not named.isdisjoint(map(posixpath.basename, call.changed))]
    # A compiler or a linter points at the place. A failing test is mostly put right somewhere else.
    if there and not errors.failed_tests(failure.tool.output) and not any(call.command for call in changes):
        quoted = {name for each in shown for name in each.names}
        return [call for call in there if any(_touches(call, name) for name in quoted)] or there
    return changes


def _touches(call: Call, name: str) -> bool:
    """Return whether an edit added or removed a use of this name."""
    old, new = call.replaced
    return old.count(name) != new.count(name)


def _described(call: Call, roots: tuple[str, ...]) -> str:
    """Describe a change by its command, or by the first lines of code that it replaced."""
    if not call.changed:
        return f"ran `{clip(call.command, 120)}`"
    path, (old, new) = relative(call.changed[0], roots), call.replaced
    if not (old or new):
        return f"{'wrote' if call.argument('content') else 'edited'} {path}"
    before, after = ([line.strip() for line in text.splitlines()[:200] if line.strip()] for text in (old, new))
    opcodes = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for kind, old_start, old_end, new_start, new_end in opcodes:
        gone, come = _code(before[old_start:old_end]), _code(after[new_start:new_end])
        if kind == "equal":
            continue
        if gone and come:
            return f"{path}: `{gone}` → `{come}`"
        if gone or come:
            return f"{path}: added `{come}`" if come else f"{path}: removed `{gone}`"
    return f"edited {path}"


def _code(lines: list[str]) -> str:
    """Join the lines that are not comments."""
    return clip(" ".join(line for line in lines if line.split()[0] not in ("#", "//")), 110)
