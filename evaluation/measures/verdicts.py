"""Measures whether labelled shell commands are rightly called passed or failed."""

from collections.abc import Iterator

from evaluation.figures import Observation
from evaluation.judgements import JudgedCommand, judge_commands
from evaluation.run import Run

NOT_RECORDED = JudgedCommand("", "", "unknown", "not recorded")
SHOWN_CHARS = 1000


def measure(run: Run) -> Iterator[Observation]:
    for sample in run.data.samples("commands"):
        with run.sandbox() as sandbox:
            for path, labels in sample.labels.items():
                judged = judge_commands(sandbox, path, {label["id"] for label in labels})
                for label in labels:
                    command = judged.get(label["id"], NOT_RECORDED)
                    for figure, value, part in _score(command.verdict, label["verdict"]):
                        yield Observation(sample.project, f"{sample.group}: {figure}", value, part=part)
                    if command.verdict != label["verdict"]:
                        title = f"{label['file']}:{label['line']} is called {command.verdict} ({command.rule})"
                        run.show(title, f"$ {command.command}\n{command.output[-SHOWN_CHARS:]}", [label["verdict"]])


def _score(called: str, labelled: str) -> Iterator[tuple[str, bool, str]]:
    """Yield each figure that a verdict counts towards, with its value and its part."""
    yield "precision", called == labelled, called
    yield "recall", called == labelled, labelled
    if labelled == "unknown":
        yield "decided, though it cannot be known", called != "unknown", ""
    else:
        yield "left unknown, though it can be known", called == "unknown", ""
    if "unknown" not in (called, labelled):
        yield "wrong, unknown apart", called != labelled, ""
