"""Measures whether a new session that says "continue" gets the facts that it needs to carry on."""

from collections.abc import Iterator
from statistics import median

from evaluation import transcripts
from evaluation.data import holds
from evaluation.figures import Observation
from evaluation.product import EvaluationError
from evaluation.run import Run
from evaluation.session import Session
from evaluation.transcripts import Row

READ_CHARS = 10_000


def measure(run: Run) -> Iterator[Observation]:
    cuts = [cut for rows in run.data.labels("handoff").values() for cut in rows[: run.data.limit]]
    with run.sandbox() as sandbox:
        for number, cut in enumerate(cuts):
            project, folder = cut["project"], sandbox.repository(f"cut{number}")
            rows = _up_to(transcripts.read_rows(run.data.session(project, cut["session"]), folder), cut["after"])
            key = transcripts.key_for(cut["session"], cut["after"])
            sandbox.command("import", transcripts.write_session(sandbox, folder, key, rows, transcripts.JUST_NOW))
            session = Session(sandbox, folder)
            text = f"{session.start()}\n{session.say('continue')}"[:READ_CHARS]
            conversation = "\n".join(filter(None, map(transcripts.spoken_text, rows)))
            baselines = {
                "baseline: the conversation's end, as long": conversation[-len(text) :],
                f"baseline: its last {READ_CHARS:,} characters": conversation[-READ_CHARS:],
            }
            for fact in cut["facts"]:
                yield Observation(project, "facts", holds(text, fact["any"]), part=fact["kind"])
                for name, baseline in baselines.items():
                    yield Observation(project, name, holds(baseline, fact["any"]))
            yield Observation(project, "chars", len(text), median)
            missed = [f"({fact['kind']}) {fact['fact']}" for fact in cut["facts"] if not holds(text, fact["any"])]
            run.show(f"{project} {cut['session']} after {cut['after']}", text, missed)


def _up_to(rows: list[Row], last: str) -> list[Row]:
    for index, row in enumerate(rows):
        if row.get("uuid") == last:
            return rows[: index + 1]
    raise EvaluationError(f"a label cuts after the row {last}, which its transcript does not have")
