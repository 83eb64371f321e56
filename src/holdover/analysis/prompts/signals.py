"""Finds the preferences, corrections, decisions and constraints in what the user said. Pure rules, for English."""

import hashlib
import re
from dataclasses import dataclass

from holdover.analysis.prompts import directives
from holdover.analysis.prompts.authorship import own_sentences
from holdover.events import Prompt
from holdover.text.words import terms

KINDS = ("preference", "correction", "decision", "constraint", "fact")
_MAX_CHARS = 400
_MAX_SIGNALS = 30
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|`[^`]*`')
_REASON = re.compile(r"(?i)\b(?:because|since|so that|otherwise|as it)\b.*")
_FOR_GOOD = (
    r"from now on|going forward|from here on|in (?:the )?future|as a rule|for good|ever again|any ?more"
    r"|(?:^(?:in|for) this|(?:in|for) (?:all|every|any))(?: my| of my)? (?:repo(?:sitor(?:y|ies))?|project|codebase)s?"
)
_LASTING = re.compile(
    rf"(?i)\b(?:{_FOR_GOOD}|every time|each time|whenever)\b"
    r"|^\W*(?:\w+,? ){0,2}?remember\b|,? remember (?:this|that)\W*$"
    r"|(?:^\W*|[,;:–—-] ?|\b(?:please|and|but|also|so|to|must|should|you|we|i|ok|okay|btw|way|just|oh|then) )"
    r"(?:always|never|don'?t ever)\b"
    r"|以后|永远|始终|记住|今後|常に"
)
_ANNOUNCES = re.compile(rf"(?i)\W*(?:\w+,? ){{0,2}}?(?:{_FOR_GOOD}|remember(?: \w+){{0,3}}):")
_AFTERWORD = re.compile(r"(?i)(?:(?:and|please) )*(?:remember th(?:is|at)(?: for \w+ ?\w*)?|always)(?:,? please)?\W*")
_FOR_NOW = re.compile(
    r"(?i)\b(?:yet|for now|right now|for the moment|hold off|this time|this once|today|tonight"
    r"|at the moment|temporarily"
    r"|(?:in|for|on|during) th(?:is|at) (?:one|session|task|chat|conversation|pr|branch|change|commit|case|step"
    r"|run|file|review|test|function))\b"
)
_HABITUAL = re.compile(r"(?i)\b(?:always|never)\b")
_EVERYWHERE = re.compile(r"(?i)\b(?:in|for|across) (?:all|every|any)(?: my| of my)? (?:repo|project|codebase)")
_FILLER = r"(?:(?:please|ok|okay|so|and|also|but|yes|yeah|alright|well|then|btw|just|oh)\b\W*)*"
_LEANS = re.compile(
    r"(?i)(?:^\W*|[,:] )(?:\w+,? )?(?:it|this|that|these|those|they)(?:'s| (?:should|must|is|are|was|will|can))\b"
    r"|\b(?:do|use|with|like|make|keep|touch|change|call|leave|put|add) (?:it|this|that|these|those|them)\b"
    r"(?=\W*$| (?:again|way|instead|here|one|like|for|in|as)\b)|\boption \w\b"
    r"|\b(?:prefer|hate|dislike) (?:it|this|that|these|those)\b"
    r"|\bthe (?:first|second|third|last|other) (?:one|option)\b"
    r"|\b(?:above|the (?:former|latter))\b"
)
_PREFERS = re.compile(
    rf"(?i){_FILLER}(?:i|we) (?:really |generally |usually |strongly |much )?"
    r"(?:prefer|(?:always|never) (?:use|want|like|write)|like .+ (?:over|better than|more than)|hate|dislike)\b"
)
_DECIDES = re.compile(
    rf"(?i){_FILLER}(?:(?:we|i)(?:'ve| have)? (?:decided|agreed|settled on|chose|chosen)\b|decision:"
    r"|(?:let'?s|we'll|we will|we're going to) (?:go with|stick with|switch to|standardi[sz]e on|use)\b"
    r"|we(?:'re| are) (?:going with|switching to|moving to)\b)"
)
_CORRECTS = re.compile(
    r"(?i)(?:(?:no|nope|actually|wrong|correction|that'?s (?:wrong|incorrect|not (?:right|correct|true)))[,:.!–—-]+ *)+"
)
_STATES = re.compile(r"(?i)(?:the|our|my|[\w`./-]+) (?>.*?\b(?:is|are|lives?|runs?|listens?|uses?)\b).+, not \S")
_TO_KNOW = re.compile(
    rf"(?i){_FILLER}(?:remember(?: that|[:,])|remember(?= (?:the|our|my|we) .*\b(?:is|are|uses?|runs?|lives?)\b)"
    r"|for future reference[:,]?) +(?=\S+ \S+ \S)"
)
_FORBIDS = re.compile(r"(?i)\b(?:never|not|no|must|only|avoid|stop)\b|n't\b|不要|禁止|必须")
_LIFTS = re.compile(r"(?i)\b(?:now|again|after all|no longer|any ?more|forget|ignore|disregard|scratch)\b")
_MARKS = re.compile(
    rf"(?i)\b(?:{_FOR_GOOD}|in this (?:repo|project)|remember(?: to| that| this)?"
    r"|make sure(?: to| you)?|be sure to)\b[:,]?"
)
_VAGUE = terms("happen again ever way like one sure mind")


