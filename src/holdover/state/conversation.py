"""The outline of a session's conversation, as the fold keeps it: what happened in which order, and how much it says.

Long texts stay in their events, so that the outline is small. The excerpt reads those that it wants by their ids.
"""

import posixpath
from dataclasses import dataclass, field
from typing import Literal

from holdover.analysis import fetched, intents, passages, reports
from holdover.analysis.commands import published, rerunning
from holdover.analysis.commands.result import Call
from holdover.analysis.prompts import authorship, continuation
from holdover.events import Prompt
from holdover.text.quoting import clip

Kind = Literal["prompt", "answer", "plan", "reply", "report", "summary", "edit", "run", "commit", "pull_request"]

# How many of each kind are kept.
_KEPT: dict[Kind, int] = {
    "prompt": 80,
    "answer": 8,
    "plan": 2,
    "reply": 40,
    "report": 4,
    "summary": 1,
    "edit": 15,
    "run": 20,
    "commit": 8,
    "pull_request": 3,
}
_COMMAND_CHARS = 160
_CHANGE_CHARS = 100
_PURPOSE_CHARS = 110
_ANSWER_CHARS = 400
_GUARDED_CHARS = 4000
_FILES_IN_ONE_EDIT = 6
# In turns: how fast what was said counts for less.
_HALF_LIFE = 3
# The least weight of a reply that takes back an intent, and of one that does so right after another reply.
_RETRACTION, _DIRECT_RETRACTION = 0.55, 0.9


@dataclass(slots=True)
class Moment:
    """One step of the conversation."""

    kind: Kind
    sources: list[str]
    turn: int
    weight: float = 1
    """How much it says, among those of its kind."""
    text: str = ""
    """Empty where its event's text is to be read."""
    detail: str = ""
    """What an edit changed, how a command ended, a commit's hash, an answer in short, or a reply's retraction."""
    failed: bool = False
    closes: bool = False
    """For a reply: whether no tool call followed it in its turn."""
    is_plain: bool = False
    """For a prompt: whether the user wrote all of it, so that its authors need not be sought again."""
    purpose: str = ""
    """For an edit: the words with which the agent announced it. For an answer: the question."""


