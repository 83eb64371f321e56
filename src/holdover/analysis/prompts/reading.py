"""Reads a prompt once, into the user's sentences and what each of them is. State and learning both start here."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from holdover.analysis.prompts import imperatives, signals
from holdover.analysis.prompts.authorship import Author, sentences_by
from holdover.analysis.prompts.signals import Signal
from holdover.events import Prompt

_MAX_INSTRUCTION_CHARS = 500
_MAX_SIGNALS = 30
_ANSWER = "answer to a question"


@dataclass(frozen=True, slots=True)
class Clause:
    """A part of a sentence that can stand, and be lifted, by itself. Most sentences are one."""

    text: str
    rule: str
    """The name of the rule by which it says how to work. It is empty if the clause does not."""

    @property
    def stands(self) -> bool:
        """Whether it binds the rest of the session. "Don't need to lint" only ends an instruction."""
        if self.rule == _ANSWER:
            return True
        return bool(self.rule) and not imperatives.RETRACTION.matches(imperatives.straighten(self.text))


@dataclass(frozen=True)
class Sentence:
    """One of the user's sentences. Each judgement is made when it is first asked for, and names its rule."""

    text: str
    prompt: Prompt
    is_marked: bool = False
    """Whether a neighbour such as "From now on:" or "Remember that." says that it is to last."""
    is_choice: bool = False
    """Whether it is the whole answer to a question that the agent asked."""

    @cached_property
    def clauses(self) -> list[Clause]:
        """What it means for its own session."""
        if self.is_choice:
            return [Clause(part, _ANSWER) for part in imperatives.split_prohibitions(self.text)]
        if len(self.text) > _MAX_INSTRUCTION_CHARS:
            return []
        clauses = []
        for part in imperatives.split_prohibitions(self.text):
            rule = imperatives.directive_rule(part, rejects_a_call=self.prompt.via == "rejection")
            clauses.append(Clause(part, rule.name if rule else ""))
        return clauses

    @cached_property
    def signal(self) -> Signal | None:
        """What it may mean for later sessions. The speakers of an imported conversation teach nothing."""
        if self.prompt.speaker:
            return None
        if self.prompt.via == "answer":
            return signals.of_answer(self.prompt.about, self.text) if self.is_choice else None
        return signals.of_sentence(self.text, is_marked=self.is_marked, rejects_a_call=self.prompt.via == "rejection")


def read_prompt(prompt: Prompt, author: Author = "user") -> list[Sentence]:
    """Return, in order, the sentences of a prompt that one author wrote."""
    return list(_sentences_of(prompt, author))


# The fold, the rules and the classifier each read a prompt, and so share its sentences' judgements.
@lru_cache(64)
def _sentences_of(prompt: Prompt, author: Author) -> list[Sentence]:
    if prompt.via == "answer" and len(prompt.text) <= _MAX_INSTRUCTION_CHARS:
        return [Sentence(" ".join(prompt.text.split()), prompt, is_choice=True)]
    texts = sentences_by(author, prompt)
    sentences = []
    under_heading = ""
    for text, following in zip(texts, [*texts[1:], ""], strict=False):
        if signals.HEADING.matches(text):
            # It heads the lines under it, up to the next gap.
            under_heading = re.split(r"\n\s*\n", prompt.text.partition(text)[2].lstrip(), maxsplit=1)[0]
        sentences.append(Sentence(text, prompt, text in under_heading or signals.AFTERWORD.matches(following)))
    return sentences


def signals_in(prompt: Prompt) -> list[Signal]:
    """Return the preferences, constraints, corrections, decisions and facts that the user states in a prompt."""
    if prompt.copied:
        return []  # They count where they were said.
    return [sentence.signal for sentence in read_prompt(prompt) if sentence.signal][:_MAX_SIGNALS]