@dataclass(frozen=True, slots=True)
class Signal:
    kind: str
    text: str
    is_instruction: bool
    lasts: bool
    """Whether it holds beyond its session by its own words."""
    could_last: bool
    """Whether it would make sense there."""
    everywhere: bool = False
    lifts: bool = False
    """Whether it takes back an instruction for good."""

    @property
    def overrules(self) -> bool:
        """Whether it says what is to be done from here on. A bare "don't run the tests" is only an exception."""
        changes = re.search(r"(?i)\b(?:stop|quit|actually|changed my mind)\b", self.text)
        return self.lifts or bool(changes or directives.stance(bare(self.text))[0])

    @property
    def key(self) -> str:
        """The same for two wordings of one instruction."""
        said = directives.gist(bare(self.text)) if self.is_instruction else " ".join(sorted(terms(self.text)))
        return hashlib.blake2b(said.encode(), digest_size=10).hexdigest()


def bare(text: str) -> str:
    """Without what only says that it is to last, and without its reason."""
    return " ".join(_MARKS.sub("", _REASON.sub("", text.replace("’", "'"))).split()).strip(" ,:")


def is_a_rule(sentence: str) -> bool:
    """Whether anyone could take it for a standing order."""
    said = sentence.replace("’", "'")
    modal = re.search(r"(?i)\b(?:always|never|must|should|shall|remember|prefers?|required?s?|ignore)\b", said)
    return bool(modal or _LASTING.search(said)) or directives.is_directive(said, "typed")


def signals(prompt: Prompt) -> list[Signal]:
    if not prompt.own_words or prompt.speaker:
        return []
    if prompt.via == "answer":
        text = " ".join(f"{prompt.about} → {prompt.text}".split())
        return [Signal("decision", text, False, bool(prompt.about) and len(text) <= _MAX_CHARS, False)]
    sentences, found, announced = own_sentences(prompt.text), list[Signal](), ""
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if _ANNOUNCES.fullmatch(sentence):
            # It heads the lines under it, up to the next gap.
            announced = re.split(r"\n\s*\n", prompt.text.partition(sentence)[2].lstrip(), maxsplit=1)[0]
        elif len(sentence) <= _MAX_CHARS and not _AFTERWORD.fullmatch(sentence):
            marked = sentence in announced or bool(_AFTERWORD.fullmatch(following))
            found += filter(None, [_signal(sentence, prompt.via, marked)])
    return found[:_MAX_SIGNALS]


def _signal(sentence: str, via: str, marked: bool) -> Signal | None:
    said = _QUOTED.sub("x", sentence.replace("’", "'"))
    orders = directives.is_directive(sentence, "typed")
    if said.rstrip(" )").endswith("?") and not orders:
        return None
    passing = bool(_FOR_NOW.search(said)) or ("until" in said.lower() and not _HABITUAL.search(said))
    content = terms(bare(sentence)) - _VAGUE - terms("always never")
    could_last = not passing and not _LEANS.search(said) and bool(content)
    everywhere = bool(_EVERYWHERE.search(said))
    if directives.takes_back(sentence):
        lifts = could_last and bool(_LIFTS.search(said))
        return Signal("correction", sentence, True, False, False, lifts=True) if lifts else None
    if _PREFERS.match(said):
        return Signal("preference", sentence, True, could_last, could_last, everywhere)
    if _DECIDES.match(said) and not _LASTING.search(said):
        settled = not re.search(r"(?i)let'?s use", said) and len(content) >= 3
        return Signal("decision", sentence, False, could_last and settled, False)
    if orders or (marked and re.match(r"(?i)no \w", said)):
        lasts = marked or bool(_LASTING.search(_REASON.sub("", said)))
        could_last = could_last and directives.has_subject(bare(sentence))
        kind = "constraint" if _FORBIDS.search(said) else "preference"
        return Signal(kind, sentence, True, could_last and lasts, could_last, everywhere)
    if marked or _TO_KNOW.match(said):
        return Signal("fact", sentence, False, could_last and len(content) >= 2, False, everywhere)
    if corrects := _CORRECTS.match(said):
        return Signal("correction", sentence, False, could_last and bool(_STATES.match(said, corrects.end())), False)
    return Signal("correction", sentence, False, False, False) if via == "rejection" else None
