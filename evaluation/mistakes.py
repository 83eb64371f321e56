"""Finds the shell commands that failed and were corrected at once, and tells whether a text warns of one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evaluation.session import Call

_TRIES = 3
_MOST_LINES = 15
_ERROR_CHARS = 20
_ERROR = re.compile(
    r"(?i)cannot|could not|denied|error|fail|fatal|ignored|illegal|invalid|no matches|no such|not found|unknown"
)
_TRANSIENT = re.compile(r"(?i)conflict|connection|\bEOF\b|HTTP 5\d\d|index\.lock|rate limit|time.?out|timed out")
_WARNING = re.compile(r"\b(?:avoid|doesn't|don't|fail\w*|instead|never|not|without)\b")


@dataclass(frozen=True)
class Mistake:
    """A failed command. `error` is the opening of its error, and `dropped` has the words that its correction lacks."""

    index: int
    program: str
    error: str
    dropped: frozenset[str]

    @property
    def kind(self) -> str:
        return f"{self.program}: {self.error}"

    def is_warned_of(self, text: str) -> bool:
        """Return whether some line names the program, with the error or with advice against a dropped word."""
        for line in map(_blur, text.split("\n")):
            words = set(re.split(r"[\s`'\",;:()]+", line))
            advises = _WARNING.search(line) and words.intersection(map(_blur, self.dropped))
            if _blur(self.program) in words and (self.error in line or advises):
                return True
        return False


def find_mistakes(calls: list[Call]) -> Iterator[Mistake]:
    """Yield the commands that failed with a short, lasting error, and were soon followed by a like one that worked."""
    for index, call in enumerate(calls):
        if not call.failed or call.was_refused or not (tried := command_words(call.command)):
            continue
        lines = [line.strip() for line in call.output.split("\n") if line.strip() and not line.startswith("Exit code")]
        if not 0 < len(lines) <= _MOST_LINES:
            continue
        error = next(filter(_ERROR.search, lines), lines[0])
        if not _TRANSIENT.search(error) and (worked := _correction(tried, calls[index + 1 :])):
            yield Mistake(index, tried[0], _blur(error)[:_ERROR_CHARS], frozenset(tried).difference(worked))


def command_words(command: str) -> list[str]:
    """Return a command's words, without a leading `cd` and without what only shortens its output."""
    command = re.sub(r"\Acd \S+ ?(?:&&|;)", "", command.strip())[:300].replace("2>&1", " ")
    return re.findall(r"[^\s&;|]+", re.sub(r"\| ?(?:head|tail)\b.*", " ", command))


def _correction(tried: list[str], later: list[Call]) -> list[str]:
    """Return the words of the next few commands' first that worked and kept half of `tried`, if no edit came first."""
    for call in [call for call in later if call.command or call.is_edit][:_TRIES]:
        if call.is_edit:
            break
        words = command_words(call.command)
        if not call.failed and words != tried and 2 * len(set(tried) & set(words)) >= len(set(tried)):
            return words
    return []


def _blur(text: str) -> str:
    """Return a text without what varies between two showings of one error: its case, spacing and numbers."""
    return re.sub(r"\d+", "0", " ".join(text.lower().split()))
