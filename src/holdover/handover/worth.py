"""Says what each moment of a conversation bids for a place in the excerpt."""

from collections import Counter
from collections.abc import Sequence

from holdover.state.conversation import Conversation, Kind, Moment

# What a moment bids when it is fresh, and what is left of that however old it is.
_BIDS: dict[Kind, tuple[float, float]] = {
    "prompt": (12, 3),
    "answer": (12, 5),
    "plan": (11, 4.5),
    "reply": (9, 0.9),
    "report": (4, 0.4),
    "summary": (8, 6),
    "edit": (4, 0),
    "run": (8, 0),
    "commit": (4, 1),
    "pull_request": (8, 4),
}
_CLOSING_REPLY = 11, 1
_INSTRUCTING_PROMPT = 14, 7
_SHORT_PROMPT = 12, 0.5
# Each later one of its kind multiplies a bid by this.
_OVERTAKEN: dict[Kind, float] = {"plan": 0.3, "report": 0.8, "reply": 0.98, "edit": 0.9, "run": 0.92}
# A turn's closing reply usually says again what was found on the way, and makes slighter remarks needless.
_IN_A_CLOSED_TURN, _SLIGHT = 0.7, 0.52


def worths_of(conversation: Conversation, moments: Sequence[Moment]) -> list[float]:
    """Return what the shortest form of each moment bids. One that bids nothing is not offered."""
    closed = {moment.turn for moment in moments if moment.closes and moment.weight > _SLIGHT}
    later = Counter[Kind]()
    next_attempt: Moment | None = None
    worths = []
    for moment in reversed(moments):
        fresh, old = _bids(moment)
        worth = old + (fresh - old) * conversation.freshness(moment)
        if not moment.closes:
            worth *= _OVERTAKEN.get(moment.kind, 1) ** later[moment.kind]
            later[moment.kind] += 1
        if moment.kind in ("edit", "run"):
            worth *= _of_attempt(moment, next_attempt) if moment.turn == conversation.turn else 0
            next_attempt = moment
        elif moment.kind == "reply" and not moment.closes:
            worth *= moment.weight**1.5
            if moment.turn in closed:
                worth *= _IN_A_CLOSED_TURN if moment.weight > _SLIGHT else 0
        worths.append(worth)
    return worths[::-1]


def _bids(moment: Moment) -> tuple[float, float]:
    if moment.closes:
        return _CLOSING_REPLY
    if moment.kind == "prompt" and moment.weight != 1:
        return _INSTRUCTING_PROMPT if moment.weight > 1 else _SHORT_PROMPT
    return _BIDS[moment.kind]


def _of_attempt(moment: Moment, following: Moment | None) -> float:
    """Return the factor for an attempt. An edit that did not help matters as much as the failure after it."""
    if moment.kind == "run" or following is None:
        return moment.weight
    if following.kind == "edit" and following.text == moment.text and not moment.purpose:
        return 0
    return 2 if following.failed else 1
