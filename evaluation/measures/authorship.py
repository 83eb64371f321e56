"""Measures whether labelled prompts get the right author, and whether only the user's own words are called theirs."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from evaluation.figures import Observation
from evaluation.judgements import JudgedPrompt, judge_prompts
from evaluation.product import EvaluationError
from evaluation.run import Run
from evaluation.transcripts import Row, content_of, read_lines, text_of

NOT_RECORDED = JudgedPrompt(None, "", "nobody", "")
SHOWN_CHARS = 1000

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def measure(run: Run) -> Iterator[Observation]:
    for sample in run.data.samples("prompts"):
        with run.sandbox() as sandbox:
            for path, labels in sample.labels.items():
                lines, judged = read_lines(path), list(judge_prompts(sandbox, path))
                for label in labels:
                    text = _text_at(lines, label)
                    own = _own_text(text, label)
                    prompt = _find(judged, label["id"], text, own)
                    either = _words(_stretches(text, label.get("either", [])))
                    called, wanted = _words(prompt.users_words) - either, _words(own) - either
                    for figure, value, part in _score(prompt.author, label["author"], called, wanted):
                        yield Observation(sample.project, f"{sample.group}: {figure}", value, part=part)
                    if called != wanted:
                        title = f"{label['file']}:{label['line']}, by {label['author']}, is given to {prompt.author}"
                        missed = [f"the user's words are: {own[:SHOWN_CHARS] or 'none'}"]
                        run.show(title, f"Called the user's: {prompt.users_words[:SHOWN_CHARS]}", missed)


def _score(author: str, labelled: str, called: Counter[str], wanted: Counter[str]) -> Iterator[tuple[str, bool, str]]:
    """Yield each figure that a prompt counts towards, with its value and its part."""
    if called:
        yield "not the user's, of prompts called so", not wanted, ""
    if wanted:
        yield "found, of the user's prompts", bool(called), ""
    for word, count in called.items():
        for number in range(count):
            yield "not the user's, of words called so", number >= wanted[word], ""
    for word, count in wanted.items():
        for number in range(count):
            yield "found, of the user's words", number < called[word], ""
    # A row may rightly be dropped as noise, and one that is only a command's name may go to the user or not.
    is_recorded = author != NOT_RECORDED.author
    if wanted or (is_recorded and (called or author != "user")):
        yield "recall of authors", author == labelled, labelled
        if is_recorded:
            yield "precision of authors", author == labelled, author


def _text_at(lines: list[str], label: Row) -> str:
    """Return the text of the row that a label refers to, which may be a queued message or one of Codex's."""
    try:
        row = json.loads(lines[label["line"] - 1])
    except (IndexError, ValueError):
        raise EvaluationError(f"a label refers to line {label['line']} of {label['file']}, which is no row") from None
    if "attachment" in row:
        return text_of(row["attachment"].get("prompt"))
    return text_of(content_of(row) or row.get("payload", row).get("content"))


def _own_text(text: str, label: Row) -> str:
    if "own" in label:
        return _stretches(text, label["own"])
    return text if label["author"] == "user" else ""


def _find(judged: list[JudgedPrompt], row: str, text: str, own: str) -> JudgedPrompt:
    """Return what was recorded of a row. Not all rows have ids, and a queued message may be recorded at a later row."""
    by_id = [prompt for prompt in judged if row and prompt.row == row]
    by_text = [prompt for prompt in judged if prompt.text.split() in (text.split(), own.split())]
    return next(iter(by_id + by_text), NOT_RECORDED)


def _stretches(text: str, spans: list[list[int]]) -> str:
    return "\n".join(text[start:end] for start, end in spans)


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text))
