"""Finds the errors that a passing command shows to be over, and what changed in between. Pure."""

import difflib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from holdover.analysis.commands import shell
from holdover.analysis.commands.result import Call
from holdover.analysis.commands.signatures import Signature, signatures
from holdover.text.quoting import clip, relative

WINDOW = 120
"""In events. After more, what fixed an error is a guess."""
# More than this is development, not a fix that could be made again.
_MAX_CHANGES = 6
_SHOWN_CHANGES = 3
_RETYPED_WITHIN = 6
_NAMED = re.compile(r"""(?:['"`]|: )([A-Za-z_][\w.]{2,})(?:['"`]|$)""")
_REVERTS = re.compile(r"git (?:checkout (?!-b)|restore|stash(?! pop| apply)|reset --hard)")
_SETS_UP = re.compile(
    r"(?:^|&& |; )(?:sudo )?(?:(?!git )(?:\S+ ){1,3}(?:install|add|sync|ci|tidy|get|generate|migrate"
    r"|upgrade|up|start|restart"
    r"|clean|prune|rebuild|fmt|format)\b|\S.*? --fix\b|(?:mkdir|touch|chmod|ln|cp|mv|rm|export|createdb|kill|sed -i)\b"
    r"|git (?:submodule|checkout|restore|revert|pull|stash)\b|(?:cat|echo|printf) [^|]*?>>? ?(?!/tmp|/dev)[\w./])"
)


@dataclass(frozen=True, slots=True)
class Repair:
    failure: Call
    signatures: tuple[Signature, ...]
    changes: tuple[Call, ...]
    """Empty where the command itself was put right."""
    success: Call

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for call in self.changes for path in call.changed))

    def what_changed(self, roots: tuple[str, ...]) -> str:
        if not self.changes:
            return f"ran `{clip(self.success.tool.command, 200)}` instead"
        shown = list(dict.fromkeys(_described(call, roots) for call in self.changes))
        more = len(shown) - _SHOWN_CHANGES
        for n in reversed(range(1, len(shown))):
            if shown[n].startswith(path := shown[n - 1].partition(": ")[0] + ": "):
                shown[n] = shown[n].removeprefix(path)
        return "; ".join(shown[:_SHOWN_CHANGES]) + f"; and {more} more" * (more > 0)


def repaired_by(calls: Sequence[Call], roots: tuple[str, ...]) -> list[Repair]:
    """By the last of `calls`. Each error counts from the last time that it showed."""
    success, found, seen = calls[-1], [], set[str]()
    for n in reversed(range(len(calls) - 1)):
        failure, between = calls[n], calls[n + 1 : -1]
        if not failure.failed or not failure.command or shell.is_probe(failure.command):
            continue
        retyped = len(between) < _RETYPED_WITHIN and _retypes(success, failure)
        if not (retyped or success.settles(failure)):
            continue
        if any(call.settles(failure) or (retyped and _retypes(call, failure)) for call in between):
            continue
        new = [each for each in signatures(failure.command, failure.tool.output, roots) if each.key not in seen]
        seen |= {each.key for each in new}
        changes = _likeliest(between, failure, new, roots)
        repair = Repair(failure, tuple(new), tuple(changes), success)
        # With nothing changed, it was only flaky.
        put_right = retyped or bool(
            _SETS_UP.search(success.command[:300]) and not _SETS_UP.search(failure.command[:300])
        )
        if new and (changes or (put_right and success.command != failure.command)) and len(changes) <= _MAX_CHANGES:
            found.append(repair)
    return found[::-1]


def _retypes(call: Call, failure: Call) -> bool:
    """`uv run pytest` after `pytest` was not found."""
    if not call.passed or not failure.checks or not shell.never_ran(failure.tool.exit_code, failure.tool.output[:2000]):
        return False
    wanted = re.sub(r"^python3? -m ", "", failure.checks[0]).split()[0]
    return any(re.search(rf"[ /]{re.escape(wanted)}(?: |$)", f" {check}") for check in call.checks)


def _likeliest(between: Sequence[Call], failure: Call, errors: list[Signature], roots: tuple[str, ...]) -> list[Call]:
    """What was done before the error next failed to show, or of that what touches the file that it names."""
    changes: list[Call] = []
    undone = max((n for n, call in enumerate(between) if call.passed and _REVERTS.match(call.command)), default=0)
    for call in between[undone + 1 :] if any(call.changed for call in between[:undone]) else between:
        if call.changed or (call.passed and not call.commit and _SETS_UP.search(call.command[:300])):
            changes.append(call)
        elif changes and call.failed and (call.command == failure.command or set(call.checks) & set(failure.checks)):
            # An error in a file that was just changed may have stopped the check before it got as far.
            later = {each.file for each in signatures(call.command, call.tool.output, roots)}
            if later.isdisjoint(posixpath.basename(path) for change in changes for path in change.changed):
                break
    named = {each.file for each in errors}
    there = [call for call in changes if not named.isdisjoint(map(posixpath.basename, call.changed))]
    # A compiler or a linter points at the place. A failing test is mostly put right somewhere else.
    if there and not shell.failed_tests(failure.tool.output) and not any(call.command for call in changes):
        quoted = {name for each in errors for name in _NAMED.findall(each.line)}
        return [call for call in there if any(_touches(call, name) for name in quoted)] or there
    return changes


def _touches(call: Call, name: str) -> bool:
    old, new = call.replaced
    return old.count(name) != new.count(name)


def _described(call: Call, roots: tuple[str, ...]) -> str:
    if not call.changed:
        return f"ran `{clip(call.command, 120)}`"
    path, (old, new) = relative(call.changed[0], roots), call.replaced
    if not (old or new):
        return f"{'wrote' if call.argument('content') else 'edited'} {path}"
    before, after = ([line.strip() for line in text.splitlines()[:200] if line.strip()] for text in (old, new))
    for kind, i, j, k, m in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone, come = _code(before[i:j]), _code(after[k:m])
        if kind != "equal" and (gone or come):
            return f"{path}: " + (
                f"`{gone}` → `{come}`" if gone and come else f"added `{come}`" if come else f"removed `{gone}`"
            )
    return f"edited {path}"


def _code(lines: list[str]) -> str:
    return clip(" ".join(line for line in lines if not re.match(r"(?:#|//)(?: |$)", line)), 110)
