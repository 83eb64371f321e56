"""Divides a session's events into turns. A turn is a prompt and all that follows it, up to the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from holdover.analysis.commands.result import Call, calls_in
from holdover.analysis.plans import title_of
from holdover.analysis.prompts import authorship, continuation
from holdover.analysis.prompts.topics import topic_of
from holdover.events import Event, Plan, Prompt, Reply, ToolCall
from holdover.text.quoting import clip

MAX_EVENTS = 600
"""A longer turn is taken in parts."""


@dataclass(frozen=True)
class Turn:
    """One turn's events, or a part of a very long turn's."""

    events: tuple[Event, ...]
    asked: tuple[Event, ...]
    """Its prompt comes last, after the earlier prompt that it leans on if it says little by itself."""
    is_cut: bool = False
    """Whether it goes on in another part."""

    @cached_property
    def calls(self) -> list[Call]:
        """Return its tool calls with their results."""
        return calls_in(self.events)

    @cached_property
    def work(self) -> list[Event]:
        """Return its prompts, tool calls, replies and plans, without the events of the session's life cycle."""
        return [event for event in self.events if isinstance(event.body, Prompt | ToolCall | Reply | Plan)]

    @property
    def positions(self) -> range:
        """Return the positions from its first event to its last."""
        return range(self.events[0].position, self.events[-1].position + 1)

    @property
    def requests(self) -> list[Prompt]:
        """Return the prompts that say what it was for."""
        return [event.body for event in self.asked if isinstance(event.body, Prompt)]

    @property
    def replies(self) -> list[str]:
        """Return what the agent said, without its sub-agents."""
        return [event.body.text for event in self.events if isinstance(event.body, Reply) and not event.subagent]

    @cached_property
    def topic(self) -> str:
        """Return what was asked for in a few of the user's words, never an instruction: later sessions see it."""
        for prompt in reversed(self.requests):
            if authorship.is_approved_plan(prompt):
                return plan_title(prompt.text)
            if topic := topic_of(prompt):
                return clip(topic, 80).rstrip(".,;:")
        return ""


def plan_title(document: str) -> str:
    """Return a plan's title, short enough for a line."""
    return clip(title_of(document), 80)


def opens_turn(event: Event) -> bool:
    """Return whether the event is a prompt that begins a turn."""
    return isinstance(event.body, Prompt) and event.body.via == "typed" and not event.subagent


def turns(events: Iterable[Event], earlier: Iterable[Event]) -> Iterator[Turn]:
    """Yield the turns of these events, of which the last may be unfinished. `earlier` are the prompts before them."""
    asked: tuple[Event, ...] = ()
    for prompt in earlier:
        asked = _requests_with(asked, prompt)
    held: list[Event] = []
    for event in events:
        if held and (opens_turn(event) or len(held) >= MAX_EVENTS):
            yield Turn(tuple(held), asked, not opens_turn(event))
            held = []
        asked = _requests_with(asked, event) if opens_turn(event) else asked
        held.append(event)
    if held:
        yield Turn(tuple(held), asked)


def _requests_with(asked: tuple[Event, ...], prompt: Event) -> tuple[Event, ...]:
    """Return a new turn's requests. A bare "yes", a wake-up or an agent's message keeps the prompt it leans on.

    Where another agent gives the tasks, each of its messages is a request.
    """
    if not isinstance(body := prompt.body, Prompt) or authorship.is_noise(body):
        return asked
    if asked and _is_relayed(prompt) and not (authorship.author_of(body) == "agent" and _is_relayed(asked[0])):
        return asked
    return (*asked[:1], prompt) if continuation.is_bare(authorship.request_text(body)) else (prompt,)


def _is_relayed(event: Event) -> bool:
    """Return whether a prompt came from another agent or from the harness, and not from the user or their script."""
    body = event.body
    return isinstance(body, Prompt) and not authorship.is_from_user(body) and authorship.author_of(body) != "script"
