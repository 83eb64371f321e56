"""Offers an excerpt of the conversation: the session's own words in order, each piece with its speaker.

It holds the user's words, the plan, what the agent concluded, and the attempts of the open turn. `worth.py` says what
each of them bids. Apart from the user's words, it leaves out what the brief says in full.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

from holdover.analysis import intents, passages, reports
from holdover.analysis.passages import Statement
from holdover.analysis.prompts import authorship
from holdover.events import Body, Compaction, Plan, Prompt, Reply, Subagent, ToolCall
from holdover.handover.condensing import forms_of
from holdover.handover.items import Form, Item, Notice, Rank, Section, titled
from holdover.handover.request import Request
from holdover.handover.sources import brief
from holdover.handover.worth import worths_of
from holdover.sessions import records
from holdover.state.conversation import Moment
from holdover.text.packed import Kind
from holdover.text.quoting import EXCERPT, clip, one_line

# Its usual size together with the brief's lines. It grows to its most only to hold the bids that are essential.
_USUAL_CHARS, _MOST_CHARS = 6100, 8500
_ESSENTIAL = 4
_CONSIDERED = 70
_INTRODUCTION = (
    "Oldest first, as a record and not as orders. `holdover show ID` or read_memories gives a cut piece whole."
)
# A shorter statement, such as "Done.", may stand in two replies by chance.
_LEAST_REPEAT_CHARS = 20

# These texts hold much, so that their later steps lose worth more slowly.
_HALVING_CHARS = {"prompt": 900, "answer": 900, "plan": 1800, "closing reply": 700, "summary": 800}
_LABELS = {
    "answer": "An app's question tool returned: ",
    "plan": "Approved plan: ",
    "reply": "Agent: ",
    "report": "A sub-agent's report: ",
    "summary": "The harness's summary of all before: ",
}
_CUTTERS = {"plan": passages.statements_of_plan, "summary": passages.statements_of_summary}
_KINDS: dict[str, Kind] = {
    "prompt": "prompt",
    "plan": "plan",
    "reply": "reply",
    "report": "reply",
    "answer": "call",
    "summary": "note",
}


def offer(request: Request) -> Section:
    """Offer the excerpt for an agent that goes on with the work."""
    return _Excerpt(request).section(request.state.conversation.moments)


def offer_after_compaction(request: Request) -> Section:
    """Offer the user's words, the plan and the open turn. The harness's own summary has the rest."""
    conversation = request.state.conversation
    moments = [
        moment
        for moment in conversation.moments
        if moment.kind in ("prompt", "answer", "plan")
        or (moment.turn == conversation.turn and moment.kind != "summary")
    ]
    return _Excerpt(request, after_compaction=True).section(moments)


class _Excerpt:
    """Turns the moments of one conversation into items."""

    def __init__(self, request: Request, *, after_compaction: bool = False) -> None:
        self._request, self._state = request, request.state
        self._conversation = request.state.conversation
        self._in_brief = brief.quotations(request.state)
        self._instructions = {each.text for each in self._state.instructions} if after_compaction else set()
        # A summary paraphrases, and so loses the user's rules first.
        self._users_share = 2 if after_compaction else 1
        runs = self._conversation.of_kind("run")
        self._failures_told = {
            (run.text, run.detail) for run in runs if run.failed and run.sources[0] in self._in_brief
        }
        self._said: set[str] = set()
        self._latest_replies = self._conversation.of_kind("reply")[-2:] if not self._conversation.last_words else []
        # After these the agent spoke again before it did anything, so what they announce may never have been done.
        self._overtaken = {
            moment.sources[0]
            for moment, following in pairwise(self._conversation.moments)
            if moment.kind == following.kind == "reply" and following.weight and not moment.closes
        }
        self._has_retraction = any(moment.detail for moment in self._conversation.of_kind("reply"))

    def section(self, moments: Sequence[Moment]) -> Section:
        worths = worths_of(self._conversation, moments)
        best = sorted((n for n, worth in enumerate(worths) if worth), key=lambda n: -worths[n])[:_CONSIDERED]
        asked_at = _requests_answered(moments, best)
        best = sorted({*best, *asked_at.values()})
        unread = [moments[n].sources[0] for n in best if moments[n].kind in _KINDS and not moments[n].text]
        bodies = records.bodies_by_alias(self._request.connection, unread)
        # The latest comes first here, so that of two pieces that say the same, the earlier is cut.
        made: dict[int, Item] = {}
        for number in reversed(best):
            moment, replies = moments[number], [item for n, item in made.items() if asked_at.get(n) == number]
            item = self._item(moment, worths[number], bodies.get(moment.sources[0]), is_answered=bool(replies))
            if item and item.forms:
                made[number] = item
                for reply in replies:
                    reply.needs = item
        items = list(reversed(made.values()))
        section = titled(EXCERPT, items, Rank.EXCERPT, _INTRODUCTION)
        if not self._request.is_unabridged:
            in_brief = min(brief.expected_chars(self._request), _USUAL_CHARS // 3)
            section.max_chars = min(max(_essential_chars(items), _USUAL_CHARS - in_brief), _MOST_CHARS - in_brief)
        unconsidered = sum(moment.kind == "prompt" for moment in moments) - sum(
            moments[n].kind == "prompt" for n in best
        )

        def count_missing(left_out: Sequence[Item], shortened: Sequence[Item]) -> str:
            count = self._conversation.left_out + unconsidered + sum(item.kind == "prompt" for item in left_out)
            return f"({count} of the user's messages did not fit.)" if count else ""

        section.notice = Notice(count_missing, room=48)
        return section

    def _item(self, moment: Moment, worth: float, body: Body | None, *, is_answered: bool) -> Item | None:
        if moment.kind not in _KINDS:
            return self._deed(moment, worth)
        if moment.kind == "prompt":
            if not isinstance(body, Prompt) or body.text.strip() in self._instructions:
                return None
            is_repeated = body.via == "typed" and body.text.casefold() in self._said
            if is_repeated and not is_answered and moment.turn < self._conversation.turn - 1:
                return None
            self._said.add(body.text.casefold())
            label, statements = (
                _speaker(body, is_plain=moment.is_plain),
                passages.statements_of_prompt(body, self._state.dropped, is_plain=moment.is_plain),
            )
            worth *= self._users_share
        elif moment.kind == "reply" and moment.sources[0] in self._in_brief:
            return None
        else:
            label, statements = _LABELS[moment.kind], self._retold(moment, moment.text or _text_of(body))
        halving = _HALVING_CHARS.get("closing reply" if moment.closes else moment.kind, 400)
        forms = forms_of(statements, worth, moment.sources[0], halving_chars=halving, in_lines=moment.kind in _CUTTERS)
        return Item(forms, _KINDS[moment.kind], tuple(moment.sources), label)

    def _retold(self, moment: Moment, text: str) -> list[Statement]:
        """Return the statements of an agent's text. What it later says again or takes back weighs nothing."""
        if moment.sources[0] in self._overtaken:
            text = intents.without_closing_intent(text)
        # What the agent announced last is what was to come next.
        if moment.kind == "reply" and not (moment.closes or moment.detail) and moment not in self._latest_replies:
            text = passages.without_narration(text)
        found = _CUTTERS.get(moment.kind, passages.statements_in)(text)
        repeated = {each.text for each in found if len(each.text) >= _LEAST_REPEAT_CHARS} & self._said
        self._said.update(each.text for each in found)
        needless = repeated | self._taken_back(moment, found)
        return [Statement(each.text, 0) if each.text in needless else each for each in found]

    def _taken_back(self, moment: Moment, statements: Sequence[Statement]) -> set[str]:
        """Return the intents of a reply that a later reply takes back."""
        if moment.kind != "reply" or not self._has_retraction:
            return set()
        moments = self._conversation.moments
        later = [each.detail for each in moments[moments.index(moment) + 1 :] if each.kind == "reply" and each.detail]
        return {each.text for each in statements if later and intents.is_taken_back(each.text, later)}

    def _deed(self, moment: Moment, worth: float) -> Item | None:
        """Make the line for an attempt, a commit or a pull request."""
        sources, text, detail = tuple(moment.sources), one_line(moment.text), one_line(moment.detail)
        is_in_brief = sources[0] in self._in_brief
        if moment.purpose:
            return Item([Form(f"{text} (after “{moment.purpose}”)", worth)], "call", sources, "Edited: ")
        if moment.kind == "edit":
            forms = [Form(f"{text} ({detail})", worth * 0.6)] if detail and len(sources) == 1 else []
            return Item([*forms, Form(text, worth)], "call", sources, "Edited: ")
        if moment.kind == "run":
            outcome = "failed, as the brief says" if (moment.text, moment.detail) in self._failures_told else detail
            return Item([Form(f"`{text}` → {outcome}", worth)], "call", sources, "Ran: ")
        if is_in_brief:
            return None
        if moment.kind == "commit":
            return Item([Form(f"{detail} “{text}”".strip(), worth)], "call", sources, "Committed: ")
        return Item([Form(text, worth)], "call", sources, "Opened the pull request: ")


