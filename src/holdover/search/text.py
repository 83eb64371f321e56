"""The text of an event, and text in the form in which it is indexed and looked for."""

import re
import unicodedata

from holdover.analysis.commands.result import result_of
from holdover.analysis.prompts import authorship
from holdover.events import Body, Compaction, Note, Plan, Prompt, Reply, Subagent, ToolCall
from holdover.sessions.fingerprints import strings

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
UNSPACED_ALPHABETS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9df"
"""Thai, Lao, Tibetan, Burmese, Khmer, the Tai scripts, Balinese and Javanese, which put no spaces between words."""
USER, ASSISTANT, SUBAGENT = "user", "assistant", "sub-agent"
PLAN, SUMMARY, CHECKPOINT = "approved plan", "summary", "checkpoint"
ROLES = frozenset((ASSISTANT, PLAN, SUBAGENT, SUMMARY, CHECKPOINT, *authorship.NAMES.values()))
"""Who or what a turn is from. Any other speaker is a name, in an imported conversation."""

_UNSPACED_CHARACTER = re.compile(f"[{CJK}{UNSPACED_ALPHABETS}]")
_NOT_ASCII = re.compile("[^\\0-\\x7f][^\\0-\\x7f]*")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")
_COMPOUND = re.compile(r"(?<![A-Za-z])(?=[A-Za-z]*?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2}))[A-Za-z]{3,60}+(?![A-Za-z])")
_ONLY_LETTERS = bytes(code if bytes([code]).isalpha() else ord(" ") for code in range(256))
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Letters that the index's own removal of accents does not reach.
_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"})


def spaced(text: str) -> str:
    """Normalise a text, making a word of each character of a script without spaces, so that any run can be found."""
    if text.isascii():
        return text
    return _NOT_ASCII.sub(_spaced_run, unicodedata.normalize("NFKC", text))


def _spaced_run(run: re.Match[str]) -> str:
    return _UNSPACED_CHARACTER.sub(_as_word, _PRIVATE_USE.sub(" ", run[0].translate(_LETTERS)))


def _as_word(character: re.Match[str]) -> str:
    """Set a letter apart. The vowel and tone marks around it are dropped, as accents are."""
    return "" if unicodedata.category(character[0]).startswith("M") else f" {character[0]} "


def split_identifier(word: str) -> str:
    """Split a name in camel case into words. Any other word is returned as it is."""
    return " ".join(_PART.findall(word)) if _COMPOUND.fullmatch(word) else word


def indexed(text: str) -> str:
    """Return a text as it is indexed, with `parse User Config` added for `parseUserConfig`."""
    text = spaced(text)
    # Far quicker than looking for the compounds with their pattern.
    words = dict.fromkeys(text.encode(errors="replace").translate(_ONLY_LETTERS).split())
    mixed = (word.decode() for word in words if not (word.islower() or word.istitle()))
    return "\n".join([text, *(" ".join(_PART.findall(word)) for word in mixed if _COMPOUND.fullmatch(word))])


def described(body: Body) -> tuple[str, str, str] | None:
    """Return an event's kind in search, its speaker and its text, or None if there is no reason to find it."""
    match body:
        case Prompt():
            return "turn", authorship.speaker_of(body), f"{body.about}\n{body.text}".strip()
        case Reply():
            return "turn", body.speaker or ASSISTANT, body.text
        case Note():
            return "turn", CHECKPOINT, body.text
        case Compaction(phase="after") if body.text:
            return "turn", SUMMARY, body.text
        case Subagent() if body.text:
            return "turn", SUBAGENT, body.text
        case Plan() if text := "\n".join(filter(None, (body.document, *(step.text for step in body.steps)))):
            return "tool", "plan", text
        case ToolCall():
            given = dict.fromkeys((body.command, *body.paths, *strings(body.arguments)))
            parts = [*(part for part in given if part != body.output), body.output]
            return (
                "tool",
                f"{body.name} (failed)" if result_of(body).verdict == "failed" else body.name,
                "\n".join(filter(None, parts)),
            )
    return None
