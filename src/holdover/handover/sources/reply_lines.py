"""Quotes an agent's reply on one line of the brief: how it opens, or what a short answer of the user's refers to."""

from itertools import groupby

from holdover.analysis import filler, passages, replies
from holdover.analysis.prompts import continuation
from holdover.analysis.rules import Rule
from holdover.state.fold import Request
from holdover.text.quoting import one_line, shorten

CHOOSES = Rule(
    "picks a numbered option",
    r"(?i)\A\W*(?:(?:yes|yeah|ok|okay|please|do|go|with|for|take|let'?s|option|number)\b\W*){0,5}(\d{1,2})\b(?!\.\d)",
    ("2", "yes, go with option 2", "1. - and show the files"),
    ("add 2 tests", "1.5 is too low"),
)

_QUESTION_CHARS = 160
_SUBJECT_CHARS = 110
_TABLE_CHARS = 160
# Options or a remark may follow a question. It is sought among so many of the last statements.
_CLOSING_STATEMENTS = 4


def opening(reply: str, chars: int, source: str) -> str:
    """Return a short reply whole. Of a longer one, return its first sentences and the question with which it closes."""
    whole = one_line(reply)
    has_table = "|" in reply and any(each.is_row for each in passages.statements_in(reply))
    if len(whole) <= chars and not has_table:
        return whole
    first, *rest = _statements(reply) or [whole]
    question = [rest.pop()] if rest and passages.is_question(rest[-1]) and len(rest[-1]) <= _QUESTION_CHARS else []
    kept = [shorten(first, chars)]
    while rest and len(" ".join([*kept, rest[0]])) <= chars:
        kept.append(rest.pop(0))
    if rest and (used := len(" ".join(kept))) < chars / 3:
        kept.append(shorten(rest[0], chars - used).removesuffix(" …"))
    while len(kept) > 1 and kept[-1].endswith(":"):
        rest.insert(0, kept.pop())
    return one_line(" ".join([*kept, *(["…"] if rest else []), *question, f"[{source}]"]))


def answered(request: Request, *, with_subject: bool) -> str:
    """Return the agent's words to which a short request replies, or an empty string if it does not lean on them.

    They are the reply's last question, or else what it proposes, and the option that was picked. `with_subject` adds
    the reply's first sentence, which tells what "this" is in "Shall I do this?".
    """
    statements = _statements(request.answers)
    option = _option_picked(request.text, statements)
    questions = [number for number, text in enumerate(statements) if passages.is_question(text)]
    closing = [number for number in questions if number >= len(statements) - _CLOSING_STATEMENTS]
    if option is not None:
        chosen = {option, *[number for number in questions if number < option][-1:]}
    elif closing:
        chosen = {closing[-1]}
    elif _agrees(request.text) and (proposal := _proposal(request.text, statements)) is not None:
        chosen = {proposal}
    else:
        return ""
    texts = {number: shorten(statements[number], _QUESTION_CHARS, keep_end=0.5) for number in chosen}
    if with_subject:
        texts = _subject(statements) | texts
    words: list[str] = []
    for number in sorted(texts):
        if number and number - 1 not in texts and not (words and words[-1].endswith("…")):
            words.append("…")
        words.append(texts[number])
    return one_line(" ".join(words))


def _agrees(request: str) -> bool:
    """Return whether the request only agrees or says to go on. One that asks where the work stands does neither."""
    return continuation.is_bare(request) and not passages.is_question(request.rstrip())


def _proposal(request: str, statements: list[str]) -> int | None:
    """Return the place of the statement that a request agrees to, in a reply that asks nothing.

    That is a closing offer. A "yes" may also agree to the reply's end, unless that only narrates, while a "continue"
    mostly follows an interruption and answers nothing.
    """
    closing = range(len(statements))[-_CLOSING_STATEMENTS:]
    for number in reversed(closing):
        if replies.OFFERS.matches(statements[number]) or replies.LOOKS_AHEAD.matches(statements[number]):
            return number
    if not closing or continuation.asks_to_continue(request) or filler.is_narration(statements[-1]):
        return None
    return closing[-1]


def _subject(statements: list[str]) -> dict[int, str]:
    """Return the first statements by their numbers, up to the first that is no heading."""
    found = {}
    for number, text in enumerate(statements[:2]):
        found[number] = shorten(text, _SUBJECT_CHARS)
        if not text.endswith(":"):
            break
    return found


def _option_picked(request: str, statements: list[str]) -> int | None:
    """Return the place of the numbered item that has the number with which the request opens."""
    if (choice := CHOOSES.search(request)) is None:
        return None
    markers = f"{choice[1]}. ", f"{choice[1]}) ", f"Option {choice[1]}:", f"Option {choice[1]} "
    places = [number for number, text in enumerate(statements) if text.startswith(markers)]
    # Among several lists, a number alone does not tell which is meant.
    return places[0] if len(places) == 1 else None


def _statements(reply: str) -> list[str]:
    """Return a reply's statements, with each table as one."""
    found = []
    for is_table, statements in groupby(passages.statements_in(reply), key=lambda each: each.is_row):
        texts = [each.text for each in statements]
        found += [_table(texts)] if is_table else texts
    return found


def _table(rows: list[str]) -> str:
    """Word a small table for one line. Of a larger one, name only the columns."""
    header, *body = (" / ".join(cell.strip() for cell in row.strip("|").split("|")) for row in rows)
    whole = f"[table of {header}: {'; '.join(body)}]"
    return whole if body and len(whole) <= _TABLE_CHARS else f"[table of {shorten(header, _TABLE_CHARS // 2)}]"
