"""Sums up what a turn, or a whole session, came to. A field with no evidence stays empty."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from holdover.analysis import replies
from holdover.analysis.prompts import continuation
from holdover.analysis.prompts.signals import is_a_rule
from holdover.events import Prompt
from holdover.learning import observations
from holdover.learning.observations import unique
from holdover.learning.turns import Turn
from holdover.state.fold import WorkingState, fold
from holdover.text.quoting import clip, relative

_FIELD_LINES = 12


@dataclass(frozen=True, slots=True)
class Summary:
    """What was asked, looked at, learned, done and left open. Each field has one statement to a line."""

    request: str = ""
    investigated: str = ""
    learned: str = ""
    completed: str = ""
    next_steps: str = ""

    def content(self) -> str:
        """Return the text of its record."""
        filled = ((name.replace("_", " ").capitalize(), text) for name, text in asdict(self).items() if text)
        return "\n".join(f"{name}: {'; '.join(text.splitlines())}" for name, text in filled)


def of_turn(turn: Turn, roots: tuple[str, ...]) -> Summary | None:
    """Sum up a turn, or return None for small talk."""
    calls = turn.calls
    if not calls and (not turn.requests or continuation.is_bare(turn.requests[-1].text)):
        return None
    changed = unique(relative(path, roots) for call in calls for path in call.changed)
    read = unique(relative(path, roots) for call in calls for path in call.read)
    passing, failing, settled = observations.outcomes(calls)
    failing = [call for call in failing if call.checks and not call.result.never_ran]

    learned = [f"{observations.failure_line(failure)}; it passed later" for failure in settled[-3:]]
    learned += [
        f"The user chose: {clip(body.about, 120)} → {clip(body.text, 120)}"
        for body in (event.body for event in turn.events)
        if isinstance(body, Prompt) and body.via == "answer"
    ]
    learned += _quoted([cause for reply in turn.replies for cause in replies.causes(reply)][-3:])

    # What the agent says that it did is no evidence, and a change is not done while its check fails.
    completed = []
    if not failing:
        if changed:
            completed.append(f"Changed {_listed(changed)}" + ("" if passing else " (not checked)"))
        completed += map(observations.passed_line, passing[-3:])
    completed += [f"Committed “{clip(call.commit, 100)}”" for call in calls if call.commit]
    if any(call.pushed for call in calls):
        completed.append("Pushed")

    next_steps = [f"Still failing: {observations.failure_line(call)}" for call in failing[-3:]]
    steps = fold(WorkingState(), (event for event in turn.events if event.body.kind == "plan")).steps
    next_steps += [clip(step.text, 120) for step in steps if step.status != "completed"][:6]
    if turn.replies:
        next_steps += _quoted(replies.next_steps(turn.replies[-1])[:2])
    return Summary(
        " → ".join(clip(prompt.text, 400) for prompt in turn.requests),
        _lines(([f"Read {_listed(read)}"] if read else []) + observations.lookups(calls)),
        _lines(learned),
        _lines(completed),
        _lines(next_steps),
    )


def of_session(parts: Sequence[Summary]) -> Summary:
    """Sum up a session from its turns' summaries, in order. Only the last knows what is still open."""
    asked = unique((clip(part.request, 160) for part in parts), len(parts))
    investigated, learned, completed = (
        _lines([line for part in parts for line in getattr(part, name).splitlines()])
        for name in ("investigated", "learned", "completed")
    )
    return Summary("\n".join([*asked[:1], *asked[1:][-5:]]), investigated, learned, completed, parts[-1].next_steps)


def _quoted(sentences: list[str]) -> list[str]:
    """Quote the agent, except where it gives an order: it may be repeating a page that it read."""
    return [f"The agent said: “{clip(each, 240)}”" for each in sentences if not is_a_rule(each.removeprefix("Should"))]


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(paths[:8]) + (f" and {len(paths) - 8} more" if len(paths) > 8 else "")


def _lines(lines: list[str]) -> str:
    """Join the latest different lines."""
    return "\n".join(unique(reversed(lines), _FIELD_LINES)[::-1])
