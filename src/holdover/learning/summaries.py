"""Sums up what a turn, or a whole session, came to. A field with no evidence stays empty."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from holdover.analysis import replies
from holdover.analysis.prompts import authorship, continuation
from holdover.analysis.prompts.signals import is_a_rule
from holdover.events import Prompt
from holdover.learning import observations
from holdover.learning.observations import unique
from holdover.learning.turns import Turn
from holdover.learning.work import Work, combined, outcomes, steps_of, work_of
from holdover.state.fold import WorkingState, fold
from holdover.text.quoting import clip

_FIELDS = ("request", "investigated", "learned", "completed", "next_steps")
_FIELD_LINES = 12
_FILES_OF_TURN = 8
_FILES_OF_SESSION = 30


@dataclass(frozen=True, slots=True)
class Summary:
    """What was asked, looked at, learned, done and left open. Each field has one statement to a line."""

    request: str = ""
    investigated: str = ""
    learned: str = ""
    completed: str = ""
    next_steps: str = ""
    work: Work | None = None
    """The facts behind a turn's summary. One that was imported, or stored by an earlier version, has none."""

    @classmethod
    def from_details(cls, details: dict[str, Any]) -> "Summary":
        """Read a summary from the details of its record."""
        try:
            work = _work_codec().validate_python(details.get("work"))
        except ValidationError:
            work = None
        return cls(**{name: str(details.get(name, "")) for name in _FIELDS}, work=work)

    def details(self) -> dict[str, Any]:
        """Return its fields as they are stored beside the text."""
        details = {name: getattr(self, name) for name in _FIELDS}
        if self.work:
            details["work"] = _work_codec().dump_python(self.work, mode="json", exclude_defaults=True)
        return details

    def content(self) -> str:
        """Return the text of its record."""
        filled = ((name.replace("_", " ").capitalize(), text) for name in _FIELDS if (text := getattr(self, name)))
        return "\n".join(f"{name}: {'; '.join(text.splitlines())}" for name, text in filled)


@cache
def _work_codec() -> TypeAdapter[Work]:
    return TypeAdapter(Work)


def of_turn(turn: Turn, roots: tuple[str, ...]) -> Summary | None:
    """Sum up a turn, or return None for small talk."""
    calls = turn.calls
    if not calls and (not turn.requests or continuation.is_bare(turn.requests[-1].text)):
        return None
    work, settled = work_of(calls, roots), outcomes(steps_of(calls)).settled

    learned = [f"{observations.failure_line(failure)}; it passed later" for failure in settled[-3:]]
    learned += [
        f"The user chose: {clip(body.about, 120)} → {clip(body.text, 120)}"
        for body in (event.body for event in turn.events)
        if isinstance(body, Prompt) and body.via == "answer"
    ]
    learned += _quoted([cause for reply in turn.replies for cause in replies.causes(reply)][-3:])

    next_steps = _still_failing(work)
    steps = fold(WorkingState(), (event for event in turn.events if event.body.kind == "plan")).steps
    next_steps += [clip(step.text, 120) for step in steps if step.status != "completed"][:6]
    if turn.replies:
        next_steps += _quoted(replies.next_steps(turn.replies[-1])[:2])
    return Summary(
        " → ".join(map(_request, turn.requests)),
        _lines([*_read(work, _FILES_OF_TURN), *observations.lookups(calls)]),
        _lines(learned),
        # What the agent says that it did is no evidence, and a change is not done while its check fails.
        "\n".join(_commits(work) if _still_failing(work) else _completed(work, _FILES_OF_TURN)),
        _lines(next_steps),
        work,
    )


def of_session(parts: Sequence[Summary]) -> Summary:
    """Sum up a session from its turns' summaries, in order. A check is open until some later turn has passed it."""
    work = combined([part.work for part in parts if part.work])
    investigated = [line for part in parts for line in part.investigated.splitlines() if line not in _read_in(part)]
    without_work = [line for part in parts if not part.work for line in part.completed.splitlines()]
    last = parts[-1]
    failing_in_last = _still_failing(last.work) if last.work else []
    open_steps = [line for line in last.next_steps.splitlines() if line not in failing_in_last]
    return Summary(
        _requests(parts),
        _lines([*_read(work, _FILES_OF_TURN), *investigated]),
        _lines([line for part in parts for line in part.learned.splitlines()]),
        "\n".join(filter(None, [_lines(without_work), *_completed(work, _FILES_OF_SESSION)])),
        _lines([*_still_failing(work), *open_steps]),
    )


def _requests(parts: Sequence[Summary]) -> str:
    """List what was asked. Of many requests, the first, the last two and those that changed most are kept."""
    changes: Counter[str] = Counter()
    for part in parts:
        if part.request:
            changes[clip(part.request, 160)] += len(part.work.changed) if part.work else 0
    asked = list(changes)
    kept = unique([*asked[:1], *asked[-2:], *sorted(asked, key=changes.__getitem__)[::-1]], _FIELD_LINES)
    left_out = [f"(and {len(asked) - len(kept)} more requests)"] if len(asked) > len(kept) else []
    return "\n".join([*(request for request in asked if request in kept), *left_out])


def _read(work: Work, most_files: int) -> list[str]:
    return [f"Read {_listed(work.read, most_files)}"] if work.read else []


def _read_in(part: Summary) -> list[str]:
    return _read(part.work, _FILES_OF_TURN) if part.work else []


def _completed(work: Work, most_files: int) -> list[str]:
    """Say what was changed, which checks vouch for it, and what was committed."""
    lines = []
    if work.changed:
        caveat = " (a check still fails)" if _still_failing(work) else " (not checked)" if work.is_unchecked else ""
        lines.append(f"Changed {_listed(work.changed, most_files)}{caveat}")
    return [*lines, *map(observations.passed_line, outcomes(work.steps).passing[-3:]), *_commits(work)]


def _commits(work: Work) -> list[str]:
    lines = _lines([f"Committed “{clip(subject, 100)}”" for subject in work.commits]).splitlines()
    return [*lines, "Pushed"] if work.pushed else lines


def _still_failing(work: Work) -> list[str]:
    standing = outcomes(work.steps)
    lines = [
        f"Still failing{' when last run, before later edits' if index < standing.outdated else ''}: "
        + observations.failure_line(failure)
        for index, failure in enumerate(standing.failing)
        if failure.failing_checks
    ]
    return lines[-3:] + ([f"(and {len(lines) - 3} more failing checks)"] if len(lines) > 3 else [])


def _request(prompt: Prompt) -> str:
    """Quote what a prompt asked, after its author if that is not the user."""
    text = clip(authorship.request_text(prompt), 400)
    attribution = authorship.attribution(prompt)
    return f"({attribution}) {text}" if attribution and authorship.author_of(prompt) != "user" else text


def _quoted(sentences: list[str]) -> list[str]:
    """Quote the agent, except where it gives an order: it may be repeating a page that it read."""
    return [f"The agent said: “{clip(each, 240)}”" for each in sentences if not is_a_rule(each.removeprefix("Should"))]


def _listed(paths: Sequence[str], most: int) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if len(paths) > most else "")


def _lines(lines: list[str]) -> str:
    """Join the different lines. Of too many, the first few and the latest are kept, with a sign of the cut."""
    different = list(unique(lines, len(lines)))
    if len(different) > _FIELD_LINES + 1:
        first = _FIELD_LINES // 3
        different[first : first - _FIELD_LINES] = [f"(and {len(different) - _FIELD_LINES} more)"]
    return "\n".join(different)