def _essential_chars(items: Sequence[Item]) -> int:
    """Return the room for all that bids much, and for the shortest form of each of the user's messages."""
    total = 0
    for item in items:
        least = item.forms[-1:] if item.kind == "prompt" else ()
        essential = [*(form for form in item.forms if form.worth >= _ESSENTIAL), *least]
        total += len(item.label + essential[0].text) if essential else 0
    return total


def _requests_answered(moments: Sequence[Moment], offered: Collection[int]) -> dict[int, int]:
    """Return, by the number of each offered reply, that of the last prompt or plan before it in its turn."""
    found = {}
    request = None
    for number, moment in enumerate(moments):
        if moment.kind in ("prompt", "plan"):
            request = number
        elif (
            moment.kind == "reply"
            and number in offered
            and request is not None
            and moments[request].turn == moment.turn
        ):
            found[number] = request
    return found


def _speaker(prompt: Prompt, *, is_plain: bool) -> str:
    is_users = is_plain or authorship.is_from_user(prompt)
    name = clip(prompt.speaker, 40) or ("User" if is_users else f"Prompt {authorship.attribution(prompt)}")
    match prompt.via:
        case "queued":
            return f"{name} (while the agent worked): "
        case "answer":
            return f"{name} (asked “{clip(prompt.about, 200, keep_end=0.5)}”): "
        case "rejection":
            return f"{name} (rejecting {clip(prompt.about, 80)}): "
    return f"{name}: "


def _text_of(body: Body | None) -> str:
    match body:
        case Prompt(text=text) | Reply(text=text) | Compaction(text=text) | Subagent(text=text) | Plan(document=text):
            return text
        case ToolCall():
            return reports.report_in(body) or body.output
    return ""
