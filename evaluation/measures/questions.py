"""Measures whether a project's history answers questions about it, and keeps silent on other projects' questions."""

from collections.abc import Iterator
from statistics import median

from evaluation import transcripts
from evaluation.data import holds
from evaluation.figures import Observation
from evaluation.run import Run
from evaluation.session import first_prompt

READ_CHARS = 4000


def measure(run: Run) -> Iterator[Observation]:
    labels, histories = run.data.labels("questions"), run.data.transcripts("projects")
    for project in sorted(labels.keys() & histories.keys()):
        with run.sandbox() as sandbox:
            folder = sandbox.repository(project)
            for path in histories[project]:
                rows = transcripts.read_rows(path, folder)
                transcripts.write_session(sandbox, folder, transcripts.key_for(path.name), rows, ended=None)
            sandbox.command("import")
            sandbox.settle()

            for label in labels[project][: run.data.limit]:
                question = label["question"]
                reply = sandbox.tool(folder, "memory_search", query=question, includeRecalled=True)[:READ_CHARS]
                is_answered = holds(reply, label["any"])
                yield Observation(project, "searched", is_answered, part=label["kind"])
                yield Observation(project, "chars searched", len(reply), median)
                run.show(f"{project}, searched: {question}", reply, [] if is_answered else [str(label["any"])])

            for label in labels[project][: run.data.limit]:
                text = first_prompt(sandbox, folder, label["question"])
                is_answered = holds(text, label["any"])
                yield Observation(project, "unasked", is_answered)
                yield Observation(project, "spoke", bool(text))
                yield Observation(project, "longest unasked", len(text), max)
                run.show(f"{project}, unasked: {label['question']}", text, [] if is_answered else [str(label["any"])])

            foreign = [label for label in run.data.all_labels("questions") if label["project"] != project]
            for label in foreign[: run.data.limit]:
                text = first_prompt(sandbox, folder, label["question"])
                yield Observation(project, "spoke elsewhere", bool(text))
                if text:
                    run.show(f"{project}, which should be silent on: {label['question']}", text)
