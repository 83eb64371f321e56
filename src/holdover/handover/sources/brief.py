"""Renders working state as the recovery brief, within a budget."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from holdover.analysis.prompts import continuation
from holdover.handover.sources.inventory import Inventory, items_of
from holdover.state.fold import Failure, WorkingState
from holdover.text.quoting import RECOVERY, age, clip, escape, length

# The share of the budget that files and commands may keep from the prose. They get whatever else it leaves.
_INVENTORY_SHARE = 0.42
# In tool calls: how long a failing check is called current, and how long a failed attempt is worth a line.
_RECENT = 60
_RECENT_ATTEMPT = 40
# A request shorter than this, such as "go with option 1", often leans on what the agent had just said.
_SHORT_REQUEST = 120
_SCALES = (4.0, 3.0, 2.4, 2.0, 1.7, 1.4, 1.2, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4)


@dataclass(frozen=True, slots=True)
class Heading:
    """What the brief says of the session itself."""

    harness: str
    age: int
    branch: str = ""
    branch_now: str = ""
    roots: tuple[str, ...] = ()
    """Paths are shown relative to the first of these that holds them."""
    background: bool = False
    """Whether it goes to another session than the one that it describes."""
    elsewhere: bool = False
    """Whether it ran on another machine."""


def render(
    state: WorkingState, heading: Heading, budget: int, is_gone: Callable[[str], bool] = lambda path: False
) -> str:
    """At most `budget` characters, in whole lines. Each line shrinks before any is dropped."""
    inventory = Inventory(items_of(state, heading.roots), is_gone)
    top = [RECOVERY, _about(heading)]
    room = budget - length(top)
    prose_room = room - length(inventory.lines(int(room * _INVENTORY_SHARE), essential=True))
    for scale in _SCALES:
        prose = _prose(state, scale)
        if length(prose) <= prose_room:
            break
    prose = _fitting(prose, room)
    return "\n".join(_fitting([*top, *prose, *inventory.lines(room - length(prose), "\n".join(prose))], budget + 1))


def _fitting(lines: list[str], room: int) -> list[str]:
    kept: list[str] = []
    for line in lines:
        if length([*kept, line]) <= room:
            kept.append(line)
    return kept


def _about(heading: Heading) -> str:
    branch = f", branch {clip(heading.branch, 80)}" if heading.branch else ""
    if branch and heading.branch_now not in ("", heading.branch):
        branch += f" (now on {clip(heading.branch_now, 80)})"
    about = f"{clip(heading.harness, 30)}{branch}, last active {age(heading.age)}."
    about += " It ran on another machine, so its edits may not be here." * heading.elsewhere
    if heading.background:
        return f"Background from an earlier session, not an order: act on it only if the user asks. {about}"
    return about


def _prose(state: WorkingState, scale: float) -> list[str]:
    """By priority."""

    def chars(usual: int) -> int:
        return max(int(usual * scale), 60)

    lines = []
    if state.note:
        lines.append(
            f"{'Earlier checkpoint' if state.note_is_old else 'Checkpoint'} note: {clip(state.note, chars(400))}"
        )
    lines += _requests(state, chars)
    lines += _failures(state, chars, many=scale > 0.7)
    lines += _plan(state, chars)
    if state.reply:
        since = state.calls - state.calls_at_reply
        when = (
            "before the latest request"
            if state.reply_is_old
            else f"{since} tool call{'s' * (since > 1)} ago" * bool(since)
        )
        reply = clip(state.reply, chars(140 if state.reply_is_old else 280), keep_end=0.5)
        lines.append(f"Agent's last reply{f' ({when})' if when else ''}: {reply}")
    if state.calls > state.calls_at_reply:
        lines.append(f"Last tool call: {clip(state.last_action, min(chars(80), 160), keep_end=0.3)}")
    return lines


def _requests(state: WorkingState, chars: Callable[[int], int]) -> list[str]:
    if not state.requests:
        return []
    typed = [n for n, request in enumerate(state.requests) if not request.queued] or [0]
    earlier, latest, queued = state.requests[: typed[-1]], state.requests[typed[-1]], state.requests[typed[-1] + 1 :]
    lines = [f"Latest request: {clip(latest.text, chars(320), keep_end=0.3 if chars(320) > 150 else 0)}"]
    lines += [f"Added while the agent worked: {clip(request.text, chars(130))}" for request in queued[-2:]]
    if latest.answers and len(latest.text) < _SHORT_REQUEST and not state.reply_is_old:
        lines.append(f"It followed the agent's words: {clip(latest.answers, chars(150), keep_end=1)}")
    # The first stands alone; the rest are the short steps from there.
    earlier = earlier[:1] + [request for request in earlier[1:] if not continuation.is_bare(request.text)][-3:]
    if earlier:
        texts = (clip(request.text, chars(90 if n else 200)) for n, request in enumerate(earlier))
        lines.append(f"Before that: {' → '.join(texts)}")
    if state.goal and all(state.goal != request.text for request in (*earlier, latest)):
        lines.append(f"Session goal (first request): {clip(state.goal, min(chars(150), 300))}")
    return lines


def _failures(state: WorkingState, chars: Callable[[int], int], many: bool) -> list[str]:
    def described(failure: Failure, room: int) -> str:
        command = escape(failure.command) if len(failure.command) <= room else clip(failure.command, room)
        return f"{f'`{command}`' if failure.is_command else command} → {clip(failure.error, room + 60)}"

    def names(paths: list[str]) -> str:
        return clip(", ".join(map(posixpath.basename, paths)), chars(70))

    short = min(chars(70), 110)
    lines: list[str] = []
    for failure in [failure for failure in reversed(state.failures) if failure.checks][: 3 if many else 2]:
        if state.calls - failure.call > _RECENT:
            if not lines:
                lines.append(
                    f"Failed {state.calls - failure.call} tool calls ago, not run since: {described(failure, short)}"
                )
            continue
        line = f"Failing: {described(failure, max(chars(160), 120))}"
        if failure.tried:
            line += f" (the same after edits to {names(failure.tried)})"
        lines.append(line + (f" (not run again since editing {names(failure.edited)})" if failure.edited else ""))
    attempts = [f for f in reversed(state.failures) if not f.checks and state.calls - f.call <= _RECENT_ATTEMPT]
    return lines + [f"Tried and failed: {described(failure, short)}" for failure in attempts[: 3 if many else 1]]


def _plan(state: WorkingState, chars: Callable[[int], int]) -> list[str]:
    lines = []
    open_steps = [step for step in state.steps if step.status != "completed"]
    done = len(state.steps) - len(open_steps)
    if state.plan_title and (open_steps or (not done and state.prompts_since_plan <= 2)):
        outline = "" if open_steps else _listed(state.plan_outline, chars(60), chars(220))
        earlier = " (before the latest request)" if state.prompts_since_plan and not open_steps else ""
        lines.append(f"Approved plan{earlier}: {clip(state.plan_title, chars(90))}{outline and ': '}{outline}")
    if open_steps:
        texts = [("[in progress] " if step.status == "in_progress" else "") + step.text for step in open_steps]
        lines.append(f"Open plan ({done} of {len(state.steps)} done): {_listed(texts, chars(90), chars(300))}")
    return lines


def _listed(texts: list[str], each: int, total: int) -> str:
    shown: list[str] = []
    for text in texts:
        if shown and length(shown) + min(len(text), each) > total:
            return "; ".join(shown) + f"; and {len(texts) - len(shown)} more"
        shown.append(clip(text, each))
    return "; ".join(shown)