@dataclass(slots=True)
class Conversation:
    """The moments that are worth keeping, the oldest first."""

    moments: list[Moment] = field(default_factory=list)
    turn: int = 0
    left_out: int = 0
    """How many prompts it no longer holds."""
    last_words: list[str] = field(default_factory=list)
    """The sources of the replies since the last tool call or typed prompt."""
    announcement: tuple[str, str] | None = None
    """The agent's latest "Now let me…" and its source, until an edit or a command follows it."""

    def of_kind(self, kind: Kind) -> list[Moment]:
        """List the moments of one kind."""
        return [moment for moment in self.moments if moment.kind == kind]

    def freshness(self, moment: Moment) -> float:
        """Return 1 for a moment of the latest turn, and less for each turn since."""
        return float(0.5 ** ((self.turn - moment.turn) / _HALF_LIFE))

    def add_prompt(self, prompt: Prompt, source: str, *, instructs: bool) -> None:
        """Add a prompt. A bare "go on" opens no new turn, since the work stays the same."""
        if authorship.is_noise(prompt):
            return
        is_bare = continuation.is_bare(prompt.text)
        if prompt.via == "typed":
            self.last_words, self.announcement = [], None
            self.turn += 0 if is_bare else 1
        if authorship.is_approved_plan(prompt):
            return  # It is added as a plan.
        if instructs or prompt.via in ("rejection", "answer") or (self.turn == 1 and not is_bare):
            weight = 2.0
        else:
            weight = 1 if authorship.is_from_user(prompt) and continuation.stands_alone(prompt.text) else 0.3
        is_plain = [part.author for part in authorship.parts_of(prompt)] == ["user"]
        self._add(Moment("prompt", [source], self.turn, weight, is_plain=is_plain))

    def add_text(self, kind: Kind, text: str, source: str, orders: list[str]) -> None:
        """Add a reply, a plan, a report or a summary. One that repeats a fetched order is kept here without it."""
        guarded = fetched.without_orders(text, orders)
        moment = Moment(kind, [source], self.turn, text="" if guarded == text else guarded[:_GUARDED_CHARS])
        if kind == "reply":
            moment.closes, moment.weight = True, passages.substance_of(passages.without_narration(guarded))
            if retraction := intents.retraction_in(guarded):
                follows_reply = bool(self.moments) and self.moments[-1].kind == "reply"
                least = _DIRECT_RETRACTION if follows_reply else _RETRACTION
                moment.detail, moment.weight = retraction, max(moment.weight, least)
            self.last_words = [*self.last_words[-_KEPT[kind] :], source]
            self.announcement = None if moment.weight else (clip(guarded, _PURPOSE_CHARS, keep_end=1), source)
        if guarded.strip():
            self._add(moment)

    def add_call(self, call: Call, orders: list[str]) -> None:
        """Add what a tool call of the agent's own attempted. One that only looks at something leaves no trace."""
        if self.last_words:
            self._reopen_turn()
        source, pull_request = call.event.alias, published.pull_request(call)
        if report := reports.report_in(call.tool):
            self.add_text("report", report, source, orders)
        elif reports.relays_answer(call.tool):
            self._add_answer(call, source, orders)
        elif call.changed:
            self._add_edit(call, source)
        elif call.commit:
            self._add(Moment("commit", [source], self.turn, text=call.commit[:200], detail=published.commit_hash(call)))
        elif call.command and not pull_request and (call.checks or not rerunning.only_inspects(call.tool.command)):
            self._add_run(call, source, orders)
            self.announcement = None
        if pull_request:
            self._add(Moment("pull_request", [source], self.turn, text=pull_request))

    def _reopen_turn(self) -> None:
        """Note that the latest replies did not close their turn after all."""
        for moment in self.moments:
            if moment.sources[0] in self.last_words:
                moment.closes = False
        self.moments = [moment for moment in self.moments if moment.weight or moment.closes]
        self.last_words = []

    def _add_answer(self, call: Call, source: str, orders: list[str]) -> None:
        """Add what an app's question tool returned, with enough of it and of its question for a line of the brief."""
        self.add_text("answer", call.tool.output, source, orders)
        if self.moments and (moment := self.moments[-1]).sources[0] == source:
            heading, _, rest = call.tool.output.strip().partition("\n")
            answer = rest if rest and heading.endswith(":") else call.tool.output
            moment.detail = clip(fetched.without_orders(answer[:_GUARDED_CHARS], orders), _ANSWER_CHARS)
            asked = " ".join(reports.questions_in(call.tool))[:_GUARDED_CHARS]
            moment.purpose = clip(fetched.without_orders(asked, orders), _ANSWER_CHARS)

    def _add_edit(self, call: Call, source: str) -> None:
        """Edits that follow each other are one attempt, unless the agent announces another."""
        last = self.moments[-1] if self.moments else None
        if self.announcement:
            (purpose, reply), self.announcement = self.announcement, None
            self._add(last := Moment("edit", [source, reply], self.turn, purpose=purpose.rstrip(":：")))
        elif not (last and last.kind == "edit" and len(last.sources) < _FILES_IN_ONE_EDIT):
            self._add(last := Moment("edit", [source], self.turn, detail=_change(call)))
        names = last.text.split(", ") if last.text else []
        if names:
            last.detail = ""
        if new := [name for name in dict.fromkeys(map(posixpath.basename, call.changed)) if name not in names]:
            last.text = ", ".join([*names, *new[:_FILES_IN_ONE_EDIT]])
            last.sources = list(dict.fromkeys([*last.sources, source]))

    def _add_run(self, call: Call, source: str, orders: list[str]) -> None:
        if call.tool.outcome == "rejected":
            outcome = "the user rejected it"
        elif call.failed:
            outcome = f"failed: {fetched.without_orders(call.result.line, orders)[:240]}"
        else:
            outcome = ("passed" if call.checks else "ok") if call.passed else "result not known"
        command = call.command if len(call.command) <= _COMMAND_CHARS else f"{call.command[:_COMMAND_CHARS]} …"
        failed = call.failed or call.tool.outcome == "rejected"
        weight = 1 if failed else 0.6 if call.checks and call.passed else 0.5
        last = self.moments[-1] if self.moments else None
        if last and (last.kind, last.text, last.detail) == ("run", command, outcome):
            self.moments.pop()
        self._add(Moment("run", [source], self.turn, weight, command, outcome, failed))

    def _add(self, moment: Moment) -> None:
        self.moments.append(moment)
        if len(same := self.of_kind(moment.kind)) > _KEPT[moment.kind]:
            least = min(same[:-1], key=self._worth_keeping)
            self.moments = [each for each in self.moments if each is not least]
            if moment.kind == "prompt":
                self.left_out += 1

    def _worth_keeping(self, moment: Moment) -> float:
        if moment.kind == "prompt":
            return moment.weight * (0.3 + self.freshness(moment))
        return (1.5 if moment.closes else moment.weight) * self.freshness(moment)


def _change(call: Call) -> str:
    """Return the lines that an edit changed, if they are few and short."""
    old, new = ([line.strip() for line in text[:2000].split("\n")] for text in call.replaced)
    taken, put = (" ".join(line for line in ours if line not in theirs) for ours, theirs in ((old, new), (new, old)))
    if max(len(taken), len(put)) > _CHANGE_CHARS or not (taken or put):
        return ""
    return f"`{taken}` → `{put}`" if taken and put else f"added `{put}`" if put else f"removed `{taken}`"
