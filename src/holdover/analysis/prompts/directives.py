"""Standing instructions: what the user told the agent to do or not to do, in their words, until they take it back."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from holdover.analysis.prompts.authorship import own_sentences
from holdover.events import Prompt

_MAX_KEPT = 200
_MAX_CHARS = 500

_FILLER = (
    r"(?:(?:please|pls|and|also|but|so|ok|okay|oh|just|btw|no(?! (?!don|do |never|use ))|nah"
    r"|yes|yeah|well|then|actually|again|hey|wait|however"
    r"|important|note|rule|remember(?! to )|one more thing|by the way"
    r"|for now|for this \w+|in this \w+)\b[\s,:!*-]*|[*_]+)*+"
).replace(" ", r"\ ")  # For use in a verbose pattern.
_NOT = r"(?:do not|don'?t|never|no longer|mustn'?t|must not|shouldn'?t|should not|may not|not to)"
_IDIOM = (
    r"(?:worry|know|think|see|mind|care|understand|remember|get it|have|need it|want to"
    r"|like|seem|recall|believe|\w+ed|seen)\b"
).replace(" ", r"\ ")
_DIRECTIVE = re.compile(
    rf"""(?ix) {_FILLER} (?:
        (?:do\ not|don'?t|never(?!\ \w+[^su]s\b))\ (?!{_IDIOM})\w
      | (?:always|only)\ (?!\w+[^s]s\b|\w+ed\b|(?:the|an?|one|two|some|in|on|when|if|\w+ing|really)\b|\d)\w
      | (?:avoid|refrain\ from|prefer|stick\ (?:to|with)|hold\ off|make\ sure|be\ sure\ to|remember\ to|under\ no)\b
      | (?:stop|quit)\ \w+ing\b
      | no\ (?:more|new|extra)\ \w | no\ \w+(?:\ \w+)?
            (?:,?\ please|\ allowed|\ in\ (?:the\ )?(?:code|commit|comment|test)\w*)
      | use\ \S
      | keep\ (?!going|it\ up|in\ mind|on\b|working|at\b|getting|seeing|trying)\w
      | leave\ .{{1,60}}\b(?:alone|as\ (?:it\ |they\ )?(?:is|are)|untouched|unchanged)
      | (?:ask|check\ with|tell)\ me\ (?:first|before)
      | let'?s\ (?:not\ (?!worry)|never|always|avoid|only|stick|use\ )
      | (?:you|we)\ (?:must|(?:should|need\ to|have\ to)\ (?:always|only|never)|(?:always|never|only)\ use|don'?t\ use
            |should(?:n'?t|\ not)\ (?!have\b|be\b|need\b|see\b))
      | you(?:'re|\ are)\ not\ (?:allowed|to)\b
      | i(?:'d|\ would)?\ (?:prefer|rather)\b | i\ (?:don'?t|do\ not|never)\ want\ (?!to\b)
      | i\ (?:want|need|told|asked)\ you\ (?:to\ (?:always|never|only|use|stop|avoid)|not\ to)
      | (?:can|could|would)\ you\ (?:please\ )?(?:not|never|always|avoid|stop\ \w+ing)\b
      | (?:whenever|every\ time|each\ time|before|after|when)\ (?:you\b|\w+ing\b)[^,]{{0,80}},
            \ (?!(?:it|i|the|there|we|you|that|this|my)\b)
      | (?:run|write|add|put|commit|test|format)\ .{{1,80}}
            \b(?:before|after|with|for)\ (?:every|each|any|you\ (?:commit|push)|committing|pushing)\b
      | (?:answer|reply|respond|write)\ (?:only\ )?in\ \w+\W*$
    )"""
)
_ANYWHERE = re.compile(
    r"(?i)\b(?:from now on|going forward|from here on|off[- ]limits|must (?:not|never|always|stay|remain)"
    r"|should (?:never(?! happen)|always)|without (?:changing|touching|modifying|adding|breaking|asking))\b"
    r"|不要|禁止|必须|务必|しないで|使わないで|必ず"
)
# A reason for rejecting a tool call is about how to work, so less is needed to count it.
_CORRECTIVE = re.compile(r"(?i)\b(?:instead|rather|not|no|should|must|use|let's)\b|n't\b")
_CLAUSE_END = re.compile(r"[,;:(]\s*|\s[-–—]+\s|\s(?=(?:but|and|so)\s)")
_SUBJECT = re.compile(
    r"(?i)^(?:it|the|this|these|those|some|my|our|tests)\b|\b(?:we|they|which|who)\b|^i (?!want|need)"
)
_ONE_TASK = re.compile(rf"(?i){_FILLER}make sure (?!to\b|you\b|not\b)")
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|(?<!\w)\'[^\']{12,}\'(?!\w)')
_TWO_RULES = re.compile(rf"(?i)(?:[,;]? and|[,;]) (?=(?:please )?(?:{_NOT}|always) )")

_PERMISSION = re.compile(
    r"(?i)\b(?:(?:you|we) (?:can|may)(?! ?not|'t| never| only)|feel free to|go ahead(?: and| with)?"
    r"|you(?:'re| are) (?:now )?(?:free|allowed) to"
    r"|(?:it'?s|it is) (?:now )?(?:ok|okay|fine|safe) to|(?:ok|okay|fine) to)\b(?P<what>[^,;]*)"
    r"|(?<![^,;])(?P<subject>[^,;]+?) (?:is|are) (?:now )?(?:ok|okay|fine|allowed)\b"
    r"(?=.{0,200}\b(?:now|again|after all)\b|\W*$)"
)
_RETRACTION = re.compile(
    r"(?i)\b(?:(?:forget|ignore|disregard|scratch|drop|never ?mind) (?:what i said"
    r"|(?:that|the|my) (?:\w+ )?(?:rule|instruction))"
    r"|never ?mind about|no (?:longer |more )?need to|(?:don'?t|no longer) (?:need|have) to)\b(?P<what>[^,;]*)"
)
_NEGATION = re.compile(
    rf"(?i)\b(?:{_NOT}|not|no|avoid|stop|quit|refrain from|hold off|instead of|rather than|over|without|leave)\b"
)
_CONDITION = re.compile(r"(?i)\b(?:until|unless|before|without|because|since|while|yet|if|when)\b.*")
_VERB = re.compile(r"\b(us(?=e\b|ing\b)|touch|edit|chang|modif|run|add)")
_TEMPORARY = re.compile(r"(?i)\b(?:yet|for now|until|for the moment|hold off)\b")
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the to of in on at for with from by and or but so it its this that these those them any anything all
        some my your our me you we i is are be do does please just now again also too ok okay yes yeah ever always only
        more use using touch edit editing change changes changing modify modifying make making run running add adding
        file files folder directory dir code then about prefer want let s alone anymore here there going forward instead
        actually can should must go ahead everything stuff things thing work up""",
    )
)


@dataclass(frozen=True, slots=True)
class Instruction:
    id: str
    text: str
    at: int
    about: str = ""
    """The question that it answers, or the tool call that it rejects."""
    via: str = "typed"


def update_instructions(standing: list[Instruction], prompt: Prompt, session: str, at: int) -> list[Instruction]:
    """The instructions that stand once the user has said this."""
    if not prompt.own_words:
        return standing
    chosen = prompt.via == "answer" and len(prompt.text) <= _MAX_CHARS
    for sentence in [" ".join(prompt.text.split())] if chosen else own_sentences(prompt.text):
        if len(sentence) > _MAX_CHARS:
            continue
        for part in _rules_in(sentence):
            stands = chosen or is_directive(part, prompt.via)
            standing = [old for old in standing if not retires(part, stands, old, prompt.about)]
            if stands and (chosen or not _RETRACTION.search(_plain(part))):
                name = f"{session}\0{prompt.about}\0{part.lower().rstrip('.!')}"
                new = Instruction(
                    hashlib.sha256(name.encode()).hexdigest()[:8], part, at, prompt.about[:200], prompt.via
                )
                standing = [old for old in standing if old.id != new.id] + [new]
    return standing[-_MAX_KEPT:]


def _plain(sentence: str) -> str:
    return sentence.replace("’", "'")


def _rules_in(sentence: str) -> list[str]:
    """Two prohibitions in one sentence are kept apart, so that one can be lifted without the other."""
    parts = _TWO_RULES.split(sentence)
    return parts if len(parts) > 1 and all(re.match(rf"(?i){_FILLER}{_NOT} ", _plain(p)) for p in parts) else [sentence]


def is_directive(sentence: str, via: str) -> bool:
    said = _QUOTED.sub("x", _plain(sentence))
    if said.rstrip(" )").endswith("?") and not re.match(rf"(?i){_FILLER}(?:can|could|would) you", said):
        return False
    if _ANYWHERE.search(said) or (via == "rejection" and _CORRECTIVE.search(said) and "worry" not in said):
        return True
    if _DIRECTIVE.match(said):
        return True
    before = 0
    for end in _CLAUSE_END.finditer(said):
        # After a subject, a second verb carries on the report: "they fail and never recover".
        reports = said.startswith(("and ", "but "), end.end()) and _SUBJECT.search(said[before : end.start()])
        if not reports and not _ONE_TASK.match(said, end.end()) and _DIRECTIVE.match(said, end.end()):
            return True
        before = end.end()
    return False


def _terms(text: str) -> list[str]:
    words = (word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _EMPTY_WORDS)
    return [re.sub(r"(?<=\w)(\w)\1$", r"\1", re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word)) for word in words]


@lru_cache(2 * _MAX_KEPT)
def stance(sentence: str) -> tuple[list[str], list[list[str]]]:
    """What a sentence asks for, and each thing that it rules out."""
    asked: list[str] = []
    banned: list[list[str]] = []
    for clause in re.split(r"[,;]|\s[-–—]+\s|\bbut\b", re.sub(r"(?i)don'?t forget to|^no\b[,!]", "", _plain(sentence))):
        wanted, *unwanted = _NEGATION.split(_CONDITION.sub("", clause))
        asked += _terms(wanted)
        banned += filter(None, map(_terms, unwanted))
    return asked, banned


def _is_about(said: list[str], subject: list[str]) -> bool:
    """Leave to push to a feature branch is not leave to push to main."""
    shared = set(said) & set(subject)
    return bool(subject) and (len(shared) == len(set(subject)) or (len(shared) >= 2 and shared == set(said)))


def retires(sentence: str, stands: bool, old: Instruction, about: str) -> bool:
    sentence = _plain(sentence)
    if old.via == "answer" and about == old.about:
        return True
    if sentence.endswith("?") and not stands:
        return False
    old_asked, old_banned = stance(old.text)
    retraction, permission = _takings_back(sentence)
    if retraction:
        what = set(_terms(retraction["what"]))
        return bool(what) and what <= {*old_asked, *(term for ban in old_banned for term in ban)}
    temporary = bool(_TEMPORARY.search(old.text))
    if permission:
        allowed = _terms(_NEGATION.split(permission["what"] or permission["subject"] or "")[0])
        whole = bool(allowed) and bool(re.search(r"(?i)\b(?:now|again|after all)\b", sentence))
        return any(
            _is_about(allowed, ban) or ((temporary or whole) and set(allowed[:2]) <= set(ban) and allowed)
            for ban in old_banned
        )
    asked, banned = stance(sentence)
    if stands:
        # Terms leave out verbs such as "touch" and "run", so the two must also agree in those.
        verbs = [set(_VERB.findall(text.lower())) for text in (sentence, old.text)]
        if all(verbs) and verbs[0].isdisjoint(verbs[1]):
            return False
        lifts = any(
            set(ban) == set(asked) or (_is_about(asked, ban) and len(asked) <= len(ban) + 1) for ban in old_banned
        )
        return lifts or any(set(ban) == set(old_asked) for ban in banned)
    # "Commit it" ends "don't commit yet", but is only an exception to "never commit".
    if not temporary:
        return False
    ordered = _terms(re.sub(rf"(?i)^{_FILLER}(?:now |let's )*", "", sentence).partition(" ")[0])
    return any(ordered == ban[:1] and ordered == asked[:1] for ban in old_banned)


def takes_back(sentence: str) -> bool:
    """Whether it gives leave or retracts, rather than orders."""
    return any(_takings_back(_plain(sentence)))


@lru_cache(1)
def _takings_back(sentence: str) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """A sentence is held against every instruction that stands."""
    return _RETRACTION.search(sentence), _PERMISSION.search(sentence)


def has_subject(sentence: str) -> bool:
    """ "Don't make any changes" has none."""
    return any(stance(sentence))


def gist(sentence: str) -> str:
    """The same for two wordings of one instruction."""
    asked, banned = stance(sentence)
    condition = sorted(term for found in _CONDITION.findall(sentence) for term in _terms(found))
    verbs = {"edit" if verb in ("touch", "chang", "modif") else verb for verb in _VERB.findall(sentence.lower())}
    return repr((sorted(set(asked)), sorted(map(sorted, banned)), condition, sorted(verbs - {"us"})))
